import sys

import pytest

from gpuboruta.backend import device
from gpuboruta.backend.driver import Driver
from gpuboruta.cli import doctor, main


@pytest.fixture
def gpu_problem(monkeypatch):
    return lambda problem: monkeypatch.setattr(device, "gpu_problem", lambda ordinal=0: problem)


@pytest.mark.parametrize(
    ("request_", "problem", "status", "chosen", "why"),
    [
        ("auto", "CuPy is missing.", 0, "cpu", "CuPy is missing."),
        ("cuda", "CuPy is missing.", 1, "none", "CuPy is missing."),
        ("cpu", None, 0, "cpu", "--device cpu"),
        ("cuda:1", None, 0, "cuda:1", "A trial fit"),
    ],
)
def test_says_which_device_and_why(
    gpu_problem, monkeypatch, capsys, request_, problem, status, chosen, why
):
    monkeypatch.setattr(doctor, "read_driver", lambda: Driver("for CUDA up to 12.4", 12))
    gpu_problem(problem)
    assert main(["doctor", "--device", request_]) == status
    assert f"Device:    {chosen}\nWhy:       {why}" in capsys.readouterr().out


def test_says_that_auto_keeps_small_tables_on_the_cpu(gpu_problem, capsys):
    gpu_problem(None)
    assert main(["doctor"]) == 0
    assert "Tables under 50,000,000 cells" in capsys.readouterr().out


CUPY_12, CUPY_13 = {"cupy-cuda12x": "14.0.1"}, {"cupy-cuda13x": "14.0.1"}
# Each with the CUDA that it is built for.
XGBOOST_32, XGBOOST_33 = ({"xgboost": "3.2.0"}, 12), ({"xgboost": "3.3.0"}, 12)
XGBOOST_34, XGBOOST_CPU = ({"xgboost": "3.4.1"}, 13), ({"xgboost-cpu": "3.4.1"}, None)
TO_CUDA_12 = ['install "cupy-cuda12x[ctk]"', "xgboost==3.2.0"]


@pytest.mark.parametrize(
    ("cuda", "capability", "cupy", "xgboost", "expected"),
    [
        (None, None, {}, XGBOOST_32, ["nothing to fix"]),
        (11, None, {}, XGBOOST_32, ["Update it"]),
        (13, 9.0, {}, XGBOOST_34, ['pip install "cupy-cuda13x[ctk]"']),
        (13, 7.5, CUPY_12, XGBOOST_33, []),
        (12, 7.5, CUPY_13, XGBOOST_34, TO_CUDA_12),
        (12, None, {"cupy": "14", **CUPY_12}, XGBOOST_32, ["uninstall -y cupy cupy-cuda12x"]),
        (13, 9.0, CUPY_13, XGBOOST_CPU, ['-y xgboost-cpu && pip install "xgboost"']),
        (13, 7.0, CUPY_13, XGBOOST_34, TO_CUDA_12),
        (13, 6.0, CUPY_12, XGBOOST_33, ["xgboost==3.2.0"]),
        (13, 6.0, CUPY_12, XGBOOST_32, []),
    ],
)
def test_each_mismatch_has_its_fix(cuda, capability, cupy, xgboost, expected):
    steps = doctor.fixes(Driver("", cuda, capability), cupy, *xgboost)
    assert all(words in step for words, step in zip(expected, steps, strict=True))


@pytest.mark.skipif(sys.platform == "win32", reason="the stand-in is a shell script")
@pytest.mark.parametrize(
    ("output", "expected"),
    [
        (
            "Driver Version: 550.1  CUDA Version: 12.4\nGPU 0: Tesla T4 (UUID: 1)",
            "12.4, with Tesla",
        ),
        ("CUDA Version: 13.0\n9.0\n6.0", "(compute capability 9.0, 6.0)"),
        ("CUDA Version: 13.0\n9.0\n6.0", "cupy-cuda12x[ctk]"),
        ("Driver/library version mismatch", "nvidia-smi failed: Driver/library version mismatch"),
    ],
)
def test_reads_the_driver(tmp_path, monkeypatch, gpu_problem, capsys, output, expected):
    (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\necho '{output}'")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(doctor, "CUPY_BUILDS", ())
    gpu_problem("No CuPy.")
    assert main(["doctor"]) == 0
    assert expected in capsys.readouterr().out


def test_cupy_is_not_advised_without_a_driver(monkeypatch, gpu_problem, capsys):
    monkeypatch.setattr(doctor, "read_driver", lambda: Driver("none found"))
    monkeypatch.setattr(doctor, "CUPY_BUILDS", ())
    gpu_problem("pip install cupy")
    assert main(["doctor"]) == 0
    assert "pip install cupy" not in capsys.readouterr().out
