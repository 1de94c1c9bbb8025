"""The columns of the page's tables: their headings, their spelling and their key."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from gpuboruta.data.genome import genome_order
from gpuboruta.report import summary, wording
from gpuboruta.report.run import Run

DECISIONS = ("confirmed", "forced", "tentative", "rejected")
THOUSANDS = "{:,.0f}".format
# One rounding for p and q, so that q is never shown below p.
PROBABILITY = "{:.3g}".format


@dataclass(frozen=True)
class Column:
    name: str  # in Run.table or Run.loci
    heading: str
    meaning: str
    formatter: Callable[[Any], str] = str
    kind: str = "number"  # or "word"; or "name", for users' text, which may be long
    order: Callable[[Any], Any] | None = None  # a key for sorting, where the values' own is wrong
    largest_first: bool = False  # whether the reader wants the large values at the top
    is_filter: bool = False


def _text_column(name: str, heading: str, meaning: str, kind: str = "name", **rest: Any) -> Column:
    return Column(name, heading, meaning, wording.clipped, kind, **rest)


FEATURE_COLUMNS = (
    _text_column("feature", "Feature", "Its name in the data."),
    _text_column(
        "decision",
        "Decision",
        "As defined above the table.",
        "word",
        order=DECISIONS.index,
        is_filter=True,
    ),
    Column(
        "selected",
        "Kept",
        "Whether a confirmed feature is in the final selection, selected.txt.",
        lambda is_kept: "yes" if is_kept else "no",
        "word",
        largest_first=True,
        is_filter=True,
    ),
    _text_column(
        "feature_group", "Feature group", "The group whose decision and statistics it has."
    ),
    _text_column(
        "stand_in", "Stand-in", "The kept feature that stands in for one that was left out."
    ),
    _text_column(
        "chromosome",
        "Chr",
        "The chromosome.",
        order=lambda label: genome_order(str(label)),
        is_filter=True,
    ),
    Column("position", "Position", "In base pairs, as in the data. 0 is unknown.", THOUSANDS),
    Column(
        "importance",
        "Importance",
        "XGBoost's gain from the feature: in a tree of its own, or in the joint model if that is "
        "larger.",
        "{:,.1f}".format,
        largest_first=True,
    ),
    Column(
        "joint_importance",
        "Joint",
        "Its gain in the joint model alone, which passes over a feature whose twin it has taken.",
        "{:,.1f}".format,
        largest_first=True,
    ),
    Column(
        "hits",
        "Hits",
        "The rounds in which it gained more than the best shadow.",
        largest_first=True,
    ),
    Column("pvalue", "p", "The p-value, from its tests and from the shadows.", PROBABILITY),
    Column(
        "qvalue",
        "q",
        "The p-value adjusted for the number of features (Benjamini-Hochberg).",
        PROBABILITY,
    ),
    # Its meaning depends on the run, so `columns_of` fills it in.
    Column("effect", "Effect", "", "{:+.3g}".format, largest_first=True),
    Column("effect_se", "SE", "The effect's standard error.", "{:.2g}".format),
    _text_column("effect_measure", "Measure", "What its effect is."),
    _text_column(
        "direction",
        "Direction",
        "Whether the outcome, its odds or its hazard is higher or lower as the feature rises.",
        "word",
        is_filter=True,
    ),
    _text_column("effect_allele", "Allele", "The allele whose copies the effect counts."),
    _text_column("other_allele", "Other", "The other allele."),
    Column(
        "effect_allele_frequency",
        "Freq.",
        "The counted allele's frequency among the calls.",
        "{:.3f}".format,
    ),
    _text_column(
        "marks", "Class", "The class in which it stands out most, high or low.", is_filter=True
    ),
    _text_column(
        "matters",
        "Matters",
        "Whether it shows alone, only with others, or by its blanks and not by its values.",
        "word",
    ),
    Column(
        "locus", "Locus", "Its number in loci.csv, counted from the lowest p-value.", is_filter=True
    ),
    Column(
        "stability",
        "Stability",
        "The share of subsamples in which it was confirmed.",
        "{:.0%}".format,
        largest_first=True,
    ),
    Column(
        "fold_frequency",
        "Folds",
        "The share of the validation's folds that kept it.",
        "{:.0%}".format,
        largest_first=True,
    ),
    Column("correlated_group", "Group", "Its number in the list of correlated features."),
)
_BY_NAME = {column.name: column for column in FEATURE_COLUMNS}
LOCUS_COLUMNS = (
    _text_column(
        "lead", "Lead variant", "The one with the lowest p-value. The statistics are its own."
    ),
    *(_BY_NAME[name] for name in ("chromosome", "position")),
    Column("start", "From", "The position of the locus's first confirmed variant.", THOUSANDS),
    Column("end", "To", "The position of its last.", THOUSANDS),
    Column("n_variants", "Variants", "The number of its confirmed variants.", THOUSANDS),
    *(_BY_NAME[name] for name in ("pvalue", "qvalue", "effect", "effect_se", "direction")),
    *(_BY_NAME[name] for name in ("effect_allele", "other_allele", "effect_allele_frequency")),
    _BY_NAME["locus"],
)
GROUP_COLUMNS = (
    _text_column("group", "Group", "Its name. A feature that is in no group stands alone."),
    replace(_BY_NAME["decision"], meaning="As defined above the table of features."),
    Column("n_features", "Features", "The number of its features.", THOUSANDS),
    replace(_BY_NAME["importance"], meaning="XGBoost's gain from the group, in a tree of its own."),
    *(_BY_NAME[name] for name in ("hits", "pvalue")),
    replace(_BY_NAME["qvalue"], meaning="The p-value adjusted for the number of groups."),
    _text_column(
        "test",
        "Test",
        "What gave the p-value: its best member, the sum of its members (burden), or the sum of "
        "their chi-squares.",
        "word",
    ),
    _text_column("best_member", "Best member", "The one with the most evidence of its own."),
)
SHAP = "Its mean absolute TreeSHAP value in XGBoost: in a tree of its own, or in the joint model."


def columns_of(table: pd.DataFrame, columns: tuple[Column, ...], run: Run) -> list[Column]:
    """Those of `columns` for which `table` has a value."""
    found = [one for one in columns if one.name in table and _has_value(table[one.name])]
    return [_for_run(column, run) for column in found]


def _for_run(column: Column, run: Run) -> Column:
    if column.name == "effect":
        return replace(column, meaning=summary.effects(run))
    if column.name.endswith("importance") and run.selector.importance == "shap":
        meaning = SHAP if column.name == "importance" else "The same in the joint model alone."
        return replace(column, meaning=meaning, formatter="{:.3f}".format)
    return column


def _has_value(values: pd.Series) -> bool:
    # The first row mostly settles it, which spares a pass over the text columns.
    return bool(values.head(1).count() or values.count())
