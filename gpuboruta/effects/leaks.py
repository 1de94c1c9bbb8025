"""Confirmed columns that are too good to be true."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, logit
from scipy.stats import f as fisher
from scipy.stats import norm, rankdata

from gpuboruta.backend.arrays import TINY, chunks
from gpuboruta.backend.device import CPU
from gpuboruta.data.coded_table import CodedTable
from gpuboruta.data.outcomes import Outcome
from gpuboruta.data.study import Study

MAX_SUSPECTS = 256  # the best columns
N_CLEAN_LEADERS = 3  # Giveaways lead all others, so the search ends after this many that are none.
MIN_ROWS, MIN_GROUPS = 50, 20  # With fewer, an honest marker often separates the classes.
MAX_ROWS = 2**14  # These measure an agreement to under 0.01.
# Agreement between neighbours. The best honest columns of the usual teaching sets reach about 0.9.
MIN_CLASS_AGREEMENT, MIN_RANK_AGREEMENT = 0.95, 0.98
MIN_AUC = 0.995  # The best column of the breast cancer table has 0.975.
# A column with few values is a copy of y, or of its bins, if they explain this share of it.
FEW_VALUES, MIN_EXPLAINED_SHARE = 20, 0.9
MAX_COUNTER_RANGE = 10  # times the rows, so that a counter shows in a sample of its table too
MIN_DISTINCT_SHARE = 0.99  # Numbers that were drawn from so narrow a range would repeat more.
ENCODING_PVALUE = 1e-6  # so that hundreds of fits of hundreds of columns raise no false alarm
MAX_ENCODED_CLASSES = 20  # the commonest
SHARE_TOLERANCE = 1e-6  # for a share that was written with six decimals
MIN_PAIRS = 3  # of values that foretell each other. Rounded shares can give one or two by chance.


class Leaks(NamedTuple):
    """Positions of columns."""

    giveaways: list[int]  # that all but determine y
    counters: list[int]  # that number the rows
    encodings: list[int]  # that hold y's mean among the rows with each value


def find_leaks(table: CodedTable, study: Study, best_first: np.ndarray) -> Leaks:
    """No variant is a suspect: one that determines a trait is the finding."""
    if (frequencies := table.frequencies()) is not None:
        best_first = best_first[np.isnan(frequencies[best_first])]
    if study.n_rows < MIN_ROWS:
        return Leaks([], [], [])
    suspects = best_first[:MAX_SUSPECTS]
    leaks, ascending = Leaks(list(_giveaways(table, study, suspects)), [], []), np.sort(suspects)
    outputs = [output for outcome in study.outcomes for output in _encodable(outcome)]
    for columns in (ascending[part] for part in chunks(len(ascending), table.width)):
        numbers, is_category = table.values(columns, CPU)
        first = numbers[:, :MIN_ROWS]
        has_fractions = (first > np.floor(first)).any(axis=1)
        for k in np.flatnonzero(~is_category).tolist():
            if not has_fractions[k] and _is_counter(numbers[k]):
                leaks.counters.append(int(columns[k]))
            elif has_fractions[k] and _is_target_encoding(numbers[k], outputs):
                leaks.encodings.append(int(columns[k]))
    return leaks._replace(encodings=[j for j in leaks.encodings if j not in leaks.giveaways])


def _giveaways(table: CodedTable, study: Study, best_first: np.ndarray) -> Iterator[int]:
    sample = np.random.default_rng(0).choice(study.n_rows, min(study.n_rows, MAX_ROWS), False)
    targets, n_clean = [target for y in study.outcomes for target in _targets(y)], 0
    for column in best_first.tolist():
        numbers, rows = table.values(np.array([column]), CPU).numbers[0], sample
        # Rows of one subject agree in any column that is constant there.
        if study.groups is not None:
            pairs = pd.MultiIndex.from_arrays([study.groups[rows], numbers[rows]])
            rows = rows[~pairs.duplicated()]
        rows = rows[np.argsort(numbers[rows], kind="stable")]
        is_enough = len(rows) >= MIN_GROUPS
        if is_enough and any(_follows(y.values[rows], y.task, numbers[rows]) for y in targets):
            yield column
        elif (n_clean := n_clean + 1) == N_CLEAN_LEADERS:
            return


def _targets(outcome: Outcome) -> list[Outcome]:
    """Survival can be given away by its time or by its event."""
    if outcome.event is None:
        return [outcome]
    return [outcome, Outcome("classification", outcome.event.astype(int))]


def _follows(y: np.ndarray, task: str, ascending: np.ndarray) -> bool:
    """Whether y can all but be read off a column. The rows are in its order, with blanks last."""
    n_rows, levels = len(y), pd.factorize(ascending, use_na_sentinel=False)[0]
    if (y == y[0]).all():
        return False
    if task == "classification":
        shares = np.bincount(y) / n_rows
        n_changes = np.count_nonzero(np.diff(y)) - (np.count_nonzero(shares) - 1)
        if n_changes + 1 < (1 - MIN_CLASS_AGREEMENT) * (1 - shares @ shares) * n_rows:
            return True
        if len(shares) > 2:
            return False
        n_ones = y.sum()
        auc = (rankdata(levels)[y == 1].mean() - (n_ones + 1) / 2) / (n_rows - n_ones)
        if max(auc, 1 - auc) >= MIN_AUC:
            return True
    ranks = rankdata(y) - (n_rows + 1) / 2
    if levels.max() < min(FEW_VALUES, n_rows / FEW_VALUES):
        explained = (np.bincount(levels, ranks) ** 2 / np.bincount(levels)).sum()
        return bool(explained > MIN_EXPLAINED_SHARE * (ranks @ ranks))
    # Neighbours that agree show a link of any shape (Chatterjee, 2021).
    return bool(np.mean(np.diff(ranks) ** 2) < (1 - MIN_RANK_AGREEMENT) * 2 * ranks.var())


def _is_counter(whole: np.ndarray) -> bool:
    """Whether whole numbers hardly repeat, and either lie close together or follow the rows."""
    first = np.sort(whole[:MIN_ROWS])
    if (first[1:] == first[:-1]).sum() > 2:
        return False
    known = whole[np.isfinite(whole)]
    if len(pd.unique(known)) < MIN_DISTINCT_SHARE * len(whole):
        return False
    return bool(np.ptp(known) < MAX_COUNTER_RANGE * len(whole) or (np.diff(known) >= 0).all())


class _Output(NamedTuple):
    values: np.ndarray  # booleans for a class
    mean: float
    spread: float

    def readings(self, numbers: np.ndarray) -> list[np.ndarray]:
        """As means of y: themselves, and for a class as log odds and as weights of evidence."""
        if self.values.dtype != bool:
            return [numbers]
        return [numbers, expit(numbers), expit(numbers + logit(self.mean))]

    def is_on_scale(self, values: np.ndarray, counts: np.ndarray | None = None) -> bool:
        mean = np.average(values, weights=counts)
        spread = np.average((values - mean) ** 2, weights=counts) ** 0.5
        return bool(abs(mean - self.mean) < spread <= self.spread)


def _encodable(outcome: Outcome) -> Iterator[_Output]:
    """What a target encoding can be a mean of: a quantity, or being in a class."""
    for reading in filter(None, [*_targets(outcome), outcome.alternative]):
        outputs = [reading.values]
        if reading.task == "classification":
            commonest = np.argsort(-np.bincount(reading.values))[:MAX_ENCODED_CLASSES]
            outputs = [reading.values == label for label in commonest]
        yield from (_Output(one, one.mean(dtype=float), one.std(dtype=float)) for one in outputs)


def _is_target_encoding(numbers: np.ndarray, outputs: list[_Output]) -> bool:
    """Whether a column is on y's scale, and was made from these rows' y."""
    is_known = np.isfinite(numbers)
    known = numbers[is_known]
    if not len(known):
        return False
    # Only a quantity's mean over the other rows gives each row a value of its own.
    first = known[:MAX_ROWS]
    has_repeats = len(pd.unique(first)) < MIN_DISTINCT_SHARE * len(first)
    if not has_repeats:
        outputs = [one for one in outputs if one.values.dtype != bool and one.is_on_scale(known)]
    if not outputs:
        return False
    values, levels, counts = np.unique(known, return_inverse=True, return_counts=True)
    values = values.astype(float)
    for output in outputs:
        y = output.values[is_known]
        leaves_one_out = _pairs_up if y.dtype == bool else _falls_between_neighbours
        if output.is_on_scale(values, counts) and leaves_one_out(levels, values, y):
            return True
        if has_repeats and any(
            _chance_of_so_close(levels, means, y) < ENCODING_PVALUE
            for means in output.readings(values)
            if output.is_on_scale(means, counts)
        ):
            return True
    return False


def _falls_between_neighbours(levels: np.ndarray, values: np.ndarray, y: np.ndarray) -> bool:
    """Whether y rises with the column, yet mostly falls from one value to the next.

    The mean of a category's other rows is the lower, the higher a row's own y is. The test is the
    difference-sign test (Moore and Wallis, 1943). It takes the values whose rows agree in y, as
    an out-of-fold encoding falls too, but gives one value to all of a category in a fold.
    """
    one_y = np.empty(len(values))
    one_y[levels] = y
    steps = np.sign(np.diff(one_y[np.bincount(levels, y != one_y[levels]) == 0]))
    # Ties make the signs vary as much as independent ones, at most.
    n_ties = np.count_nonzero(steps == 0)
    variance = min((len(steps) + 2) / 3 + n_ties, len(steps) - n_ties)
    rises = values[levels] @ (y - y.mean()) > 0
    return bool(rises and norm.cdf(steps.sum() / (variance**0.5 + TINY)) < ENCODING_PVALUE)


def _pairs_up(levels: np.ndarray, values: np.ndarray, y: np.ndarray) -> bool:
    """Whether the values are a class's share among the other rows of their categories.

    In a category of m + 1 rows, k members have (k - 1) / m and the rest have k / m. So a value and
    its count of members foretell another value, and its count of the rest.
    """
    n_members, n_rest = np.bincount(levels, y), np.bincount(levels, ~y)
    is_pure = (n_members > 1) & (n_rest == 0) & (values > 0)
    k, shares = n_members[is_pure], values[is_pure]
    m = np.maximum(np.rint((k - 1) / shares), 1)
    partners = np.searchsorted(values, k / m - SHARE_TOLERANCE).clip(max=len(values) - 1)
    misses = np.maximum(abs((k - 1) / m - shares), abs(k / m - values[partners]))
    is_paired = (misses < SHARE_TOLERANCE) & (n_rest[partners] == m + 1 - k)
    return bool(is_paired.sum() >= MIN_PAIRS)


def _chance_of_so_close(levels: np.ndarray, values: np.ndarray, y: np.ndarray) -> float:
    """The lower tail of the F test for lack of fit, of y's mean at each value against that value.

    However good a column is, those means miss it by their own noise, unless it was made from them.
    The terms in 1 / count undo a smoothing towards the overall mean.
    """
    counts = np.bincount(levels)
    means = np.bincount(levels, y) / counts
    variances = np.bincount(levels, (y - means[levels]) ** 2) / np.maximum(counts - 1, 1)
    shared = counts > 1
    counts, means, values = counts[shared], means[shared], values[shared]
    variances = variances[shared]
    # A balanced design has even means too, but they do not rise with the values, one for one.
    centred = values - np.average(values, weights=counts)
    if (counts * centred) @ means <= (counts * centred) @ values / 2:
        return 1.0
    terms = np.column_stack([np.ones(len(counts)), values, 1 / counts, values / counts])
    # A few noisy values may hold most of the variance (Satterthwaite, 1946).
    n_effective = variances.sum() ** 2 / ((variances**2).sum() + TINY)
    if (n_free := n_effective - terms.shape[1]) < 1:
        return 1.0
    weighted, observed = terms * np.sqrt(counts)[:, None], means * np.sqrt(counts)
    misses = observed - weighted @ np.linalg.lstsq(weighted, observed)[0]
    ratio = (misses @ misses) / variances.sum() * n_effective / n_free
    return float(fisher.cdf(ratio, n_free, (counts - 1).sum()))
