"""The scales on which an effect may be counted, where a column's own units will not do."""

import numpy as np

from gpuboruta.backend.arrays import Array, as_index, namespace, row_dot, to_host
from gpuboruta.effects.batches import PER_ALLELE, PER_UNIT, Batch
from gpuboruta.stats.scaling import standardized

MIN_SKEWNESS = 2  # an exponential's. Beyond it, a slope per unit rests on the few largest values.
MIN_FOLD_RANGE = 16  # A small count, as of siblings, reads better per unit.
MIN_ABSENT_SHARE = 0.25  # of the rows. With fewer zeros, 0 is a value like any other.


def are_skewed_amounts(batch: Batch) -> np.ndarray:
    """Never negative, and with a long tail that spans several doublings."""
    numbers, scores = batch.numbers, standardized(batch.numbers, batch.is_known)[0]
    is_skewed = row_dot(scores * scores, scores) > MIN_SKEWNESS * batch.is_known.sum(axis=1)
    is_wide = numbers.max(axis=1) >= MIN_FOLD_RANGE * _smallest_positive(numbers)
    return to_host(is_skewed & is_wide & (numbers.min(axis=1) >= 0)) & (batch.units == PER_UNIT)


def in_doublings(batch: Batch, is_chosen: np.ndarray) -> Batch:
    """The chosen amounts as log2. One with zeros first gains its smallest positive value."""
    if not is_chosen.any():
        return batch
    xp, chosen, numbers = namespace(batch.numbers), batch.pick(is_chosen), batch.numbers.copy()
    has_zeros = _zeros(chosen).any(axis=1)
    offsets = xp.where(has_zeros, _smallest_positive(chosen.numbers), 0)
    amounts = xp.where(chosen.is_known, chosen.numbers + offsets[:, None], 1)
    numbers[as_index(np.flatnonzero(is_chosen), numbers)] = xp.log2(amounts)
    return batch._replace(numbers=numbers, units=np.where(is_chosen, "per doubling", batch.units))


def rank_scores(batch: Batch) -> Array:
    """The standardized codes, in which no outlier counts for much."""
    return standardized(batch.codes * batch.is_known.astype(np.float32), batch.is_known)[0]


def in_ranks(batch: Batch) -> Batch:
    units = np.full(len(batch.units), "per standard deviation of its ranks", object)
    return batch._replace(numbers=rank_scores(batch), units=units)


def are_often_absent(batch: Batch) -> np.ndarray:
    """Amounts with many zeros, as against a genotype's three values or a signed quantity."""
    is_amount = (batch.numbers.min(axis=1) == 0) & (batch.codes.max(axis=1) > 2)
    is_often = _zeros(batch).sum(axis=1) >= MIN_ABSENT_SHARE * batch.is_known.sum(axis=1)
    return to_host(is_amount & is_often) & (batch.units != PER_ALLELE)


def as_presence(batch: Batch) -> Batch:
    is_present = batch.numbers > 0
    levels = np.full(len(batch.units), "above 0", object)
    numbers, codes = is_present.astype(batch.numbers.dtype), is_present.astype(np.uint8)
    return batch._replace(
        numbers=numbers, codes=codes, units="where it is " + levels, levels=levels
    )


def _zeros(batch: Batch) -> Array:
    return (batch.numbers == 0) & batch.is_known


def _smallest_positive(numbers: Array) -> Array:
    return namespace(numbers).where(numbers > 0, numbers, np.inf).min(axis=1)
