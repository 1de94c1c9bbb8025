"""Opening a file with the reader that its extension calls for."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from gpuboruta.data.notes import Notes
from gpuboruta.data.text.numbers import Spelling
from gpuboruta.errors import InputError, examples, option
from gpuboruta.io.readers import arrow, tenx
from gpuboruta.io.readers.genotypes import bgen, pedigree
from gpuboruta.io.readers.genotypes import readers as genotypes
from gpuboruta.io.readers.h5ad import open_h5ad
from gpuboruta.io.readers.npy import read_npy
from gpuboruta.io.spreadsheet import workbooks
from gpuboruta.io.spreadsheet.delimited import read_delimited
from gpuboruta.io.spreadsheet.grid import releasing_cells
from gpuboruta.io.spreadsheet.text import TextTable, text_table
from gpuboruta.io.spreadsheet.unpacking import DECOMPRESSORS
from gpuboruta.io.tables.access import PathArgument, PathArguments, as_paths, existing
from gpuboruta.io.tables.file_table import FileTable, no_column
from gpuboruta.io.tables.names import as_names
from gpuboruta.io.tables.options import FileOptions
from gpuboruta.io.tables.stored import StoredTable
from gpuboruta.io.tables.streams import FileColumns, in_memory

_KINDS = {
    **{suffix: kind for kind, suffixes in genotypes.SUFFIXES.items() for suffix in suffixes},
    **dict.fromkeys(arrow.SUFFIXES, "parquet"),
    **dict.fromkeys(arrow.FEATHER_SUFFIXES, "feather"),
    **dict.fromkeys(workbooks.SUFFIXES, "workbook"),
    ".h5ad": "h5ad",
    ".mtx": "10x",
    ".h5": "10x",
    ".npy": "npy",
}
_READ_COMPRESSED = (".vcf.gz", ".vcf.bgz", ".bcf.gz", ".bcf.bgz", ".mtx.gz")  # by their libraries
_CONVERSIONS = {
    ".numbers": "Save it as .xlsx or CSV.",
    ".ped": "Convert it with plink --make-bed.",
    ".loom": "Save it as .h5ad.",
    **dict.fromkeys([".tbi", ".csi", ".bgi"], "It is an index: name only the genotypes."),
    **dict.fromkeys([".rds", ".rdata", ".pkl", ".json"], "Save it as CSV or Parquet."),
    ".npz": "Save the matrix as .npy.",
    ".zst": "Unpack it, or compress it with gzip.",
}


def file_kind(path: PathArgument) -> str:
    """The format that a path's extension names, or that its folder or PLINK prefix holds."""
    file = Path(path).expanduser()
    for kind in genotypes.FILESETS:
        if not file.is_file() and Path(f"{file}{genotypes.SUFFIXES[kind][0]}").exists():
            return kind
    if file.is_dir():
        return "10x" if tenx.matrices(file) else "parquet"
    if file.name.endswith(".pvar.zst"):
        return "pgen"
    is_compressed = file.suffix.lower() in DECOMPRESSORS
    suffix = (Path(file.stem) if is_compressed else file).suffix.lower()
    if suffix in _CONVERSIONS:
        raise InputError(f"{file.name}: {suffix} files are not read. {_CONVERSIONS[suffix]}")
    kind = _KINDS.get(suffix, "text")
    if is_compressed and kind != "text" and not file.name.lower().endswith(_READ_COMPRESSED):
        raise InputError(f"{file.name}: {suffix} files are not read as {file.suffix}. Unpack it.")
    return kind


@dataclass
class DataFile:
    kind: str
    files: list[Path]
    table: FileTable  # the columns that may become features
    annotations: FileTable | None = None  # more columns about the same rows, IDs first
    features: pd.DataFrame | None = None  # what is known of each column of `table`
    has_variants: bool = False  # as its features
    is_transposed: bool = False
    phenotypes: Sequence[str] = ()  # among the annotations. A lone one is the default target.

    @property
    def is_matrix(self) -> bool:
        """Whether the format holds only features, with the samples in its rows."""
        return self.kind in (*genotypes.SUFFIXES, "h5ad", "10x", "npy")

    @property
    def name(self) -> str:
        return self.table.path.name

    @property
    def tables(self) -> list[FileTable]:
        return [self.table] if self.annotations is None else [self.annotations, self.table]


def open_data(
    path: PathArguments,
    options: FileOptions,
    notes: Notes,
    layer: str | None,
    sheets: Sequence[PathArgument],
) -> DataFile:
    """One file, or several of genotypes. A BGEN file's .sample file may be among the `sheets`."""
    paths = as_paths(path, at_least_one=True)
    kinds = {file_kind(path): Path(path).name for path in paths}
    kind = next(iter(kinds))
    if len(kinds) > 1:
        raise InputError(
            f"{examples(kinds.values())} are of different formats. Name genotype files of one "
            f"format, and put a file that describes the samples in {option('samples')}."
        )
    if layer is not None and kind != "h5ad":
        raise InputError(f"Only .h5ad files have layers. Leave out layer={layer!r}.")
    if len(paths) == 1 and kind != "bgen":
        return open_file(paths[0], options, notes, layer)
    if kind not in genotypes.SUFFIXES:
        raise InputError(
            f"Only genotype files can be read several at once, and {kinds[kind]} is none. Name one "
            f"data file, and put a file that describes the samples in {option('samples')}."
        )
    lists = [sheet for sheet in sheets if Path(sheet).suffix == ".sample"]
    needs_list = kind == "bgen" and lists and any(map(bgen.lacks_ids, paths))
    return _open_genotypes(kind, paths, options, notes, lists[0] if needs_list else None)


