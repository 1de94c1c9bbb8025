"""The sentences that sum up a run, for the terminal and for the report."""

import pandas as pd

from gpuboruta.errors import examples
from gpuboruta.report.methods import library_size_sentences
from gpuboruta.report.run import Run
from gpuboruta.report.wording import clipped, counted, joined, listed, outcome_name

LISTED_CLASSES = 20  # fit in a few lines; run.json has them all
NAMES_PER_MEASURE = 3  # fit on a line beside it
ALLOWED_FOR = {"copies": "copied rows", "order": "the order of the rows", "kinship": "kinship"}


def verdict(run: Run) -> str:
    confirmed, features = run.counts["confirmed"], counted(run.counts["features"], "feature")
    share = f"{confirmed:,}" if confirmed else "None"
    return f"{share} of {features} confirmed for {outcome_name(run)}"


def basis(run: Run) -> str:
    """What the verdict rests on, in a line."""
    counts, selector = run.counts, run.selector
    if selector.fdr is None:
        rule = "on one hit"
    else:
        rule = f"at a false discovery rate of {selector.fdr:g}"
    kept = ""
    if "selected" in run.table and (counts["confirmed"] or counts["selected"]):
        if run.pruner is None:
            reason = " as needed" if selector.keep == "needed" else ""
            kept = f" In all, {counts['selected']:,} kept{reason}."
        else:
            kept = f" Pruning kept {counts['selected']:,}."
    return (
        f"{selector.task_.capitalize()} on {counts['samples']:,} samples, {rule}: "
        f"{counts['tentative']:,} tentative, {counts['rejected']:,} rejected.{kept}"
    )


def leaders(run: Run) -> dict[str, str]:
    """The names that the summary gives, under their labels."""
    confirmed = run.table[run.table["decision"] == "confirmed"]
    found, forced = {}, set(run.forced)
    if not run.has_loci:  # The neighbours of one peak would fill the list.
        by_importance = confirmed.sort_values("importance", ascending=False, kind="stable")
        found["Confirmed, by importance"] = listed(by_importance["feature"])
    if "selected" in confirmed:
        label = "Kept, by what each adds" if run.is_ordered_together else "Kept, by importance"
        found[label] = listed([name for name in run.selected if name not in forced])
    found["Always kept"] = listed(run.forced)
    return {label: names for label, names in found.items() if names}


def adjustment(run: Run) -> str:
    """What the tests were adjusted for, and what else of the design they allowed for."""
    dataset = run.dataset
    covariates = [] if dataset.covariates is None else list(dataset.covariates.columns)
    covariates += run.forced
    adjusted = f"Adjusted for {listed(covariates)}." if len(covariates) else "No covariates."
    allowed = [
        ALLOWED_FOR.get(kind, kind) for kind in run.selector.dependence_ if kind != "sorting"
    ]
    if dataset.groups is not None:
        allowed.append(f"groups ({clipped(dataset.groups.name)})")
    if dataset.sample_weight is not None:
        allowed.append(f"weights ({clipped(dataset.sample_weight.name)})")
    if any(library_size_sentences(run)):
        allowed.append("library size")
    return f"{adjusted} The tests allow for {joined(allowed)}." if allowed else adjusted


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
    if run.notices.trends:
        drift = "A trend over the rows that chance could explain is tentative, whatever its q."
        meanings["tentative"] = f"{meanings.get('tentative', '')} {drift}".strip()
    no_hit = "No hit and no such trend" if run.notices.trends else "No hit"
    return meanings | {
        "rejected": f"{no_hit}, however low its q. That does not show it to be null."
    }


def loci(run: Run) -> list[str]:
    """A sentence on the loci, if there are any."""
    if run.loci is None or run.loci.empty:
        return []
    count, best = len(run.loci), run.loci.iloc[0]
    place = "" if pd.isna(best["start"]) else f" on chromosome {best['chromosome']}"
    if count == 1:
        return [f"The confirmed variants form one locus, led by {best['lead']}{place}."]
    lowest = f"The one with the lowest p-value is led by {best['lead']}{place}."
    return [f"The confirmed variants form {count:,} loci. {lowest}"]


def feature_groups(run: Run) -> list[str]:
    """A sentence on the groups of features, if there are any."""
    if (groups := run.feature_groups) is None:
        return []
    confirmed = groups["group"][groups["decision"] == "confirmed"]
    names = f": {listed(confirmed)}" if len(confirmed) else ""
    return [f"{len(confirmed):,} of {counted(len(groups), 'feature group')} confirmed{names}."]


def effects(run: Run) -> str:
    """What the effects are, for the key."""
    described = run.table.head(run.counts["features"] - run.counts["rejected"])
    measures = described["effect_measure"].value_counts().index
    blank = (
        "It is blank for a rejected feature, and where the link turns or shows no clear trend "
        "alone. features.csv gives each one's reason."
    )
    if measures.empty:
        return blank
    if len(measures) == 1:
        return f"The {clipped(measures[0])}. {blank}"
    contrast = " in its class against the rest" if "marks" in described else ""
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
