"""Finding the unit of replication: the library or the patient whose rows are not independent."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import ceil, isqrt

import numpy as np
import pandas as pd

from gpuboruta.data.depth import probed
from gpuboruta.data.notes import Note
from gpuboruta.data.text.labels import as_text
from gpuboruta.data.text.numbers import BLANK_LABELS, as_floats
from gpuboruta.data.variance import (
    MAX_LEVELS,
    design_matrix,
    f_test,
    likeness,
    means_by,
    ranks,
    residualize,
)
from gpuboruta.errors import InputError, option
from gpuboruta.io.design.columns import Column, Columns
from gpuboruta.io.tables.file_table import FileTable, edge_positions

MIN_UNITS = 4  # as `fit` needs of groups
MAX_CLASSES = 20  # More whole numbers in a row are ages or scores.
MIN_STRETCHES = 6  # So few doses or days may differ in any way, and are no replicates for that.
MAX_TESTED_ROWS, MIN_TESTED_GROUPS = 10_000, 20  # Whole groups are drawn from a larger table.
SIGNIFICANCE = 0.01
MIN_CLASS_SHARE = 0.1  # of a group that holds both classes
MIN_EXPLAINED = 0.05  # of the outcome's variance
MIN_LIBRARY_FEATURES = 50  # Among a few, any category that interacts with y looks like libraries.
MIN_TOGETHER = 0.9  # of the rows that could follow one of their own group
MAX_UNEVENNESS = 0.5  # of planned groups' sizes: their standard deviation over their mean
MIN_DESIGN_EFFECT = 1.2  # by which replicates widen the variance of a typical feature's mean


@dataclass(eq=False)
class Label:
    """A column whose values repeat, among the samples that are used."""

    name: str
    file: str
    words: np.ndarray  # "" for a blank

    @cached_property
    def groups(self) -> pd.Series:
        """A sample with a blank is a group of its own."""
        own = [word or f"(row {row + 1})" for row, word in enumerate(self.words)]
        return pd.Series(own, dtype="category", name=self.name)

    @cached_property
    def codes(self) -> np.ndarray:
        codes, _ = pd.factorize(self.words)
        return pd.factorize(np.where(self.words == "", -1 - np.arange(len(codes)), codes))[0]

    @property
    def n_groups(self) -> int:
        return int(self.codes.max()) + 1

    @cached_property
    def trend(self) -> list[pd.Series]:
        """For numbers, a curve. Near ages are alike too, and near patients' IDs are not."""
        numbers = pd.Series(as_floats(self.words))
        if numbers.count() < np.count_nonzero(self.words):
            return []
        return _smooth(numbers)

    @property
    def has_small_groups(self) -> bool:
        return bool(np.bincount(self.codes).max() <= self.n_groups)

    @property
    def is_planned(self) -> bool:
        """A study stores a unit's rows together, or takes about as many from each unit."""
        sizes = np.bincount(self.codes)
        n_beside = np.count_nonzero(np.diff(self.codes) == 0)
        is_together = n_beside >= MIN_TOGETHER * (sizes - 1).sum()
        return bool(is_together or sizes.std() <= MAX_UNEVENNESS * sizes.mean())

    def is_measured(self, rows: np.ndarray, values: np.ndarray) -> bool:
        """Whether the features of these rows rise or fall with the label's numbers."""
        if self.is_planned or not self.trend:
            return False
        levels, _ = pd.factorize(self.codes[rows])
        means, slope = means_by(values, levels), means_by(_design_at(rows, self.trend[:1]), levels)
        test = f_test(residualize(means, slope[:, :1]), residualize(means, slope))
        return test.pvalue < SIGNIFICANCE and test.explained > MIN_EXPLAINED

    def lies_within(self, other: "Label") -> bool:
        return _n_pairs(self.codes, other.codes) == self.n_groups

    def fixes(self, outcome: pd.Series) -> bool:
        """Whether most rows have replicates, all with their y, and no class rests on one label."""
        has_replicates = np.bincount(self.codes)[self.codes] > 1
        if has_replicates.mean() < 0.5 or _n_pairs(self.codes, outcome) > self.n_groups:
            return False
        n_labels = pd.Series(self.words).groupby(pd.factorize(outcome)[0]).nunique()
        return not _holds_classes(outcome) or n_labels.min() > 1

    def pairs(self, outcome: pd.Series) -> bool:
        return _holds_classes(outcome) and _n_pairs(self.codes, outcome) == len(outcome)

    def spans(self, outcome: pd.Series) -> bool:
        """Whether each group has a fair share of both classes, as a donor's two libraries give."""
        classes, labels = pd.factorize(outcome)
        shares = np.bincount(self.codes, classes) / np.bincount(self.codes)
        is_shared = (np.minimum(shares, 1 - shares) >= MIN_CLASS_SHARE).all()
        return len(labels) == 2 and self.n_groups <= MAX_LEVELS and bool(is_shared)

    def clusters(self, outcome: pd.Series, beyond: Sequence[pd.Series]) -> bool:
        """Whether rows that share a label have like outcomes."""
        n_tested = max(ceil(self.n_groups * MAX_TESTED_ROWS / len(outcome)), MIN_TESTED_GROUPS)
        rows = np.flatnonzero(np.isin(self.codes, probed(self.n_groups, n_tested)))
        values, design = (_design_at(rows, terms) for terms in ([outcome], beyond))
        test = likeness(values[:, 1:], self.codes[rows], design)
        return test.pvalue < SIGNIFICANCE and test.explained > MIN_EXPLAINED

    def may_be_unit(self, outcome: pd.Series) -> bool:
        """A few large groups across y are sites or cell types, which belong in the covariates."""
        return self.fixes(outcome) or (
            self.has_small_groups and (self.pairs(outcome) or self.clusters(outcome, self.trend))
        )

    def __str__(self) -> str:
        return (
            f"{self.name!r} of {self.file} repeats, with {self.n_groups:,} values in "
            f"{len(self.words):,} rows, and rows that share one are alike"
        )


