"""Time and memory on large inputs: streamed, sparse, tall and wide, and how both grow."""

import argparse
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from scipy import sparse

from benchmarks import files, harness
from gpuboruta import GPUBoruta
from gpuboruta.io import load_dataset


def dense(n_rows, n_columns, folder):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n_rows, n_columns), dtype=np.float32)
    return X, rng.normal(X[:, :5].sum(axis=1)), np.arange(5)


def counts(density, folder):
    rng = np.random.default_rng(0)
    parts = [
        sparse.random_array(
            (100_000, 1000), density=density, dtype="float32", rng=rng, format="csc"
        )
        for _ in range(20)
    ]
    X = sparse.hstack(parts, format="csc").tocsr()
    return X, rng.normal(X[:, :10].sum(axis=1)), np.arange(10)


def plink(folder):
    path = folder / "scale.bed"
    files.write_plink(path, 5000, 500_000)
    data = load_dataset(path)
    return data.X, data.y, files.planted_variants(500_000)


SIZES = [(50, 300_000), (2000, 5000), (20_000, 5000), (2000, 50_000), (100_000, 200), (10**6, 200)]
INPUTS = {f"{n}x{p}": partial(dense, n, p) for n, p in SIZES}
INPUTS |= {f"sparse{density:g}": partial(counts, density) for density in (0.005, 0.05)}
INPUTS["plink"] = plink


def run(started, name):
    with tempfile.TemporaryDirectory() as folder:
        X, y, planted = INPUTS[name](Path(folder))
        selector = GPUBoruta(device="cpu", random_state=0)
        started()
        _, seconds, megabytes = harness.measure(lambda: selector.fit(X, y))
    found = int(selector.support_[planted].sum())
    return {
        "shape": X.shape,
        "seconds": round(seconds, 2),
        "peak_mb": round(megabytes),
        "planted": len(planted),
        "found": found,
        "others": selector.n_features_ - found,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--inputs", nargs="+", choices=INPUTS, default=list(INPUTS))
    parser.add_argument("--save", action="store_true", help="write results/scale.json")
    args = parser.parse_args()
    results = {}
    for name in args.inputs:
        results[name] = harness.isolated(run, name)
        print(f"{name:14}{results[name]}", flush=True)
    if args.save:
        harness.save("scale", results)


if __name__ == "__main__":
    main()
