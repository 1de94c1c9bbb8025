"""A run in words: the verdict, the cautions and the methods paragraph."""

import re
from collections.abc import Collection, Iterable
from itertools import islice

import pandas as pd

from gpuboruta.data.genome import is_placed, known_chromosomes
from gpuboruta.errors import examples
from gpuboruta.report.loci import FARTHEST_LINKAGE, LEAST_R_SQUARED, NEAR
from gpuboruta.report.run import SUBSAMPLE, Run
from gpuboruta.selectors.notices import COMMAND

LISTED_CLASSES = 20  # fit in a few lines; run.json has them all
LISTED_NAMES = 10  # fit in a line or two
NAMES_PER_MEASURE = 3  # fit on a line beside it
LONGEST_NAME = 300  # characters; a heading may hold a whole question
ALLOWED_FOR = {"copies": "copied rows", "order": "the order of the rows", "kinship": "kinship"}
EXCLUDED_SAMPLES = {
    "unmatched_in_data": "that the sample sheet did not list",
    "unmatched_in_sheet": "of the sample sheet that the data did not hold",
    "unlabelled": "with a blank in the outcome or the design",
    "no_reads": "with no reads",
}
# The first sentence of the readers' note on raw counts.
LIBRARY_SIZE_NOTE = re.compile(r"Took (.+? for raw counts.*?\.)(?: |$)")
MIXED_MODEL_NOTE = "taken out"  # in the sentence on kinship, unless it was only looked for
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
    f"within {FARTHEST_LINKAGE // 10**6} Mb with r² ≥ {LEAST_R_SQUARED}."
)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def clipped(name: object) -> str:
    text = str(name)
    return text if len(text) <= LONGEST_NAME else text[:LONGEST_NAME] + "…"


def listed(names: Collection[object], most: int = LISTED_NAMES) -> str:
    """All of the names, or the first `most` and a count of the others, which is never 1."""
    n_shown = most if len(names) > most + 1 else len(names)
    shown = [clipped(name) for name in islice(names, n_shown)]
    if n_shown < len(names):
        shown.append(f"{len(names) - n_shown:,} more")
    return _joined(shown)


def _joined(items: list[str]) -> str:
    return f"{', '.join(items[:-1])} and {items[-1]}" if len(items) > 1 else "".join(items)


def verdict(run: Run) -> str:
    confirmed, features = run.counts["confirmed"], counted(run.counts["features"], "feature")
    share = f"{confirmed:,}" if confirmed else "None"
    return f"{share} of {features} confirmed for {_outcome(run)}"


def _outcome(run: Run) -> str:
    target = run.dataset.target
    return f"survival ({target})" if run.selector.task_ == "survival" else target


def basis(run: Run) -> str:
    """What the verdict rests on, in a line."""
    counts, selector = run.counts, run.selector
    rule = (
        "on one hit" if selector.fdr is None else f"at a false discovery rate of {selector.fdr:g}"
    )
    kept = ""
    if "selected" in run.table and counts["confirmed"]:
        n_kept = f"{counts['selected']:,}"
        kept = (
            f" In all, {n_kept} kept as needed."
            if run.pruner is None
            else f" Pruning kept {n_kept}."
        )
    return (
        f"{selector.task_.capitalize()} on {counts['samples']:,} samples, {rule}: "
        f"{counts['tentative']:,} tentative, {counts['rejected']:,} rejected.{kept}"
    )


def leaders(run: Run) -> dict[str, str]:
    """The names that the summary gives, under their labels."""
    confirmed, found = run.table[run.table["decision"] == "confirmed"], {}
    is_by_gain = run.selector.keep == "needed"
    if not run.has_loci:  # The neighbours of one peak would fill the list.
        by_importance = confirmed.sort_values("importance", ascending=False, kind="stable")
        found["Confirmed, by importance"] = listed(by_importance["feature"])
    if "selected" in confirmed:
        label = "Kept, by what each adds" if is_by_gain else "Kept, by importance"
        found[label] = listed(confirmed["feature"][confirmed["selected"]])
    found["Always kept"] = listed(run.forced)
    return {label: names for label, names in found.items() if names}


