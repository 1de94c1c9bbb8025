"""One whole selection: find how the rows depend, screen the columns, and run the rounds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import ceil
from typing import Any

import numpy as np

from gpuboruta.backend.arrays import to_host
from gpuboruta.backend.budget import Budget
from gpuboruta.backend.device import CPU
from gpuboruta.backend.importances import as_mean_absolute_shap
from gpuboruta.backend.trees import USUAL_TREES, TreeParams
from gpuboruta.backend.workers import Cluster, Workers
from gpuboruta.boruta import decisions
from gpuboruta.boruta.estimator_judge import EstimatorJudge, estimator_copies
from gpuboruta.boruta.group_judge import GroupJudge
from gpuboruta.boruta.group_selection import GroupSelection
from gpuboruta.boruta.judge import Judge
from gpuboruta.boruta.rounds import Selection, run_classic, run_greedy
from gpuboruta.boruta.shadows import shadow_copies
from gpuboruta.boruta.tree_judge import TreeJudge
from gpuboruta.data.coded_table import USUAL_MIN_COLUMNS, CodedTable
from gpuboruta.data.containers import Table
from gpuboruta.data.feature_groups import FeatureGroups
from gpuboruta.data.study import Study
from gpuboruta.data.values import Values
from gpuboruta.effects.describe import Effects, describe_effects
from gpuboruta.effects.leaks import Leaks, find_leaks
from gpuboruta.needed.search import Needed, find_needed
from gpuboruta.null.dependence import Findings, examine_rows, series_blocks
from gpuboruta.null.model import NullModel, fit_null_model
from gpuboruta.null.outputs import balanced_outputs, count_main_outputs
from gpuboruta.screening.evidence import Evidence
from gpuboruta.screening.joint_effects import find_partners
from gpuboruta.screening.plan import genotype_plan, usual_plan
from gpuboruta.screening.run import Screening, run_searches
from gpuboruta.screening.searches.pairs import can_afford_pairs
from gpuboruta.screening.state import Search
from gpuboruta.stats.factor import Factor

SCORE_BYTES = 48  # for each column and draw: evidence, importances, and the sorted pool of shadows
TARGET_BYTES = 24  # for each row and draw: two sets of null targets, and their signs or shuffles
PREDICTOR_BYTES = 600  # for each row: the predictors' terms and probes
TILE_BYTES = 512  # for each row and thread: the narrowest tile as floats, four times
MIN_ROWS_PER_LEVEL = 5  # A category with fewer would use up the rows if it were adjusted for.


@dataclass(frozen=True)
class Settings:
    """GPUBoruta's parameters of the same names."""

    alpha: float
    perc: float
    bonferroni: bool
    fdr: float | None
    rule: str
    max_iter: int
    estimator: Any
    n_estimators: int | str
    xgb_params: dict[str, Any] | None
    screen: bool
    pairs: str
    dependence: str
    keep: str
    max_features: int | None
    importance: str


@dataclass(frozen=True)
class Result:
    """On the host."""

    selection: Selection
    findings: Findings
    effects: Effects  # of the confirmed and the tentative
    partners: dict[int, tuple[int, ...]] | None  # of those that need any; None if not looked for
    frequencies: np.ndarray | None  # of each variant's counted allele
    leaks: Leaks
    needed: Needed | None
    groups: GroupSelection | None = None


