"""Cutting text into frequent pieces of words, so that a small vocabulary can spell anything."""

import heapq
import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterable
from itertools import pairwise

# A run of letters or any one other character, with the space before it. Digits stay single.
_WORD = re.compile(r" ?[^\W\d_]{1,40}| ?\S|\s")
# A rarer piece could not be learnt.
_FEWEST_USES = 5


def words(text: str) -> list[str]:
    """Return parts that join to " " + text: the space lets a first word look like any other."""
    return _WORD.findall(f" {text}") if text else []


def learn_pieces(texts: Iterable[str], size: int) -> list[str]:
    """Return every character, then merged pieces up to `size` in all, by byte-pair encoding."""
    uses = Counter(word for text in texts for word in words(text))
    pieces = dict.fromkeys(sorted({character for word in uses for character in word}))
    spellings = {word: list(word) for word in uses}
    counts: Counter[tuple[str, str]] = Counter()
    homes = defaultdict(set)
    # Counts are negated, for the largest to come first. An outdated entry is skipped.
    heap: list[tuple[int, tuple[str, str]]] = []

    def tally(changed: Iterable[str], sign: int) -> set[tuple[str, str]]:
        touched = set()
        for word in changed:
            for pair in pairwise(spellings[word]):
                counts[pair] += sign * uses[word]
                homes[pair].add(word)
                touched.add(pair)
        return touched

    touched = tally(uses, 1)
    while len(pieces) < size:
        for pair in touched:
            if counts[pair] >= _FEWEST_USES:
                heapq.heappush(heap, (-counts[pair], pair))
        while heap and -heap[0][0] != counts[heap[0][1]]:
            heapq.heappop(heap)
        if not heap:
            break
        _, best = heapq.heappop(heap)
        pieces["".join(best)] = None
        changed = list(homes[best])
        touched = tally(changed, -1)
        for word in changed:
            spellings[word] = _merge(spellings[word], best)
        touched |= tally(changed, 1)
    return list(pieces)


def spell(word: str, pieces: Container[str]) -> list[str]:
    """Cut a word into known pieces, each as long as can be. An unknown character stands alone."""
    parts = []
    while word:
        length = next((n for n in range(len(word), 1, -1) if word[:n] in pieces), 1)
        parts.append(word[:length])
        word = word[length:]
    return parts


def _merge(parts: list[str], pair: tuple[str, str]) -> list[str]:
    merged: list[str] = []
    for part in parts:
        if merged and (merged[-1], part) == pair:
            merged[-1] += part
        else:
            merged.append(part)
    return merged
