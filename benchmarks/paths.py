"""Time each path through the selector beside a plain numeric fit of the same shape."""

import argparse
import warnings

import numpy as np
import pandas as pd
from scipy import sparse

from benchmarks import harness
from gpuboruta import GPUBoruta, RecursiveEliminationCV

SHAPES = {"small": (1000, 200), "wide": (1000, 20_000), "tall": (200_000, 100)}


def jobs(n_rows, n_columns):
    """Each path's name, with a function that prepares its input and returns the timed call."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n_rows, n_columns), dtype=np.float32)
    y = rng.normal(0.3 * X[:, :10].sum(axis=1))
    names = np.array([f"level {k}" for k in range(50)], dtype=object)

    def fit(table=X, target=y, design=None, **params):
        selector = GPUBoruta(device="cpu", random_state=0, **params)
        return lambda: selector.fit(table, target, **(design or {}))

    def levels(as_column, count):
        """A frame in which every fourth column has this many levels."""
        codes = np.clip((X[:, ::4].T + 2.5) * count / 5, 0, count - 1).astype(int)
        columns = {str(j): as_column(codes[j // 4]) if j % 4 == 0 else x for j, x in enumerate(X.T)}
        return pd.DataFrame(columns)

    def after_fit(step):
        selector = fit()()
        return lambda: step(selector)

    def classes(count):
        return pd.qcut(y, count, labels=False)

    covariates = pd.DataFrame({"age": rng.random(n_rows), "site": rng.choice(names[:8], n_rows)})
    pruner = RecursiveEliminationCV(device="cpu", random_state=0)
    return {
        "plain": fit,
        "frame": lambda: fit(pd.DataFrame(X)),
        "blanks": lambda: fit(np.where(rng.random(X.shape) < 0.1, np.float32("nan"), X)),
        "text, 3 levels": lambda: fit(levels(names.take, 3)),
        "category, 50 levels": lambda: fit(
            levels(lambda c: pd.Categorical.from_codes(c, names), 50)
        ),
        "sparse": lambda: fit(sparse.csr_array(X * (X > 1.64))),
        "10 classes": lambda: fit(target=classes(10)),
        "50 classes": lambda: fit(target=classes(50), task="classification"),
        "weights": lambda: fit(design={"sample_weight": rng.uniform(0.2, 2, n_rows)}),
        "covariates": lambda: fit(design={"covariates": covariates}),
        "groups": lambda: fit(design={"groups": rng.integers(n_rows // 10, size=n_rows)}),
        "survival": lambda: fit(target=np.rec.fromarrays([rng.random(n_rows) < 0.6, np.exp(y)])),
        "classic rule": lambda: fit(rule="classic"),
        'keep="needed"': lambda: fit(keep="needed"),
        "perc=90": lambda: fit(perc=90),
        "screen=False": lambda: fit(screen=False),
        'dependence="none"': lambda: fit(dependence="none"),
        "a series": lambda: fit(X.cumsum(axis=0), y.cumsum()),
        "transform": lambda: after_fit(lambda selector: selector.transform(X)),
        "pruning the result": lambda: after_fit(lambda s: pruner.fit(s.transform(X), y)),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--save", action="store_true", help="write results/paths.json")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    jobs(100, 20)["plain"]()()
    results = {}
    for shape in args.shapes:
        print(f"{shape}: {SHAPES[shape][0]:,} x {SHAPES[shape][1]:,}")
        row = results[shape] = {"shape": SHAPES[shape]}
        for name, prepare in jobs(*SHAPES[shape]).items():
            _, seconds, megabytes = harness.measure(prepare())
            row[name] = {"seconds": round(seconds, 3), "peak_mb": round(megabytes)}
            ratio = seconds / row["plain"]["seconds"]
            print(f"  {name:22}{seconds:8.2f} s {ratio:6.1f}x {megabytes:6.0f} MB", flush=True)
    if args.save:
        harness.save("paths", results, ["pandas"])


if __name__ == "__main__":
    main()
