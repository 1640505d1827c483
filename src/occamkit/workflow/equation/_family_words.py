"""An equation's `family` in words: what its sum z gives, and what its ratios mean."""

from collections.abc import Mapping
from typing import Any

from occamkit._numerals import amount

Facts = Mapping[str, Any]

# Below this, a dispersion changes no interval of a usual table.
_NO_DISPERSION = 1e-6


def family_lines(family: Facts, target: str, z: str) -> list[str]:
    """Return the lines of the equation that follow the sum `z`."""
    if "cuts" in family:
        return [
            f"probability of “{grade}” or higher = 1 / (1 + exp({f'{cut:z.5g} ' if cut else ''}-"
            f"{' ' * bool(cut)}{z}))"
            for grade, cut in family["cuts"].items()
        ]
    if "scale" in family:
        factor = family["median_at_zero"]
        median = f"{f'{factor:.5g} × ' if factor != 1 else ''}exp({z})" if family["ratio"] else z
        return [f"median {target} = {median}"]
    size = family["out_of"]
    if family["ratio"] == "odds_ratio":
        return [f"mean {target} = {size} / (1 + exp(-{z}))"]
    return [f"mean {target} = {f'{size} × ' if size else ''}exp({z})"]


def family_notes(family: Facts, target: str) -> list[str]:
    name, dispersion = family["name"], family.get("dispersion", 0)
    if "cuts" in family:
        shape = (
            "Each odds ratio is assumed to be the same at every boundary between grades "
            "(proportional odds)."
        )
    elif name == "Weibull":
        shape = f"{target} is Weibull, with a shape of {amount(1 / family['scale'])}."
    elif "scale" in family:
        of = "its logarithm's" if family["ratio"] else "its"
        shape = f"{target} is {name}, and {of} standard deviation is {amount(family['scale'])}."
    elif dispersion < _NO_DISPERSION:
        plain = "Poisson" if family["ratio"] == "rate_ratio" else "binomial"
        shape = f"{target} is {plain}: the rows show no overdispersion."
    else:
        shape = f"{target} is {name}, with an overdispersion of {amount(dispersion)}."
    return [
        shape if "cuts" in family else f"At given inputs, {shape}",
        "predict also allows for the uncertainty of the coefficients, and estimates the spread "
        "from held-out rows. Its values therefore differ from the equation's, most of all where "
        "there are few data.",
    ]


def ratio_title(family: Facts) -> str:
    if "cuts" in family:
        return "Odds ratio of a higher grade"
    titles = {"time_ratio": "Time ratio", "median_ratio": "Ratio of medians"}
    titles |= {"rate_ratio": "Rate ratio", "odds_ratio": "Odds ratio"}
    return titles.get(family["ratio"], "Coefficient")


def ratio_meaning(family: Facts, target: str) -> str:
    """Return the start of a sentence, which "when its term rises by 1" completes."""
    if "cuts" in family:
        return f"An odds ratio multiplies the odds of a higher {target}"
    if family["ratio"] == "odds_ratio":
        return f"An odds ratio multiplies each trial's odds of counting in {target}"
    if family["ratio"] is None:
        return f"A coefficient is added to the median {target}"
    what = "median" if "scale" in family else "mean"
    return f"A {ratio_title(family).lower()} multiplies the {what} {target}"
