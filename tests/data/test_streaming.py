"""Data that is never held whole: streamed, sparse, or on a Dask cluster."""

import os
import pickle
import tracemalloc

import dask.array as da
import distributed
import numpy as np
import pandas as pd
import pytest
from bed_reader import to_bed
from distributed import Client, LocalCluster
from scipy import sparse

from gpuboruta import ColumnSource, GPUBoruta, OnCluster
from gpuboruta.backend import workers
from gpuboruta.data import coded_table
from gpuboruta.io import read_plink

RNG = np.random.default_rng(0)
X = RNG.standard_normal((500, 4000), dtype=np.float32)
Y = RNG.normal(X[:, 5] * (2 + X[:, 1700]) + 0.5 * X[:, 3999])


class Source(ColumnSource):
    def __init__(self, array):
        self.array, self.shape, self.widest = array, array.shape, 0

    def read(self, columns):
        self.widest = max(self.widest, len(columns))
        return self.array[:, columns]


def fit(table, y=Y, **design):
    return GPUBoruta(device="cpu", n_jobs=2, random_state=0).fit(table, y, **design)


def assert_same(selector, expected):
    np.testing.assert_array_equal(selector.importance_history_, expected.importance_history_)
    np.testing.assert_array_equal(selector.pvalues_, expected.pvalues_)


@pytest.fixture(scope="module")
def in_memory():
    selector = fit(X)
    assert selector.support_[[5, 1700, 3999]].all()
    return selector


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        yield client


@pytest.mark.parametrize("cache_bytes", [0, 2**30])
def test_a_streamed_source_gives_the_in_memory_result(in_memory, cache_bytes, monkeypatch):
    monkeypatch.setattr(coded_table, "CACHE_BYTES", cache_bytes)
    source = Source(X)
    selector = fit(source)
    assert_same(selector, in_memory)
    assert source.widest <= X.shape[1] / 3
    np.testing.assert_array_equal(selector.transform(source), X[:, selector.support_])


def peak_bytes(table, y):
    tracemalloc.start()
    fit(table, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def test_a_sparse_matrix_is_not_densified_whole():
    table = sparse.random_array((5000, 8000), density=0.01, format="csr", dtype=np.float32)
    assert peak_bytes(table, RNG.normal(size=5000)) < 5000 * 8000 * 4 * 0.6


def test_memory_is_linear_in_the_columns():
    narrow, wide = (peak_bytes(RNG.random((50, p)), Y[:50]) for p in (30_000, 120_000))
    assert wide < 5 * narrow


def test_a_dask_array_needs_no_client(in_memory):
    assert_same(fit(da.from_array(X, chunks=(200, 900))), in_memory)


@pytest.mark.parametrize("chunks", [(-1, 333), (170, 2500)])
def test_a_cluster_gives_the_single_process_result(client, in_memory, chunks):
    table = da.from_array(X, chunks=chunks)
    selector = fit(table, da.from_array(Y, chunks=100))
    assert_same(selector, in_memory)
    assert any(client.run(lambda dask_worker: dask_worker.state.executed_count).values())
    np.testing.assert_array_equal(selector.transform(table).compute(), X[:, selector.support_])
    assert_same(pickle.loads(pickle.dumps(selector)), in_memory)


def test_any_table_and_design_can_go_to_a_cluster(client, in_memory):
    assert_same(fit(OnCluster(Source(X))), in_memory)
    frame = pd.DataFrame(X[:, :100]).rename(columns=str).assign(text=Y.round().astype(str))
    design = {"covariates": X[:, 200], "groups": np.arange(500) // 4, "sample_weight": X[:, 9] ** 2}
    assert_same(fit(OnCluster(frame), **design), fit(frame, **design))


def test_a_worker_killed_in_mid_fit_changes_nothing(client, in_memory, tmp_path):
    def chunk(block, block_id=None):
        if block_id == (0, 3) and not (tmp_path / "killed").exists():
            (tmp_path / "killed").touch()
            os._exit(1)
        return block

    table = da.from_array(X, chunks=(-1, 1000)).map_blocks(chunk, meta=X[:0, :0])
    assert_same(fit(table), in_memory)
    assert (tmp_path / "killed").exists()


def test_a_cluster_is_sent_host_arrays_and_each_worker_takes_its_own_gpu(fake_cupy, monkeypatch):
    call = workers._call_on_worker

    def through_the_scheduler(*arguments):
        sent = pickle.dumps(arguments)
        returned = pickle.dumps(call(*pickle.loads(sent)))
        assert b"cupy" not in sent + returned
        return pickle.loads(returned)

    monkeypatch.setattr(workers, "_call_on_worker", through_the_scheduler)
    monkeypatch.setattr(distributed, "get_client", lambda: int("no client"))
    design = {"covariates": X[:, 200], "groups": np.arange(500) // 4}
    selector = GPUBoruta(device="cuda", random_state=0).fit(OnCluster(X), Y, **design)
    assert selector.device_ == "cuda:0"
    assert selector.support_[[5, 1700, 3999]].all()


def test_a_client_needs_no_gpu_for_its_workers_to_use_theirs(no_cupy):
    own, cluster = workers.make_workers("cuda", X, 1, verbose=False, is_distributed=True)
    assert (own.device.name, cluster.request) == ("cpu", "cuda")


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_plink_calls_skip_the_binning_and_give_the_same_result(device, fake_cupy, tmp_path):
    calls = RNG.binomial(2, 0.3, (301, 600)).astype(np.float32)
    y, weights = RNG.normal(calls[:, 7]), np.arange(301) % 9 > 0
    calls[:, 300:][RNG.random((301, 300)) < 0.02] = np.nan
    calls[:, -1] = np.nan
    to_bed(tmp_path / "calls.bed", calls)
    source = read_plink(tmp_path / "calls.bed")
    assert source.read_calls(np.arange(2)).dtype == np.int8
    streamed, plain = (
        GPUBoruta(device=device, random_state=0).fit(table, y, weights) for table in (source, calls)
    )
    assert streamed.support_[7]
    assert_same(streamed, plain)
