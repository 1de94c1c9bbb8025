"""The one null model, which turns any outputs into targets with null targets."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple, Self

import numpy as np

from gpuboruta.backend.arrays import TINY, Array
from gpuboruta.backend.device import Device, PerDevice, device_of
from gpuboruta.data.coded_table import CodedTable
from gpuboruta.data.study import Study
from gpuboruta.null import outputs
from gpuboruta.null.adjustment import Adjustment
from gpuboruta.null.covariates import Covariates
from gpuboruta.null.flips import Flipped, FlippedByGroup, shares_kept
from gpuboruta.null.groups import GroupShares, capped_weights, discount_groups
from gpuboruta.null.kinship import Kinship, find_kinship
from gpuboruta.null.row_order import RowOrder
from gpuboruta.null.series import Serial
from gpuboruta.null.survival import Survival
from gpuboruta.null.targets import Shuffled, ShuffledClasses, Targets
from gpuboruta.stats.factor import Factor
from gpuboruta.stats.polynomials import Polynomials
from gpuboruta.stats.seeds import BorutaStream, generator

# Of y's variance, of which float32 rounding leaves about 1e-12.
MIN_UNEXPLAINED, ROUNDING_SHARE = 1e-8, 1e-10
# A rotation of a shuffle is a shuffle too, at a twentieth of the cost. Among this many rows, the
# rotations are as good as independent.
MIN_ROTATED_ROWS = 2**14
RARE_CLASS_SHARE = 0.25  # In a commoner class, no row's squared residual is thrice the mean.
# A shadow's score does not grow with the rows, so in tall data a sample serves. It must hold so
# many rows in all, of a rare class, and for each term of the covariates.
MIN_SAMPLED_ROWS, MIN_SAMPLED_RARE_ROWS, SAMPLED_ROWS_PER_TERM = 2**13, 200, 8


class Sample(NamedTuple):
    rows: np.ndarray  # ascending
    response: "Response"


class Response(NamedTuple):
    """Some outputs under the null model, ready for any device or worker."""

    target: np.ndarray  # outputs x rows: the real targets, at variance 1
    targets: PerDevice[Targets]
    # Where the outputs are slow: the targets for slow columns, and the test that finds those.
    serial: PerDevice[Serial] | None
    row_order: PerDevice[RowOrder] | None
    sample: Sample | None = None  # Where there is one, it alone has the null targets.
    inflation: np.ndarray | float = 1.0  # of each output, by genomic control
    real_only: "Response | None" = None  # the same with no null targets

    def are_autocorrelated(self, columns: Array | Polynomials) -> np.ndarray:
        """Which real columns, or made-up columns x rows, must meet the targets of a series."""
        like = columns.tile.codes if isinstance(columns, Polynomials) else columns
        if self.row_order is None:
            return np.zeros(len(like), bool)
        return self.row_order.on(device_of(like)).are_autocorrelated(columns)


@dataclass(frozen=True)
class NullModel:
    """Adjust y, draw null versions of what is left, and give each column its own variance."""

    values: np.ndarray  # the main outputs x rows
    adjustment: Adjustment
    design: Adjustment  # for the covariates alone, unweighted
    n_draws: int  # null ones
    seed: int
    is_adjusted: bool = False  # for more than its mean
    covariates: Covariates | None = None
    groups: Factor | None = None
    row_order: RowOrder | None = None  # None where the order of the rows does not count
    survival: Survival | None = None
    kinship: Kinship | None = None
    is_cautious: bool = False  # for tests that a search picked, often for a few lucky rows
    sampled_rows: np.ndarray | None = None  # those of the null targets, if not all

    @property
    def has_autocorrelated_y(self) -> bool:
        return self.row_order is not None and self.row_order.has_autocorrelated_y

    @property
    def is_series(self) -> bool:
        return self.row_order is not None and self.row_order.is_series

    @property
    def n_target_cells(self) -> int:
        """Of one output and its null targets."""
        n_rows = self.adjustment.n_rows
        n_sampled = n_rows if self.sampled_rows is None else len(self.sampled_rows)
        return n_rows + self.n_draws * n_sampled

    def with_sample(self, min_rows: int) -> Self:
        """The model whose null targets have a sample of the rows, if many are independent."""
        if self.groups is not None or self.kinship is not None or self.has_autocorrelated_y:
            return self
        n_rows = self.adjustment.n_rows
        if n_rows < 2 * MIN_SAMPLED_ROWS:
            return self
        squares = self.target(self.values) ** 2
        rarity = (squares * squares).mean(axis=1).max()  # the rows for each one of a rare class
        for_terms = SAMPLED_ROWS_PER_TERM * self.adjustment.n_terms
        count = int(max(min_rows, MIN_SAMPLED_ROWS, MIN_SAMPLED_RARE_ROWS * rarity, for_terms))
        if n_rows < 2 * count:
            return self
        rows = generator(self.seed, BorutaStream.SAMPLE).choice(n_rows, count, replace=False)
        return replace(self, sampled_rows=np.sort(rows))

    def some_rows(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """At most `count` of the rows that the null targets have, ascending."""
        rows = np.arange(self.adjustment.n_rows) if self.sampled_rows is None else self.sampled_rows
        return rows if count >= len(rows) else np.sort(rng.choice(rows, count, replace=False))

    @cached_property
    def _on_sample(self) -> Self:
        rows = self.sampled_rows
        assert rows is not None
        adjustment, design = self.adjustment.on_rows(rows), self.design.on_rows(rows)
        plain = replace(self, row_order=None, sampled_rows=None)
        return replace(plain, values=self.values[:, rows], adjustment=adjustment, design=design)

    def given(self, terms: np.ndarray) -> Self:
        """The model in which these terms x rows are covariates too."""
        # The whitening for kinship holds only under the weights that it was fitted with.
        if self.survival is None or self.adjustment.components is not None:
            return replace(self, adjustment=self.adjustment.extended(terms), is_adjusted=True)
        # The terms change who is at risk late, so a linear fit would leave the follow-up in y.
        survival = self.survival.given(terms)
        values, weights = survival.fit()
        adjustment = survival.regressors.weighted(weights)
        return replace(self, values=values, adjustment=adjustment, survival=survival)

    def with_kinship(self, table: CodedTable) -> Self:
        """The mixed model for a table of genotypes, unless their statistics need none."""
        fixed = replace(self, seed=0)  # The shadows' seed must not decide their model.

        def targets_given(terms: np.ndarray) -> Targets:
            model = fixed.given(terms) if len(terms) else fixed
            return model.response().targets.on(table.workers.device)

        kinship = find_kinship(table, self.adjustment, self.values, targets_given)
        if kinship is None:
            return self
        return replace(self, adjustment=kinship.adjustment, is_adjusted=True, kinship=kinship)

    def refined(self, values: np.ndarray) -> Self:
        """The model with the curves and products of the covariates that other outputs call for."""
        if self.covariates is None:
            return self
        return replace(self, adjustment=self.covariates.refined(self.adjustment, values))

    def unexplained(self) -> np.ndarray:
        """The share of each main output's variance that the adjustment leaves."""
        values, weight = self.values, self.adjustment.root_weight**2
        centred = values - np.average(values, axis=1, weights=weight)[:, None]
        left = self.adjustment.residuals(values)
        return (left**2 @ weight) / (centred**2 @ weight + TINY)

    def target(self, values: np.ndarray) -> np.ndarray:
        """Outputs x rows whose plain product with a column is its adjusted score; at variance 1."""
        residual = _at_unit_variance(self.adjustment.apply(values), values)
        target = self.adjustment.transpose(residual)
        return _at_unit_variance(target, target)

    def response(
        self, values: np.ndarray | None = None, *, flipped: bool = False, by_class: bool = False
    ) -> Response:
        """For the main outputs, or others x rows.

        `flipped` rules out plain shuffles. `by_class` says that the outputs are indicators of
        classes, which will meet only centred columns.
        """
        values, adjustment = self.values if values is None else values, self.adjustment
        residual = _at_unit_variance(adjustment.apply(values), values)
        scores, groups = residual * adjustment.root_weight, self.groups
        has_covariates = self.covariates is not None
        draws = _Draws(
            adjustment,
            self.design,
            has_covariates,
            groups,
            self.n_draws,
            self.seed,
            self.is_cautious,
        )
        # What a fit leaves of a slow target is seldom as free of drift as it looks.
        order = self.row_order
        is_slow = order is not None and (order.has_autocorrelated_y or order.has_memory(scores))
        row_order = PerDevice(order.to) if order is not None and is_slow else None
        real_draws = draws._replace(n_draws=0)

        target = residual
        inflation: np.ndarray | float = 1.0
        build: Callable[..., Targets]
        if flipped or self.is_adjusted or groups is not None:
            shares = None
            if groups is not None:
                residual, shares = discount_groups(adjustment, residual, groups)
                residual = _at_unit_variance(residual, residual)
            target = adjustment.transpose(residual)
            target = _at_unit_variance(target, target)
            build = partial(_flipped, residual, shares, None if groups else self._chances(values))
            if self.kinship is not None:
                inflation = self.kinship.inflation(partial(build, real_draws))
                build = partial(build, inflation=inflation)
        else:
            build = partial(_shuffled, residual, by_class)

        def with_draws(draws: _Draws) -> Response:
            serial = PerDevice(partial(_serial, scores, draws)) if is_slow else None
            return Response(
                target, PerDevice(partial(build, draws)), serial, row_order, None, inflation
            )

        real_only = with_draws(real_draws)
        if (rows := self.sampled_rows) is None or is_slow:
            return with_draws(draws)._replace(real_only=real_only)
        on_sample = self._on_sample.response(values[:, rows], flipped=flipped, by_class=by_class)
        return real_only._replace(sample=Sample(rows, on_sample), real_only=real_only)

    def _chances(self, values: np.ndarray) -> np.ndarray | None:
        """The fitted probabilities of outputs that are unweighted indicators of a rare class."""
        prevalences = values.mean(axis=1, keepdims=True)
        is_rare = (np.minimum(prevalences, 1 - prevalences) < RARE_CLASS_SHARE).any()
        if self.adjustment.is_weighted or not is_rare or (values * (1 - values)).any():
            return None
        least = np.minimum(prevalences, 1 - prevalences) / 2 + TINY  # A linear fit may pass 0 or 1.
        return np.clip(values - self.adjustment.residuals(values), least, 1 - least)

    def folds(self, count: int, rng: np.random.Generator | None) -> np.ndarray:
        """A fold for each row, with each group in one: at random, or in order without `rng`."""
        units = np.arange(self.adjustment.n_rows) if self.groups is None else self.groups.levels
        n_units = units.max() + 1
        if rng is None:
            return units * count // n_units
        return (rng.permutation(n_units) % count)[units]


