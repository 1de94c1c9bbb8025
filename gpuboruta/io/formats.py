"""Opening a file with the reader that its extension calls for."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd

from gpuboruta.io import plink
from gpuboruta.io.errors import InputError, PathArgument, existing, option
from gpuboruta.io.h5ad import read_h5ad
from gpuboruta.io.layout import split_header
from gpuboruta.io.names import as_names, suggest
from gpuboruta.io.npy import read_npy
from gpuboruta.io.numbers import Spelling
from gpuboruta.io.parquet import read_parquet
from gpuboruta.io.records import DECOMPRESSORS, Records, excel_records, text_records
from gpuboruta.io.streams import StoredTable, in_memory
from gpuboruta.io.tables import FileTable
from gpuboruta.io.text import TextTable

_KINDS = {
    **dict.fromkeys(plink.SUFFIXES, "plink"),
    **dict.fromkeys([".parquet", ".pq", ".parq"], "parquet"),
    **dict.fromkeys([".xlsx", ".xlsm"], "excel"),
    ".h5ad": "h5ad",
    ".npy": "npy",
}
_CONVERSIONS = {
    **dict.fromkeys([".xls", ".xlsb", ".ods", ".numbers"], "Save it as .xlsx or CSV."),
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

    @property
    def tables(self) -> list[FileTable]:
        return [self.table] if self.annotations is None else [self.annotations, self.table]


@dataclass
class Opener:
    """The options for reading files, and the notes that reading them has left."""

    spelling: Spelling
    sheet: str | None = None
    encoding: str | None = None
    skipped_sheet: str = ""
    notes: list[str] = field(default_factory=list)

    def open(self, path: PathArgument, layer: str | None = None) -> DataFile:
        kind = file_kind(path)
        if layer is not None and kind != "h5ad":
            raise InputError(f"Only .h5ad files have layers. Leave out layer={layer!r}.")
        files = plink.plink_files(path) if kind == "plink" else [existing(path)]
        if kind in ("text", "excel"):
            return DataFile(kind, files, self.text_table(files[0]))
        readers = {"plink": plink.open_plink, "parquet": read_parquet, "npy": read_npy}
        source = read_h5ad(path, layer) if kind == "h5ad" else readers[kind](path)
        # Codes for a blank in a sample sheet, such as 0, must not reach genotypes or counts.
        spelling = Spelling() if kind in ("plink", "h5ad") else self.spelling
        table = StoredTable(files[0], source, spelling, self.notes)
        data = DataFile(kind, files, table, features=source.features)
        if source.samples.shape[1]:
            data.annotations = StoredTable(
                files[-1], in_memory(source.samples), self.spelling, self.notes
            )
        return data

    def text_table(self, path: Path, header: list[str] | None = None) -> TextTable:
        """`header` is for a file without one."""
        if file_kind(path) == "excel":
            records = excel_records(
                path, self.sheet, self.skipped_sheet, self.spelling.mark or ".", self.notes
            )
        else:
            records = text_records(path, self.encoding)
        spelling = replace(self.spelling, usual_decimal=records.decimal)
        if header:
            records = Records(["\t".join(header), *records.texts], [0, *records.lines], " ")
        return TextTable(path, *split_header(records, path, self.notes), spelling, self.notes)


def read_table(
    path: PathArgument,
    *,
    id_column: str | None = None,
    categorical: Iterable[str] = (),
    na_values: Iterable[str] = (),
    sheet: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """A text file, compressed or not, or an Excel sheet, as numbers, dates and categories.

    `id_column`, or else a first column with no name, becomes the index, as text. The other options
    are those of `load_dataset`. `attrs["notes"]` says what was skipped or changed.
    """
    if (kind := file_kind(path)) not in ("text", "excel"):
        raise InputError(f"{Path(path).name} is not a text or Excel file. Use read_{kind}.")
    opener = Opener(Spelling(frozenset(as_names(na_values)), decimal), sheet, encoding)
    table = opener.text_table(existing(path))

    def position(name: str, role: str) -> int:
        if (found := table.find_any(name)) is None:
            raise InputError(
                f"{option(role)}: {table.path.name} has no column {name!r}. "
                f"{suggest(name, table.names)}"
            )
        return found

    ids = list(table.unnamed)[:1] if id_column is None else [position(id_column, "id_column")]
    frame = table.frame({*ids, *(position(name, "categorical") for name in as_names(categorical))})
    for k in ids:
        name = frame.pop(frame.columns[k]).name
        frame.index = pd.Index(table.text(k), name=None if k in table.unnamed else name)
    frame.attrs["notes"] = opener.notes
    return frame
