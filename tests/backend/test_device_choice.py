"""Which device a fit takes, what it says of that, and whom it blames for a broken GPU."""

import pytest
from scipy import sparse
from sklearn.linear_model import LinearRegression

from gpuboruta import DeviceError, ForwardSelectorCV, GPUBoruta, RecursiveEliminationCV
from gpuboruta.backend import trees, workload
from gpuboruta.backend.device import choose_device
from tests import strict_cupy
from tests.pruning.test_choices import linear

X, Y = linear(200, 6)
LARGE = sparse.coo_array((5000, 10_000))


@pytest.mark.parametrize(
    ("shape", "name"),
    [((5000, 9999), "cpu"), ((5000, 10_000), "cuda:0"), ((10**6, 10**6), "cuda:0")],
)
def test_auto_takes_the_gpu_from_fifty_million_cells(cupy, capsys, shape, name):
    assert choose_device("auto", sparse.coo_array(shape), verbose=True).name == name
    said = capsys.readouterr().err
    assert said.startswith(f"Using {name}, as X has {shape[0] * shape[1]:,} cells")
    assert "estimated" in said


@pytest.mark.parametrize("kind", [GPUBoruta, RecursiveEliminationCV, ForwardSelectorCV])
def test_a_small_fit_never_touches_the_gpu(fake_cupy, capsys, kind):
    assert kind(verbose=1).fit(X.tolist(), Y).device_ == "cpu"
    assert strict_cupy.traffic.to_host == strict_cupy.traffic.to_device == []
    assert capsys.readouterr().err.startswith("Using cpu, as ")


def test_a_large_fit_takes_the_gpu(cupy, monkeypatch):
    monkeypatch.setattr(workload, "GPU_TABLE_CELLS", X.size)
    assert GPUBoruta().fit(X, Y).device_ == "cuda:0"


def test_the_other_reasons_are_given(cupy, capsys):
    choose_device("auto", cupy.asarray(X), verbose=True)
    choose_device("cuda", X, verbose=True)
    choose_device("cpu", LARGE, verbose=True)
    choose_device("auto", LARGE)
    assert capsys.readouterr().err.splitlines() == [
        "Using cuda:0, as X is already there.",
        "Using cuda:0, as it was asked for.",
        "Using cpu, as it was asked for.",
    ]


@pytest.mark.parametrize(
    ("selector", "lowered", "name"),
    [
        (RecursiveEliminationCV(), "GPU_MODEL_CELLS", "cuda:0"),
        (RecursiveEliminationCV(), "GPU_TABLE_CELLS", "cuda:0"),
        (RecursiveEliminationCV(LinearRegression()), "GPU_TABLE_CELLS", "cpu"),
        (ForwardSelectorCV(max_features_to_select=2), "GPU_MODEL_CELLS", "cpu"),
        (ForwardSelectorCV(LinearRegression()), "GPU_MODEL_CELLS", "cpu"),
        (ForwardSelectorCV(LinearRegression()), "GPU_TABLE_CELLS", "cuda:0"),
    ],
)
def test_pruners_weigh_the_work_that_a_gpu_would_do(
    fake_cupy, monkeypatch, selector, lowered, name
):
    monkeypatch.setattr(workload, lowered, 3 * len(X))
    assert selector.set_params(cv=2).fit(X, Y).device_ == name


def test_without_cupy_auto_takes_the_cpu_and_cuda_is_an_error(no_cupy, capsys):
    assert choose_device("auto", LARGE, verbose=True).name == "cpu"
    assert "no GPU can be used. CuPy cannot be imported" in capsys.readouterr().err
    with pytest.raises(DeviceError, match=r"CuPy cannot be imported.*cupy-cuda12x\[ctk\]"):
        GPUBoruta(device="cuda").fit(X, Y)


def refusal():
    """Why "cuda" fails, where "auto" must fall back on the CPU."""
    assert choose_device("auto", LARGE).name == "cpu"
    with pytest.raises(DeviceError) as caught:
        GPUBoruta(device="cuda").fit(X, Y)
    return str(caught.value)


@pytest.mark.parametrize(
    ("call", "words"),
    [("arange", "NVRTC"), ("__matmul__", "cuBLAS"), ("sort", "cannot sort"), ("dct", "cuFFT")],
)
def test_a_missing_cuda_library_is_not_blamed_on_xgboost(fake_cupy, call, words):
    strict_cupy.broken.add(call)
    message = refusal()
    assert words in message and "[ctk]" in message
    assert "xgboost" not in message.lower()


@pytest.mark.parametrize(("capability", "is_old"), [("60", True), ("75", False), ("120", False)])
def test_an_xgboost_that_falls_back_is_named(fake_cupy, monkeypatch, capability, is_old):
    monkeypatch.setattr(trees, "trial_device", lambda codes: "cpu")
    monkeypatch.setattr(fake_cupy.cuda.Device, "compute_capability", capability)
    message = refusal()
    assert "XGBoost on a CuPy array ended on cpu" in message
    assert ("compute capability" in message) == is_old


def test_a_missing_driver_is_named(fake_cupy, monkeypatch):
    monkeypatch.setattr(fake_cupy.cuda.runtime, "getDeviceCount", lambda: 1 / 0)
    assert "finds no GPU" in refusal()


def test_a_gpu_that_cannot_be_opened_is_named(fake_cupy, monkeypatch):
    monkeypatch.setattr(fake_cupy.cuda.Device, "__enter__", lambda self: 1 / 0)
    assert "cannot open GPU 0" in refusal()


def test_a_gpu_that_is_not_there_is_named(fake_cupy):
    with pytest.raises(DeviceError, match="sees 2 GPU"):
        GPUBoruta(device="cuda:3").fit(X, Y)