def _design_at(rows: np.ndarray, terms: Sequence[pd.Series]) -> np.ndarray:
    return design_matrix((term.take(rows) for term in terms), len(rows))


def _smooth(numbers: pd.Series) -> list[pd.Series]:
    """Terms for any smooth curve in these numbers: a slope, and a step for each stretch of them."""
    n_values = numbers.nunique()
    stretch = (numbers.rank(method="dense") - 1) * max(MIN_STRETCHES, isqrt(n_values)) // n_values
    return [numbers, stretch.astype("category")]


def _n_pairs(codes: np.ndarray, other: np.ndarray | pd.Series) -> int:
    return len(np.unique(codes * len(codes) + pd.factorize(other)[0]))


def _holds_classes(outcome: pd.Series) -> bool:
    """Labels, two values, or whole numbers in a row."""
    n_values = outcome.nunique()
    if outcome.dtype.kind == "O" or n_values <= 2:
        return True
    return outcome.dtype.kind == "f" and bool(np.ptp(outcome) == n_values - 1 < MAX_CLASSES)


def read_label(column: Column, rows: np.ndarray) -> Label | None:
    """None unless the column puts these rows in enough groups to shuffle."""
    cells = column.table.cells(column.position).take(rows)
    is_measured = cells.dtype.kind == "f" and (cells % 1 > 0).any()
    if is_measured or not MIN_UNITS <= cells.nunique() < cells.count():
        return None
    words = as_text(cells)
    words[pd.Index(words).isin([w for w in set(words) if w.lower() in BLANK_LABELS])] = ""
    return Label(column.name, column.table.path.name, words)


