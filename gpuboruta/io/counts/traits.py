"""The columns, such as a blood pressure, that stand beside genes and count no reads.

Reads rise with depth, and vary at least as much as Poisson counts. A trait does neither.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from gpuboruta.data.depth import possible_counts, rough_totals
from gpuboruta.data.variance import design_matrix, residualize
from gpuboruta.io.tables.blocks import dense, named_number_blocks
from gpuboruta.io.tables.streams import Features

MAX_FRACTIONAL = 0.1  # of the columns. With more, fractions are those of estimated counts.
NO_EVIDENCE = 2  # A log likelihood ratio within this of 0 settles nothing.
ROUNDING = 1e-9  # A variance or a sum of squares this small counts as none.


def find_traits(
    X: Features, rows: np.ndarray, probe: np.ndarray, outcome: Sequence[pd.Series]
) -> list[str]:
    """The `probe` is of these `rows` of X, and so is the outcome."""
    if (counts := possible_counts(probe)) is None:
        return []
    has_reads = counts.any(axis=1)
    log_depth = np.log(rough_totals(counts)[has_reads])[:, None]
    design = design_matrix(outcome, len(counts))[has_reads]
    are_whole = np.mean((counts > np.floor(counts)).any(axis=0)) < MAX_FRACTIONAL
    names, evidence = [], []
    for block_names, block in named_number_blocks(X):
        values = dense(block[rows[has_reads]])
        is_odd = (values < 0) | np.isinf(values) | (are_whole & (values > np.floor(values)))
        ratios = _log_likelihood_ratios(np.where(is_odd, 0, values), log_depth, design)
        names += block_names
        evidence += np.where(is_odd.any(axis=0), np.inf, ratios).tolist()
    return np.array(names)[_choose(np.array(evidence))].tolist()


def _log_likelihood_ratios(
    values: np.ndarray, log_depth: np.ndarray, design: np.ndarray
) -> np.ndarray:
    """For each column, of a trait against reads."""
    is_blank = np.isnan(values)
    means = np.nansum(values, axis=0) / np.maximum((~is_blank).sum(axis=0), 1)
    values = np.where(is_blank, means, values)
    logs = np.log1p(values)
    per_depth = logs - log_depth * means / (1 + means)
    within, overall = (_gain(logs, per_depth, terms) for terms in (design, design[:, :1]))
    # An effect of y may cancel that of depth, so what rows with one y show comes first.
    flatness = np.where(within > -NO_EVIDENCE, np.maximum(within, overall), within)
    dispersion = np.minimum((values.var(axis=0, ddof=1) + ROUNDING) / (means + ROUNDING), 1)
    steadiness = len(values) / 2 * (dispersion - 1 - np.log(dispersion))
    is_flag = values.max(axis=0) == 1  # It can show little, so it gets the benefit of the doubt.
    return flatness + steadiness + NO_EVIDENCE * is_flag


def _gain(ours: np.ndarray, theirs: np.ndarray, design: np.ndarray) -> np.ndarray:
    """The log likelihood by which the design fits `ours` better, with normal errors."""
    (ours, df), (theirs, _) = residualize(ours, design), residualize(theirs, design)
    ratio = ((theirs**2).sum(axis=0) + ROUNDING) / ((ours**2).sum(axis=0) + ROUNDING)
    return df / 2 * np.log(ratio)


def _choose(evidence: np.ndarray) -> np.ndarray:
    """Any column that is plainly a trait, and the likeliest run of them from each end.

    People put traits before or after the genes, so there a column needs less proof.
    """
    decisive = 2 * np.log(len(evidence))
    is_trait = evidence > decisive
    gains = np.minimum(evidence, decisive) - NO_EVIDENCE / 2  # so that empty columns end a run
    for step in (1, -1):
        is_trait[::step][: np.cumsum([0, *gains[::step]]).argmax()] = True
    return is_trait
