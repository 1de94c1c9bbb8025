"""The account of the samples and columns that were left out."""

from collections.abc import Sequence
from typing import TypedDict

import numpy as np

from gpuboruta.data.notes import Note
from gpuboruta.errors import N_EXAMPLES, examples
from gpuboruta.io.design.assembly import Design
from gpuboruta.io.samples.matching import Samples


class Exclusion(TypedDict):
    count: int
    examples: list[str]


def account_for(
    samples: Samples, design: Design, is_empty: np.ndarray
) -> tuple[dict[str, Exclusion], list[Note]]:
    """By cause, with a note for each that cost samples. `is_empty` marks those with no reads."""
    blank = " or ".join(map(repr, design.with_blanks))
    lost = {
        "unmatched_in_data": (samples.only_in_data, "of the data that the sheet does not list"),
        "unmatched_in_sheet": (samples.only_in_sheet, "of the sheet that the data does not hold"),
        "unlabelled": (_sample_names(samples, ~design.is_labelled), f"with a blank in {blank}"),
    }
    if is_empty.any():
        lost["no_reads"] = _sample_names(samples, is_empty), "with no reads"
    notes = [
        Note(f"Left out {len(names):,} sample(s) {why}: {examples(names)}.", "skipped")
        for names, why in lost.values()
        if names
    ]
    counted = {cause: _counted(names) for cause, (names, _) in lost.items()}
    return counted | {"ignored_columns": _counted(design.ignored)}, notes


def _sample_names(samples: Samples, mask: np.ndarray) -> list[str]:
    if samples.ids is None:
        return [f"row {k + 1}" for k in np.flatnonzero(mask)]
    return samples.ids[mask].tolist()


def _counted(names: Sequence[str]) -> Exclusion:
    return {"count": len(names), "examples": list(map(str, names[:N_EXAMPLES]))}