def adjustment(run: Run) -> str:
    """What the tests were adjusted for, and what else of the design they allowed for."""
    dataset = run.dataset
    covariates = [] if dataset.covariates is None else list(dataset.covariates.columns)
    covariates += run.forced
    adjusted = f"Adjusted for {listed(covariates)}." if len(covariates) else "No covariates."
    allowed = [ALLOWED_FOR.get(kind, kind) for kind in run.selector.dependence_]
    if dataset.groups is not None:
        allowed.append(f"groups ({clipped(dataset.groups.name)})")
    if dataset.sample_weight is not None:
        allowed.append(f"weights ({clipped(dataset.sample_weight.name)})")
    if any(_library_size(run)):
        allowed.append("library size")
    return f"{adjusted} The tests allow for {_joined(allowed)}." if allowed else adjusted


def decisions(run: Run) -> dict[str, str]:
    """What each decision means."""
    fdr, rounds = run.selector.fdr, counted(run.selector.n_iter_, "round")
    hit = f"A hit (it beat every shadow in at least one of {rounds})"
    if fdr is None:
        meanings = {"confirmed": f"{hit}."}
    else:
        meanings = {"confirmed": f"{hit} and q ≤ {fdr:g}. Both are needed."}
        meanings["tentative"] = (
            f"A hit, but q above {fdr:g}: worth a second look, but not a finding."
        )
    if run.forced:
        meanings["forced"] = "Named in --always-keep. The others were judged beside it."
    if run.selector._notices.trends:
        drift = "A trend over the rows that chance could explain is tentative, whatever its q."
        meanings["tentative"] = f"{meanings.get('tentative', '')} {drift}".strip()
    return meanings | {"rejected": "No hit, however low its q. That does not show it to be null."}


def loci(run: Run) -> list[str]:
    """A sentence on them, if there are any."""
    if run.loci is None or run.loci.empty:
        return []
    count, best = len(run.loci), run.loci.iloc[0]
    place = f" on chromosome {best['chromosome']}" * bool(run.loci["position"].notna().iloc[0])
    if count == 1:
        return [f"The confirmed variants form one locus, led by {best['lead']}{place}."]
    lowest = f"The one with the lowest p-value is led by {best['lead']}{place}."
    return [f"The confirmed variants form {count:,} loci. {lowest}"]


def effects(run: Run) -> str:
    """What the effects are, for the key."""
    described = run.table.head(run.counts["features"] - run.counts["rejected"])
    measures = described["effect_measure"].value_counts().index
    blank = "It is blank for a rejected feature, and where the link does not plainly rise or fall."
    if measures.empty:
        return blank
    if len(measures) == 1:
        return f"The {clipped(measures[0])}. {blank}"
    contrast = " in its class against the rest" * ("marks" in described)
    return f"The signed effect{contrast}, such as the {clipped(measures[0])}. {blank}"


def effect_measures(rows: pd.DataFrame) -> list[str]:
    """What the effects in these rows of a run's table are effects on: a line for each measure."""
    described = rows[rows["effect"].notna()]
    features = described.groupby("effect_measure", sort=False, observed=True)["feature"]
    if features.ngroups == 1:
        return [f"Effect: the {clipped(measure)}." for measure, _ in features]
    return [
        f"Effect of {listed(names, NAMES_PER_MEASURE)}: the {clipped(measure)}."
        for measure, names in features
    ]


def outcome(run: Run) -> str:
    """What y was taken to be, so that a stray class or a code for a blank is plain to see."""
    if "classes" not in run.outcome:
        low, high = (
            end if isinstance(end, str) else f"{end:,.10g}" for end in run.outcome["range"]
        )
        if "events" in run.outcome:
            return f"Times from {low} to {high}, with {counted(run.outcome['events'], 'event')}."
        return f"Values from {low} to {high}."
    classes = [f"{examples([name])} ({count:,})" for name, count in run.outcome["classes"].items()]
    n_classes, half = len(classes), LISTED_CLASSES // 2
    if n_classes > LISTED_CLASSES:  # A stray is among the rarest.
        classes[half:-half] = ["..."]
    return f"{n_classes:,} classes: {', '.join(classes)}."


def cautions(run: Run) -> list[str]:
    """What a reader must know before trusting the list."""
    notices = run.selector._notices
    found = [*run.dataset.warnings, *notices.about_leaks(), *notices.about_dependence(COMMAND)]
    found += _about_local_kinship(run)
    if run.selector.fdr is None:
        found.append(
            "With no false discovery guard, one hit confirms. That rule confirms a few features "
            "even in pure noise."
        )
    if not run.counts["confirmed"]:
        found.append(
            f"{notices.why_empty(COMMAND)} That does not show that none matters: weak effects need "
            "more samples. Tentative features are leads, not findings."
        )
    return found


