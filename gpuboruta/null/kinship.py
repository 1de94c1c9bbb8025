"""A linear mixed model for genotypes, on the leading eigenvectors of their kinship.

The heritability is fitted once by restricted maximum likelihood, and shared by all variants (Kang
et al., 2010). The kinship has a low rank (Lippert et al., 2011).
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.stats import chi2

from gpuboruta.backend.arrays import TINY, Array, chunks, row_products, to_host
from gpuboruta.backend.workers import Workers
from gpuboruta.data.coded_table import CodedTable
from gpuboruta.data.sources import ColumnSource
from gpuboruta.data.tiles import ColumnFlag, Tile
from gpuboruta.null.adjustment import Adjustment
from gpuboruta.null.targets import Targets
from gpuboruta.stats.polynomials import trends

MIN_VARIANTS = 500  # Fewer columns of 0, 1 and 2 may be answers, and tell no kinship anyway.
# A few columns tell the kind of table, which may hold some that are no variants.
N_PROBED_COLUMNS, GENOTYPE_SHARE = 32, 0.9
# The lack of heterozygotes: continents together give about 0.1, and inbred lines nearly 1.
MAX_OUTBRED_INBREEDING, MIN_INBRED_INBREEDING = 0.18, 0.8
INFLATED_Z = 2.5  # Unrelated samples pass it in one fit of a hundred.
MAX_COMPONENTS = 128  # Each costs the screens two more multiplications a cell.
ROWS_PER_COMPONENT = 4  # so that most degrees of freedom are left to the tests
# More components would span the variants themselves, and absorb their effects: the proximal
# contamination of Listgarten et al. (2012). Half as many leave families to genomic control.
VARIANTS_PER_COMPONENT = 16
# 8,192 variants give a kinship to 0.01, and the median of 2,048 gives an inflation to 5%.
MIN_KINSHIP_VARIANTS, MIN_CONTROL_VARIANTS = 2**13, 2**11
SAMPLED_SHARE, MAX_SAMPLED_VARIANTS = 1 / 40, 2**15  # A very wide table can afford more.
MAX_SAMPLED_CELLS = 2**30  # 1 GB of codes
SKETCH_STRIDE = 4  # The first guess at the eigenvectors needs only a share of the variants.
BLOCK_CELLS = 2**20  # 4 MB of floats for each thread
HERITABILITY_BOUNDS = (0.01, 0.95)  # Near 1, whitening would blow up what the components leave.
MIN_EIGENVALUE_SHARE = 1e-4  # of the largest; below it is the rounding of float32
_COHORT_ROOTS: WeakKeyDictionary[ColumnSource, np.ndarray] = WeakKeyDictionary()


class KinshipSummary(NamedTuple):
    n_components: int
    structured_share: float  # of y's variance, which the components predict


@dataclass(frozen=True)
class Kinship:
    adjustment: Adjustment  # with the whitening
    summary: KinshipSummary
    control: Tile  # variants that stand for all, to measure what inflation is left
    workers: Workers

    def inflation(self, adjustment: Adjustment, residual: np.ndarray) -> np.ndarray:
        """The genomic control factor of each output (Devlin and Roeder, 1999), at least 1.

        Close relatives in a large cohort add a little to every variant, and to no leading
        component. `residual` is M y, outputs x rows.
        """
        device = self.workers.device
        scale = np.sqrt(adjustment.variances(residual) + TINY)[:, None]
        target = device.put(adjustment.transpose(residual / scale))
        adjustment = adjustment.to(device)

        def chi_squares(part: np.ndarray) -> np.ndarray:
            variants = trends(self.control.pick(part))
            sizes = adjustment.squared_lengths(variants)
            squares = row_products(target, variants) ** 2 / (sizes + 1e-6)
            return to_host(squares)[:, to_host(sizes) > 1e-3]

        found = np.hstack(self.workers.map(chi_squares, _blocks(self.control)))
        if not found.size:
            return np.ones(len(target))
        return np.maximum(np.median(found, axis=1) / chi2.median(1), 1)


def are_genotypes(table: CodedTable) -> bool:
    """Whether the table is wide, and its columns are nearly all counts of an allele."""
    if table.n_columns < MIN_VARIANTS or table.is_sparse:
        return False
    if table.is_from_genotype_file:
        return True
    sample = table.take(table.spread_columns(N_PROBED_COLUMNS))
    if sample.has(ColumnFlag.ALLELE_COUNT).mean() < GENOTYPE_SHARE:
        return False
    calls = to_host(sample.codes).astype(np.int8) - sample.has(ColumnFlag.BLANKS)[:, None]
    counts = np.stack([(calls == copies).sum(axis=1) for copies in range(3)])
    frequencies = (counts[1] / 2 + counts[2]) / np.maximum(counts.sum(axis=0), 1)
    # Answers on a scale of three, and flags, are far from Hardy-Weinberg's proportions.
    expected = (2 * frequencies * (1 - frequencies) * counts.sum(axis=0)).sum()
    inbreeding = 1 - counts[1].sum() / max(expected, 1)
    is_plausible = abs(inbreeding) < MAX_OUTBRED_INBREEDING or inbreeding > MIN_INBRED_INBREEDING
    return bool(is_plausible and counts[2].any())


def is_inflated(table: CodedTable, targets: Targets) -> bool:
    """Whether the typical variant beats its shadows, as relatedness and ancestry make it."""
    variants, workers = _sample(table, MIN_CONTROL_VARIANTS), table.workers

    def sizes(part: np.ndarray) -> np.ndarray:
        return np.abs(to_host(targets.products(trends(variants.pick(part)))))

    found = np.concatenate(workers.map(sizes, _blocks(variants)), axis=2)
    medians = np.median(found[..., found.any(axis=(0, 1))], axis=2).mean(axis=0)
    return bool(medians[0] - medians[1:].mean() > INFLATED_Z * medians[1:].std())


def fit_kinship(table: CodedTable, adjustment: Adjustment, outputs: np.ndarray) -> Kinship:
    """The model for the `outputs` x rows, from a sample of the table's variants."""
    if table.cohort is None:
        root = _kinship_root(table, adjustment)
    else:
        of_cohort = _cohort_root(table.cohort.source, table.workers)
        root = adjustment.apply(of_cohort[:, table.cohort.rows])
    eigenvalues, components = _leading_components(root)
    residual = adjustment.apply(outputs)
    along = ((residual @ components.T) ** 2).mean(axis=0)
    total = max(adjustment.n_rows * float(adjustment.variances(residual).mean()), along.sum())
    residual_df = adjustment.n_rows - adjustment.n_terms

    def variances(heritability: float) -> np.ndarray:
        return 1 + eigenvalues * heritability / (1 - heritability)

    def restricted_deviance(heritability: float) -> float:
        unexplained = total - along @ (1 - 1 / variances(heritability))
        return np.log(variances(heritability)).sum() + residual_df * np.log(max(unexplained, 1e-12))

    fitted = variances(minimize_scalar(restricted_deviance, bounds=HERITABILITY_BOUNDS).x)
    shrinkage = (1 - fitted**-0.5).astype(np.float32)
    # Other variants than those above, where there are enough: the fit has absorbed part of those.
    control = _sample(table, MIN_CONTROL_VARIANTS, shift=1)
    return Kinship(
        replace(adjustment, components=components, shrinkage=shrinkage),
        KinshipSummary(len(components), float(along @ (1 - 1 / fitted) ** 2 / total)),
        control,
        table.workers,
    )


