"""The page's short lists of confirmed features: markers, partners and correlated groups."""

from collections.abc import Collection
from itertools import islice
from typing import NamedTuple

import pandas as pd

from gpuboruta.report.columns import PROBABILITY
from gpuboruta.report.directions import counted_names
from gpuboruta.report.wording import LISTED_NAMES, clipped, listed
from gpuboruta.selectors.details import BY_BLANKS, HIGHER, LOWER, SEPARATOR, WITH_OTHERS

# features.csv has the rest.
LISTED_LINES = 12  # half a screen
LISTED_CLASSES = 50  # more than most atlases have cell types


class ClassMarkers(NamedTuple):
    of: str  # the class
    higher: str
    lower: str


class Markers(NamedTuple):
    first: list[ClassMarkers]
    n_more: int  # the other classes that have some
    unmarked: str  # the classes that have none


class Lines(NamedTuple):
    """The first lines of a list, each a name and the names that go with it."""

    first: list[tuple[str, str]]
    n_more: int


class Side(NamedTuple):
    of: str  # one of two classes
    direction: str  # in features.csv, of the features that are higher in it
    higher: str


class Together(NamedTuple):
    name: str
    partners: str
    pvalue: str


def markers(confirmed: pd.DataFrame, classes: Collection[str]) -> Markers:
    """For each class, the confirmed features that are higher or lower in it than in the rest."""
    if "marks" not in confirmed:
        return Markers([], 0, "")
    by_class = confirmed[confirmed["direction"].notna()].groupby("marks", sort=False)
    found = [
        ClassMarkers(clipped(name), _going(own, HIGHER), _going(own, LOWER))
        for name, own in islice(by_class, LISTED_CLASSES)
    ]
    marked = set(map(str, by_class.groups))
    # Whole numbers may be classes that the outcome spells otherwise, as 1.0.
    unmarked = [name for name in classes if name not in marked] if marked <= {*classes} else []
    return Markers(found, by_class.ngroups - len(found), listed(unmarked))


def sides(confirmed: pd.DataFrame, classes: tuple[str, str] | None) -> list[Side]:
    """For each of two classes, the confirmed features that are higher in it."""
    if classes is None or not confirmed["direction"].count():
        return []
    return [
        Side(clipped(name), direction, _going(confirmed, direction))
        for name, direction in zip(classes, (HIGHER, LOWER), strict=True)
    ]


def _going(rows: pd.DataFrame, direction: str) -> str:
    own = rows[rows["direction"] == direction]
    first = counted_names(own.head(LISTED_NAMES + 1))  # The others are only counted.
    return listed([*first, *own["feature"].iloc[len(first) :]])


def with_others(confirmed: pd.DataFrame) -> tuple[list[Together], int]:
    """The first features that need partners, and the count of the others.

    A mutual pair is one row, with the larger of its two p-values.
    """
    interacting = confirmed[confirmed["matters"] == WITH_OTHERS]
    partners_of = dict(zip(interacting["feature"], interacting["partners"], strict=True))
    pvalues = dict(zip(interacting["feature"], interacting["pvalue"], strict=True))
    first: list[Together] = []
    while partners_of and len(first) < LISTED_LINES:
        name = next(iter(partners_of))
        partners, pvalue = partners_of.pop(name), pvalues[name]
        if partners_of.get(partners) == name:
            del partners_of[partners]
            pvalue = max(pvalue, pvalues[partners])
        others = listed(partners.split(SEPARATOR))
        first.append(Together(clipped(name), others, PROBABILITY(pvalue)))
    return first, len(partners_of)


def by_blanks(confirmed: pd.DataFrame) -> str:
    return listed(confirmed["feature"][confirmed["matters"] == BY_BLANKS])


def correlated(confirmed: pd.DataFrame) -> Lines:
    """Each group's first feature, with its other members."""
    groups = confirmed.groupby("correlated_group")["feature"]
    first = [
        (clipped(names.iloc[0]), listed(names.iloc[1:]))
        for _, names in islice(groups, LISTED_LINES)
    ]
    return Lines(first, groups.ngroups - len(first))
