"""Finding how the rows depend on each other from the data alone, and saying what was found."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from gpuboruta.backend.device import CPU
from gpuboruta.backend.workers import Cluster, Workers
from gpuboruta.data.calls import find_coding
from gpuboruta.data.coded_table import CodedTable
from gpuboruta.data.containers import Table
from gpuboruta.data.study import MIN_ROWS, Study
from gpuboruta.null.adjustment import Adjustment
from gpuboruta.null.copies import find_originals
from gpuboruta.null.kinship import KinshipSummary
from gpuboruta.null.row_order import Examined, examine_order

N_BLOCKS = 20  # of a series: four for each of five folds, and each far longer than a day or a lag


@dataclass(frozen=True)
class Findings:
    """What a fit learned of its rows, and what it did about it."""

    n_rows: int
    n_copies: int
    slow: np.ndarray  # positions of columns
    trends: np.ndarray  # the undecided of those
    has_spared_drift: bool
    has_genotypes: bool
    checked_kinship: bool
    kinship: KinshipSummary | None
    searched_pairs: bool

    def sentences(self) -> dict[str, str]:
        """One for each kind of dependence that was looked for and found."""
        found = {}
        if self.n_copies:
            found["copies"] = (
                f"Of {self.n_rows:,} rows, {self.n_copies:,} were copies of others, and each "
                "distinct row counted once."
            )
        if len(self.slow):
            found["order"] = (
                f"The target and {len(self.slow):,} feature(s) changed slowly along the rows, so "
                "the shadows of those features kept the autocorrelation."
            )
        if self.has_spared_drift:
            found["sorting"] = (
                "The rows looked sorted, which cannot be told from a drift in time. Features that "
                "follow their order only as sorting would make them were judged as usual."
            )
        if self.kinship is not None:
            found["kinship"] = (
                "The features were genotypes, and kinship and ancestry were taken out by a linear "
                f"mixed model on the leading {self.kinship.n_components} eigenvectors of their "
                f"relationship matrix, which predicted {self.kinship.structured_share:.0%} of the "
                "target's variance, and then by genomic control."
            )
        elif self.checked_kinship:
            found["kinship"] = (
                "The features were genotypes. They showed no inflation by kinship or "
                "ancestry, so no mixed model was needed."
            )
        return found


class Rows(NamedTuple):
    """A study's distinct rows, and what the data shows of them."""

    study: Study
    table: CodedTable
    originals: np.ndarray | None  # for each row as given, the first that it is a copy of
    has_genotypes: bool
    is_time: bool | None  # the user's word for their order; None where that does not count

    def order(self, design: Adjustment) -> Examined:
        if self.is_time is None:
            return Examined(None)
        return examine_order(self.study, self.table, design, self.is_time)


def examine_rows(
    X: Table, study: Study, workers: Workers, cluster: Cluster | None, dependence: str
) -> Rows:
    """Look for genotypes, and for copies unless `dependence` is "none"."""
    table = CodedTable(X, study.rows, workers, cluster)
    coding = find_coding(table)
    originals = None if dependence == "none" else _copied_rows(table, study)
    if originals is not None:
        study = study.without_copies(originals)
        table = CodedTable(X, study.rows, workers, cluster)
    if coding is not None:
        table.read_as_genotypes(coding)
    # Relatives are listed together, but their kinship covers that.
    counts = dependence == "series" or (dependence == "auto" and coding is None)
    is_time = dependence == "series" if counts else None
    return Rows(study, table, originals, coding is not None, is_time)


def _copied_rows(table: CodedTable, study: Study) -> np.ndarray | None:
    labels = np.zeros(study.n_rows, int)
    for outcome in study.outcomes:
        labels = pd.factorize(labels * study.n_rows + pd.factorize(outcome.values)[0])[0]
    originals = find_originals(table, labels)
    if originals is None or len(np.unique(originals)) < MIN_ROWS:
        return None
    return originals


def dependent_units(X: Table, study: Study, dependence: str = "auto") -> np.ndarray | None:
    """A label for each of the study's rows, shared by those that a split must keep together.

    Copies share one, and so do the rows of each block of a series. None if all are independent.
    """
    rows = examine_rows(X, study, Workers(CPU), None, dependence)
    units = None if rows.originals is None else np.unique(rows.originals, return_inverse=True)[1]
    order = rows.order(Adjustment.of(rows.study.n_rows)).order
    if order is None or not order.is_series:
        return units
    blocks = series_blocks(rows.study.n_rows)
    return blocks if units is None else blocks[units]


def series_blocks(n_rows: int) -> np.ndarray:
    """For each row of a series, the number of its stretch."""
    return np.arange(n_rows) * min(N_BLOCKS, n_rows // 2) // n_rows
