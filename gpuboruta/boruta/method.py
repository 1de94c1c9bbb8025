"""One whole selection: find how the rows depend, get the importances, and apply the rule."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil
from typing import Any

import numpy as np

from gpuboruta.backend.workers import Cluster, Workers
from gpuboruta.boruta import decisions
from gpuboruta.boruta.boosted import USUAL_TREES, TreeParams
from gpuboruta.boruta.builtin_importances import BuiltinImportances, shadow_copies
from gpuboruta.boruta.company import find_partners
from gpuboruta.boruta.engine import Engine, Options
from gpuboruta.boruta.estimator_importances import EstimatorImportances, estimator_copies
from gpuboruta.boruta.importances import ImportanceSource
from gpuboruta.boruta.rules import Selection, run_classic, run_greedy
from gpuboruta.data.containers import Table
from gpuboruta.data.study import Study
from gpuboruta.data.tiles import CodedTable
from gpuboruta.effects.describe import Effects, describe_effects
from gpuboruta.null.dependence import Findings, examine_rows, series_blocks
from gpuboruta.null.factor import Factor
from gpuboruta.null.model import NullModel, fit_null_model
from gpuboruta.null.outputs import count_main_outputs

SCORE_BYTES = 48  # for each column and draw: evidence, importances, and the sorted pool of shadows
TARGET_BYTES = 24  # for each row and draw: two sets of null targets, and their signs or shuffles
PREDICTOR_BYTES = 600  # for each row: the predictors' terms and probes
TILE_BYTES = 512  # for each row and thread: the narrowest tile as floats, four times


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


@dataclass(frozen=True)
class Result:
    """On the host."""

    selection: Selection
    findings: Findings
    effects: Effects  # of the confirmed and the tentative
    partners: dict[int, tuple[int, ...]] | None  # of those that need any; None if not looked for
    frequencies: np.ndarray | None  # of each variant's counted allele


def select(
    X: Table,
    study: Study,
    target_names: Sequence[str],
    settings: Settings,
    workers: Workers,
    cluster: Cluster | None,
    seed: int,
) -> Result:
    n_rounds, copies = _rounds_and_copies(X.shape[1], study, settings)
    with workers.alone():
        _require_memory(X.shape[1], study, n_rounds * copies, workers)
        rows = examine_rows(X, study, workers, cluster, are_free=settings.dependence == "none")
        n_copies = study.n_rows - rows.study.n_rows
        findings = Findings(study.n_rows, n_copies, has_genotypes=rows.has_genotypes)
        study, table = rows.study, rows.table
        null = fit_null_model(study, n_rounds * copies, seed, rows.order)
        engine = None
        if settings.estimator is None:
            engine = _run_engine(table, study, null, n_rounds, settings, findings)
            source: ImportanceSource = BuiltinImportances(engine, n_rounds, workers.device)
            null = engine.null
        else:
            source = own = EstimatorImportances(
                table, study, rows.order, settings.estimator, settings.n_estimators, seed
            )
            findings.slow = np.flatnonzero(own.is_slow)
        selection = _decide(source, table.n_columns, n_rounds, settings, workers)
        if engine is not None and len(findings.slow):
            findings.trends = _trends(engine, selection, settings.fdr or settings.alpha)

        leaders = np.union1d(
            np.flatnonzero(selection.confirmed | selection.tentative), findings.trends
        )
        clusters = null.groups
        if clusters is None and len(findings.slow):
            clusters = Factor.of(series_blocks(study.n_rows))
        frequencies = table.frequencies()
        effects = describe_effects(table, study, null, leaders, clusters, target_names)
        partners = None if engine is None else find_partners(engine, table, leaders)
        return Result(selection, findings, effects, partners, frequencies)


def _run_engine(
    table: CodedTable,
    study: Study,
    null: NullModel,
    n_rounds: int,
    settings: Settings,
    findings: Findings,
) -> Engine:
    """It adds what it learns of the rows to `findings`."""
    if findings.has_genotypes and settings.dependence == "auto":
        null, findings.checked_kinship = null.with_kinship(table), True
    engine = Engine(table, study, null, n_rounds, _options(settings, findings.has_genotypes))
    engine.run()
    findings.slow = np.flatnonzero(engine.evidence.is_slow)
    findings.searched_pairs = engine.searched_pairs
    findings.kinship = null.kinship.summary if null.kinship else None
    return engine


def _decide(
    source: ImportanceSource, n_columns: int, n_rounds: int, settings: Settings, workers: Workers
) -> Selection:
    if settings.rule == "greedy":
        return run_greedy(source, n_columns, n_rounds, settings.perc, settings.fdr)
    test = (settings.alpha, settings.bonferroni)
    return run_classic(source, n_columns, n_rounds, settings.perc, *test, workers.verbose)


def _trends(engine: Engine, selection: Selection, fdr: float) -> np.ndarray:
    """The slow columns that are not confirmed, but would be if the rows were independent."""
    qvalues = decisions.benjamini_hochberg(decisions.nominal_pvalues(engine.evidence.unordered))
    return np.flatnonzero(engine.evidence.is_slow & (qvalues <= fdr) & ~selection.confirmed)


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


def _options(settings: Settings, has_genotypes: bool) -> Options:
    n_trees = USUAL_TREES if isinstance(settings.n_estimators, str) else settings.n_estimators
    trees = TreeParams(n_trees, settings.xgb_params)
    return Options(settings.screen, settings.pairs, has_genotypes, trees)


def _require_memory(n_columns: int, study: Study, n_draws: int, workers: Workers) -> None:
    n_threads = min(workers.n_threads, ceil(n_columns / 32))
    n_outputs = count_main_outputs(study.outcomes)
    a_row = TARGET_BYTES * n_draws * n_outputs + PREDICTOR_BYTES + TILE_BYTES * n_threads
    workers.device.require(
        SCORE_BYTES * (1 + n_draws) * n_columns + a_row * study.n_rows,
        "Use fewer rows or columns, or fewer rounds (a larger fdr, or a smaller max_iter).",
    )
