"""Does the 90% interval of a policy's gain cover the truth, on a replacement problem?"""

from collections.abc import Iterator

import numpy as np

from benchmarks.harness import goal, heading
from benchmarks.reproduce._replacement import Plant

_LOGS = 100


def run() -> Iterator[bool]:
    for name, plant, machines, weeks in (
        ("discrete wear, 60 machines for 40 weeks", Plant(), 60, 40),
        ("discrete wear, 15 machines for 40 weeks", Plant(), 15, 40),
        ("continuous wear, 60 machines for 40 weeks", Plant(continuous=True), 60, 40),
        ("continuous wear, 15 machines for 40 weeks", Plant(continuous=True), 15, 40),
        ("breakdowns end episodes, 400 machines for 8 weeks", Plant(fatal=True), 400, 8),
        ("discrete wear, 1 machine for 2,000 weeks", Plant(), 1, 2000),
    ):
        heading(f"Gain of a learned policy: {name}")
        found = []
        for seed in range(_LOGS):
            if seed % 10 == 0:
                policy = plant.learn(plant.log(_LOGS + seed, 60, 40))
                wear, gains = plant.gains(policy)
            log = plant.log(seed, machines, weeks)
            value, truth = policy.evaluate(log), gains[0]
            if value["stretches"]:
                # Stretches start in the states that the machine is usually in.
                truth = np.interp(log["wear"], wear, gains).mean()
            if value["gain"] is not None:
                found.append((truth, value["gain"], value["lower"], value["upper"]))
        truth, gain, lower, upper = np.array(found).T
        print(
            f"  {len(found)} answers; true gain {truth.mean():.2f}, mean error "
            f"{np.mean(gain - truth):.2f}, median width {np.median(upper - lower):.2f}"
        )
        covered = np.sum((lower <= truth) & (truth <= upper))
        yield goal(f"logs of {_LOGS} whose interval covers the truth", covered, at_least=80)

    for plant in (Plant(), Plant(continuous=True)):
        heading(f"Logs that lack the policy's action: {plant}")
        policy = plant.learn(plant.log(_LOGS, 60, 40))
        for name, habit in (
            ("never replace", np.zeros_like),
            ("replace only at a wear of 6 or more", lambda wear: 1.0 * (wear >= 6)),
        ):
            values = (policy.evaluate(plant.log(seed, 60, 40, habit)) for seed in range(_LOGS))
            refused = sum(value["verdict"] == "cannot tell" for value in values)
            yield goal(f'"cannot tell" in {_LOGS} logs that {name}', refused, at_least=_LOGS)
