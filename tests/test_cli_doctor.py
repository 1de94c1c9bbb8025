import sys

import pytest

from gpuboruta.backend import device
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
    monkeypatch.setattr(doctor, "_driver", lambda: ("for CUDA up to 12.4", 12))
    gpu_problem(problem)
    assert main(["doctor", "--device", request_]) == status
    assert f"Device:    {chosen}\nWhy:       {why}" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("driver", "cupy", "xgboost", "xgboost_cuda", "expected"),
    [
        (None, [], ["xgboost"], 12, ["nothing to fix"]),
        (11, [], ["xgboost"], 12, ["Update it"]),
        (13, [], ["xgboost"], 13, ["pip install cupy-cuda13x"]),
        (13, ["cupy-cuda12x"], ["xgboost"], 12, []),
        (12, ["cupy-cuda13x"], ["xgboost"], 13, ["install cupy-cuda12x", "xgboost==3.2.0"]),
        (12, ["cupy", "cupy-cuda12x"], ["xgboost"], 12, ["uninstall -y cupy cupy-cuda12x"]),
        (13, ["cupy-cuda13x"], ["xgboost-cpu"], None, ["-y xgboost-cpu && pip install xgboost"]),
    ],
)
def test_each_mismatch_has_its_fix(driver, cupy, xgboost, xgboost_cuda, expected):
    steps = doctor.fixes(driver, cupy, xgboost, xgboost_cuda)
    assert all(words in step for words, step in zip(expected, steps, strict=True))


@pytest.mark.skipif(sys.platform == "win32", reason="the stand-in is a shell script")
@pytest.mark.parametrize(
    ("output", "expected"),
    [
        (
            "Driver Version: 550.1  CUDA Version: 12.4\nGPU 0: Tesla T4 (UUID: 1)",
            "12.4, with Tesla",
        ),
        ("Driver/library version mismatch", "nvidia-smi failed: Driver/library version mismatch"),
    ],
)
def test_reads_the_driver(tmp_path, monkeypatch, gpu_problem, capsys, output, expected):
    (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\necho '{output}'")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    gpu_problem("No CuPy.")
    assert main(["doctor"]) == 0
    assert expected in capsys.readouterr().out


def test_cupy_is_not_advised_without_a_driver(monkeypatch, gpu_problem, capsys):
    monkeypatch.setattr(doctor, "_driver", lambda: ("none found", None))
    monkeypatch.setattr(doctor, "CUPY_BUILDS", ())
    gpu_problem("pip install cupy")
    assert main(["doctor"]) == 0
    assert "pip install cupy" not in capsys.readouterr().out
