"""The stand-in itself: the other tests prove little unless it refuses what a GPU would."""

import pickle
import sys

import numpy as np
import pytest
import xgboost

from tests import strict_cupy


def test_host_and_device_arrays_do_not_mix(fake_cupy):
    array = fake_cupy.arange(3)
    for mistake in (np.asarray, np.sum, np.exp, np.ones(3).dot, np.ones(3).take):
        with pytest.raises(TypeError):
            mistake(array)
    with pytest.raises(TypeError):
        array + np.ones(3)
    with pytest.raises(TypeError):
        array.max(initial=0)
    assert not hasattr(fake_cupy.minimum, "accumulate")


def test_it_offers_only_what_cupy_has():
    cupy = pytest.importorskip("cupy")
    assert [n for n in strict_cupy.FUNCTIONS + strict_cupy.DTYPES if not hasattr(cupy, n)] == []
    assert [n for n in strict_cupy.METHODS if not hasattr(cupy.ndarray, n)] == []


def test_another_gpus_array_can_only_be_viewed_or_copied(fake_cupy):
    with fake_cupy.cuda.Device(1):
        array = fake_cupy.arange(3)
    assert array[1:].device.id == 1
    assert fake_cupy.asarray(array).device.id == 0
    assert array.get().tolist() == [0, 1, 2]
    for mistake in (lambda: array + 1, lambda: array[fake_cupy.arange(2)]):
        with pytest.raises(ValueError, match="on GPU 1"):
            mistake()


def test_a_non_blocking_stream_must_be_waited_for(fake_cupy):
    with fake_cupy.cuda.Stream(non_blocking=True) as stream:
        array = fake_cupy.arange(3)
    with pytest.raises(RuntimeError, match="race"):
        array.sum()
    stream.synchronize()
    assert int(array.sum()) == 3


def test_arrays_pickle_through_the_host_and_unpickle_only_on_a_gpu(fake_cupy, monkeypatch):
    with fake_cupy.cuda.Device(1):
        array = fake_cupy.arange(3)
    stored = pickle.dumps(array)
    assert b"cupy" in stored
    assert pickle.loads(stored).device.id == 0
    assert strict_cupy.traffic.to_host == strict_cupy.traffic.to_device == [array.nbytes]
    monkeypatch.setitem(sys.modules, "cupy", None)
    with pytest.raises(RuntimeError, match="without a GPU"):
        pickle.loads(stored)


def trained(rows, device, **params):
    matrix = xgboost.QuantileDMatrix(rows, rows.sum(axis=1), nthread=1)
    booster = xgboost.Booster({"device": device, "nthread": 1, **params}, [matrix])
    booster.update(matrix, 0)
    return booster, matrix


ROWS = np.random.default_rng(0).normal(size=(200, 30))


def test_one_seed_draws_other_columns_on_the_device(fake_cupy):
    def used(rows, device):
        return trained(rows, device, seed=7, colsample_bytree=0.2)[0].get_score().keys()

    held = fake_cupy.asarray(ROWS)
    assert used(held, "cuda:0") == used(held, "cuda:0") != used(ROWS, "cpu")


def test_predictions_land_where_xgboost_puts_them(cupy):
    held = cupy.asarray(ROWS)
    booster, matrix = trained(held, "cuda:0")
    in_place, of_matrix = booster.inplace_predict(held), booster.predict(matrix)
    assert isinstance(in_place, cupy.ndarray)
    assert isinstance(of_matrix, np.ndarray)
    np.testing.assert_allclose(in_place.get(), of_matrix, atol=1e-5)


def test_a_booster_refuses_data_from_another_device(fake_cupy):
    booster, _ = trained(fake_cupy.asarray(ROWS), "cuda:0")
    with pytest.raises(AssertionError, match="different devices"):
        booster.inplace_predict(ROWS)
    with pytest.raises(AssertionError, match="different devices"):
        trained(fake_cupy.asarray(ROWS), "cuda:1")
