"""Pruning on a device, against the CPU: on the stand-in for CuPy, and on a GPU if there is one."""

import json
import pickle
import sys

import numpy as np
import pandas as pd
import pytest

from gpuboruta import DeviceError, RecursiveEliminationCV
from gpuboruta.backend.device import gpu_problem
from tests.test_pruning import METHODS, linear, quick


@pytest.mark.parametrize(("kind", "getter"), METHODS)
def test_a_mixed_frame_is_pruned_as_on_the_cpu(cupy, kind, getter):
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
    selector = quick(RecursiveEliminationCV, cv=2).fit(held, cupy.asarray(y))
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
