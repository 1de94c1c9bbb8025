"""Parquet files, whose columns can be read one by one."""

import threading
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gpuboruta.io.cells import N_GLANCED
from gpuboruta.io.errors import InputError, PathArgument, examples, existing, library, reading
from gpuboruta.io.numbers import is_plain_number
from gpuboruta.io.streams import FileColumns, once_a_process


class _Parquet(NamedTuple):
    file: Any
    names: list[str]
    row_names: list[str]  # the columns that pandas saved its index in
    nested: list[str]
    text: list[str]
    lock: threading.Lock


def read_parquet(path: PathArgument) -> FileColumns:
    """The columns with the types that the file gives them.

    `samples` holds the index of a frame that pandas saved. Lists and records are left out.
    """
    file = existing(path)
    with reading(file, "Parquet", ValueError):
        parquet = _open(file)
        if (names := pd.Index(parquet.names)).has_duplicates:
            raise InputError(
                f"{file.name} repeats the column name(s) {examples(names[names.duplicated()])}, "
                "and Parquet finds columns by name. Rename them."
            )
        is_feature = ~names.isin(parquet.row_names + parquet.nested)
        samples = pd.DataFrame(index=range(parquet.file.metadata.num_rows))
        if parquet.row_names:
            samples = _read_columns(file, names.get_indexer(parquet.row_names))
    features = pd.DataFrame({"feature": parquet.names})
    source = FileColumns(partial(_read_columns, file), samples, features).subset(columns=is_feature)
    if parquet.nested:
        source.notes.append(f"Left out the lists or records in {examples(parquet.nested)}.")
    if hidden := _numbers_as_text(parquet):
        source.notes.append(
            f"{file.name} stores {examples(hidden)} as text, so as features they are categories, "
            "though most of their values are numbers. If they are quantities, convert them."
        )
    return source


def _numbers_as_text(parquet: _Parquet) -> list[str]:
    """One stray word makes pandas save a whole column as text. Judged on the first rows."""
    names = [name for name in parquet.text if name not in parquet.row_names]
    with parquet.lock:
        head = next(parquet.file.iter_batches(N_GLANCED, columns=names), None) if names else None
    words = {} if head is None else {name: head[name].drop_null().to_pylist() for name in names}
    return [name for name, w in words.items() if 2 * sum(map(is_plain_number, w)) > len(w)]


@once_a_process
def _open(path: Path) -> _Parquet:
    types = library("pyarrow.types", "pyarrow", "Parquet files")
    file = library("pyarrow.parquet", "pyarrow", "Parquet files").ParquetFile(path)
    schema = file.schema_arrow
    saved = (schema.pandas_metadata or {}).get("index_columns", [])
    index = [name for name in saved if isinstance(name, str) and name in schema.names]
    nested = [field.name for field in schema if types.is_nested(field.type)]
    text = [field.name for field in schema if str(field.type) in ("string", "large_string")]
    return _Parquet(file, schema.names, index, nested, text, threading.Lock())


def _read_columns(path: Path, columns: np.ndarray) -> pd.DataFrame:
    parquet = _open(path)
    names = [parquet.names[k] for k in columns]
    with parquet.lock:
        table = parquet.file.read(names, use_threads=False)
    # pandas' own metadata covers every column, and would be parsed again for each few.
    return table.replace_schema_metadata().select(names).to_pandas(use_threads=False)
