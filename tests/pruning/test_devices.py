"""Pruning on a device, against the CPU: on the stand-in for CuPy, and on a GPU if there is one."""

import json
import pickle
import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from gpuboruta import DeviceError, ForwardSelectorCV, RecursiveEliminationCV
from gpuboruta.backend.probe import gpu_problem
from tests import strict_cupy
from tests.pruning.test_choices import METHODS, linear, quick


@pytest.mark.parametrize(("kind", "getter"), METHODS)
def test_a_mixed_frame_is_pruned_as_on_the_cpu(cupy, kind, getter, few_trees):
    X, y = linear(300, 4)
    X = pd.DataFrame(X).add_prefix("c")
    X = X.assign(c1=X.c1.mul(3).round().astype(str), c2=X.c2.where(X.c3 > 0), c3=2**62 + X.index)
    on_cpu, on_device = (
        quick(kind, importance_getter=getter, device=device, cv=2, step=2).fit(X, y, 1.5 + (y > 0))
        for device in ("cpu", "cuda")
    )
    assert on_device.device_ == "cuda:0"
    assert on_device.feature_order_[:2].tolist() == on_cpu.feature_order_[:2].tolist() == [0, 1]
    curves = (selector.cv_results_["mean_test_score"] for selector in (on_cpu, on_device))
    np.testing.assert_allclose(*curves, atol=0.03)


def test_a_fit_on_device_arrays_predicts_without_a_gpu(cupy, monkeypatch):
    X, y = linear(p=3)
    y = np.digitize(y, [-2, 2])
    held = cupy.asarray(X)
    selector = quick(RecursiveEliminationCV, cv=2, always_keep=[1]).fit(held, cupy.asarray(y))
    assert isinstance(selector.transform(held), cupy.ndarray)
    expected, saved = selector.predict(held), pickle.dumps(selector)
    monkeypatch.setitem(sys.modules, "cupy", None)
    restored = pickle.loads(saved)
    config = json.loads(restored.estimator_._model.boosted.booster.save_config())
    assert config["learner"]["generic_param"]["device"] == "cpu"
    np.testing.assert_array_equal(restored.predict(X), expected)
    assert (expected == y).mean() > 0.9


def test_cuda_without_a_gpu_is_an_error():
    if not gpu_problem(0):
        pytest.skip("there is a GPU")
    with pytest.raises(DeviceError):
        RecursiveEliminationCV(device="cuda").fit(*linear())


@pytest.mark.parametrize("getter", ["auto", "mrmr"])
def test_wide_rankings_count_without_large_scratch_memory(fake_cupy, getter, few_trees):
    X, y = linear(100, 3000)
    options = {"importance_getter": getter, "max_features_to_select": 2, "cv": 2}
    on_cpu, on_device = (
        quick(ForwardSelectorCV, device=device, **options).fit(X, y) for device in ("cpu", "cuda")
    )
    assert max(strict_cupy.traffic.counted_bins, default=0) <= 2**13
    np.testing.assert_array_equal(on_device.feature_order_, on_cpu.feature_order_)


class CudfFrame:
    """A cuDF frame whose cells reach the host through pandas only, as those with nulls do."""

    def __init__(self, frame):
        self._frame, self.shape, self.columns = frame, frame.shape, frame.columns
        self.iloc = self

    def __getitem__(self, positions):
        return CudfFrame(self._frame.iloc[positions])

    def to_pandas(self):
        return self._frame


def test_a_cudf_frame_with_nulls_is_pruned_as_a_pandas_one(monkeypatch, few_trees):
    cudf = SimpleNamespace(DataFrame=CudfFrame, Series=type("Series", (), {}))
    monkeypatch.setitem(sys.modules, "cudf", cudf)
    X, y = linear(p=4)
    frame = pd.DataFrame(X).add_prefix("c").mask(X > 1.5)
    predictions = (
        quick(RecursiveEliminationCV, cv=2).fit(table, y).predict(table)
        for table in (frame, CudfFrame(frame))
    )
    np.testing.assert_array_equal(*predictions)
