"""Sharing GPUs with the caller: its current GPU, its streams, and memory."""

from functools import partial

import numpy as np
import pytest
from sklearn.base import BaseEstimator, RegressorMixin

from gpuboruta import GPUBoruta, RecursiveEliminationCV
from gpuboruta.backend.arrays import count_by
from gpuboruta.backend.device import Device
from gpuboruta.backend.workers import Workers
from gpuboruta.selectors.pruning_trees import BinnedTreesRegressor
from tests import strict_cupy
from tests.pruning.test_choices import linear

X, Y = linear(200, 6)
GPU = Device(0)
SELECTORS = {
    "boruta": partial(GPUBoruta, random_state=0),
    "pruner": partial(RecursiveEliminationCV, cv=2, step=2, random_state=0),
}
each_selector = pytest.mark.parametrize("make", SELECTORS.values(), ids=SELECTORS)


@each_selector
@pytest.mark.parametrize(
    ("request_", "name"), [("auto", "cuda:1"), ("cuda:0", "cuda:0"), ("cpu", "cpu")]
)
def test_an_array_on_another_gpu_is_read_there(cupy, second_gpu, make, request_, name):
    with second_gpu:
        held = cupy.asarray(X)
    selector = make(device=request_).fit(held, Y)
    selected = selector.transform(held)
    assert selector.device_ == name
    assert selector.support_[:2].all()
    assert (selected.device.id, cupy.cuda.runtime.getDevice()) == (1, 0)
    np.testing.assert_array_equal(selected.get(), X[:, selector.support_])


class LeastSquares(RegressorMixin, BaseEstimator):
    """Takes device arrays."""

    def fit(self, X, y):
        self.coef_ = np.linalg.lstsq(X.get(), y)[0]
        return self

    def predict(self, X):
        return X.get() @ self.coef_


def test_an_estimator_gets_its_rows_from_another_gpu(cupy, second_gpu):
    with second_gpu:
        held = cupy.asarray(X)
    selector = RecursiveEliminationCV(LeastSquares(), importance_getter="permutation", cv=2)
    assert selector.set_params(device="cuda:0").fit(held, Y).score(held, Y) > 0.95


@each_selector
@pytest.mark.parametrize("device", ["cuda", "cpu"])
def test_a_callers_own_stream_is_waited_for(cupy, make, device):
    expected = make(device=device).fit(cupy.asarray(X), Y).support_
    with cupy.cuda.Stream(non_blocking=True) as stream:
        held = cupy.asarray(X / 2) * 2
        selector = make(device=device).fit(held, Y)
        assert cupy.cuda.get_current_stream() is stream
        np.testing.assert_array_equal(selector.transform(held).get(), X[:, expected])


def test_tasks_and_their_caller_read_each_others_arrays(cupy):
    with cupy.cuda.Stream(non_blocking=True):
        (doubled,) = Workers(GPU).map(lambda array: 2 * array, [cupy.arange(3)])
        assert (doubled + 1).get().tolist() == [1, 3, 5]


@pytest.mark.parametrize("make", [*SELECTORS.values(), BinnedTreesRegressor])
def test_a_fit_leaves_no_pinned_memory(cupy, make):
    make(device="cuda").fit(X[:, :-1], Y)
    assert cupy.get_default_pinned_memory_pool().n_free_blocks() == 0


@each_selector
def test_only_the_gpu_that_was_used_is_freed(fake_cupy, make):
    make(device="cuda:1").fit(X, Y)
    assert set(fake_cupy.get_default_memory_pool().freed_devices) == {1}


STRIDED = {
    "columns": X[:, 1:4],
    "rows of a Fortran array": np.asfortranarray(X)[10:50],
    "reversed flags": (X > 0)[::-1, 0],
    "broadcast": np.broadcast_to(X[0], (3, 6)),
}


@pytest.mark.parametrize("array", STRIDED.values(), ids=STRIDED)
def test_a_strided_array_arrives_whole(cupy, array):
    np.testing.assert_array_equal(GPU.put(array).get(), array, strict=True)


def test_cupy_does_not_copy_a_slice_again_on_the_host(fake_cupy):
    assert GPU.put(STRIDED["columns"]).flags.c_contiguous
    assert GPU.put(STRIDED["rows of a Fortran array"]).flags.f_contiguous
    assert strict_cupy.traffic.host_copies == []


def test_a_slice_arrives_where_no_memory_can_be_pinned(fake_cupy, monkeypatch):
    def refuse(n_bytes):
        raise fake_cupy.cuda.runtime.CUDARuntimeError("cudaErrorMemoryAllocation")

    monkeypatch.setattr(fake_cupy.cuda, "alloc_pinned_memory", refuse)
    np.testing.assert_array_equal(GPU.put(X[:, 1:4]).get(), X[:, 1:4])


@pytest.mark.parametrize("n_labels", [10, 2**22])
def test_counts_are_numpys_for_few_labels_and_many(cupy, n_labels):
    labels = np.random.default_rng(0).integers(n_labels - 1, size=1000)
    counts = count_by(cupy.asarray(labels), n_labels).get()
    np.testing.assert_array_equal(counts, np.bincount(labels, minlength=n_labels), strict=True)