def sheet_labels(
    columns: Columns,
    data: FileTable,
    outcome: pd.Series,
    kept: np.ndarray,
    used: Collection[Column],
) -> list[Label]:
    """The columns of the sheets and `obs` that may be the unit, to judge by y alone.

    A column that is `used` has a role or is ignored, and so speaks for its copies too.
    """
    labels: dict[bytes, Label | None] = {}
    for table, rows in columns.rows.items():
        for k in () if table is data else edge_positions(len(table.names)):
            column = Column(table, k)
            if column.name in table.clusterings or not (label := read_label(column, rows[kept])):
                continue
            if column not in used:
                labels.setdefault(label.codes.tobytes(), label)
            elif not np.array_equal(label.codes, pd.factorize(outcome)[0]):  # as donors' ages are
                labels[label.codes.tobytes()] = None
    return [
        label
        for label in labels.values()
        if label and (label.may_be_unit(outcome) or label.spans(outcome))
    ]


def choose_unit(
    labels: Sequence[Label],
    rows: np.ndarray,
    values: np.ndarray,
    outcome: pd.Series,
    covariates: Sequence[pd.Series],
) -> Label | None:
    """The widest label whose rows are alike in the features beyond y, as donors hold libraries.

    `values` is a probe of these `rows`. The outcome and the covariates are for all rows.
    """
    if not labels or not values.shape[1]:
        return None
    values = ranks(values)
    of_outcome = [outcome.astype(object)] if _holds_classes(outcome) else _smooth(outcome)
    given = [*of_outcome, *covariates]

    def are_alike(groups: np.ndarray, parts: np.ndarray, beyond: list[pd.Series]) -> bool:
        """Whether the means of each group's parts are, which may be single rows."""
        parts, _ = pd.factorize(parts[rows])
        design = means_by(_design_at(rows, [*given, *beyond]), parts)
        test = likeness(means_by(values, parts), means_by(groups[rows], parts)[:, 0], design)
        # The probe's groups are smaller than the table's, and the design effect grows with them.
        growth = len(outcome) / len(rows) if len(design) == len(rows) else 1
        return test.pvalue < SIGNIFICANCE and (test.statistic - 1) * growth > MIN_DESIGN_EFFECT - 1

    each_row, classes = np.arange(len(outcome)), pd.factorize(outcome)[0]
    alike = [
        label
        for label in labels
        if label.may_be_unit(outcome)
        and are_alike(label.codes, each_row, [] if label.fixes(outcome) else label.trend)
    ]
    # A label that fixes or pairs y was part of the design, and so comes before any other.
    designed = [label for label in alike if label.fixes(outcome) or label.pairs(outcome)]
    if not designed and values.shape[1] >= MIN_LIBRARY_FEATURES:
        # One that spans y pairs it, if each of its two halves is a library.
        designed = [
            label
            for label in labels
            if label.spans(outcome)
            and are_alike(2 * label.codes + classes, each_row, [label.groups])
        ]
    if not designed:
        units = [label for label in alike if not label.is_measured(rows, values)]
        return max(units, key=lambda label: label.n_groups, default=None)
    narrowest, *wider = sorted(designed, key=lambda label: -label.n_groups)
    unit = narrowest
    for label in wider:
        if not narrowest.lies_within(label):
            raise InputError(
                f"{narrowest} in the features. The same holds for {label.name!r}. Name the one "
                f"whose rows are not independent in {option('groups')}, or the other in "
                f"{option('covariates')} or {option('ignore')}."
            )
        if unit.lies_within(label) and are_alike(label.codes, unit.codes, []):
            unit = label
    if unit.fixes(outcome) and not (unit.has_small_groups or unit.is_planned):
        raise InputError(
            f"{unit} in the features. If it marks libraries or donors, name it in "
            f"{option('groups')}. If it divides {outcome.name!r} into finer kinds, such as cell "
            f"types, name it in {option('ignore')}."
        )
    return unit


def describe_unit(label: Label) -> Note:
    text = f"{label}. So it is used as groups. To do without, name it in {option('ignore')}."
    return Note(text, "role")