def select(
    X: Table,
    study: Study,
    forced: np.ndarray,
    groups: FeatureGroups | None,
    target_names: Sequence[str],
    settings: Settings,
    workers: Workers,
    cluster: Cluster | None,
    seed: int,
) -> Result:
    """`forced` are the ascending positions of the columns that the others are judged beside."""
    n_decisions = X.shape[1] if groups is None else len(groups)
    n_rounds, copies = _rounds_and_copies(n_decisions, study, settings)
    with workers.active_for_fit():
        _require_memory(X.shape[1], study, n_rounds * copies, workers)
        rows = examine_rows(X, study, workers, cluster, settings.dependence)
        n_copies, study, table = study.n_rows - rows.study.n_rows, rows.study, rows.table
        design = _with_forced_covariates(forced, table, study)
        null = fit_null_model(design, n_rounds * copies, seed)
        order, has_spared_drift = rows.order(null.design)
        null = replace(null, row_order=order)
        checks_kinship = rows.has_genotypes and settings.dependence != "none"
        checks_kinship &= settings.estimator is None
        if checks_kinship:
            null = null.with_kinship(table)

        judge: Judge
        screening, searches_pairs = None, True
        if settings.estimator is None:
            searches_pairs = settings.pairs == "all" or can_afford_pairs(table, len(null.values))
            plan = partial(genotype_plan if rows.has_genotypes else usual_plan, searches_pairs)
            judge = trees = _screen(plan, table, study, null, forced, n_rounds, settings)
            screening, is_slow = trees.screening, trees.screening.evidence.is_autocorrelated
        else:
            estimator = (settings.estimator, settings.n_estimators, settings.perc)
            judge = EstimatorJudge(table, study, order, *estimator, seed)
            is_slow = judge.is_autocorrelated
        by_group = None
        if groups is None or screening is None:
            selection = _decide(judge, table.n_columns, n_rounds, settings, table)
        else:
            by_group = _decide_groups(screening, groups, n_rounds, settings)
            selection = by_group.of_columns(screening.evidence.real)
        selection.confirmed[forced] = selection.tentative[forced] = False

        trends = np.empty(0, int)
        if screening is not None and is_slow.any():
            trends = _trends(screening.evidence, selection, settings.fdr or settings.alpha)
        # A stray slow column that was confirmed all the same makes no series.
        is_slow = is_slow & (null.is_series or bool(len(trends)) or screening is None)
        findings = Findings(
            n_rows=study.n_rows + n_copies,
            n_copies=n_copies,
            slow=np.flatnonzero(is_slow),
            trends=np.setdiff1d(trends, forced),
            has_spared_drift=has_spared_drift,
            has_genotypes=rows.has_genotypes,
            checked_kinship=checks_kinship,
            kinship=null.kinship.summary if null.kinship else None,
            searched_pairs=searches_pairs,
        )
        described = _described(
            selection, findings, screening, table, study, null, forced, target_names, settings
        )
        return replace(described, groups=by_group)


def _screen(
    plan: Callable[[Budget], Sequence[Search]],
    table: CodedTable,
    study: Study,
    null: NullModel,
    forced: np.ndarray,
    n_rounds: int,
    settings: Settings,
) -> TreeJudge:
    """Run the searches, and hand what they found to the trees."""
    params, shape = _tree_params(settings), (table.n_rows, table.n_columns)
    budget = Budget.of(shape, params.n_trees, settings.screen, table.workers.device)
    if not table.stays_sparse:  # A sample of its rows would be dense.
        null = null.with_sample(budget.n_rows)
    screening = run_searches(plan(budget), table, study, null, forced, n_rounds, params)
    return TreeJudge(screening, budget, params, settings.perc)


def _described(
    selection: Selection,
    findings: Findings,
    screening: Screening | None,
    table: CodedTable,
    study: Study,
    null: NullModel,
    forced: np.ndarray,
    target_names: Sequence[str],
    settings: Settings,
) -> Result:
    """The selection, with what its leading columns do and which of them are needed."""
    leaders = np.flatnonzero(selection.confirmed | selection.tentative)
    leaders = np.union1d(leaders, findings.trends)
    clusters = null.groups
    if clusters is None and len(findings.slow):
        clusters = Factor.of(series_blocks(study.n_rows))
    effects = describe_effects(table, study, null, leaders, clusters, target_names)
    partners = None if screening is None else find_partners(screening, leaders)
    confirmed, needed = selection.best_confirmed(), None
    if settings.keep == "needed" or settings.max_features is not None:
        # Where classes share an output, a rare one's marker would seem to add nothing.
        balanced = balanced_outputs(study.outcomes)
        model = null if balanced is None else replace(null, values=balanced)
        needed = _needed(table, model, screening, confirmed, forced, settings)
    leaks = find_leaks(table, study, confirmed)
    return Result(selection, findings, effects, partners, table.frequencies(), leaks, needed)