def _about_local_kinship(run: Run) -> list[str]:
    """Proximal contamination (Listgarten et al. 2012, Nature Methods 9:525)."""
    features = run.dataset.features
    has_mixed_model = MIXED_MODEL_NOTE in run.selector.dependence_.get("kinship", "")
    if not has_mixed_model or "position" not in features:
        return []
    placed = is_placed(features["chromosome"], features["position"])
    chromosomes = known_chromosomes(features["chromosome"][placed])
    if len(chromosomes) != 1:
        return []
    return [
        f"All placed variants lie on chromosome {chromosomes.pop()}, so kinship was estimated "
        "from the region that was tested, and may have absorbed its peaks. Pass the files of all "
        "chromosomes together."
    ]


def methods(run: Run) -> str:
    """A paragraph for a paper. Its numbers in brackets count REFERENCES from 1."""
    parts = (_setting, _exclusions, _library_size, _design, _procedure, _decision, _further_steps)
    return " ".join(sentence for part in parts for sentence in part(run))


def _setting(run: Run) -> Iterable[str]:
    selector, counts = run.selector, run.counts
    task = "" if selector.task_ == "survival" else f" ({selector.task_})"
    yield (
        f"We searched {counted(counts['features'], 'feature')} in {counts['samples']:,} samples "
        f"for all those that carry information about {_outcome(run)}{task}, with "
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
        yield f"Beforehand we excluded {_joined(parts)}."


def _library_size(run: Run) -> Iterable[str]:
    for note in run.dataset.notes:
        if found := LIBRARY_SIZE_NOTE.match(note):
            yield f"To correct for library size, we took {found[1]}"


def _design(run: Run) -> Iterable[str]:
    dataset, notices = run.dataset, run.selector._notices
    if dataset.sample_weight is not None:
        yield "Samples were weighted."
    adjusted = ""
    if dataset.covariates is not None:
        names = ", ".join(map(str, dataset.covariates.columns))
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
    pairs = "all other features" if run.selector._notices.searched_pairs else "those"
    yield (
        "Features and shadows got the same score tests, against the outcome and against what the "
        f"clearest features left of it. Features were also searched for interactions with {pairs}, "
        "with a Bonferroni correction in place of a search by the shadows."
    )
    yield (
        f"A feature's importance was the rise in the held-out error of XGBoost "
        f"{run.versions['xgboost']} models [3] when it was swapped for its shadow, or the "
        "statistic of its best test if that was larger. It scored a hit when this exceeded the "
        "importance of every shadow in the round."
    )
    yield (
        "Its p-value was the larger of a weighted Bonferroni bound over its tests and the share of "
        "all rounds' shadows that did as well, with an exponential tail beyond the best few. "
        "P-values were converted to q-values by the Benjamini-Hochberg procedure [4]."
    )


def _decision(run: Run) -> Iterable[str]:
    fdr, counts = run.selector.fdr, run.counts
    confirmed = f"were confirmed (n = {counts['confirmed']:,})"
    if fdr is None:
        yield f"Features with a hit {confirmed}, with no control of false discoveries."
        return
    trends = ", or with a drift that chance could explain," * bool(run.selector._notices.trends)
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
    if run.selector.keep == "needed":
        yield (
            f"We kept the {run.selector.n_features_:,} that were needed beside each other, by "
            "stepwise regression on a smooth curve of each confirmed feature, and by adding "
            "features until held-out XGBoost models of the residuals gained no more."
        )
    if run.pruner is not None:
        beside = " beside the covariates" * (run.dataset.covariates is not None)
        measure = "R²" if run.selector.task_ == "regression" else "ROC AUC"
        yield (
            f"Recursive elimination with XGBoost, cross-validated by {measure}, then reduced the "
            f"selection to {run.counts['selected']:,}{beside}, choosing the size with "
            f"{CRITERIA[run.options['prune']]}. Its scores are not reported, as the features had "
            "been confirmed on the same samples."
        )
    if run.stability is not None:
        units = "samples" if run.dataset.groups is None else "groups"
        yield (
            f"Stability is the share of {run.options['stability']} repeats, each on a random "
            f"{SUBSAMPLE:.0%} of the {units}, in which the feature was selected."
        )
