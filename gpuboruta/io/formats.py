"""Opening a file with the reader that its extension calls for."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from gpuboruta.data.text.numbers import Spelling
from gpuboruta.errors import InputError
from gpuboruta.io import parquet, plink, workbooks
from gpuboruta.io.access import PathArgument, existing
from gpuboruta.io.columns import Columns
from gpuboruta.io.delimited import read_delimited
from gpuboruta.io.grid import releasing_cells
from gpuboruta.io.h5ad import read_h5ad
from gpuboruta.io.names import as_names
from gpuboruta.io.npy import read_npy
from gpuboruta.io.options import FileOptions
from gpuboruta.io.streams import StoredTable, in_memory
from gpuboruta.io.tables import FileTable
from gpuboruta.io.text import TextTable, text_table
from gpuboruta.io.unpacking import DECOMPRESSORS

_KINDS = {
    **dict.fromkeys(plink.SUFFIXES, "plink"),
    **dict.fromkeys(parquet.SUFFIXES, "parquet"),
    **dict.fromkeys(workbooks.SUFFIXES, "workbook"),
    ".h5ad": "h5ad",
    ".npy": "npy",
}
_CONVERSIONS = {
    ".numbers": "Save it as .xlsx or CSV.",
    **dict.fromkeys(
        [".vcf", ".bcf", ".pgen", ".bgen", ".ped"], "Convert it with plink --make-bed."
    ),
    **dict.fromkeys([".h5", ".loom", ".mtx"], "Save it as .h5ad."),
    **dict.fromkeys([".rds", ".rdata", ".feather", ".pkl", ".json"], "Save it as CSV or Parquet."),
    ".npz": "Save the matrix as .npy.",
    ".zst": "Unpack it, or compress it with gzip.",
}


def file_kind(path: PathArgument) -> str:
    file = Path(path).expanduser()
    if not file.is_file() and Path(f"{file}.bed").exists():
        return "plink"
    if file.is_dir():
        return "parquet"
    is_packed = file.suffix.lower() in DECOMPRESSORS
    suffix = (Path(file.stem) if is_packed else file).suffix.lower()
    if suffix in _CONVERSIONS:
        raise InputError(f"{file.name}: {suffix} files are not read. {_CONVERSIONS[suffix]}")
    if is_packed and suffix in _KINDS:
        raise InputError(f"{file.name}: only text files are read compressed. Unpack it.")
    return _KINDS.get(suffix, "text")


@dataclass
class DataFile:
    kind: str
    files: list[Path]
    table: FileTable  # the columns that may become features
    annotations: FileTable | None = None  # more columns about the same rows, IDs first
    features: pd.DataFrame | None = None  # what is known of each column of `table`
    has_variants: bool = False  # as its features
    is_transposed: bool = False

    @property
    def is_matrix(self) -> bool:
        """Whether the format holds only features, with the samples in its rows."""
        return self.kind in ("plink", "h5ad", "npy")

    @property
    def name(self) -> str:
        return self.table.path.name

    @property
    def tables(self) -> list[FileTable]:
        return [self.table] if self.annotations is None else [self.annotations, self.table]


def open_file(
    path: PathArgument, options: FileOptions, notes: list[str], layer: str | None = None
) -> DataFile:
    """`notes` gets a sentence for each thing that is skipped or changed, now or later."""
    kind = file_kind(path)
    if layer is not None and kind != "h5ad":
        raise InputError(f"Only .h5ad files have layers. Leave out layer={layer!r}.")
    if kind in ("text", "workbook"):
        return DataFile(kind, [file := existing(path)], _open_text(file, options, notes))
    if kind == "plink":
        files, source = plink.plink_files(path), plink.open_plink(path)
        main, annotated = files[0], files[-1]
    else:
        main = annotated = existing(path, may_be_folder=True)
        files = parquet.parts(main) if kind == "parquet" else [main]
        readers = {"parquet": parquet.read_parquet, "npy": read_npy}
        source = read_h5ad(path, layer) if kind == "h5ad" else readers[kind](path)
    # Codes for a blank in a sample sheet, such as 0, must not reach genotypes or counts.
    spelling = Spelling() if kind in ("plink", "h5ad") else options.spelling
    table = StoredTable(main, source, spelling, notes)
    data = DataFile(kind, files, table, features=source.features, has_variants=kind == "plink")
    if source.samples.shape[1]:
        data.annotations = StoredTable(
            annotated, in_memory(source.samples), options.spelling, notes
        )
    return data


def _open_text(path: Path, options: FileOptions, notes: list[str]) -> TextTable:
    read = workbooks.read_workbook if file_kind(path) == "workbook" else read_delimited
    return text_table(read(path, options, notes), path, options, notes)


@releasing_cells()
def read_table(
    path: PathArgument,
    *,
    id_column: str | None = None,
    categorical: Iterable[str] = (),
    na_values: Iterable[str] = (),
    sheet: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    header_line: int | None = None,
    unnamed_column: str | None = None,
) -> pd.DataFrame:
    """A text file, compressed or not, or a workbook's sheet, as numbers, dates and categories.

    `id_column`, or else a first column with no name, becomes the index, as text. The other options
    are those of `load_dataset`. `attrs["notes"]` says what was skipped or changed.
    """
    if (kind := file_kind(path)) not in ("text", "workbook"):
        raise InputError(f"{Path(path).name} is not a text or Excel file. Use read_{kind}.")
    spelling = Spelling(frozenset(as_names(na_values)), decimal)
    options = FileOptions(spelling, encoding, sheet, header_line, unnamed_column)
    table = _open_text(existing(path), options, [])

    def position(name: str, role: str) -> int:
        return Columns({table: np.arange(table.n_rows)}, table.notes).find(name, role).position

    ids = list(table.unnamed)[:1] if id_column is None else [position(id_column, "id_column")]
    frame = table.frame({*ids, *(position(name, "categorical") for name in as_names(categorical))})
    for k in ids:
        name = frame.pop(frame.columns[k]).name
        frame.index = pd.Index(table.text(k), name=None if k in table.unnamed else name)
    frame.attrs["notes"] = table.notes
    return frame
