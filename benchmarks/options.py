"""What validation, SHAP, a size limit and feature groups cost, in CPU time over a plain fit's."""

import time
import warnings
from functools import partial

import numpy as np

from gpuboruta import GPUBoruta, validate_selection

SHAPES = ((1_000, 100), (100_000, 200), (2_000, 10_000))


def cpu_seconds(function, *args):
    """The median of three calls."""
    times = []
    for _ in range(3):
        start = time.process_time()
        function(*args)
        times.append(time.process_time() - start)
    return np.median(times)


def main():
    warnings.simplefilter("ignore")
    selector = partial(GPUBoruta, random_state=0, n_jobs=1, device="cpu")
    for n_rows, n_columns in SHAPES:
        rng = np.random.default_rng(0)
        X = rng.normal(size=(n_rows, n_columns)).astype(np.float32)
        y = rng.normal(0.4 * X[:, :10].sum(axis=1) + X[:, 0] * X[:, 1])
        labels = np.sort(rng.integers(n_columns // 10, size=n_columns))
        options = {
            "max_features": selector(max_features=5).fit,
            "shap": selector(importance="shap").fit,
            "feature_groups": selector(feature_groups=labels).fit,
            "validate_selection": partial(validate_selection, selector()),
        }
        plain = cpu_seconds(selector().fit, X, y)
        ratios = (f"{name} {cpu_seconds(run, X, y) / plain:.1f}" for name, run in options.items())
        print(f"{n_rows:,} x {n_columns:,}:", *ratios, flush=True)


if __name__ == "__main__":
    main()
