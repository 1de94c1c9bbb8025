"""What Cell Ranger writes: an .h5 file, or a Matrix Market file with or without its lists."""

import re
import warnings
import zlib
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse

from gpuboruta.backend import memory
from gpuboruta.errors import InputError, examples
from gpuboruta.io.counts.correction import with_one_depth
from gpuboruta.io.readers import hdf5
from gpuboruta.io.readers.npy import numbered_columns
from gpuboruta.io.tables.access import PathArgument, existing, reading
from gpuboruta.io.tables.streams import FileColumns, Reader, once_a_process

GENES = "Gene Expression"  # as against antibodies, CRISPR guides and peaks
_ID, _SYMBOL, _TYPE = range(3)  # the columns of features.tsv. Older lists have fewer.
_H5_FIELDS = ("features/id", "features/name", "features/feature_type")
_OLD_H5_FIELDS = ("genes", "gene_names")  # up to Cell Ranger 2
ENTRY_BYTES = 32  # at the peak: as coordinates, and by columns
_MATRIX = re.compile(r"(?P<prefix>.*?)(matrix)?\.mtx(\.gz)?")  # GEO puts an accession in front.
_DAMAGE = (ValueError, EOFError, OverflowError, zlib.error)


def read_10x(path: PathArgument, *, library_size: str = "auto") -> FileColumns:
    """Cells by genes, sparse, from a Cell Ranger folder, its .mtx file or its .h5 file.

    The genes are named by their symbols, and `features` has their "gene_id". `samples` holds each
    "barcode". Counts are brought to one depth, unless `library_size` is "none": see `load_dataset`.
    A .mtx file with no lists beside it is read as `read_npy` reads an array.

    Returns
    -------
    FileColumns
        Its matrix is held in memory, or for an .h5 file streamed.

    Examples
    --------
    >>> from gpuboruta.io import read_10x
    >>> X = read_10x("filtered_feature_bc_matrix")
    >>> X.shape, X.names[:2]
    ((120, 30), ['gene0', 'gene1'])
    """
    source = open_10x(existing(path, may_be_folder=True))
    is_bare = "barcode" not in source.samples
    return source if is_bare and library_size == "auto" else with_one_depth(source, library_size)


def matrices(folder: Path) -> list[Path]:
    """A matrix that was unpacked beside its .gz file counts once."""
    found = {file for file in folder.iterdir() if _MATRIX.fullmatch(file.name)}
    found = {file for file in found if not file.name.startswith(".")}
    return sorted(file for file in found if file.with_suffix("") not in found)


def tenx_files(path: Path) -> list[Path]:
    """The matrix, and then its genes and its barcodes unless it is bare."""
    if path.suffix.lower() == ".h5":
        return [path]
    found = matrices(path) if path.is_dir() else [path]
    if len(found) != 1 or not (named := _MATRIX.fullmatch(found[0].name)):
        names = examples(file.name for file in found) or "no matrix"
        raise InputError(f"{path} holds {names}. Name one .mtx file.")
    (matrix,), prefix = found, named["prefix"]
    genes, cells = _beside(matrix, prefix, "features", "genes"), _beside(matrix, prefix, "barcodes")
    if genes and cells:
        return [matrix, genes, cells]
    if genes or cells or path.is_dir():
        lacking = "barcodes" if genes else "features"
        raise InputError(
            f"There is no {prefix}{lacking}.tsv or .tsv.gz beside {matrix.name}. Put the three "
            "files of one Cell Ranger run in one folder."
        )
    return [matrix]


def _beside(matrix: Path, prefix: str, *stems: str) -> Path | None:
    names = (
        f"{prefix}{joiner}{stem}.tsv{packing}"
        for stem in stems
        for joiner in ("", "_", ".")
        for packing in ("", ".gz")
    )
    return next(filter(Path.exists, map(matrix.with_name, names)), None)