def _leading_components(root: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The eigenvalues and eigenvectors x rows of root' root."""
    eigenvalues, axes = np.linalg.eigh((root @ root.T).astype(float))
    kept = np.flatnonzero(eigenvalues > MIN_EIGENVALUE_SHARE * eigenvalues.max())
    max_components = root.shape[1] // ROWS_PER_COMPONENT
    kept = kept[-max_components:]
    whitening = (axes[:, kept] / np.sqrt(eigenvalues[kept])).T.astype(np.float32)
    return eigenvalues[kept], whitening @ root


def _cohort_root(source: ColumnSource, workers: Workers) -> np.ndarray:
    """That of all a cohort's samples, computed for its first trait and kept for the others."""
    if source not in _COHORT_ROOTS:
        cohort = CodedTable(source, None, workers)
        _COHORT_ROOTS[source] = _kinship_root(cohort, Adjustment.of(cohort.n_rows))
    return _COHORT_ROOTS[source]


def _kinship_root(table: CodedTable, adjustment: Adjustment) -> np.ndarray:
    """A matrix of components x rows whose root' root is about the kinship, after the covariates.

    It is the randomized Nystrom approximation (Halko, Martinsson and Tropp, 2011).
    """
    variants, workers = _sample(table, MIN_KINSHIP_VARIANTS), table.workers
    n_rows, blocks = adjustment.n_rows, _blocks(variants)
    n_variants = len(variants.codes)
    rank = min(MAX_COMPONENTS, n_rows // ROWS_PER_COMPONENT, n_variants // VARIANTS_PER_COMPONENT)
    sketch = np.random.default_rng(0).standard_normal((rank, len(variants.codes)), np.float32)

    def sketched(part: np.ndarray) -> Array:
        few = part[::SKETCH_STRIDE]
        return workers.device.put(sketch[:, few]) @ trends(variants.pick(few))

    def kinship_times(vectors: Array, part: np.ndarray) -> Array:
        block = trends(variants.pick(part))
        return row_products(vectors, block) @ block

    start = adjustment.new_directions(to_host(workers.sum(sketched, blocks)))
    task = partial(kinship_times, workers.device.put(adjustment.transpose(start)))
    image = adjustment.apply(to_host(workers.sum(task, blocks))) * (n_rows / len(variants.codes))
    sizes, axes = np.linalg.eigh((start @ image.T).astype(float))
    kept = sizes > MIN_EIGENVALUE_SHARE * sizes.max()
    return (axes[:, kept] / np.sqrt(sizes[kept])).T.astype(np.float32) @ image


def _sample(table: CodedTable, fewest: int, shift: int = 0) -> Tile:
    count = int(np.clip(SAMPLED_SHARE * table.n_columns, fewest, MAX_SAMPLED_VARIANTS))
    return table.take(table.spread_columns(min(count, MAX_SAMPLED_CELLS // table.n_rows), shift))


def _blocks(tile: Tile) -> list[np.ndarray]:
    n_columns, n_rows = tile.codes.shape
    width = max(BLOCK_CELLS // n_rows, MAX_COMPONENTS)
    return [np.arange(n_columns)[part] for part in chunks(n_columns, width)]
