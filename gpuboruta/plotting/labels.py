"""Users' names as plot labels: on one line, of a bounded width, and each unlike the others."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from itertools import accumulate, chain, pairwise
from typing import Any
from unicodedata import east_asian_width

from gpuboruta.errors import printable

# Names are users' text: a dollar sign must not start a formula.
PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}
ELLIPSIS = "…"
MAX_DIFFERENCES = 3  # A label in more pieces cannot be read.
# Widths in ems of DejaVu Sans, Matplotlib's font. The fonts that stand in for it are narrower.
NARROW, LOWER_CASE, UPPER_CASE, WIDE = 0.42, 0.64, 0.79, 1.0


def label_width(label: str) -> float:
    """In ems, erring on the wide side. An SVG's reader picks the font, so none can be measured."""
    return sum(map(_letter_width, label))


def short_labels(names: Iterable[object], width: float) -> list[str]:
    """A label of at most `width` ems for each name. It keeps the ends, and where names differ."""
    texts = [printable(str(name)) for name in names]
    differences: list[list[int]] = [[] for _ in texts]
    labels = [_abridged(text, [], width) for text in texts]
    for _ in range(MAX_DIFFERENCES):
        for alike in _duplicates(labels):
            difference = _first_difference([texts[k] for k in alike])
            for k in alike:
                differences[k].append(difference)
                labels[k] = _abridged(texts[k], differences[k], width)
    for number, k in enumerate(chain.from_iterable(_duplicates(labels)), 1):
        suffix = f" ({number})"
        labels[k] = _abridged(texts[k], differences[k], width - label_width(suffix)) + suffix
    return labels


@cache
def _letter_width(letter: str) -> float:
    if letter in "fijlrtI .,:;!|/()[]'-":
        return NARROW
    if letter in "mwMW@%" or letter == ELLIPSIS or east_asian_width(letter) in "WF":
        return WIDE
    is_small = letter.islower() or letter.isdigit() or letter == "_"
    return LOWER_CASE if is_small else UPPER_CASE


def _duplicates(labels: list[str]) -> list[list[int]]:
    """The places of each label that occurs more than once."""
    places = defaultdict(list)
    for place, label in enumerate(labels):
        places[label].append(place)
    return [found for found in places.values() if len(found) > 1]


def _first_difference(texts: list[str]) -> int:
    columns = enumerate(zip(*texts, strict=False))
    unlike = (place for place, letters in columns if len(set(letters)) > 1)
    return next(unlike, min(map(len, texts)))


def _abridged(text: str, differences: list[int], width: float) -> str:
    """The letters that are nearest to the ends of `text` or to one of its `differences`."""
    if label_width(text) <= width:
        return text
    anchors = [*differences, 0, len(text) - 1]
    room = width - label_width(ELLIPSIS) * (len(anchors) - 1)
    reach = range(int(width / NARROW))
    nearby = (anchor + side * step for step in reach for anchor in anchors for side in (1, -1))
    places = list(dict.fromkeys(place for place in nearby if 0 <= place < len(text)))
    used = accumulate(_letter_width(text[place]) for place in places)
    kept = sorted(place for place, total in zip(places, used, strict=True) if total <= room)
    pieces = []
    for before, place in pairwise([-1, *kept]):
        if place > before + 1:
            pieces.append(ELLIPSIS)
        pieces.append(text[place])
    return "".join(pieces)
