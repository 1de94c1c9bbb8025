"""The report's methods paragraph, for a paper, and its references."""

from collections.abc import Iterable

from gpuboruta.report import validation
from gpuboruta.report.loci import FARTHEST_LINKAGE, MIN_R_SQUARED, NEAR
from gpuboruta.report.run import SUBSAMPLE, Run
from gpuboruta.report.wording import counted, joined, listed, outcome_name

EXCLUDED_SAMPLES = {
    "unmatched_in_data": "that the sample sheet did not list",
    "unmatched_in_sheet": "of the sample sheet that the data did not hold",
    "unlabelled": "with a blank in the outcome or the design",
    "no_reads": "with no reads",
}
THINNING = (
    "To correct for library size, we took {n_features:,} features for raw counts, in libraries of "
    "{smallest:,.0f} to {largest:,.0f} reads, and thinned them to {depth:,.0f}, which keeps "
    "{kept:.0%} of the reads."
)
REFERENCES = (
    "Vana N, Prado E (2025). GreedyBorutaPy: Faster Feature Selection Without Sacrificing Recall. "
    "Software. https://github.com/Nicolas-Vana/GreedyBorutaPy",
    "Kursa MB, Rudnicki WR (2010). Feature Selection with the Boruta Package. Journal of "
    "Statistical Software 36(11), 1-13. doi:10.18637/jss.v036.i11",
    "Chen T, Guestrin C (2016). XGBoost: A Scalable Tree Boosting System. Proceedings of the 22nd "
    "ACM SIGKDD International Conference on Knowledge Discovery and Data Mining, 785-794. "
    "doi:10.1145/2939672.2939785",
    "Benjamini Y, Hochberg Y (1995). Controlling the False Discovery Rate: A Practical and "
    "Powerful Approach to Multiple Testing. Journal of the Royal Statistical Society, Series B "
    "57(1), 289-300. doi:10.1111/j.2517-6161.1995.tb02031.x",
)
CRITERIA = {
    "score": "the fewest features that scored as well as the best, within a tolerance",
    "one-se": "the fewest features within one standard error of the best mean score",
    "size": "the best sum of ranks for score and for smallness",
    "overfit": "the best sum of ranks for score and for a small gap to the training score",
}
CLUMPING = (
    f"Confirmed variants formed one locus if they lay within {NEAR // 1000} kb of each other, or "
    f"within {FARTHEST_LINKAGE // 10**6} Mb with r² ≥ {MIN_R_SQUARED}."
)


def methods_paragraph(run: Run) -> str:
    """A paragraph for a paper. Its numbers in brackets count REFERENCES from 1."""
    parts = (
        _setting,
        _exclusions,
        library_size_sentences,
        _design,
        _procedure,
        _decision,
        _further_steps,
    )
    return " ".join(sentence for part in parts for sentence in part(run))


def _setting(run: Run) -> Iterable[str]:
    selector, counts = run.selector, run.counts
    task = "" if selector.task_ == "survival" else f" ({selector.task_})"
    yield (
        f"We searched {counted(counts['features'], 'feature')} in {counts['samples']:,} samples "
        f"for all those that carry information about {outcome_name(run)}{task}, with "
        f"gpuboruta {run.versions['gpuboruta']} (seed {selector.random_state}), which implements "
        "the greedy variant [1] of the Boruta algorithm [2]."
    )


def _exclusions(run: Run) -> Iterable[str]:
    exclusions = run.dataset.exclusions
    counts = {
        reason: exclusions[cause]["count"]
        for cause, reason in EXCLUDED_SAMPLES.items()
        if cause in exclusions
    }
    counts["with a weight of 0"] = run.dataset.X.shape[0] - len(run.rows)
    parts = [f"{counted(count, 'sample')} {reason}" for reason, count in counts.items() if count]
    if parts:
        yield f"Beforehand we excluded {joined(parts)}."


def library_size_sentences(run: Run) -> Iterable[str]:
    for note in run.dataset.notes:
        if note.kind == "thinned":
            yield THINNING.format(**note.facts)


def _design(run: Run) -> Iterable[str]:
    dataset, notices = run.dataset, run.notices
    if dataset.sample_weight is not None:
        yield "Samples were weighted."
    adjusted = ""
    if dataset.covariates is not None:
        names = joined(list(map(str, dataset.covariates.columns)))
        adjusted = f", and they and the outcome were adjusted for {names}"
    yield f"Features were binned{adjusted}."
    yield from run.selector.dependence_.values()
    if notices.has_groups:
        null = f"by random signs for the residuals of whole groups ({notices.n_units:,} in all)"
    else:
        null = "by shuffling the rows or, where a test was adjusted, by random signs for residuals"
    yield (
        f"In each of {run.selector.n_iter_} rounds the features competed with shadows, versions of "
        f"them whose link to the outcome was broken {null}."
    )


