"""Parquet files, folders of their parts, and Feather files, whose columns are read one by one."""

import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq

from gpuboruta.data.text.labels import natural_key
from gpuboruta.errors import InputError, examples
from gpuboruta.io.tables.access import PathArgument, existing, reading
from gpuboruta.io.tables.streams import FileColumns, once_a_process

SUFFIXES, FEATHER_SUFFIXES = (".parquet", ".pq", ".parq"), (".feather", ".arrow", ".ipc")
# Spark's time stamps reach the year 9999, and Arrow's default of nanoseconds wraps round at 2262.
_INT96_UNIT = "us"
_TEXT_TYPES = ("string", "large_string", "string_view")


class _Opened(NamedTuple):
    read: Callable[[list[str]], pa.Table]
    schema: pa.Schema
    names: list[str]
    n_rows: int
    lock: threading.Lock


def read_parquet(path: PathArgument) -> FileColumns:
    """The columns with the types that the file gives them.

    `samples` holds the index of a frame that pandas saved. Lists and records are left out.

    Returns
    -------
    FileColumns
        Of one file, or of a folder of parts.

    Examples
    --------
    >>> from gpuboruta.io import read_parquet
    >>> read_parquet("traits.parquet").names
    ['hdl', 'ldl', 'age']
    """
    return _columns(existing(path, may_be_folder=True), "Parquet")


def read_feather(path: PathArgument) -> FileColumns:
    """A Feather (Arrow IPC) file, as `read_parquet` reads Parquet.

    Returns
    -------
    FileColumns
        With the types that the file gives them.

    Examples
    --------
    >>> from gpuboruta.io import read_feather
    >>> read_feather("traits.feather").names
    ['hdl', 'ldl', 'age']
    """
    return _columns(existing(path), "Feather")


def _columns(file: Path, kind: str) -> FileColumns:
    with reading(file, kind, pa.ArrowException):
        opened = _open(file, kind)
    if (names := pd.Index(opened.names)).has_duplicates:
        raise InputError(
            f"{file.name} repeats the column name(s) {examples(names[names.duplicated()])}, "
            f"and {kind} finds columns by name. Rename them."
        )
    saved = (opened.schema.pandas_metadata or {}).get("index_columns", [])
    index = [name for name in saved if isinstance(name, str) and name in names]
    types = dict(zip(opened.names, opened.schema.types, strict=True))
    nested = [name for name, dtype in types.items() if pa.types.is_nested(dtype)]
    text = np.flatnonzero([str(dtype) in _TEXT_TYPES for dtype in types.values()])
    samples = pd.DataFrame(index=range(opened.n_rows))
    if index:
        samples = _read_columns(file, kind, names.get_indexer(index))
    features = pd.DataFrame({"feature": opened.names})
    source = FileColumns(partial(_read_columns, file, kind), samples, features, text)
    if nested:
        source.notes.add(f"Left out the lists or records in {examples(nested)}.", "skipped")
    return source.subset(columns=~names.isin(index + nested))


def parts(path: Path) -> list[Path]:
    """The file itself, or a folder's parts in the order of their numbers: 2 before 10."""
    if not path.is_dir():
        return [path]
    if (path / "_delta_log").is_dir():
        raise InputError(
            f"{path.name} is a Delta Lake table, whose folder keeps parts that were deleted or "
            "replaced. Read it with the deltalake package or Spark, and save it as Parquet."
        )
    found = [
        file
        for pattern in ("*", "*=*/**/*")  # Partitions lie in folders named column=value.
        for file in path.glob(pattern)
        if file.suffix.lower() in SUFFIXES and file.is_file()
        if not any(name.startswith((".", "_")) for name in file.relative_to(path).parts)
    ]
    if not found:
        raise InputError(f"{path} is a folder with no Parquet files. Name one file.")
    return sorted(found, key=lambda file: natural_key(str(file)))


@once_a_process
def _open(path: Path, kind: str) -> _Opened:
    if path.is_dir() or kind == "Feather":
        table = _open_folder(path) if path.is_dir() else ds.dataset(path, format="feather")
        read, schema, n_rows = table.to_table, table.schema, table.count_rows()
    else:  # A dataset would parse a wide file's description again for each few columns.
        file = pq.ParquetFile(
            path, coerce_int96_timestamp_unit=_INT96_UNIT, page_checksum_verification=True
        )
        read, schema, n_rows = file.read, file.schema_arrow, file.metadata.num_rows
    return _Opened(partial(read, use_threads=False), schema, schema.names, n_rows, threading.Lock())


def _open_folder(path: Path) -> ds.Dataset:
    files = parts(path)
    checked = ds.ParquetFileFormat(
        ds.ParquetReadOptions(coerce_int96_timestamp_unit=_INT96_UNIT),
        ds.ParquetFragmentScanOptions(page_checksum_verification=True),
    )
    schemas = [ds.dataset(file, format=checked).schema for file in files]
    for file, schema in zip(files, schemas, strict=True):
        if differing := sorted(set(schema.names) ^ set(schemas[0].names)):
            raise InputError(
                f"{files[0].name} and {file.name} are not parts of one table: only one has "
                f"{examples(differing)}. Name one file, or keep only the parts in {path.name}."
            )
    keys = {folder.partition("=")[0] for folder in files[0].relative_to(path).parts[:-1]}
    has_own_keys = keys <= set(schemas[0].names)  # Polars keeps them in the parts, with types.
    open_parts = partial(
        ds.dataset,
        list(map(str, files)),
        format=checked,
        partitioning=None if has_own_keys else "hive",
        partition_base_dir=str(path),
    )
    # A column of whole numbers has blanks, and so floats, in some parts only.
    unified = pa.unify_schemas([open_parts().schema, *schemas], promote_options="permissive")
    return open_parts(unified)


def _read_columns(path: Path, kind: str, columns: np.ndarray) -> pd.DataFrame:
    with reading(path, kind, pa.ArrowException):
        opened = _open(path, kind)
        names = [opened.names[k] for k in columns]
        with opened.lock:
            table = opened.read(names)
    # pandas' own metadata covers every column, and would be parsed again for each few.
    return table.replace_schema_metadata().select(names).to_pandas(use_threads=False)
