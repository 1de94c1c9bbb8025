"""Parquet files, or folders of their parts, whose columns can be read one by one."""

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

SUFFIXES = (".parquet", ".pq", ".parq")
_TEXT_TYPES = ("string", "large_string", "string_view")


class _Parquet(NamedTuple):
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
    file = existing(path, may_be_folder=True)
    with reading(file, "Parquet", pa.ArrowException):
        parquet = _open(file)
    if (names := pd.Index(parquet.names)).has_duplicates:
        raise InputError(
            f"{file.name} repeats the column name(s) {examples(names[names.duplicated()])}, "
            "and Parquet finds columns by name. Rename them."
        )
    saved = (parquet.schema.pandas_metadata or {}).get("index_columns", [])
    index = [name for name in saved if isinstance(name, str) and name in names]
    types = dict(zip(parquet.names, parquet.schema.types, strict=True))
    nested = [name for name, kind in types.items() if pa.types.is_nested(kind)]
    text = np.flatnonzero([str(kind) in _TEXT_TYPES for kind in types.values()])
    samples = pd.DataFrame(index=range(parquet.n_rows))
    if index:
        samples = _read_columns(file, names.get_indexer(index))
    features = pd.DataFrame({"feature": parquet.names})
    source = FileColumns(partial(_read_columns, file), samples, features, text)
    if nested:
        source.notes.append(f"Left out the lists or records in {examples(nested)}.")
    return source.subset(columns=~names.isin(index + nested))


def parts(path: Path) -> list[Path]:
    """The file itself, or a folder's parts in the order of their numbers: 2 before 10."""
    if not path.is_dir():
        return [path]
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
def _open(path: Path) -> _Parquet:
    if path.is_dir():
        table = _open_folder(path)
        read, schema, n_rows = table.to_table, table.schema, table.count_rows()
    else:  # A dataset would parse a wide file's description again for each few columns.
        file = pq.ParquetFile(path, page_checksum_verification=True)
        read, schema, n_rows = file.read, file.schema_arrow, file.metadata.num_rows
    return _Parquet(
        partial(read, use_threads=False), schema, schema.names, n_rows, threading.Lock()
    )


def _open_folder(path: Path) -> ds.Dataset:
    files = parts(path)
    schemas = list(map(pq.read_schema, files))
    for file, schema in zip(files, schemas, strict=True):
        if differing := sorted(set(schema.names) ^ set(schemas[0].names)):
            raise InputError(
                f"{files[0].name} and {file.name} are not parts of one table: only one has "
                f"{examples(differing)}. Name one file, or keep only the parts in {path.name}."
            )
    checked = ds.ParquetFragmentScanOptions(page_checksum_verification=True)
    open_parts = partial(
        ds.dataset,
        list(map(str, files)),
        format=ds.ParquetFileFormat(default_fragment_scan_options=checked),
        partitioning="hive",
        partition_base_dir=str(path),
    )
    # A column of whole numbers has blanks, and so floats, in some parts only.
    unified = pa.unify_schemas([open_parts().schema, *schemas], promote_options="permissive")
    return open_parts(unified)


def _read_columns(path: Path, columns: np.ndarray) -> pd.DataFrame:
    with reading(path, "Parquet", pa.ArrowException):
        parquet = _open(path)
        names = [parquet.names[k] for k in columns]
        with parquet.lock:
            table = parquet.read(names)
    # pandas' own metadata covers every column, and would be parsed again for each few.
    return table.replace_schema_metadata().select(names).to_pandas(use_threads=False)
