"""Time each reader on a small and a large file: python -m benchmarks.readers [CASE ...]

Files are made once, in --folder. Each is read in a fresh process, with its library already
imported. A streamed file is opened and then read once in full, in the tiles that a fit asks for.
"""

import argparse
import importlib
import json
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import files, harness


def write_expression(path, n_samples, n_genes, *, genes_in_rows=False):
    matrix, sheet = files.expression(n_samples, n_genes)
    if path.suffix == ".npy":
        np.save(path, matrix.to_numpy(np.float32))
        sheet = sheet.reset_index(drop=True).rename_axis("row")
    elif path.suffix == ".parquet":
        matrix.astype(np.float32).to_parquet(path)
    else:
        files.write_tsv(path, matrix.T if genes_in_rows else matrix)
    sheet.to_csv(path.with_suffix(".sheet"))


def write_mixed(path, n_rows, n_columns):
    writers = {".csv": "to_csv", ".xlsx": "to_excel", ".parquet": "to_parquet"}
    getattr(files.mixed_frame(n_rows, n_columns), writers[path.suffix])(path, index=False)


# The suffix, the writer, and a small and a large shape.
CASES = {
    "tsv-samples-in-rows": (".tsv", write_expression, (100, 1_000), (500, 60_000)),
    "tsv-genes-in-rows": (
        ".tsv",
        partial(write_expression, genes_in_rows=True),
        (100, 1_000),
        (500, 60_000),
    ),
    "csv-mixed": (".csv", write_mixed, (1_000, 20), (500_000, 50)),
    "excel-mixed": (".xlsx", write_mixed, (1_000, 20), (10_000, 50)),
    "parquet-mixed": (".parquet", write_mixed, (1_000, 20), (500_000, 50)),
    "parquet-wide": (".parquet", write_expression, (100, 1_000), (500, 60_000)),
    "npy": (".npy", write_expression, (100, 1_000), (5_000, 20_000)),
    "h5ad-dense": (".h5ad", partial(files.write_h5ad, layout="dense"), (700, 800), (5_000, 20_000)),
    "h5ad-csr": (".h5ad", files.write_h5ad, (700, 800), (100_000, 20_000)),
    "h5ad-csc": (".h5ad", partial(files.write_h5ad, layout="csc"), (700, 800), (100_000, 20_000)),
    "plink": (".bed", files.write_plink, (500, 5_000), (5_000, 500_000)),
}
LIBRARIES = {
    ".xlsx": "openpyxl",
    ".parquet": "pyarrow.parquet",
    ".h5ad": "anndata",
    ".bed": "bed_reader",
}


def time_reader(started, path):
    from gpuboruta.io import load_dataset

    importlib.import_module(LIBRARIES.get(path.suffix, "csv"))
    sheet = path.with_suffix(".sheet")
    target = None if path.suffix == ".bed" else "status"

    def read():
        X = load_dataset(path, target, samples=sheet if sheet.exists() else None).X
        if not isinstance(X, pd.DataFrame):
            n_rows, n_columns = X.shape
            width = max(32, 2**19 // n_rows)
            for start in range(0, n_columns, width):
                X.read(np.arange(start, min(start + width, n_columns)))
        return X.shape

    started()
    shape, seconds, megabytes = harness.measure(read)
    return {"shape": shape, "seconds": round(seconds, 3), "peak_mb": round(megabytes)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES), help=", ".join(CASES))
    parser.add_argument("--folder", type=Path, default=Path(tempfile.gettempdir(), "reader-files"))
    parser.add_argument("--make-only", action="store_true", help="make the files, and time nothing")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    saved = harness.RESULTS / "readers.json"
    results = json.loads(saved.read_text())["results"] if saved.exists() else {}
    for case in arguments.cases:
        suffix, write, *shapes = CASES[case]
        for size, shape in zip(("small", "large"), shapes, strict=True):
            path = arguments.folder / f"{case}-{size}{suffix}"
            if not path.exists():
                write(path, *shape)
            if not arguments.make_only:
                result = harness.isolated(time_reader, path)
                results[path.stem] = result | {"file_mb": round(path.stat().st_size / 1e6, 1)}
                print(path.stem, results[path.stem], flush=True)
    if not arguments.make_only:
        harness.RESULTS.mkdir(exist_ok=True)
        harness.save("readers", results, ["pandas", "pyarrow", "anndata", "bed-reader", "openpyxl"])


if __name__ == "__main__":
    main()
