"""Telling from its values that a table holds genotypes, and how they are written."""

import numpy as np

from gpuboruta.backend.device import CPU
from gpuboruta.data.coded_table import CodedTable
from gpuboruta.data.genotypes import Coding

MIN_VARIANTS = 500  # Fewer columns of three values may be answers, and tell no kinship anyway.
# A few columns tell the kind of table, which may hold some that are no variants.
N_PROBED_COLUMNS, GENOTYPE_SHARE = 32, 0.9
PROBED_ROWS = 256
MAX_CALL_VALUES = 8  # Letters may come in either order, and a failed call in several spellings.
# The lack of heterozygotes: continents together give about 0.1, and inbred lines nearly 1.
MAX_OUTBRED_INBREEDING, MIN_INBRED_INBREEDING = 0.18, 0.8


def find_coding(table: CodedTable) -> Coding | None:
    """None unless the table is wide, and its columns are nearly all the calls of a variant."""
    if table.n_columns < MIN_VARIANTS or table.is_sparse:
        return None
    if table.is_from_genotype_file:
        return Coding()
    columns = table.spread_columns(N_PROBED_COLUMNS)
    numbers, is_category = table.values(columns, CPU)
    is_few = np.array([len(np.unique(row[:PROBED_ROWS])) <= MAX_CALL_VALUES for row in numbers])
    if is_few.mean() < GENOTYPE_SHARE:
        return None
    if is_category.mean() >= GENOTYPE_SHARE:
        coding = Coding(has_letters=True)
    else:
        coding = Coding.of_numbers(numbers[is_few & ~is_category])
    calls, is_category = table.values(columns, CPU, coding)
    is_variant = (np.isin(calls, (0, 1, 2)) | np.isnan(calls)).all(axis=1) & ~is_category
    if is_variant.mean() < GENOTYPE_SHARE or not (calls[is_variant] == 2).any():
        return None
    # Answers on a scale of three, and flags, are far from Hardy-Weinberg's proportions.
    inbreeding = _inbreeding(calls[is_variant])
    is_plausible = abs(inbreeding) < MAX_OUTBRED_INBREEDING or inbreeding > MIN_INBRED_INBREEDING
    return coding if is_plausible else None


def is_inbred(genotypes: CodedTable) -> bool:
    """Whether the samples have far too few heterozygotes to be one outbred population."""
    calls = genotypes.values(genotypes.spread_columns(N_PROBED_COLUMNS), CPU).numbers
    return _inbreeding(calls.round()) > MAX_OUTBRED_INBREEDING


def _inbreeding(calls: np.ndarray) -> float:
    counts = np.stack([(calls == copies).sum(axis=1) for copies in range(3)])
    frequencies = (counts[1] / 2 + counts[2]) / np.maximum(counts.sum(axis=0), 1)
    expected = (2 * frequencies * (1 - frequencies) * counts.sum(axis=0)).sum()
    return float(1 - counts[1].sum() / max(expected, 1))
