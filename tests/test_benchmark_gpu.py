"""The GPU benchmark must be right the first time that it meets a GPU."""

import json

import pytest

from benchmarks import gpu as benchmark
from benchmarks import harness


def test_madelon_gives_its_columns_with_xgboost_on_the_device(cupy, data_folder):
    outcome = benchmark.madelon("cuda")
    assert outcome["warm"]["found"] == 20
    assert outcome["xgboost devices"] == ["cuda:0"]


def test_a_run_cut_short_leaves_the_most_telling_figures(tmp_path, monkeypatch):
    def attempt(limit, function, *arguments):
        if function is benchmark.under_t4_memory:
            raise KeyboardInterrupt
        return {"seconds": 1}

    monkeypatch.setattr(harness, "RESULTS", tmp_path)
    monkeypatch.setattr(benchmark, "attempt", attempt)
    with pytest.raises(KeyboardInterrupt):
        benchmark.main([])
    saved = json.loads((tmp_path / "gpu.json").read_text())["results"]
    assert list(saved)[2:4] == ["madelon", "sorted noise"]
    assert list(saved)[4:] == ["tall, gpu", "genotypes, gpu", "expression, gpu"]
