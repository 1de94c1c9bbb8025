import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.tree import DecisionTreeRegressor

from benchmarks import crossed, dependent, designs, kinds, needed
from gpuboruta import GPUBoruta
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
CASES += [needed.several_targets, needed.size_of_a_gap, needed.numbered_shops, needed.checkerboard]
CASES += [dependent.hours_and_weekdays, dependent.upsampled_class, dependent.populations]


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
    on_cpu, on_device = (fit.summary().sort_index()[:n_true] for fit in (on_cpu, on_device))
    for name in ("effect", "effect_se"):
        np.testing.assert_allclose(on_device[name], on_cpu[name], rtol=0.01, atol=1e-4)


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
    GPUBoruta(device="cuda", random_state=0).fit(X, rng.normal(X[:, 0]))
    assert X.nbytes <= sum(traffic.to_device) < 1.25 * X.nbytes
    # A sample of the rows' codes is the largest.
    assert max(traffic.to_host) <= 2**18
    assert sum(traffic.to_host) < X.nbytes / 15


def test_little_free_memory_gives_smaller_tiles_and_the_same_result(fake_cupy, monkeypatch):
    X, y, _ = kinds.modifier(np.random.default_rng(0))
    roomy = GPUBoruta(device="cuda", random_state=0).fit(X, y)
    monkeypatch.setattr(fake_cupy.cuda.Device, "mem_info", (2**25, 2**25))
    strict_cupy.traffic.to_device.clear()
    tight = GPUBoruta(device="cuda", random_state=0).fit(X, y)
    assert max(strict_cupy.traffic.to_device) < X.nbytes / 15
    np.testing.assert_allclose(tight.scores_, roomy.scores_, rtol=1e-3, atol=1e-3)
    np.testing.assert_array_equal(tight.support_, roomy.support_)


@pytest.mark.parametrize("design", crossed.FEATURES)
def test_each_screen_agrees_with_the_cpu(cupy, design):
    X, y, _, arguments = crossed.study([design], "counts", np.random.default_rng(0))
    X = np.where(X == 1, np.nan, X) if design == "weights" else X
    on_cpu, on_device = (
        GPUBoruta(device=name, random_state=0, xgb_params={"gamma": 1e9}).fit(X, y, **arguments)
        for name in ("cpu", "cuda")
    )
    np.testing.assert_allclose(on_device.scores_, on_cpu.scores_, rtol=0.01, atol=0.02)


def test_all_pairs_are_searched_further_on_a_gpu(cupy):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((600, 8000), np.float32)
    y = X[:, 5] * X[:, 3000] > 0
    on_cpu, on_device = (
        GPUBoruta(device=name, random_state=0).fit(X, y) for name in ("cpu", "cuda")
    )
    assert on_device.support_[[5, 3000]].all()
    assert not on_cpu.support_[[5, 3000]].any()


@pytest.mark.gpu
def test_twenty_fits_leave_gpu_memory_flat(gpu):
    X, y, _ = kinds.linear(np.random.default_rng(0))
    free = []
    for seed in range(20):
        GPUBoruta(device="cuda", random_state=seed).fit(X, y)
        free.append(gpu.cuda.Device().mem_info[0])
    assert free[4] - free[-1] < 2**26
