"""Compare a blind plan with a policy in the grid world, and solve it by each method.

Run: python examples/topics/planning.py (a few seconds)
"""

from occamkit import rl

UP, RIGHT = 0, 1


def main() -> None:
    world = rl.domains.GridWorld()
    start, goal = world.index[1, 1], world.index[4, 3]
    chances = rl.execute_plan(world.mdp, [UP, UP, RIGHT, RIGHT, RIGHT], start)
    print(f"Up, up, right, right, right reaches the goal with probability {chances[-1, goal]:.5f}")
    for method in (
        "value_iteration",
        "policy_iteration",
        "modified_policy_iteration",
        "asynchronous",
        "linear_program",
    ):
        best = rl.solve(world.mdp, method)
        print(
            f"{method:<26}Q at the start {best.q_values[start].round(3)} ± {best.error_bound:.0e}"
        )
    aimless = rl.evaluate_policy(world.mdp, [[0.25] * 4] * world.n_states)
    print(f"Moving at random is worth {aimless.values[start]:.3f}")
    print(f"With six steps left, the best is {rl.solve(world.mdp, horizon=6).values[start]:.3f}")
    robot = rl.solve(rl.domains.RecyclingRobot().mdp, average=True)
    print(f"In the long run, the recycling robot earns {robot.values[0]:.3f} a step")


if __name__ == "__main__":
    main()
