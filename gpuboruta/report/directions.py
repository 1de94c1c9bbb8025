"""Which way each feature goes with the outcome, in words."""

import pandas as pd

from gpuboruta.effects.comparisons import second_of_two, spelled
from gpuboruta.report.run import Run
from gpuboruta.report.wording import clipped

N_SENTENCES = 5  # as many as a summary can hold


def two_classes(run: Run) -> tuple[str, str] | None:
    """The class that the effects are on, and the other, where y has just these."""
    if len(run.outcome.get("classes", ())) != 2:
        return None
    labels = list(pd.Series(run.dataset.labelled_y).iloc[run.rows].unique())
    second = second_of_two(labels)
    return spelled(labels[second]), spelled(labels[1 - second])


def counted_names(rows: pd.DataFrame) -> pd.Series:
    """The features' names, each with the level or the allele that its direction is of."""
    names = rows["feature"].map(clipped)
    for column, form in (("effect_level", "{} ({})"), ("effect_allele", "{} (allele {})")):
        for index, value in rows[column].dropna().items() if column in rows else ():
            names[index] = form.format(names[index], clipped(value))
    return names


def sentences(run: Run) -> list[str]:
    """One for each lead that has a direction: of the first loci, or else the first features."""
    leads = run.table.head(run.counts["confirmed"])
    if run.loci is not None:
        leads = leads[leads["feature"].isin(run.loci["lead"])].sort_values("locus")
    leads = leads[leads["direction"].notna()].head(N_SENTENCES)
    is_amount = leads.filter(["effect_level", "effect_allele"]).isna().all(axis=1)
    names, classes = counted_names(leads), two_classes(run)
    found = []
    for index, lead in leads.iterrows():
        subject = f"Higher {names[index]}" if is_amount[index] else names[index]
        measure = _measure(run, classes[0] if classes else lead.get("marks"))
        found.append(f"{subject} goes with {lead['direction']} {measure}.")
    return found


def _measure(run: Run, label: str | None) -> str:
    if run.selector.task_ == "classification":
        return f"odds of class {clipped(label)}"
    return "hazard" if run.selector.task_ == "survival" else clipped(run.dataset.target)