def _needed(
    table: CodedTable,
    null: NullModel,
    screening: Screening | None,
    confirmed: np.ndarray,
    forced: np.ndarray,
    settings: Settings,
) -> Needed:
    trees, n_ordered = _tree_params(settings), settings.max_features or 0
    if screening is None:
        return find_needed(table, null, confirmed, forced, [], trees, n_ordered)
    # The predictors lead, or the copies of one strong column could fill all the candidates' places.
    is_predictor = np.isin(confirmed, screening.predictors.columns)
    confirmed = np.r_[confirmed[is_predictor], confirmed[~is_predictor]]
    derived = screening.evidence.derived
    return find_needed(table, null, confirmed, forced, derived, trees, n_ordered)


def _with_forced_covariates(forced: np.ndarray, table: CodedTable, study: Study) -> Study:
    """The study with these columns among its covariates. A name for each row is only carried."""
    if not len(forced):
        return study
    numbers, is_category = table.values(forced, CPU)
    is_usable = ~is_category | (numbers.max(axis=1) < table.n_rows / MIN_ROWS_PER_LEVEL)
    if not is_usable.any():
        return study
    numbers, is_category = numbers[is_usable], is_category[is_usable]
    if study.covariates is not None:
        numbers = np.concatenate([numbers, study.covariates.numbers])
        is_category = np.concatenate([is_category, study.covariates.is_category])
    return replace(study, covariates=Values(numbers, is_category))


def _decide(
    judge: Judge, n_columns: int, n_rounds: int, settings: Settings, table: CodedTable
) -> Selection:
    if settings.rule == "greedy":
        selection = run_greedy(judge, n_columns, n_rounds, settings.fdr)
    else:
        test = (settings.alpha, settings.bonferroni)
        selection = run_classic(judge, n_columns, n_rounds, *test, table.workers.verbose)
    if settings.importance == "shap":
        return selection.rescaled(partial(as_mean_absolute_shap, n_rows=table.n_rows))
    return selection


def _decide_groups(
    screening: Screening, groups: FeatureGroups, n_rounds: int, settings: Settings
) -> GroupSelection:
    judge = GroupJudge(screening, groups, n_rounds, _tree_params(settings), settings.perc)
    selection = _decide(judge, len(groups), n_rounds, settings, screening.table)
    return GroupSelection(groups, selection, to_host(judge.evidence.tests[0]).copy())


def _trends(evidence: Evidence, selection: Selection, fdr: float) -> np.ndarray:
    """The slow columns that are not confirmed, but would be if the rows were independent."""
    qvalues = decisions.benjamini_hochberg(decisions.nominal_pvalues(evidence.if_independent))
    return np.flatnonzero(evidence.is_autocorrelated & (qvalues <= fdr) & ~selection.confirmed)


def _rounds_and_copies(n_columns: int, study: Study, settings: Settings) -> tuple[int, int]:
    """The number of rounds, and of each column's shadows in a round."""
    built_in = settings.estimator is None
    copies = shadow_copies(study.n_rows, n_columns) if built_in else estimator_copies(n_columns)
    if settings.rule == "classic":
        return settings.max_iter, copies
    published = decisions.greedy_round_count(n_columns, settings.alpha, settings.bonferroni)
    if settings.fdr is None:
        return published, copies
    # The shadows then reach as far into the tail as a lone column's decision does.
    return max(published, ceil(1 / settings.fdr / copies)), copies


def _tree_params(settings: Settings) -> TreeParams:
    """With an estimator, `n_estimators` is its own."""
    is_usual = isinstance(settings.n_estimators, str) or settings.estimator is not None
    n_trees = USUAL_TREES if is_usual else int(settings.n_estimators)
    return TreeParams(n_trees, settings.xgb_params, settings.importance)


def _require_memory(n_columns: int, study: Study, n_draws: int, workers: Workers) -> None:
    n_threads = min(workers.n_threads, ceil(n_columns / USUAL_MIN_COLUMNS))
    n_outputs = count_main_outputs(study.outcomes)
    bytes_per_row = TARGET_BYTES * n_draws * n_outputs + PREDICTOR_BYTES + TILE_BYTES * n_threads
    workers.device.require(
        SCORE_BYTES * (1 + n_draws) * n_columns + bytes_per_row * study.n_rows,
        "Use fewer rows or columns, or fewer rounds (a larger fdr, or a smaller max_iter).",
    )