def _procedure(run: Run) -> Iterable[str]:
    pairs = "all other features" if run.notices.searched_pairs else "those"
    yield (
        "Features and shadows got the same score tests, against the outcome and against what the "
        f"clearest features left of it. Features were also searched for interactions with {pairs}, "
        "with a Bonferroni correction in place of a search by the shadows. In a table narrow "
        "enough, deep boosted trees proposed further shapes, which were tested on held-out samples."
    )
    adjusted = run.dataset.covariates is not None or run.notices.has_groups
    divided = " It was divided by the feature's null variance under the design." * adjusted
    if run.feature_groups is not None:
        yield (
            f"Decisions were made on {counted(len(run.feature_groups), 'group')} of features, each "
            "tested by its best member, by the sum of its members and by the sum of their "
            "chi-squares, with all members shuffled together. Below, a feature stands for a group, "
            "which XGBoost got as that member or as a sum, in a tree of its own only."
        )
    yield (
        "These tests nominated the leading features and each round's best shadows for XGBoost "
        f"{run.versions['xgboost']} [3], which trained on them together in one boosted model, and "
        "on each alone in one tree. A feature's importance was its gain in that tree, or in the "
        f"boosted model if that was larger and clear of the shadows' there.{divided} It scored a "
        "hit when this exceeded the gains of the round's shadows."
    )
    if run.selector.importance == "shap":
        yield "In place of the gain we used the mean absolute TreeSHAP value in those trees."
    yield (
        "A feature's p-value was the larger of a weighted Bonferroni bound over its tests and the "
        "share of all rounds' shadows that did as well, with an exponential tail beyond the best "
        "few. "
        "P-values were converted to q-values by the Benjamini-Hochberg procedure [4]."
    )


def _decision(run: Run) -> Iterable[str]:
    fdr, counts = run.selector.fdr, run.counts
    confirmed = f"were confirmed (n = {counts['confirmed']:,})"
    if fdr is None:
        yield f"Features with a hit {confirmed}, with no control of false discoveries."
        return
    trends = ", or with a drift that chance could explain," if run.notices.trends else ""
    yield (
        f"Features with a hit and q ≤ {fdr:g} {confirmed}, and those with a hit alone{trends} were "
        f"tentative (n = {counts['tentative']:,}). This control of the false discovery rate has "
        "been checked by simulation, not proved, and is not control of the family-wise error rate."
    )


def _further_steps(run: Run) -> Iterable[str]:
    if run.table["effect"].count():
        yield (
            "Effects were estimated for one feature at a time, with the same adjustments and "
            "robust standard errors. They are from the samples that selected the features, which "
            "tends to overstate them."
        )
    if run.has_loci:
        yield CLUMPING
    if run.forced:
        yield f"Features were judged beside {listed(run.forced)}, which were always kept."
    if run.selector.keep == "tentative":
        yield "Tentative features could be kept too, after the confirmed."
    if run.selector.keep == "needed" or run.selector.max_features is not None:
        rule = "were needed" if run.selector.max_features is None else "added most"
        yield (
            f"We kept the {run.selector.n_features_:,} that {rule} beside each other, by "
            "stepwise regression on a smooth curve of each confirmed feature, and by adding "
            "features until held-out XGBoost models of the residuals gained no more."
        )
    if run.pruner is not None:
        beside = "" if run.dataset.covariates is None else " beside the covariates"
        measure = "R²" if run.selector.task_ == "regression" else "ROC AUC"
        size = run.counts["selected"]
        change = "kept all" if size == run.selector.n_features_ else "reduced the selection to"
        yield (
            f"Recursive elimination with XGBoost, cross-validated by {measure}, then {change} "
            f"{size:,}{beside}, choosing the size with "
            f"{CRITERIA[run.options['prune']]}. Its scores are not reported, as the features had "
            "been confirmed on the same samples."
        )
    if run.stability is not None:
        units = "samples" if run.dataset.groups is None else "groups"
        yield (
            f"Stability is the share of {run.options['stability']} repeats, each on a random "
            f"{SUBSAMPLE:.0%} of the {units}, in which the feature was selected."
        )
    if run.validation is not None:
        yield f"{validation.heading(run)}."
