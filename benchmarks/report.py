"""Time the command: its start-up, its results at two widths, and ten targets beside one."""

import argparse
import statistics
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import files, harness
from gpuboruta import GPUBoruta
from gpuboruta.io import Dataset
from gpuboruta.report.files import write_results
from gpuboruta.report.run import Run

N_SAMPLES = 100
PLINK_SHAPES = [(2000, 10_000), (2000, 100_000)]
STARTS = {
    "python": ["-c", "pass"],
    "import gpuboruta": ["-c", "import gpuboruta"],
    "gpuboruta --help": ["-m", "gpuboruta", "--help"],
    "import sklearn, pandas, xgboost": ["-c", "import sklearn.feature_selection, pandas, xgboost"],
    "from gpuboruta import GPUBoruta": ["-c", "from gpuboruta import GPUBoruta"],
    "gpuboruta doctor": ["-m", "gpuboruta", "doctor"],
    "gpuboruta demo": ["-m", "gpuboruta", "demo"],
}


def whole_run(arguments):
    """The median of three fresh processes, after one that warms the caches."""
    start = partial(subprocess.run, [sys.executable, *arguments], capture_output=True, check=True)
    return round(statistics.median([harness.measure(start)[1] for _ in range(4)][1:]), 3)


def genotype_run(n_features):
    """A real fit of 22 chromosomes, on which one variant in 200 follows the class."""
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=N_SAMPLES)
    X = rng.integers(3, size=(N_SAMPLES, n_features), dtype=np.int8)
    linked = rng.choice(n_features, n_features // 200, replace=False)
    X[:, linked] = np.where(
        rng.random((N_SAMPLES, len(linked))) < 0.8, 2 * y[:, None], X[:, linked]
    )
    chromosome, place = np.divmod(np.arange(n_features), -(-n_features // 22))
    names = [f"rs{number}" for number in rng.permutation(n_features) + 10**7]
    features = pd.DataFrame(
        {"feature": names, "chromosome": (chromosome + 1).astype(str), "position": 3000 * place}
    )
    X = pd.DataFrame(X, columns=names)
    dataset = Dataset(X, y, None, None, None, None, features, "case", {}, [], [])
    return Run(dataset, GPUBoruta(device="cpu", random_state=0).fit(X, y))


def results(started, n_features):
    run = genotype_run(n_features)
    with tempfile.TemporaryDirectory() as folder:
        _, seconds, peak = harness.measure(partial(write_results, run, Path(folder)))
        sizes = {path.name: path.stat().st_size for path in sorted(Path(folder).iterdir())}
    return {
        "seconds": round(seconds, 2),
        "peak_mb": round(peak),
        "confirmed": run.counts["confirmed"],
        "bytes": sizes,
    }


def each_target(n_samples, n_variants):
    """The whole command's seconds for one trait of a PLINK file, and for ten like it."""
    with tempfile.TemporaryDirectory() as name:
        folder, rng = Path(name), np.random.default_rng(0)
        files.write_plink(folder / "study.bed", n_samples, n_variants)
        fam = pd.read_csv(folder / "study.fam", sep=" ", header=None)
        traits = {f"trait{k}": rng.normal(fam[5], 0.5) for k in range(10)}
        pd.DataFrame({"IID": fam[1], **traits}).to_csv(folder / "traits.csv", index=False)
        command = ["-m", "gpuboruta", "select", str(folder / "study.bed"), "--overwrite"]
        command += ["--samples", str(folder / "traits.csv"), "--out"]
        return {
            "one": whole_run([*command, str(folder / "one"), "--target", "trait0"]),
            "ten": whole_run([*command, str(folder / "ten"), "--each-target", *traits]),
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--save", action="store_true", help="write results/report.json")
    args = parser.parse_args()
    table = {"start_up_seconds": {}, "writing": {}, "each_target": {}}
    for name, arguments in STARTS.items():
        table["start_up_seconds"][name] = seconds = whole_run(arguments)
        print(f"{name:36}{seconds} s", flush=True)
    for n_features in (1_000, 1_000_000):
        table["writing"][n_features] = outcome = harness.isolated(results, n_features)
        print(f"{n_features:,} features: {outcome}", flush=True)
    for shape in PLINK_SHAPES:
        name = "{:,} x {:,}".format(*shape)
        table["each_target"][name] = outcome = each_target(*shape)
        print(f"{name}: {outcome}", flush=True)
    if args.save:
        harness.save("report", table, ["pandas", "matplotlib", "jinja2"])


if __name__ == "__main__":
    main()