def open_10x(path: Path) -> FileColumns:
    if path.suffix.lower() == ".h5":
        return _open_h5(path)
    matrix, *lists = tenx_files(path)
    if not lists:
        shape = _load(matrix, False).shape
        return numbered_columns(partial(_read_columns, matrix, False), shape)
    genes, cells = map(_read_list, lists)
    stored = _stated_size(matrix)[:2]
    if stored not in ((len(genes), len(cells)), (len(cells), len(genes))):
        raise InputError(
            f"{matrix.name} is {stored[0]:,} x {stored[1]:,}, but {lists[0].name} lists "
            f"{len(genes):,} features and {lists[1].name} {len(cells):,} cells. Use three whole "
            "files from one run, with no header in either list."
        )
    has_genes_in_rows = stored[0] == len(genes)
    _load(matrix, has_genes_in_rows)  # so that damage shows now
    return _only_genes(partial(_read_columns, matrix, has_genes_in_rows), genes, cells[0])


def _open_h5(path: Path) -> FileColumns:
    """Its columns are the cells, so it is AnnData's CSR matrix under other names."""
    with reading(path, "Cell Ranger's HDF5", *hdf5.DAMAGE), hdf5.open_store(path) as store:
        keys = [key for key in store if "barcodes" in getattr(store[key], "keys", tuple)()]
        if len(keys) != 1:
            raise InputError(
                f"{path.name} holds {examples(store)}, and not the one matrix of a Cell Ranger "
                "file. Name its filtered_feature_bc_matrix.h5, or save the matrix as .h5ad."
            )
        group = store[keys[0]]
        fields = _H5_FIELDS if "features" in group else _OLD_H5_FIELDS
        genes = pd.DataFrame(dict(enumerate(group[name].asstr("utf-8")[:] for name in fields)))
        cells = group["barcodes"].asstr("utf-8")[:]
        if tuple(group["shape"]) != (len(genes), len(cells)):
            raise ValueError("its matrix does not fit its genes and barcodes")
    matrix = hdf5.Stored("Cell Ranger's HDF5", keys[0], "csr", (len(cells), len(genes)))
    return _only_genes(partial(hdf5.read_columns, path, matrix), genes, cells)


def _only_genes(reader: Reader, genes: pd.DataFrame, cells: ArrayLike) -> FileColumns:
    is_gene = np.ones(len(genes), bool)
    if _TYPE in genes and (genes[_TYPE] == GENES).any():
        is_gene = (genes[_TYPE] == GENES).to_numpy()
    symbols = genes.get(_SYMBOL, genes[_ID])
    features = pd.DataFrame({"feature": symbols, "gene_id": genes[_ID]})[is_gene]
    reader = partial(_read_genes, reader, np.flatnonzero(is_gene))
    source = FileColumns(reader, pd.DataFrame({"barcode": cells}), features)
    if not is_gene.all():
        kinds = examples(genes[_TYPE][~is_gene].unique())
        source.notes.add(
            f"Left out {(~is_gene).sum():,} feature(s) that are no genes: {kinds}.", "skipped"
        )
    return source


def _read_list(path: Path) -> pd.DataFrame:
    with reading(path, "a list of genes or barcodes", *_DAMAGE):
        return pd.read_csv(path, sep="\t", header=None, dtype=str, na_filter=False)


def _stated_size(path: Path) -> tuple[int, int, int]:
    """Rows, columns and entries."""
    from scipy.io import mminfo  # Only now, as it is slow to load.

    with reading(path, "a Matrix Market file", *_DAMAGE):
        return mminfo(path)[:3]


@once_a_process
def _load(path: Path, is_transposed: bool) -> sparse.csc_matrix:
    """The entries may come in any order, so the matrix is held in memory, sparse."""
    from scipy.io import mmread

    memory.require_room(
        ENTRY_BYTES * _stated_size(path)[2],
        memory.free_host_bytes(),
        f"Reading {path.name}",
        "Save it as .h5ad, which is read a few columns at a time.",
    )
    with reading(path, "a Matrix Market file", *_DAMAGE):
        # SciPy warns that it will return an array in place of a matrix. Either will do.
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            entries = mmread(path)
        if entries.dtype.kind == "c":
            raise ValueError("its numbers are complex")
    is_small = entries.dtype.kind == "i" and abs(entries).max() <= 2**24  # exact in float32
    dtype = np.float32 if is_small else np.float64
    return sparse.csc_matrix(entries.T if is_transposed else entries, dtype=dtype)


def _read_columns(path: Path, is_transposed: bool, columns: np.ndarray) -> sparse.csc_matrix:
    return _load(path, is_transposed)[:, columns]


def _read_genes(reader: Reader, genes: np.ndarray, columns: np.ndarray) -> sparse.csc_matrix:
    return reader(genes[columns])