def fit_null_model(study: Study, n_draws: int, seed: int) -> NullModel:
    """The model for a study's weights, covariates and groups."""
    groups = None if study.groups is None else Factor.of(study.groups)
    values, weights = outputs.main_outputs(study.outcomes), study.unequal_weights
    if groups is not None:
        weights = capped_weights(groups, weights)
    covariates, survival, adjustment = None, None, Adjustment.of(study.n_rows)
    if study.covariates is not None:
        covariates = Covariates.of(study.covariates, groups, values)
        adjustment = covariates.refined(covariates.adjustment(study.n_rows), values)
    if study.task == "survival":
        survival = Survival(study.outcomes[0], weights, adjustment)
        values, weights = survival.fit()
    design = adjustment
    if weights is not None:
        adjustment = design.weighted(weights)
    is_adjusted = weights is not None or covariates is not None
    model = NullModel(
        values,
        adjustment,
        design,
        n_draws,
        seed,
        is_adjusted,
        covariates,
        groups,
        survival=survival,
    )
    if covariates is not None and model.unexplained().max() < MIN_UNEXPLAINED:
        raise ValueError(
            "The covariates determine y exactly. Is y itself among them, or in always_keep?"
        )
    return model


def _at_unit_variance(residuals: np.ndarray, values: np.ndarray) -> np.ndarray:
    """An output of whose `values` only rounding is left becomes 0."""
    variances = (residuals**2).mean(axis=1, keepdims=True)
    is_left = variances > ROUNDING_SHARE * (values**2).mean(axis=1, keepdims=True)
    return (residuals * is_left / np.sqrt(variances + TINY)).astype(np.float32)


