"""What the results say of `--validate`."""

from typing import NamedTuple

from gpuboruta.report.run import Run
from gpuboruta.report.wording import listed

METRIC_NAMES = {"roc_auc": "ROC AUC", "r2": "R²", "concordance": "Harrell's concordance"}
LISTED_FEATURES = 40  # fill half a screen; features.csv has all


class ScoreRow(NamedTuple):
    features: str
    size: str
    score: str
    difference: str


def heading(run: Run) -> str:
    assert run.validation is not None
    metric, n_folds = run.validation.metric, run.validation.fold_scores["all"].count()
    return (
        f"XGBoost was scored by {METRIC_NAMES.get(metric, metric)} on held-out samples, with the "
        f"selection made inside each of {n_folds} folds (mean ± standard error)"
    )


def score_rows(run: Run) -> list[ScoreRow]:
    assert run.validation is not None
    rows = []
    for name, own in run.validation.scores.iterrows():
        label = "covariates only" if name == "none" and run.dataset.covariates is not None else name
        difference = f"{own['difference']:+.3f} ± {own['difference_se']:.3f}" * (name != "all")
        score = f"{own['score']:.3f} ± {own['se']:.3f}"
        rows.append(ScoreRow(str(label), f"{own['n_features']:,.0f}", score, difference))
    return rows


def lines(run: Run) -> list[str]:
    """For the terminal."""
    if run.validation is None:
        return []
    rows = [f"  {r.features:16}{r.score:>16}{r.size:>10} feature(s)" for r in score_rows(run)]
    return [f"{heading(run)}:", *rows]


def frequencies(run: Run) -> str:
    """The kept features, each with the folds that kept it."""
    assert run.validation is not None
    kept, n_folds = run.table[run.chosen[run.table.index]], len(run.validation.fold_scores)
    pairs = zip(kept["feature"], kept["fold_frequency"], strict=True)
    counts = [f"{name} ({round(share * n_folds)}/{n_folds})" for name, share in pairs]
    return listed(counts, LISTED_FEATURES)


def about_fragile_features(run: Run) -> list[str]:
    """A caution, if most refits leave out some of the kept features."""
    kept = run.table[run.chosen[run.table.index]]
    for column, refits in (("stability", "subsamples"), ("fold_frequency", "folds")):
        if column in kept:
            fragile = kept["feature"][kept[column] < 0.5]
            message = (
                f"{len(fragile):,} of the {len(kept):,} kept features came up in under half of the "
                f"{refits}: {listed(fragile)}. Other samples may well give other features."
            )
            return [message] if len(fragile) else []
    return []
