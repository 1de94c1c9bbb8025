"""Time each reader on a small and a large file: python -m benchmarks.readers [CASE ...]

Files are made once, in --folder. Each is read in a fresh process, with its library already
imported. A streamed file is opened and then read once in full, in the tiles that a fit asks for.
A text file is read by pandas.read_csv too. With --baseline FOLDER, each file is also read by the
gpuboruta package in that folder, such as a checkout of an earlier release. plink2 must be
installed to make the VCF, BCF, BGEN and .pgen files.
"""

import argparse
import importlib
import json
import statistics
import sys
import tempfile
import time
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


def write_records(path, n_rows, n_columns):
    """A mixed table with an ID, a name, a day and a time stamp, which pandas leaves as text."""
    rng, start = np.random.default_rng(0), pd.Timestamp("2020-01-01")
    files.mixed_frame(n_rows, n_columns - 4).assign(
        id=[f"C{k:07d}" for k in range(n_rows)],
        name=[f"Doe, J{k}" for k in rng.integers(n_rows, size=n_rows)],
        day=start + pd.to_timedelta(rng.integers(900, size=n_rows), "D"),
        stamp=start + pd.to_timedelta(rng.integers(10**8, size=n_rows), "s"),
    ).to_csv(path, index=False)


# The suffix, the writer, and a small and a large shape.
CASES = {
    "tsv-samples-in-rows": (".tsv", write_expression, (100, 1_000), (500, 60_000)),
    "tsv-genes-in-rows": (
        ".tsv",
        partial(write_expression, genes_in_rows=True),
        (100, 1_000),
        (500, 60_000),
    ),
    "csv-mixed": (".csv", write_mixed, (1_000, 20), (200_000, 50)),
    "csv-ids-and-dates": (".csv", write_records, (1_000, 20), (200_000, 50)),
    "excel-mixed": (".xlsx", write_mixed, (1_000, 20), (10_000, 50)),
    "parquet-mixed": (".parquet", write_mixed, (1_000, 20), (500_000, 50)),
    "parquet-wide": (".parquet", write_expression, (100, 1_000), (500, 60_000)),
    "npy": (".npy", write_expression, (100, 1_000), (5_000, 20_000)),
    "h5ad-dense": (".h5ad", partial(files.write_h5ad, layout="dense"), (700, 800), (5_000, 20_000)),
    "h5ad-csr": (".h5ad", files.write_h5ad, (700, 800), (100_000, 20_000)),
    "h5ad-csc": (".h5ad", partial(files.write_h5ad, layout="csc"), (700, 800), (100_000, 20_000)),
    "plink": (".bed", files.write_plink, (500, 5_000), (5_000, 500_000)),
    "pgen": (".pgen", files.write_export, (500, 5_000), (5_000, 500_000)),
    "vcf": (".vcf.gz", files.write_export, (500, 5_000), (2_000, 100_000)),
    "bcf": (".bcf", files.write_export, (500, 5_000), (2_000, 100_000)),
    "bgen": (".bgen", files.write_export, (500, 5_000), (2_000, 100_000)),
    "10x": (".10x", files.write_10x, (700, 800), (20_000, 20_000)),
}
LIBRARIES = {
    ".xlsx": "python_calamine",
    ".parquet": "pyarrow.parquet",
    ".h5ad": "anndata",
    ".pgen": "pgenlib",
    ".gz": "cyvcf2",
    ".bcf": "cyvcf2",
    ".bgen": "bgen",
    ".10x": "scipy.io",
}


SEPARATORS = {".csv": ",", ".tsv": "\t"}


def measured(job):
    start = time.process_time()
    shape, seconds, megabytes = harness.measure(job)
    cpu_seconds = time.process_time() - start
    return {"shape": shape, "seconds": seconds, "cpu_seconds": cpu_seconds, "peak_mb": megabytes}


def time_pandas(started, path):
    started()
    # Read in pieces, as it is by default, a wide file would take pandas several times as long.
    is_wide = path.suffix == ".tsv"
    return measured(
        lambda: pd.read_csv(path, sep=SEPARATORS[path.suffix], low_memory=not is_wide).shape
    )


def time_reader(started, path, package_folder=None):
    if package_folder is not None:
        sys.path.insert(0, str(package_folder))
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
    return measured(read)


def median_of(n_runs, timer, *arguments):
    runs = [harness.isolated(timer, *arguments) for _ in range(n_runs)]
    figures = ("seconds", "cpu_seconds", "peak_mb")
    medians = {name: round(statistics.median(run[name] for run in runs), 3) for name in figures}
    return {"shape": runs[0]["shape"], **medians}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES), help=", ".join(CASES))
    parser.add_argument("--folder", type=Path, default=Path(tempfile.gettempdir(), "reader-files"))
    parser.add_argument("--make-only", action="store_true", help="make the files, and time nothing")
    parser.add_argument("--baseline", type=Path, help="a folder with another gpuboruta package")
    parser.add_argument("--runs", type=int, default=3, help="to take the median of")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    saved = harness.RESULTS / "readers.json"
    results = json.loads(saved.read_text())["results"] if saved.exists() else {}
    for case in arguments.cases:
        suffix, write, *shapes = CASES[case]
        for size, shape in zip(("small", "large"), shapes, strict=True):
            path = arguments.folder / f"{case}-{shape[0]}x{shape[1]}{suffix}"
            if not path.exists():
                write(path, *shape)
            if not arguments.make_only:
                result = median_of(arguments.runs, time_reader, path)
                parts = path.iterdir() if path.is_dir() else [path]
                result["file_mb"] = round(sum(part.stat().st_size for part in parts) / 1e6, 1)
                if suffix in SEPARATORS:
                    result["pandas"] = median_of(arguments.runs, time_pandas, path)
                if arguments.baseline:
                    folder = arguments.baseline.resolve()
                    result["baseline"] = median_of(arguments.runs, time_reader, path, folder)
                results[f"{case}-{size}"] = result
                print(f"{case}-{size}", result, flush=True)
    if not arguments.make_only:
        harness.RESULTS.mkdir(exist_ok=True)
        packages = ["pandas", "pyarrow", "anndata", "python-calamine"]
        harness.save("readers", results, [*packages, "pgenlib", "cyvcf2", "bgen"])


if __name__ == "__main__":
    main()