def permutations(n_rows: int, n_draws: int, seed: int) -> np.ndarray:
    """(1 + n_draws) x rows: the rows as they are, and then shuffled."""
    rows = np.tile(np.arange(n_rows, dtype=np.int32), (1 + n_draws, 1))
    for number in range(n_draws):
        rng = generator(seed, BorutaStream.SHUFFLES, number)
        if number and n_rows >= MIN_ROTATED_ROWS:
            rows[1 + number] = np.roll(rows[1], rng.integers(1, n_rows))
        else:
            rng.shuffle(rows[1 + number])
    return rows


class _Draws(NamedTuple):
    """The part of a null model that a worker needs to build targets."""

    adjustment: Adjustment
    design: Adjustment
    has_covariates: bool
    groups: Factor | None
    n_draws: int
    seed: int
    is_cautious: bool

    def signs(self, n_units: int) -> np.ndarray:
        """(1 + n_draws) x units: all 1, and then random."""
        rng, count = generator(self.seed, BorutaStream.SIGNS), 1 + self.n_draws
        signs = 1 - 2 * rng.integers(2, size=(count, n_units), dtype=np.int8)
        # Among a few groups, chance would give them all one sign, which is the real target again.
        signs[signs.min(axis=1) == signs.max(axis=1), : n_units // 2] *= -1
        signs[0] = 1
        return signs


def _shuffled(residual: np.ndarray, by_class: bool, draws: _Draws, device: Device) -> Targets:
    shuffles = permutations(draws.adjustment.n_rows, draws.n_draws, draws.seed)
    if by_class and not device.is_gpu:
        return ShuffledClasses(residual, shuffles)
    return Shuffled(residual, shuffles, device)


def _flipped(
    residual: np.ndarray,
    shares: GroupShares | None,
    chances: np.ndarray | None,
    draws: _Draws,
    device: Device,
    inflation: np.ndarray | float = 1.0,
) -> Targets:
    adjustment, groups = draws.adjustment, draws.groups
    signs = draws.signs(adjustment.n_rows if groups is None else groups.n_levels)
    kept = shares_kept(adjustment, residual, groups)
    if groups is None or shares is None:
        covariates, caution = draws.design if draws.has_covariates else None, draws.is_cautious
        targets = Flipped(adjustment, residual, signs, kept, device, covariates, caution, chances)
    else:
        targets = FlippedByGroup(adjustment, residual, signs, kept, groups, shares, device)
    if np.max(inflation) > 1:
        targets.vectors[:, 0] *= device.put(
            np.reshape(inflation, (-1, 1)).astype("float32") ** -0.5
        )
    return targets


def _serial(scores: np.ndarray, draws: _Draws, device: Device) -> Serial:
    """Slow predictors stay in the columns: taking them out would leave no smooth spectrum."""
    signs, is_weighted = draws.signs(draws.adjustment.n_rows), draws.adjustment.is_weighted
    return Serial(draws.design, scores, signs, draws.groups, is_weighted, device)
