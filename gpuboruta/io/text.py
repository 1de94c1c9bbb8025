"""Tables of text. Plain numbers are parsed in bulk, and only the other columns word by word."""

import re
from collections.abc import Collection
from copy import copy
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gpuboruta.io.cells import TextColumn
from gpuboruta.io.errors import examples
from gpuboruta.io.names import tidy, unique_names
from gpuboruta.io.numbers import Spelling, is_padded, narrow, with_points
from gpuboruta.io.records import Records
from gpuboruta.io.tables import FileTable

BLOCK_CELLS = 2**17
MOST_NOTES = 10
_EXCEL_GENE = re.compile(r"\d{4}-(03|09|10|12)-\d\d|\d{1,2}-(Mar|Sep|Oct|Dec)")


class TextTable(FileTable):
    """Holds the records, and parses only the columns that are asked for."""

    def __init__(
        self, path: Path, header: list[str], body: Records, spelling: Spelling, notes: list[str]
    ) -> None:
        self.path, self.notes, self.n_rows = path, notes, len(body.texts)
        self._body, self._spelling, self._width = body, spelling, len(header)
        self._is_flipped = False
        # The records and the cells in them that the table covers.
        self._records, self._fields = np.arange(self.n_rows), np.arange(len(header))
        if nameless := [k for k, name in enumerate(header) if not name]:
            cells = self._cells(np.array(nameless)).T
            empty = [k for k, c in zip(nameless, cells, strict=True) if not "".join(c).strip()]
            self._fields = np.delete(self._fields, empty)
        self._set_names([header[k] for k in self._fields])
        self.unnamed = [
            k for k, field in enumerate(self._fields[:3]) if self._is_row_names(k, header[field])
        ]

    def _is_row_names(self, column: int, heading: str) -> bool:
        """pandas, readr and R give row names a heading when they read and write them again."""
        if heading in ("X", "X.1"):
            return self.text(column).tolist() == [str(k + 1) for k in range(self.n_rows)]
        is_nameless = heading.startswith("Unnamed: 0") or (column == 0 and heading in ("", "...1"))
        return is_nameless and 3 * len(set(self.text(column))) > self.n_rows

    def _set_names(self, names: list[str]) -> None:
        self.names = [name or f"column_{k + 1}" for k, name in enumerate(names)]
        vars(self).pop("_loose_names", None)

    def flip(self, names: np.ndarray, sample_columns: np.ndarray) -> "TextTable":
        other = copy(self)
        other._is_flipped, other._fields = True, self._fields[sample_columns]
        other.n_rows, other.unnamed = len(sample_columns), ()
        other._set_names(list(names))
        return other

    def place(self, row: int, column: int) -> str:
        return f"{self.path.name}, line {self._body.lines[column if self._is_flipped else row]}"

    def text(self, column: int) -> np.ndarray:
        return np.array([tidy(cell) for cell in self._cells(np.array([column]))[:, 0]], object)

    def values(self, column: int, *, categorical: bool = False) -> pd.Series:
        cells = self._cells(np.array([column]))[:, 0]
        spelling = self._learn_spelling(self._probe(np.arange(len(self.names))))
        return pd.Series(self._type(cells, column, spelling, categorical, self.notes))

    def features(self, rows: np.ndarray, columns: np.ndarray, categorical: Collection[int]) -> Any:
        numbers, plain, others = self._parse(columns, categorical)
        if len(rows) < self.n_rows:
            numbers, others = numbers[rows], {k: values[rows] for k, values in others.items()}
        return self._frame(
            columns, [pd.DataFrame(narrow(numbers), None, plain, copy=False)], others
        )

    def frame(self, categorical: Collection[int]) -> pd.DataFrame:
        """The whole table, with numbers at full precision."""
        columns = np.arange(len(self.names))
        numbers, plain, others = self._parse(columns, categorical)
        whole = ((numbers == np.floor(numbers)) & (abs(numbers) <= 2**53)).all(axis=0)
        parts = [
            pd.DataFrame(numbers[:, whole].astype(np.int64), columns=plain[whole]),
            pd.DataFrame(numbers[:, ~whole], columns=plain[~whole]),
        ]
        return self._frame(columns, parts, others)

    def _frame(
        self, columns: np.ndarray, parts: list[pd.DataFrame], others: dict[int, Any]
    ) -> pd.DataFrame:
        parts = [part for part in (*parts, pd.DataFrame(others)) if part.shape[1]]
        frame = parts[0] if len(parts) == 1 else pd.concat(parts, axis=1).sort_index(axis=1)
        frame.columns = unique_names([self.names[k] for k in columns], self.notes)
        dated = [name for name in frame.columns if _EXCEL_GENE.fullmatch(name)]
        if 0 < len(dated) < len(columns) / 5:
            self.notes.append(
                f"The names {examples(dated)} look like gene symbols that a spreadsheet turned "
                "into dates. They are kept as written."
            )
        return frame

    def _parse(
        self, columns: np.ndarray, categorical: Collection[int]
    ) -> tuple[np.ndarray, np.ndarray, dict[int, Any]]:
        """A matrix of the plain numbers, the columns that it holds, and each other column."""
        probe = self._probe(columns)
        spelling = self._learn_spelling(probe)
        codes, words = pd.factorize(probe.ravel())
        blank = np.array([spelling.is_blank(word) for word in words])
        passes = blank | [spelling.is_plain(word) and not is_padded(word) for word in words]
        if spelling.mark is None:
            passes &= ["." not in word for word in words]
        is_plain = passes[codes].reshape(probe.shape).all(axis=0)
        plain = columns[is_plain & ~np.isin(columns, list(categorical))]
        numbers, failed = self._numbers(plain, spelling, list(words[blank]))
        if failed.any():
            numbers, plain = numbers[:, ~failed], plain[~failed]
        self._note_empty(plain[np.isnan(np.fmax.reduce(numbers))])
        rest = np.setdiff1d(columns, plain)
        notes: list[str] = []
        others = {
            k: self._type(cells, k, spelling, k in categorical, notes)
            for k, cells in zip(rest.tolist(), self._cells(rest).T, strict=True)
        }
        self.notes += notes[:MOST_NOTES]
        if len(notes) > MOST_NOTES:
            self.notes.append(f"Likewise in {len(notes) - MOST_NOTES:,} more column(s).")
        return numbers, plain, others

    def _note_empty(self, columns: np.ndarray) -> None:
        if names := [self.names[k] for k in columns]:
            self.notes.append(
                f"{len(names):,} column(s) hold no values: {examples(names)}. If they are "
                "formulas, save the file from a spreadsheet program first."
            )

    def _type(
        self, cells: np.ndarray, k: int, spelling: Spelling, categorical: bool, notes: list[str]
    ) -> Any:
        column = TextColumn(cells, self.names[k], spelling, partial(self.place, column=k))
        return column.categories({}) if categorical else column.typed(notes)

    def _learn_spelling(self, probe: np.ndarray) -> Spelling:
        return self._spelling.learn(pd.unique(probe.ravel()), self._body.separator)

    def _probe(self, columns: np.ndarray) -> np.ndarray:
        """Rows spread over the table: all of a small one."""
        n_rows = min(self.n_rows, max(2, BLOCK_CELLS // len(self.names)))
        return self._cells(columns, np.linspace(0, self.n_rows - 1, n_rows).round().astype(int))

    def _blocks(self, columns: np.ndarray, rows: Any) -> tuple[list[list[str]], list[int]]:
        """The records that hold these cells, a few at a time, and the cells' places in them."""
        records, fields = (columns, rows) if self._is_flipped else (rows, columns)
        texts = [self._body.texts[k] for k in self._records[records].tolist()]
        step = max(1, BLOCK_CELLS // self._width)
        blocks = [texts[start : start + step] for start in range(0, len(texts), step)]
        return blocks, self._fields[fields].tolist()

    def _cells(self, columns: np.ndarray, rows: Any = slice(None)) -> np.ndarray:
        if not len(columns):
            return np.empty((self.n_rows, 0), object)
        blocks, fields = self._blocks(columns, rows)
        cells = np.concatenate([_split_block(block, fields) for block in blocks])
        return cells.T if self._is_flipped else cells

    def _numbers(
        self, columns: np.ndarray, spelling: Spelling, blanks: list[str]
    ) -> tuple[np.ndarray, np.ndarray]:
        """The columns as floats, and which of them hold something else after all."""
        numbers = np.empty((self.n_rows, len(columns)), order="F" if self._is_flipped else "C")
        failed = np.zeros(len(columns), bool)
        by_record = numbers.T if self._is_flipped else numbers
        blocks, fields = self._blocks(columns, slice(None)) if len(columns) else ([], [])
        start = 0
        for block in blocks:
            part = slice(start, start := start + len(block))
            by_record[part], stray = _parse_block(block, fields, spelling, blanks)
            if stray is not None:
                failed[part if self._is_flipped else slice(None)] |= stray.any(
                    int(self._is_flipped)
                )
        if spelling.na_numbers:
            numbers[np.isin(numbers, spelling.na_numbers)] = np.nan
        return numbers, failed


def _load(texts: list[str], fields: list[int], dtype: type) -> np.ndarray:
    return np.loadtxt(texts, dtype, comments=None, delimiter="\t", usecols=fields, ndmin=2)


def _split_block(texts: list[str], fields: list[int]) -> np.ndarray:
    if len(fields) == 1:  # No need to split a long record to its end.
        return np.array([[text.split("\t", fields[0] + 1)[fields[0]]] for text in texts], object)
    codes, words = pd.factorize(_load(texts, fields, object).ravel())
    return words[codes].reshape(len(texts), -1)  # Equal cells now share one string.


def _parse_block(
    texts: list[str], fields: list[int], spelling: Spelling, blanks: list[str]
) -> tuple[np.ndarray, np.ndarray | None]:
    """The cells as floats, and a mask of those that are neither numbers nor blanks, if any."""
    try:
        return _load([_for_numpy(text, spelling, blanks) for text in texts], fields, float), None
    except ValueError:
        codes, words = pd.factorize(_split_block(texts, fields).ravel())
    codes = codes.reshape(len(texts), -1)
    values = np.array(
        [float(with_points(w, spelling.mark)) if spelling.is_plain(w) else np.nan for w in words]
    )
    stray = np.isnan(values) & [not spelling.is_blank(word) for word in words]
    return values[codes], stray[codes]


def _for_numpy(text: str, spelling: Spelling, blanks: list[str]) -> str:
    if blanks:
        text = f"\t{text}\t"
        for blank in blanks * 2:  # Twice, since neighbours share a tab.
            text = text.replace(f"\t{blank}\t", "\tnan\t")
        text = text[1:-1]
    return with_points(text, spelling.mark)
