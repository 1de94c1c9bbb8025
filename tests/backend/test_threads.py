"""A fit leaves the caller's settings as it found them, and works on one pool of threads."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import xgboost
from threadpoolctl import threadpool_info, threadpool_limits

from benchmarks import kinds
from gpuboruta import GPUBoruta, RecursiveEliminationCV
from gpuboruta.backend.device import CPU
from gpuboruta.backend.threads import single_threaded_blas
from gpuboruta.backend.workers import Workers

X, Y, _ = kinds.copies(np.random.default_rng(0))


def settings():
    limits = {library["filepath"]: library["num_threads"] for library in threadpool_info()}
    return limits, xgboost.get_config(), np.geterr()


@pytest.mark.parametrize(
    "selector",
    [
        GPUBoruta(xgb_params={"max_depth": 3}),
        GPUBoruta(device="cuda"),
        GPUBoruta(keep="needed", n_jobs=1),
        RecursiveEliminationCV(step=25, cv=2),
    ],
    ids=str,
)
def test_a_fit_leaves_the_callers_settings(selector, fake_cupy):
    with threadpool_limits(3):
        before = settings()
        selector.fit(X, Y)
        assert settings() == before


def test_fits_that_overlap_put_back_the_limit_of_blas():
    with threadpool_limits(3):
        before = settings()
        with ThreadPoolExecutor(1) as other:
            later = single_threaded_blas()
            with single_threaded_blas():
                other.submit(later.__enter__).result()
            other.submit(later.__exit__, None, None, None).result()
        assert settings() == before


def test_a_fit_starts_its_threads_once(monkeypatch):
    started, start = [], threading.Thread.start
    monkeypatch.setattr(threading.Thread, "start", lambda self: started.append(self) or start(self))
    GPUBoruta(n_jobs=2, keep="needed").fit(X, Y)
    assert 0 < len(started) <= 2


def test_a_task_may_hand_out_tasks_of_its_own():
    workers = Workers(CPU, n_threads=1)
    assert workers.map(lambda n: workers.map(abs, [n, -n]), [1, 2]) == [[1, 1], [2, 2]]
