"""A policy's value in words."""

from typing import Any

from occamkit._numerals import amount, count

_VERDICTS = {
    "better": "beats",
    "worse": "is worse than",
    "no clear difference": "is not clearly better or worse than",
}


def value_sentences(value: dict[str, Any]) -> list[str]:
    """Put a result of `TablePolicy.evaluate` into words, its notes included."""
    if value["gain"] is None:
        lines = [f"Cannot tell whether the policy beats the logged behaviour: {value['reason']}"]
    else:
        lines = [_verdict(value), *_grounds(value)]
    return [printable(line) for line in (*lines, *value["notes"])]


def printable(line: str) -> str:
    """Keep a label from sending control codes to a terminal."""
    return line if line.isprintable() else repr(line)[1:-1]


def _verdict(value: dict[str, Any]) -> str:
    if value["lower"] == value["upper"] == 0:
        return (
            "The policy gains nothing: it takes the logged actions, or others that earn the "
            "same. Only a log that tries other actions can show a better policy."
        )
    gain, lower, upper = (amount(value[key]) for key in ("gain", "lower", "upper"))
    return (
        f"The policy {_VERDICTS[value['verdict']]} the logged behaviour: its gain is {gain} "
        f"({value['level']:.0%} interval {lower} to {upper})."
    )


def _grounds(value: dict[str, Any]) -> list[str]:
    noun, sign = ("costs", -1) if value["from_costs"] else ("rewards", 1)
    own, logged = (amount(sign * value[key] + 0.0) for key in ("policy_value", "logged_value"))
    unit, cut = "episode", ""
    if value["stretches"]:
        unit, cut = "segment", f", cut into {value['stretches']} segments"
    return [
        f"From the first state of each {unit}, the policy's {noun} add up to {own} on average, "
        f"against {logged} for the logged behaviour (discount {value['discount']:g} per step).",
        f"The estimate is based on {count(value['steps'], 'step')} in "
        f"{count(value['episodes'], 'episode')}{cut}.",
    ]
