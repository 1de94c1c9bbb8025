"""A linear mixed model for genotypes, on the leading eigenvectors of their kinship.

The heritability is fitted once by restricted maximum likelihood, and shared by all variants (Kang
et al., 2010). The kinship has a low rank (Lippert et al., 2011).
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.stats import chi2

from gpuboruta.backend.arrays import TINY, Array, chunks, row_products, to_host
from gpuboruta.backend.device import Device
from gpuboruta.backend.workers import Workers
from gpuboruta.data.calls import is_inbred
from gpuboruta.data.coded_table import CodedTable
from gpuboruta.data.sources import ColumnSource
from gpuboruta.data.tiles import Tile
from gpuboruta.null.adjustment import Adjustment
from gpuboruta.null.targets import Targets
from gpuboruta.stats.polynomials import trends, unit_length

INFLATED_Z = 2.5  # Unrelated samples pass it in one fit of a hundred.
MAX_COMPARED_VARIANTS = 512  # on each side. Their pairs give the relatedness to 0.007.
MEDIAN_DEVIATION, RELATED_Z = 3.3, 3  # The first is of a ratio of two chi-squares' medians.
# Siblings who share all of a trait inflate by twice their relatedness, and cousins by more.
INFLATION_PER_RELATEDNESS = 4
MAX_LEADS = 3  # One region seldom has more signals of its own.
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
    max_inflation: float  # that the relatedness which the whitening leaves could cause
    workers: Workers

    def inflation(self, targets: Callable[[Device], Targets]) -> np.ndarray | float:
        """The genomic control factor of each output (Devlin and Roeder, 1999), at least 1.

        Close relatives in a large cohort add a little to every variant, and to no leading
        component. So does a polygenic trait, which is signal: hence the bound.
        """
        if self.max_inflation <= 1:
            return 1.0
        found = _chi_squares(self.control, targets(self.workers.device), self.workers)
        if np.isnan(found).all():
            return 1.0
        return np.clip(_medians(found)[:, 0] / chi2.median(1), 1, self.max_inflation)


def find_kinship(
    table: CodedTable,
    adjustment: Adjustment,
    outputs: np.ndarray,
    targets_given: Callable[[np.ndarray], Targets],
) -> Kinship | None:
    """The mixed model for the `outputs` x rows, or None if they need none.

    Inflation alone is no proof of structure. A polygenic trait has it in unrelated people, and so
    have one region's variants, by their linkage with its leads. `targets_given` takes terms x rows.
    """
    variants, workers = _sample(table, MIN_CONTROL_VARIANTS), table.workers
    leads = np.empty((0, table.n_rows), np.float32)
    found = _chi_squares(variants, targets_given(leads), workers)
    if not _is_inflated(found) or not _relatedness(variants, adjustment, workers):
        return None
    kinship = _fit_kinship(table, adjustment, outputs)
    if is_inbred(table):  # One variant can then tell two families of lines apart.
        return kinship
    explained = 0.0
    for _ in range(MAX_LEADS):
        real = np.nan_to_num(found[:, 0]).mean(axis=0)
        explained += real.max() / table.n_rows
        leads = np.vstack([leads, to_host(trends(variants.pick(real.argmax()[None])))])
        found = _chi_squares(variants, targets_given(leads), workers)
        if not _is_inflated(found):
            return None if explained > kinship.summary.structured_share else kinship
    return kinship


def _is_inflated(chi_squares: np.ndarray) -> bool:
    """Whether the typical variant beats its shadows."""
    if np.isnan(chi_squares).all():
        return False
    medians = np.sqrt(_medians(chi_squares)).mean(axis=0)
    return bool(medians[0] - medians[1:].mean() > INFLATED_Z * medians[1:].std())


def _medians(chi_squares: np.ndarray) -> np.ndarray:
    return np.median(chi_squares[..., ~np.isnan(chi_squares[0, 0])], axis=2)


def _chi_squares(variants: Tile, targets: Targets, workers: Workers) -> np.ndarray:
    """Outputs x draws x variants, with NaN for those that do not vary beyond the design."""

    def of_block(part: np.ndarray) -> np.ndarray:
        block = trends(variants.pick(part))
        variances = targets.model_variances(block)
        squares = to_host(targets.products(block) ** 2 / variances[:, None])
        varies = squares.any(axis=(0, 1)) & (to_host(variances).min(axis=0) > 1e-3)
        return np.where(varies, squares, np.nan)

    return np.concatenate(workers.map(of_block, _blocks(variants)), axis=2)


def _relatedness(variants: Tile, adjustment: Adjustment, workers: Workers) -> float:
    """A sample's summed squared kinship with the others, or 0 if that may be chance.

    It is by how much variants that lie far apart are more correlated than shuffled ones. Their
    median passes over the few that are linked.
    """
    n_variants, device = len(variants.codes), workers.device
    count = min(n_variants // 2, MAX_COMPARED_VARIANTS)
    near = np.arange(count) * (n_variants // 2) // count
    first, second = (trends(variants.pick(side)) for side in (near, near + n_variants // 2))
    shuffle = device.put(np.random.default_rng(0).permutation(adjustment.n_rows))
    adjustment = adjustment.to(device)
    first = unit_length(adjustment.apply(first))

    def typical_square(others: Array) -> float:
        squares = to_host(row_products(first, unit_length(adjustment.apply(others)))) ** 2
        return float(np.median(squares[squares > 0])) if squares.any() else 0.0

    real, by_chance = workers.map(typical_square, [second, second.take(shuffle, axis=1)])
    excess = real / (by_chance + TINY) - 1
    return excess if excess > RELATED_Z * MEDIAN_DEVIATION / count else 0.0


def _fit_kinship(table: CodedTable, adjustment: Adjustment, outputs: np.ndarray) -> Kinship:
    """The model for the `outputs` x rows, from a sample of the table's variants."""
    if table.cohort is None:
        root = _kinship_root(table, adjustment)
    else:
        of_cohort = _cohort_root(table.cohort.source, table.workers)
        root = adjustment.apply(of_cohort[:, table.cohort.rows])
    eigenvalues, components = _leading_components(root)
    # Other variants than those above, where there are enough: the fit has absorbed part of those.
    control = _sample(table, MIN_CONTROL_VARIANTS, shift=1)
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
    whitened = replace(adjustment, components=components, shrinkage=shrinkage)
    return Kinship(
        whitened,
        KinshipSummary(len(components), float(along @ (1 - 1 / fitted) ** 2 / total)),
        control,
        1 + INFLATION_PER_RELATEDNESS * _relatedness(control, whitened, table.workers),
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
