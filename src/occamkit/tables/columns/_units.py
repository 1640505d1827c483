"""Units written beside numbers. They are compared, never converted."""

import re

_COMMON = re.compile(
    r"[kcdmµμun]?[gml]|[km]?(pa|wh?|j|hz|cal)|[mµμun]?s|[kmgt]b|m[va]|kv|lbs?|oz|t|tonne|ton|in|ft"
    r"|inch(es)?|yd|mi|mile|mph|sec|second|min|minute|h|hrs?|hour|day|week|month|yrs?|year|psi|bar"
    r"|pp[mb]|rpm|k|bn|usd|eur|gbp|chf|°[cf]?|[%‰$€£¥₹]|\w+/\w+|[^\W\d]\w*[²³23]",
    re.IGNORECASE,
)
_NAMES = {"%": ("%", "pct", "percent"), "$": ("$", "usd"), "€": ("€", "eur"), "£": ("£", "gbp")}


def unit_key(unit: str) -> str:
    """Return a form in which "KG" equals "kg" and "days" equals "day", but "mW" is not "MW"."""
    key = unit.replace(" ", "").replace("μ", "µ").rstrip(".")
    if len(key) > 3 or key.lower() in ("lbs", "hrs", "yrs"):
        key = key.removesuffix("s")
    prefix_matters = re.fullmatch(r"[mM](Pa|Wh?|J|Hz|V|A|)", key)
    return key if prefix_matters else key.lower()


def is_common_unit(unit: str) -> bool:
    """Tell "12 kg" from a label such as "12 B"."""
    return _COMMON.fullmatch(unit_key(unit)) is not None


def changes_scale(unit: str) -> bool:
    """Tell whether a bare number beside one in this unit may be on another scale: 0.5 and 50%."""
    return unit_key(unit) in ("%", "‰", "k", "M", "bn")


def is_named_in(unit: str, name: str) -> bool:
    """Tell whether a column's name states the unit, as "mass_kg" and "Price ($)" do."""
    key = unit_key(unit).lower()
    return any(
        re.search(rf"(?<![^\W_]){re.escape(spelling)}s?(?![^\W_])", name.lower())
        for spelling in _NAMES.get(key, (key, key.lstrip("°") or key))
    )
