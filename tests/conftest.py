import os
import sys
from pathlib import Path

import pytest
import xgboost

from gpuboruta.backend.probe import gpu_problem
from gpuboruta.pruning import tree_training
from tests import strict_cupy


@pytest.fixture(scope="session")
def data_folder():
    """The folder of real data sets, which are not part of the repository."""
    folder = os.environ.get("GPUBORUTA_DATA")
    if not folder:
        pytest.skip("GPUBORUTA_DATA is not set")
    return Path(folder)


@pytest.fixture
def few_trees(monkeypatch):
    """Small pruning models, for the tests that do not judge how well they predict."""
    settings = tree_training.tree_settings
    monkeypatch.setattr(tree_training, "tree_settings", lambda n: settings(n) | {"n_estimators": 7})


@pytest.fixture
def gpu():
    """The real CuPy."""
    if problem := gpu_problem(0):
        pytest.skip(problem)
    return sys.modules["cupy"]


@pytest.fixture
def fake_cupy(monkeypatch):
    """The strict stand-in, installed as CuPy, with an XGBoost that takes its arrays."""
    cupy = strict_cupy.module()
    monkeypatch.setitem(sys.modules, "cupy", cupy)
    monkeypatch.setattr(xgboost, "QuantileDMatrix", strict_cupy.QuantileDMatrix)
    monkeypatch.setattr(xgboost, "Booster", strict_cupy.Booster)
    monkeypatch.setitem(sys.modules, "cupyx.scipy.fft", strict_cupy.fft_module())
    gpu_problem.cache_clear()
    yield cupy
    gpu_problem.cache_clear()


@pytest.fixture
def no_cupy(monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    gpu_problem.cache_clear()
    yield
    gpu_problem.cache_clear()


@pytest.fixture(params=["fake_cupy", pytest.param("gpu", marks=pytest.mark.gpu)])
def cupy(request):
    """The stand-in, and then the real CuPy."""
    return request.getfixturevalue(request.param)


@pytest.fixture
def second_gpu(cupy):
    """GPU 1, while GPU 0 is the current one."""
    if problem := gpu_problem(1):
        pytest.skip(problem)
    return cupy.cuda.Device(1)


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request):
    if request.param == "cuda":
        request.getfixturevalue("gpu")
    return request.param
