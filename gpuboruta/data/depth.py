"""Whether depth alone could pass for signal: a deeper library has more of every gene.

Depth is a row's total, or its count of non-zeros, which also shows in normalised values. Each
function takes a probe: some rows x some columns of numbers, as floats.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from gpuboruta.data.variance import design_matrix, f_test, ranks, residualize

PROBED_ROWS, PROBED_COLUMNS = 2000, 1000  # They show each share and correlation to about 0.03.
MIN_COLUMNS = 20  # The total of fewer is a feature like any other, and no measure of effort.
MAX_BLANKS = 0.01  # of the cells. Counts have none, but intensities and lab tests have many.
MAX_AT_CEILING = 0.1  # of the columns. Flags, genotypes and ratings share their highest value.
MOSTLY_WHOLE = 0.9  # of the values above 0, as a few traits may stand beside the counts
MIN_ZERO_SHARE = 0.01  # Counts keep their zeros however they are scaled. Measurements have none.
N_LEADING_COLUMNS, MOST = 100, 2 / 3
MIN_CORRELATION = 0.2  # with the total. Twice what 100 independent columns have with their sum.
SIGNIFICANCE, CLEAR_Z = 0.01, 2.5  # for depth against y, and for one column
# Of the columns: so many must clearly move with y as depth does, and so many for each against it.
MIN_MOVED_SHARE, MIN_MOVED_FOR_EACH_AGAINST = 0.05, 9


def probed(n: int, most: int) -> np.ndarray:
    """Ascending positions, always the same for a table of one size."""
    return np.sort(np.random.default_rng(0).choice(n, min(n, most), replace=False))


def possible_counts(probe: np.ndarray) -> np.ndarray | None:
    """The filled columns that may count something, raw or scaled; None unless they are most."""
    is_possible = ~((probe < 0) | np.isinf(probe)).any(axis=0)
    counts = probe[:, is_possible]
    if is_possible.sum() <= probe.shape[1] / 2 or np.isnan(counts).mean() > MAX_BLANKS:
        return None
    counts = np.nan_to_num(counts[:, (counts > 0).any(axis=0)])
    if counts.shape[1] < MIN_COLUMNS:
        return None
    highest = counts.max(axis=0)
    ceiling = np.quantile(highest, 0.99, method="lower")  # which a stray age does not move
    is_bounded = np.mean(highest == ceiling) > MAX_AT_CEILING
    zero_share = np.mean((counts == 0) & (highest != 1))  # A flag's zeros count nothing.
    is_counted = whole_share(counts) >= MOSTLY_WHOLE or zero_share >= MIN_ZERO_SHARE
    return counts if is_counted and not is_bounded else None


def whole_share(counts: np.ndarray) -> float:
    positive = counts[counts > 0]
    return float(np.mean(positive == np.rint(positive)))


def rough_totals(counts: np.ndarray) -> np.ndarray:
    return counts @ _weights(counts)


def _weights(counts: np.ndarray) -> np.ndarray:
    """Each well-filled column gets the same say, so that none is the total by itself."""
    return 1 / (1 + counts.mean(axis=0))


def share_following(values: np.ndarray) -> float:
    """Of the fullest columns that vary, those that rise in proportion to the other columns' total.

    In sparse counts only these can show it. Proportion is a slope of 1, and a constant one of 0.
    """
    values = np.sqrt(values)  # or one bloom of a taxon would decide
    leading = np.argsort(np.minimum(values.mean(axis=0), values.var(axis=0)))[-N_LEADING_COLUMNS:]
    columns = values[:, leading]
    others = rough_totals(values)[:, None] - columns * _weights(columns)
    change, others_change = (matrix / matrix.mean(axis=0) - 1 for matrix in (columns, others))
    products = (change * others_change).sum(axis=0)
    squares, others_squares = (change**2).sum(axis=0), (others_change**2).sum(axis=0)
    is_correlated = products > MIN_CORRELATION * np.sqrt(squares * others_squares)
    varies = squares > 0
    return float(
        (is_correlated & (2 * products > others_squares)).sum() / max(varies.sum(), MIN_COLUMNS)
    )


def depth_follows_outcome(
    counts: np.ndarray, outcome: Sequence[pd.Series], covariates: Sequence[pd.Series]
) -> bool:
    """Whether depth follows y beyond the covariates, and takes many columns with it, one way."""
    given = design_matrix(covariates, len(counts))
    with_outcome = design_matrix([*covariates, *outcome], len(counts))
    for values in (counts, 1.0 * (counts > 0)):
        depth = ranks(rough_totals(values))
        before, after = residualize(depth, given), residualize(depth, with_outcome)
        if f_test(before, after).pvalue >= SIGNIFICANCE:
            continue
        predicted = (before[0] - after[0])[:, 0]  # y, on the scale on which depth follows it
        columns, df = residualize(np.sqrt(counts), given)
        lengths = np.linalg.norm(columns, axis=0) * np.linalg.norm(predicted)
        z = np.sqrt(df) * (predicted @ columns) / np.where(lengths, lengths, 1)
        moved, against = np.mean(z > CLEAR_Z), np.mean(z < -CLEAR_Z)
        # Noisy columns hardly correlate with each other, but nearly all still lean one way.
        all_lean = np.sum(z > 0) >= MIN_MOVED_FOR_EACH_AGAINST * np.sum(z < 0)
        is_one_way = moved >= max(MIN_MOVED_SHARE, MIN_MOVED_FOR_EACH_AGAINST * against)
        if is_one_way and (all_lean or share_following(values) >= MOST):
            return True
    return False
