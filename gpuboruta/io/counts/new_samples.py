"""Bringing new samples to the depth at which a selection saw its counts."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from gpuboruta.data.depth import PROBED_COLUMNS, PROBED_ROWS, probed, whole_share
from gpuboruta.data.notes import Notes
from gpuboruta.errors import InputError, examples, option
from gpuboruta.io.counts.detection import MIN_WHOLE_SHARE
from gpuboruta.io.counts.sizes import shares_for, weigh_libraries
from gpuboruta.io.counts.thinning import thinned
from gpuboruta.io.tables.blocks import column_names, probe
from gpuboruta.io.tables.streams import Features, as_frame


class Thinning(NamedTuple):
    depth: float
    weights: pd.Series  # by gene: what one of its reads added to a library's size
    is_forced: bool = False  # Go on with fewer genes, or with values that seem to be no reads.


def at_depth(
    values: pd.DataFrame, genes: Features, thinning: Thinning, notes: Notes
) -> pd.DataFrame:
    """The `values`, thinned. `genes` has those of the selection's genes that the new data has."""
    if (sizes := weigh_libraries(genes, thinning.weights)) is None:
        raise _refusal("has negative or infinite values, or no reads", can_force=False)
    names = column_names(genes)
    if not thinning.is_forced:
        if len(missing := thinning.weights.index.difference(names)):
            cause = f"lacks {len(missing):,} of the {len(thinning.weights):,} genes"
            raise _refusal(f"{cause} ({examples(missing)}), so its libraries would seem smaller")
        some = probe(genes, *map(probed, genes.shape, (PROBED_ROWS, PROBED_COLUMNS)))
        if (some > 0).any() and whole_share(some) < MIN_WHOLE_SHARE:
            raise _refusal("has mostly fractions, as scaled counts and logs do")
    shares = shares_for(thinning.depth, sizes)
    text = (
        f"Thinned the counts to {thinning.depth:,.0f} reads a sample, as in the selection. To "
        f"write them as they are, set {option('library_size')} to none."
    )
    notes.add(text, "depth")
    if n_short := np.count_nonzero(shares > 1):
        text = (
            f"Scaled up {n_short:,} sample(s) with fewer reads, at most {shares.max():.3g} times."
        )
        notes.add(text, "depth")
    if n_empty := np.count_nonzero(sizes == 0):
        notes.add(f"Warning: {n_empty:,} sample(s) have no reads, and keep their zeros.", "depth")
    return as_frame(thinned(values, shares, set(values.columns).difference(names)))


def _refusal(cause: str, can_force: bool = True) -> InputError:
    forcing = (
        ", or to equalize if they are reads and any missing gene had none" if can_force else ""
    )
    return InputError(
        f"The selection was made on read counts at one depth, and the new data {cause}. Give it "
        f"the raw counts of all genes; or set {option('library_size')} to none to write the values "
        f"as they are{forcing}."
    )
