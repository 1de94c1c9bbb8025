import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.tree import DecisionTreeRegressor

from benchmarks import designs, kinds
from gpuboruta import GPUBoruta
from gpuboruta.boruta import decisions
from gpuboruta.boruta.importances import Scores
from gpuboruta.boruta.products import Orders
from gpuboruta.boruta.screens import Inflation, Interactions, MainEffects
from gpuboruta.data.binning import bin_columns
from gpuboruta.data.categories import encode_levels
from gpuboruta.data.covariates import adjust_codes
from gpuboruta.data.targets import Target
from gpuboruta.data.tiles import Tile
from tests import strict_cupy


def messy(rng):
    X, y, n_true = kinds.weak_beside_dominant(rng)
    frame = pd.DataFrame(X[:, :30]).rename(columns=str)
    frame["1"] = frame["1"].mul(10).round().astype(str)
    frame["5"] = frame["5"].where(frame["6"] > 0)
    return frame, y, n_true


def tall(rng):
    X = rng.normal(size=(9000, 12))
    return X, rng.normal(X[:, 0] + X[:, 1] * X[:, 2]), 3


def counts(rng):
    X = rng.poisson(0.3, (400, 80))
    return sparse.csr_array(X), rng.normal(X[:, :2].sum(axis=1)), 2


CASES = [kinds.many_classes, messy, tall, counts, designs.censored]
CASES += [designs.biased_sample, designs.groups_and_covariates, designs.batch_effect]


@pytest.mark.parametrize("case", CASES)
def test_the_device_path_finds_what_the_cpu_does(cupy, case):
    X, y, n_true, *design = case(np.random.default_rng(0))
    on_cpu, on_device = (
        GPUBoruta(device=name, random_state=0).fit(X, y, **dict(*design))
        for name in ("cpu", "cuda")
    )
    assert on_device.device_ == "cuda:0"
    assert on_device.support_[:n_true].all()
    # A GPU's trees draw other columns, so noise at the margin may fall either way.
    assert (on_device.support_ != on_cpu.support_).sum() <= 2


@pytest.mark.parametrize(
    "params",
    [{"rule": "classic"}, {"perc": 90}, {"screen": False}, {"estimator": DecisionTreeRegressor()}],
    ids=str,
)
def test_other_settings_run_on_the_device(cupy, params):
    X, y, _ = kinds.copies(np.random.default_rng(0))
    selector = GPUBoruta(device="cuda", random_state=0, **params).fit(cupy.asarray(X[:, 4:]), y)
    assert selector.support_[0]


def test_device_arrays_stay_on_the_device(cupy):
    X, y, n_true = kinds.linear(np.random.default_rng(1))
    selector = GPUBoruta(random_state=0).fit(cupy.asarray(X), cupy.asarray(y))
    assert selector.device_ == "cuda:0"
    assert selector.support_[:n_true].sum() >= n_true - 1
    selected = selector.transform(cupy.asarray(X))
    assert isinstance(selected, cupy.ndarray)
    np.testing.assert_array_equal(selected.get(), X[:, selector.support_])


def test_a_device_array_can_be_fitted_on_the_cpu(cupy):
    X, y, _ = kinds.copies(np.random.default_rng(0))
    selector = GPUBoruta(device="cpu", random_state=0).fit(cupy.asarray(X), y)
    assert selector.device_ == "cpu"
    assert selector.support_[:5].all()


def test_a_fit_holds_no_device_array(cupy):
    X, y, _ = kinds.copies(np.random.default_rng(0))
    selector = GPUBoruta(device="cuda", random_state=0).fit(X, y)
    stored = pickle.dumps(selector)
    assert b"cupy" not in stored
    np.testing.assert_array_equal(pickle.loads(stored).support_, selector.support_)


def test_x_crosses_once_and_only_vectors_come_back(fake_cupy):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((3000, 1000), dtype=np.float32)
    traffic = strict_cupy.traffic
    traffic.to_device.clear()
    traffic.to_host.clear()
    selector = GPUBoruta(device="cuda", random_state=0).fit(X, rng.normal(X[:, 0]))
    assert X.nbytes <= sum(traffic.to_device) < 1.1 * X.nbytes
    assert max(traffic.to_host) <= selector.importance_history_.nbytes
    assert sum(traffic.to_host) < X.nbytes / 50


def test_little_free_memory_gives_smaller_tiles_and_the_same_result(fake_cupy, monkeypatch):
    X, y, _ = kinds.modifier(np.random.default_rng(0))
    roomy = GPUBoruta(device="cuda", random_state=0).fit(X, y)
    monkeypatch.setattr(fake_cupy.cuda.Device, "mem_info", (2**25, 2**25))
    strict_cupy.traffic.to_device.clear()
    tight = GPUBoruta(device="cuda", random_state=0).fit(X, y)
    assert max(strict_cupy.traffic.to_device) < X.nbytes / 20
    np.testing.assert_array_equal(tight.importance_history_, roomy.importance_history_)


def test_each_array_step_agrees_with_the_cpu(cupy):
    rng = np.random.default_rng(0)
    numbers = rng.standard_normal((40, 600), dtype=np.float32)
    numbers[:10], numbers[10:15] = numbers[:10].round(), np.minimum(numbers[10:15], 0)
    numbers[20, :50], numbers[21, :5] = np.nan, np.inf
    residual, weight = rng.normal(size=(600, 2)), rng.uniform(0.5, 1.5, 600)
    rows = np.argsort(rng.random((5, 600)), axis=1)
    levels, folds = rng.integers(50, size=600), rng.integers(8, size=600)
    basis = np.linalg.qr(np.c_[np.ones(600), residual])[0].astype(np.float32)

    def steps(put):
        codes = bin_columns(put(numbers))
        target = Target(*(put(a.astype(np.float32)) for a in (residual, weight, weight)))
        tile, orders = Tile(codes, {0: put(levels)}), Orders(put(rows), False)
        inflation = Inflation(target, orders)(tile)
        scores = MainEffects(target, orders)(tile, inflation)
        pvalues = decisions.pooled_pvalues(Scores(put(numbers[30]), put(numbers[31:])))
        return [
            *(codes, inflation, scores, pvalues, decisions.benjamini_hochberg(pvalues)),
            Interactions(target.residual, target, orders)(tile, inflation),
            encode_levels(put(levels), target.residual[:, 0], target.weight, put(folds)),
            adjust_codes(codes, put(basis)).mean(axis=1),
        ]

    for expected, got in zip(steps(np.asarray), steps(cupy.asarray), strict=True):
        np.testing.assert_allclose(got.get(), expected, rtol=1e-3, atol=5e-3)


@pytest.mark.gpu
def test_twenty_fits_leave_gpu_memory_flat(gpu):
    X, y, _ = kinds.linear(np.random.default_rng(0))
    free = []
    for seed in range(20):
        GPUBoruta(device="cuda", random_state=seed).fit(X, y)
        free.append(gpu.cuda.Device().mem_info[0])
    assert free[4] - free[-1] < 2**26
