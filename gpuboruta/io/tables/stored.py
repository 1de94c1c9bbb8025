"""A table whose file gives its columns' types, recoded as the options say."""

from collections.abc import Collection
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from gpuboruta.data.notes import Notes
from gpuboruta.data.text.categories import as_pandas
from gpuboruta.data.text.cells import TextColumn
from gpuboruta.data.text.labels import as_text
from gpuboruta.data.text.numbers import Spelling
from gpuboruta.data.text.origin import Origin
from gpuboruta.errors import InputError, examples
from gpuboruta.io.tables.access import no_rows
from gpuboruta.io.tables.file_table import BLOCK_CELLS, FileTable, add_notes
from gpuboruta.io.tables.streams import Block, FileColumns, Reader, as_frame, in_memory


@dataclass(frozen=True)
class _Recoder:
    """A reader that also does as `load_dataset`'s options say. The positions are the file's."""

    reader: Reader
    path: Path
    origin: Origin
    text_columns: np.ndarray | list[int]
    categorical: np.ndarray | list[int]

    def __call__(self, columns: np.ndarray, notes: Notes | None = None) -> Block:
        block, spelling = self.reader(columns), self.origin.spelling
        if spelling.na_values:
            block = as_frame(block)
            block = block.mask(block.isin([*spelling.na_values, *spelling.na_numbers]))
        is_text, is_labels = np.isin(columns, self.text_columns), np.isin(columns, self.categorical)
        if not (is_text | is_labels).any():
            return block
        recoded = dict(enumerate(values for _, values in as_frame(block).items()))
        for k in np.flatnonzero(is_text).tolist():
            codes, found = pd.factorize(recoded[k].to_numpy())
            text = TextColumn.of(codes, found, str(recoded[k].name), self.origin, self._place)
            typed = (
                text.labels() if is_labels[k] else text.typed(Notes() if notes is None else notes)
            )
            recoded[k] = as_pandas(typed)
        for k in np.flatnonzero(is_labels & ~is_text).tolist():
            recoded[k] = recoded[k].astype("category")
        return pd.DataFrame(recoded, copy=False)

    def _place(self, row: int) -> str:
        return f"{self.path.name}, row {row + 1}"


class StoredTable(FileTable):
    """A table whose file gives the columns' types."""

    def __init__(self, path: Path, source: FileColumns, spelling: Spelling, notes: Notes) -> None:
        self.path, self.source, self.notes, self._spelling = path, source, notes, spelling
        self.names, self.n_rows = list(source.names or ()), source.shape[0]
        if not self.n_rows:
            raise no_rows(path)
        notes += source.notes

    def text(self, column: int) -> np.ndarray:
        return as_text(self.cells(column))

    def cells(self, column: int) -> pd.Series:
        return self.source.to_frame(np.array([column])).iloc[:, 0]

    def values(self, column: int, *, categorical: bool = False) -> pd.Series:
        """Whole numbers in text are numbers here, as a time or a weight must be."""
        frame = self.source.to_frame(np.array([column]))
        dtype = frame.dtypes.iloc[0]
        is_text = dtype.kind == "O" and not isinstance(dtype, pd.CategoricalDtype)
        origin = Origin(replace(self._spelling, usual_decimal="."))
        recoder = _Recoder(
            reader=partial(frame.take, axis=1),
            path=self.path,
            origin=origin,
            text_columns=[0] if is_text else [],
            categorical=[0] if categorical else [],
        )
        return as_frame(recoder(np.array([0]), self.notes)).iloc[:, 0]

    def features(
        self, rows: np.ndarray, columns: np.ndarray, categorical: Collection[int]
    ) -> FileColumns:
        source, origin = copy(self.source), Origin(self._spelling, has_types=True)
        labelled = source._columns[list(categorical)]
        recoder = _Recoder(source._reader, self.path, origin, source._text_columns, labelled)
        if len(labelled) or len(source._text_columns) or self._spelling.na_values:
            source._reader, source.calls_reader = recoder, None
        # Text is parsed once now, so that its faults and notes come before the fit.
        text = np.intersect1d(source._columns[columns], source._text_columns)
        step = max(BLOCK_CELLS // self.n_rows, 1)
        notes = Notes()
        for start in range(0, len(text), step):
            recoder(text[start : start + step], notes)
        add_notes(self.notes, notes)
        return source.subset(rows, columns)

    def transposed(self, names: np.ndarray, sample_columns: np.ndarray) -> "StoredTable":
        frame = self.source.to_frame(sample_columns)
        if words := [name for name, dtype in frame.dtypes.items() if dtype.kind not in "biuf"]:
            raise InputError(
                f"{self.path.name} has samples in its columns, so they must hold numbers, but "
                f"{examples(words)} do not. Convert them, or save the table transposed."
            )
        transposed = in_memory(pd.DataFrame(frame.to_numpy().T, columns=names))
        return StoredTable(self.path, transposed, self._spelling, self.notes)
