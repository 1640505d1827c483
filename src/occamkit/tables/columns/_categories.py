"""Labels: finding a column's levels, and matching new cells to them."""

import polars as pl

from occamkit.tables._text import MISSING_SPELLINGS, any_match, blank_out, tidy, unnamed, without
from occamkit.tables.columns._notation import decimal_mark_shown
from occamkit.tables.columns._numbers import read_digits

# These mean "no value" among numbers, but are ordinary labels: no treatment, sodium, a name.
_WORDS = ("none", "nil", "unknown")
_CASED_WORDS = ("Na", "Nan", "Nat")


def as_labels(cells: pl.Series) -> pl.Series:
    """Return cells of any type as tidy text, with whole numbers spelled as integers."""
    cells = unnamed(cells)
    if cells.dtype.is_float():
        return (cells.fill_nan(None) + 0.0).cast(pl.String).str.strip_suffix(".0")
    return tidy(cells.cast(pl.String))


def may_be_label(cells: pl.Series) -> pl.Series:
    """Flag spellings of missing that a column of labels can have as a level."""
    return cells.is_in(["NA", "-", *_CASED_WORDS]) | cells.str.to_lowercase().is_in(_WORDS)


def find_levels(labels: pl.Series) -> tuple[str, ...]:
    """Return the sorted levels, each in its commonest spelling."""
    counts = labels.alias("label").value_counts(name="rows")
    spellings = counts.sort("rows", "label", descending=[True, False])["label"]
    spellings = _without_missing(spellings, spellings).drop_nulls()
    if any_match(spellings, "[0-9]") and not (numbers := _as_numbers(spellings)).null_count():
        if not _is_padded(spellings).any():
            distinct = numbers.is_first_distinct() | (numbers.abs() >= 2**53)
            spellings, numbers = spellings.filter(distinct), numbers.filter(distinct)
        return tuple(pl.DataFrame({"n": numbers, "label": spellings}).sort("n", "label")["label"])
    levels = spellings.filter(spellings.str.to_lowercase().is_first_distinct())
    # Where letter case is all that varies, as in the genotypes AA, Aa and aa, it is the meaning.
    if len(levels) == 1 and len(levels[0]) <= 2:
        levels = spellings
    return tuple(levels.sort())


def match_levels(
    labels: pl.Series, levels: tuple[str, ...], *, from_numbers: bool, mark: str | None = None
) -> pl.Series:
    """Return each label in its level's spelling. Labels of no level are kept as they are.

    from_numbers : the cells were numbers, so any leading zeros are already lost.
    mark : the table's decimal mark, for labels such as 1,500. By default, that of the levels.
    """
    unmatched = set(labels.unique().to_list()).difference(levels, [None])
    if not unmatched:
        return labels
    new, known = pl.Series(list(unmatched)), pl.Series(levels, dtype=pl.String)
    by_case = _look_up(new.str.to_lowercase(), tidy(known).str.to_lowercase(), known)
    mark = mark or decimal_mark_shown([known]) or "."
    new_numbers = read_digits(new, mark).fill_null(read_digits(new, "," if mark == "." else "."))
    known_numbers = _as_numbers(known)
    if not from_numbers:
        new_numbers = blank_out(new_numbers, _is_padded(new))
        known_numbers = blank_out(known_numbers, _is_padded(known))
    by_value = _look_up(blank_out(new_numbers, new_numbers.abs() >= 2**53), known_numbers, known)
    unseen = _without_missing(new, known)
    # "NA" that stands for missing must not match the level "Na".
    by_case = blank_out(by_case, unseen.is_null() & (by_case != "NA"))
    return labels.replace(new, by_case.fill_null(by_value).fill_null(unseen))


def _without_missing(labels: pl.Series, company: pl.Series) -> pl.Series:
    """Make the spellings of missing null, except those that the other labels give a meaning."""
    known = without(labels, MISSING_SPELLINGS)
    if known.null_count() == labels.null_count():
        return labels
    others = without(company, MISSING_SPELLINGS).drop_nulls()
    is_label = may_be_label(labels)
    # NA is Namibia among country codes, and North America among EU and APAC.
    is_code = others.str.contains("^([A-Z]{2}|[a-z]{2}|APAC|EMEA|LATAM)$") & ~(
        others.str.contains("^(?i:no|ok|si|ja)$")
    )
    if not (is_code & (others == others.str.to_uppercase())).any() or (
        2 * is_code.sum() < len(others)
    ):
        is_label &= labels != "NA"
    if "+" not in others:
        is_label &= labels != "-"
    return blank_out(labels, known.is_null() & ~is_label)


def _as_numbers(labels: pl.Series) -> pl.Series:
    return read_digits(labels, decimal_mark_shown([labels]) or ".")


def _is_padded(labels: pl.Series) -> pl.Series:
    return labels.str.contains("^0[0-9]")


def _look_up(wanted: pl.Series, keys: pl.Series, levels: pl.Series) -> pl.Series:
    """Return the level whose key each wanted value equals, where exactly one does."""
    usable = keys.is_not_null() & keys.is_unique()
    if not usable.any():
        return pl.Series(dtype=pl.String).extend_constant(None, len(wanted))
    return wanted.replace_strict(keys.filter(usable), levels.filter(usable), default=None)