def open_file(
    path: PathArgument, options: FileOptions, notes: Notes, layer: str | None = None
) -> DataFile:
    """`notes` gets a sentence for each thing that is skipped or changed, now or later."""
    if options.is_sample_sheet and Path(path).suffix.lower() in pedigree.SUFFIXES:
        file = existing(path)
        samples = in_memory(pedigree.read_pedigree(file).samples)
        return DataFile("pedigree", [file], StoredTable(file, samples, options.spelling, notes))
    kind = file_kind(path)
    if kind in ("text", "workbook"):
        file = existing(path)
        return DataFile(kind, [file], _open_text(file, options, notes))
    if kind in genotypes.SUFFIXES:
        return _open_genotypes(kind, [path], options, notes)
    main = existing(path, may_be_folder=True)
    if kind == "parquet":
        files, source = arrow.parts(main), arrow.read_parquet(main)
    elif kind == "feather":
        files, source = [main], arrow.read_feather(main)
    elif kind == "10x":
        files, source = tenx.tenx_files(main), tenx.open_10x(main)
        if "barcode" not in source.samples:
            kind = "npy"  # A bare matrix has no IDs, like an array.
    elif kind == "h5ad":
        files, source = [main], open_h5ad(main, layer)
    else:
        files, source = [main], read_npy(main)
    annotated = files[-1] if kind == "10x" else main
    return _stored(kind, files, source, (main, annotated), options, notes)


def _open_genotypes(
    kind: str,
    paths: list[PathArgument],
    options: FileOptions,
    notes: Notes,
    sample_file: PathArgument | None = None,
) -> DataFile:
    source, parts = genotypes.open_genotypes(kind, paths, sample_file)
    files = [file for part in parts for file in part.files]
    first = parts[0]
    data = _stored(kind, files, source, (first.files[0], first.files[-1]), options, notes)
    return replace(data, has_variants=True, phenotypes=first.phenotypes)


def _stored(
    kind: str,
    files: list[Path],
    source: FileColumns,
    paths: tuple[Path, Path],
    options: FileOptions,
    notes: Notes,
) -> DataFile:
    """`paths` are those that messages give for the matrix, and for its samples' columns."""
    # Codes for a blank in a sample sheet, such as 0, must not reach genotypes or counts.
    spelling = options.spelling if kind in ("parquet", "feather", "npy") else Spelling()
    table = StoredTable(paths[0], source, spelling, notes)
    data = DataFile(kind, files, table, features=source.features)
    if source.samples.shape[1]:
        data.annotations = StoredTable(paths[1], in_memory(source.samples), options.spelling, notes)
        data.annotations.clusterings = source.samples.attrs.get("clusterings", ())
    return data


def _open_text(path: Path, options: FileOptions, notes: Notes) -> TextTable:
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
    date_order: str | None = None,
) -> pd.DataFrame:
    """A text file, compressed or not, or a workbook's sheet, as numbers, dates and categories.

    `id_column`, or else a first column with no name, becomes the index, as text. The other options
    are those of `load_dataset`. `attrs["notes"]` says what was skipped or changed.

    Returns
    -------
    DataFrame
        One row for each of the file's, less titles, empty rows and totals.

    Examples
    --------
    >>> from gpuboruta.io import read_table
    >>> read_table("traits.tsv", id_column="IID").columns.tolist()
    ['hdl', 'ldl', 'age']
    """
    if (kind := file_kind(path)) not in ("text", "workbook"):
        raise InputError(f"{Path(path).name} is not a text or Excel file. Use read_{kind}.")
    spelling = Spelling(frozenset(as_names(na_values)), decimal, date_order=date_order)
    options = FileOptions(spelling, encoding, sheet, header_line, unnamed_column)
    table = _open_text(existing(path), options, Notes())

    def position(name: str, role: str) -> int:
        if (found := table.find_any(name)) is None:
            raise no_column(name, role, [table])
        return found

    ids = list(table.unnamed)[:1] if id_column is None else [position(id_column, "id_column")]
    labelled = [position(name, "categorical") for name in as_names(categorical)]
    frame = table.frame({*ids, *labelled})
    for k in ids:
        name = frame.pop(frame.columns[k]).name
        frame.index = pd.Index(table.text(k), name=None if k in table.unnamed else name)
    frame.attrs["notes"] = list(table.notes)
    return frame
