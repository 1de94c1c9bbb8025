"""The account of the samples and columns that were left out."""

from collections.abc import Sequence
from typing import TypeAlias, TypedDict

import numpy as np

from gpuboruta.data.notes import Note
from gpuboruta.errors import N_EXAMPLES, examples
from gpuboruta.io.design.assembly import Design
from gpuboruta.io.samples.matching import Samples

Excluded: TypeAlias = dict[str, Sequence[str]]  # the names that were left out, by cause


class Exclusion(TypedDict):
    count: int
    examples: list[str]


def find_excluded(samples: Samples, design: Design, is_empty: np.ndarray) -> Excluded:
    """`is_empty` marks, among the joined samples, those with no reads."""
    excluded: Excluded = {
        "unmatched_in_data": samples.only_in_data,
        "unmatched_in_sheet": samples.only_in_sheet,
        "unlabelled": _sample_names(samples, ~design.is_labelled),
        "ignored_columns": design.ignored,
    }
    if is_empty.any():
        excluded["no_reads"] = _sample_names(samples, is_empty)
    return excluded


def _sample_names(samples: Samples, mask: np.ndarray) -> list[str]:
    if samples.ids is None:
        return [f"row {k + 1}" for k in np.flatnonzero(mask)]
    return samples.ids[mask].tolist()


def count_excluded(excluded: Excluded) -> dict[str, Exclusion]:
    return {
        cause: {"count": len(names), "examples": list(map(str, names[:N_EXAMPLES]))}
        for cause, names in excluded.items()
    }


def describe_excluded(excluded: Excluded, with_blanks: list[str]) -> list[Note]:
    """A note for each cause that cost samples. `with_blanks` names the columns at fault."""
    blank = " or ".join(map(repr, with_blanks))
    causes = {
        "unmatched_in_data": "of the data that the sheet does not list",
        "unmatched_in_sheet": "of the sheet that the data does not hold",
        "unlabelled": f"with a blank in {blank}",
        "no_reads": "with no reads",
    }
    return [
        Note(f"Left out {len(names):,} sample(s) {text}: {examples(names)}.", "skipped")
        for cause, text in causes.items()
        if len(names := excluded.get(cause, ()))
    ]
