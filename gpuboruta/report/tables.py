"""The page's tables: their first rows for HTML, and many more as JSON for its script."""

import json
from dataclasses import dataclass

import numpy as np
import pandas as pd
from markupsafe import Markup

from gpuboruta.report.columns import (
    FEATURE_COLUMNS,
    GROUP_COLUMNS,
    LOCUS_COLUMNS,
    Column,
    columns_of,
)
from gpuboruta.report.run import Run

FIRST_ROWS = 50  # They fill a printed page.
MAX_ROWS = 40_000  # A phone still searches and sorts them between two keystrokes.
SHRINK = 0.95  # Rows differ in length, so aim a little under the room.


@dataclass(frozen=True)
class PageTable:
    values: pd.DataFrame
    columns: list[Column]

    def first_rows(self) -> list[tuple[str, ...]]:
        first = self.values.head(FIRST_ROWS)
        cells = []
        for column in self.columns:
            texts, codes = _encoded(first[column.name], column)
            cells.append(np.array([*texts, ""], object)[codes])  # -1 is a blank.
        return list(zip(*cells, strict=True))

    def as_json(self, max_bytes: int) -> tuple[Markup, int]:
        """As many of the first rows as fit, for a script element, and their count."""
        n_rows = len(self.values)
        while True:
            rows = self.values.head(n_rows)
            columns = [_for_script(rows[column.name], column) for column in self.columns]
            text = json.dumps(columns, ensure_ascii=False, separators=(",", ":"))
            text = text.replace("<", r"\u003c")  # Only this could end the element.
            n_bytes = len(text.encode(errors="replace"))
            if n_bytes <= max_bytes or n_rows <= FIRST_ROWS:
                return Markup(text), n_rows
            n_rows = max(int(SHRINK * n_rows * max_bytes / n_bytes), FIRST_ROWS)


def feature_table(run: Run) -> PageTable:
    values = run.table.head(MAX_ROWS)
    # A q-value can lie a float's last bit under its p-value, and so round the other way.
    values = values.assign(qvalue=np.maximum(values["qvalue"], values["pvalue"]))
    if "selected" in values:  # It is blank for a feature that could not have been kept.
        is_eligible = values["decision"] == "confirmed"
        is_eligible |= (values["decision"] == "tentative") & (run.selector.keep == "tentative")
        values["selected"] = values["selected"].astype("boolean").where(is_eligible)
    if run.has_loci:  # A peak is one finding, however its variants are correlated.
        del values["correlated_group"]
    if "marks" in values or values["effect_measure"].nunique() == 1:  # The key then says it all.
        del values["effect_measure"]
    return PageTable(values, columns_of(values, FEATURE_COLUMNS, run))


def locus_table(run: Run) -> PageTable | None:
    if run.loci is None or run.loci.empty:
        return None
    return PageTable(run.loci, columns_of(run.loci, LOCUS_COLUMNS, run))


def group_table(run: Run) -> PageTable | None:
    if (groups := run.feature_groups) is None:
        return None
    return PageTable(groups, columns_of(groups, GROUP_COLUMNS, run))


def _for_script(values: pd.Series, column: Column) -> dict[str, object]:
    """One column as table.js reads it."""
    texts, codes = _encoded(values, column)
    is_one_each = np.array_equal(codes, np.arange(len(codes)))
    return {
        "name": column.name,
        "texts": texts,
        "codes": None if is_one_each else codes.tolist(),
        "isOrdered": _is_ordered(column),
        "largestFirst": column.largest_first,
    }


def _is_ordered(column: Column) -> bool:
    """Names are left to the browser, which knows how the reader's language sorts them."""
    return column.kind != "name" or column.order is not None


def _encoded(values: pd.Series, column: Column) -> tuple[list[str], np.ndarray]:
    """The column's texts, and each row's place among them, or -1 for a blank.

    The texts follow the order of the values, so that the script sorts without reading numbers.
    """
    codes, found = pd.factorize(values, sort=_is_ordered(column) and column.order is None)
    distinct = found.tolist()
    if column.order is not None:
        ranked = sorted(distinct, key=column.order)
        ranks = pd.Index(ranked).get_indexer(distinct)
        codes = np.append(ranks, -1)[codes]
        distinct = ranked
    texts = list(map(column.formatter, distinct))
    if column.kind == "number":  # Many values round to one text.
        rounded, shared = pd.factorize(np.array(texts, object))
        texts, codes = shared.tolist(), np.append(rounded, -1)[codes]
    return texts, codes
