"""What a step assumed, left out or found worth a look."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from occamkit._caller import spell_option
from occamkit.tables._text import listed

_MOST_ALIKE, _MOST_FROM_READING = 3, 8


@dataclass(frozen=True)
class Note:
    """A remark for the user. Code goes by its fields, and `str` gives its words.

    code : the kind of note, such as "far-value".
    severity : a warning puts the scores in doubt.
    quotes_data : the text shows a cell, so a file that claims to hold none must leave it out.
    option : an argument's name and values, which end the last sentence of the text.
    columns : the column that the text is about, then any others for which the same holds.
    """

    code: str
    text: str
    severity: Literal["info", "warning"] = "info"
    quotes_data: bool = False
    option: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()

    def __str__(self) -> str:
        words = "Warning: " * (self.severity == "warning") + self.text
        if self.option:
            words += f" {spell_option(*self.option)}."
        if others := self.columns[1:]:
            words += f" Likewise for {len(others):,} more columns: {listed(others)}."
        return words


def gather(reader: Sequence[str], notes: Iterable[Note]) -> tuple[Note, ...]:
    """Return a `RawTable`'s notes and then these, with one note for many columns that are alike."""
    kinds: dict[object, list[Note]] = defaultdict(list)
    for place, note in enumerate(notes):
        kinds[note.code if note.columns else place].append(note)
    # The reader's sentences name titles, labels and odd cells as it found them.
    gathered = [Note("reading", text, quotes_data=True) for text in reader]
    if (n_more := len(gathered) - _MOST_FROM_READING) > 1:
        text = f"Reading the table gave {n_more:,} more such notes."
        gathered[_MOST_FROM_READING:] = [Note("more-reading", text)]
    for alike in kinds.values():
        columns = tuple(name for note in alike for name in note.columns)
        gathered += [replace(alike[0], columns=columns)] if len(alike) > _MOST_ALIKE else alike
    return tuple(gathered)
