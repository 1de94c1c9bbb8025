"""One whole selection: pick the source of importances, count the rounds, and apply the rule."""

from dataclasses import dataclass
from math import ceil
from typing import Any

from gpuboruta.backend.workers import Workers
from gpuboruta.boruta import passes
from gpuboruta.boruta.decisions import greedy_round_count
from gpuboruta.boruta.estimator_importances import EstimatorImportances, estimator_copies
from gpuboruta.boruta.importances import ImportanceSource
from gpuboruta.boruta.rules import Selection, run_classic, run_greedy
from gpuboruta.boruta.screened_trees import ScreenedTrees, TreeOptions, shadow_copies
from gpuboruta.data.containers import Table
from gpuboruta.data.study import Study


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


def select(X: Table, study: Study, settings: Settings, workers: Workers, seed: int) -> Selection:
    n_columns, n_rounds = X.shape[1], _round_count(X.shape[1], study, settings)
    with workers.alone():
        source = _source(X, study, n_rounds, settings, workers, seed)
        if settings.rule == "greedy":
            return run_greedy(source, n_columns, n_rounds, settings.perc, settings.fdr)
        test = (settings.alpha, settings.bonferroni)
        return run_classic(source, n_columns, n_rounds, settings.perc, *test, workers.verbose)


def _round_count(n_columns: int, study: Study, settings: Settings) -> int:
    if settings.rule == "classic":
        return settings.max_iter
    published = greedy_round_count(n_columns, settings.alpha, settings.bonferroni)
    if settings.fdr is None:
        return published
    built_in = settings.estimator is None
    copies = shadow_copies(study.n_rows, n_columns) if built_in else estimator_copies(n_columns)
    # A lone column's q-value cannot fall below one over the number of its shadows.
    return max(published, ceil(1 / settings.fdr / copies))


def _source(
    X: Table, study: Study, n_rounds: int, settings: Settings, workers: Workers, seed: int
) -> ImportanceSource:
    n_trees = settings.n_estimators
    if settings.estimator is not None:
        return EstimatorImportances(X, study, settings.estimator, n_trees, workers, seed)
    effort = 1.0 if isinstance(n_trees, str) else n_trees / passes.USUAL_TREES
    options = TreeOptions(settings.screen, settings.perc, effort, settings.xgb_params or {})
    return ScreenedTrees(X, study, n_rounds, options, workers, seed)
