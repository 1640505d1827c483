"""Numbers as summaries and reports write them."""

import math

NOTHING = "–"


def count(value: float, noun: str = "") -> str:
    plural = "s" if noun and value != 1 else ""
    return f"{value:,.0f} {noun}{plural}".rstrip()


def amount(value: float, unit: str | None = None) -> str:
    """Round to three significant digits."""
    digits = f"{value:.3g}"
    if 1000 <= abs(float(digits)) < 1e12:
        digits = f"{float(digits):,.0f}"
    return f"{digits} {unit or ''}".rstrip()


def percent(share: float) -> str:
    """Never round to all or to nothing."""
    if 0.99 < share < 1:
        return f"{math.floor(share * 1000) / 10}%"
    return "<1%" if 0 < share <= 0.005 else f"{share:.0%}"


def score(value: float | None, decimals: int) -> str:
    if value is None or math.isnan(value):
        return NOTHING
    text = f"{value:z,.{decimals}f}" if abs(value) < 1e9 else f"{value:.2e}"
    return text.replace("-", "−")
