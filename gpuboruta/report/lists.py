"""The page's short lists of confirmed features: markers, partners and correlated groups."""

from collections.abc import Collection
from itertools import islice
from typing import NamedTuple

import pandas as pd

from gpuboruta.report.wording import clipped, listed
from gpuboruta.selectors.details import BY_BLANKS, SEPARATOR, WITH_OTHERS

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


def markers(confirmed: pd.DataFrame, classes: Collection[str]) -> Markers:
    """For each class, the confirmed features that are higher or lower in it than in the rest."""
    if "marks" not in confirmed:
        return Markers([], 0, "")
    by_class = confirmed[confirmed["effect"].notna()].groupby("marks", sort=False)
    found = []
    for name, own in islice(by_class, LISTED_CLASSES):
        names, is_high = own["feature"], own["effect"] > 0
        higher, lower = listed(names[is_high]), listed(names[~is_high])
        found.append(ClassMarkers(clipped(name), higher, lower))
    marked = set(map(str, by_class.groups))
    # Whole numbers may be classes that the outcome spells otherwise, as 1.0.
    unmarked = [name for name in classes if name not in marked] if marked <= {*classes} else []
    return Markers(found, by_class.ngroups - len(found), listed(unmarked))


def with_others(confirmed: pd.DataFrame) -> Lines:
    """The features that show nothing alone, with their partners. A mutual pair is one name."""
    interacting = confirmed[confirmed["matters"] == WITH_OTHERS]
    partners_of = dict(zip(interacting["feature"], interacting["partners"], strict=True))
    first: list[tuple[str, str]] = []
    while partners_of and len(first) < LISTED_LINES:
        name = next(iter(partners_of))
        partners = partners_of.pop(name)
        if partners_of.get(partners) == name:
            del partners_of[partners]
            first.append((listed([name, partners]), ""))
        else:
            first.append((clipped(name), listed(partners.split(SEPARATOR))))
    return Lines(first, len(partners_of))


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
