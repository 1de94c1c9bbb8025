"""The command, as a user runs it."""

import hashlib
import html
import json
import os
import signal
import socket
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest

from gpuboruta import GPUBoruta
from gpuboruta.backend import scheduler
from gpuboruta.cli import main
from gpuboruta.report.folder import NAMES

DESIGN = ["batch", "subject", "weight", "days", "died"]


@pytest.fixture(scope="module")
def frame():
    """Two genes and a near copy drive the class; the batch drives it and `marker` too."""
    rng, n = np.random.default_rng(0), 300
    frame = pd.DataFrame(rng.normal(size=(n, 12))).add_prefix("noise")
    a, b = rng.normal(size=(2, n))
    batch = rng.integers(2, size=n)
    return frame.assign(
        a=a,
        twin=-a + rng.normal(0, 0.5, n),
        b=b,
        marker=rng.normal(3 * batch),
        status=np.where(rng.normal(1.5 * a + b + 3 * batch, 0.3) > 1.5, "ill", "well"),
        batch=np.where(batch, "late", "early"),
        subject=np.arange(n) // 3,
        weight=np.arange(n) % 10,
        days=rng.exponential(np.exp(-1.5 * b)),
        died=rng.random(n) < 0.8,
    ).round(4)


@pytest.fixture
def select(frame, tmp_path, monkeypatch):
    """Runs `select` on data.csv, leaving out the design's columns that the options do not name."""
    monkeypatch.chdir(tmp_path)
    frame.to_csv("data.csv", index=False)

    def run(options="--target status"):
        words = options.split()
        unused = [name for name in (*DESIGN, "status") if name not in words]
        try:
            return main(
                ["select", "data.csv", "--out", "out", "--ignore", ",".join(unused), *words]
            )
        except SystemExit as stop:
            return stop.code

    return run


def record(folder="out"):
    with open(f"{folder}/run.json") as file:
        return json.load(file)


def features(folder="out"):
    return pd.read_csv(f"{folder}/features.csv", index_col="feature")


def test_the_results_are_the_selectors_and_the_drawn_seed_repeats_them(
    select, frame, tmp_path, capsys
):
    assert select() == 0
    out, err = capsys.readouterr()
    assert sorted(os.listdir("out")) == sorted(NAMES)
    assert "Screening" in err and "Screening" not in out and "features confirmed for status" in out

    run = record()
    X = frame.drop(columns=[*DESIGN, "status"])
    expected = GPUBoruta(random_state=run["seed"]).fit(X, frame["status"]).summary()
    written = pd.read_csv("out/features.csv")[expected.columns]
    pd.testing.assert_frame_equal(written, expected.reset_index(drop=True), check_dtype=False)
    confirmed = expected["feature"][expected["decision"] == "confirmed"].tolist()
    assert (tmp_path / "out/selected.txt").read_text().splitlines() == confirmed == run["selected"]
    assert {"a", "twin", "b", "marker"} <= set(confirmed)

    (source,) = run["inputs"]
    assert source["sha256"] == hashlib.sha256((tmp_path / "data.csv").read_bytes()).hexdigest()
    assert run["format_version"] == 2 and run["task"] == "classification"
    assert run["exclusions"]["ignored_columns"]["count"] == len(DESIGN)
    assert (
        set(run["timings"]) == {"read", "hash", "select", "report"} and "xgboost" in run["versions"]
    )


def test_covariates_groups_and_weights_reach_the_fit(select, frame, tmp_path):
    assert (
        select("--target status --covariates batch --groups subject --weights weight --seed 0") == 0
    )
    X = frame.drop(columns=[*DESIGN, "status"])
    design = {"covariates": frame[["batch"]], "groups": frame["subject"]}
    expected = GPUBoruta(random_state=0).fit(X, frame["status"], frame["weight"], **design)
    np.testing.assert_allclose(features()["importance"][X.columns], expected.feature_importances_)
    assert "marker" not in record()["selected"] and record()["counts"]["samples"] == 270
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert "adjusted for batch" in page and "whole groups (100" in page and "weighted" in page


def test_survival(select, capsys):
    assert select("--time days --event died --seed 0 --quiet") == 0
    assert record()["task"] == "survival" and record()["selected"][0] == "b"
    assert capsys.readouterr().err == ""


def test_pruning_drops_what_the_covariates_already_tell(tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(1500, 3)), columns=["age", "gene", "other"])
    table = (table > 0) * [40, 2, 2]
    table["y"] = rng.normal(table.age / 10 + table.gene + table.other, 0.5)
    table["mostly_age"] = rng.normal(table.age + table.gene, 1)
    table.to_csv(tmp_path / "t.csv", index=False)
    words = ["--target", "y", "--covariates", "age", "--prune", "one-se", "--seed", "0"]
    assert main(["select", str(tmp_path / "t.csv"), *words, "--out", str(tmp_path)]) == 0
    assert features(tmp_path).decision["mostly_age"] == "confirmed"
    assert set(record(tmp_path)["selected"]) == {"gene", "other"}


@pytest.mark.parametrize("more", ["", "--prune --stability 2"])
def test_keeping_the_needed_beside_a_forced_column(select, tmp_path, more):
    assert select(f"--target status --keep needed --always-keep NOISE3 --seed 0 {more}") == 0
    table, run = features(), record()
    assert table.decision["twin"] == "confirmed" and table.stand_in["twin"] == "a"
    assert (
        set(run["selected"]) == set(table.index[table.selected]) == {"a", "b", "marker", "noise3"}
    )
    assert table.decision["noise3"] == "forced"
    assert run["counts"]["confirmed"] == (table.decision == "confirmed").sum()
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert "needed beside each other" in page and "Always kept" in page


def test_a_leak_is_named_in_the_results(frame, tmp_path, capsys):
    frame.assign(bill=(frame.status == "ill") * frame.days).to_csv(tmp_path / "t.csv", index=False)
    assert (
        main(["select", str(tmp_path / "t.csv"), "--target", "status", "--out", str(tmp_path)]) == 0
    )
    assert any("read off" in line and "'bill'" in line for line in record(tmp_path)["warnings"])
    assert capsys.readouterr().err.count("read off") == 1


def test_pruning_and_stability(select, tmp_path):
    assert select("--target status --groups subject --prune one-se --stability 3 --seed 0") == 0
    table = features()
    kept = table.index[table["selected"]].tolist()
    assert (tmp_path / "out/selected.txt").read_text().split() == kept
    assert (table["decision"][kept] == "confirmed").all() and "b" in kept
    assert len(kept) < (table["decision"] == "confirmed").sum()
    assert table["stability"]["a"] == 1 and table["stability"].filter(like="noise").mean() < 0.2


def test_a_refused_stability_keeps_the_selection(frame, tmp_path):
    frame.assign(site=np.arange(len(frame)) % 4).to_csv(path := tmp_path / "few.csv", index=False)
    options = ["--target", "status", "--groups", "site", "--stability", "2", "--out", str(tmp_path)]
    assert main(["select", str(path), *options]) == 0
    assert any("Stability was not measured" in note for note in record(tmp_path)["notes"])


def test_pruning_keeps_what_predicts_a_rare_class(tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(3000, 3)), columns=list("abc"))
    table["y"] = np.where(rng.logistic(0.8 * table.sum(axis=1)) > 3.5, "fraud", "fine")
    table.loc[:1, "y"] = "disputed"  # Too rare to be in every fold.
    table.to_csv(path := tmp_path / "rare.csv", index=False)
    options = ["--target", "y", "--prune", "--seed", "0", "--out", str(tmp_path)]
    assert main(["select", str(path), *options]) == 0
    assert sorted(record(tmp_path)["selected"]) == ["a", "b", "c"]


@pytest.mark.parametrize("step", ["--prune", "--stability 2"])
def test_a_memory_refusal_in_a_later_step_keeps_the_selection(select, monkeypatch, step):
    def refuse(*_, **__):
        raise MemoryError("This job needs about 9 GB.")

    monkeypatch.setattr("gpuboruta.RecursiveEliminationCV.fit", refuse)
    monkeypatch.setattr("gpuboruta.selection_stability", refuse)
    assert select(f"--target status --seed 0 {step}") == 0
    assert {"a", "b"} <= set(record()["selected"]) and "9 GB" in record()["notes"][-1]


@pytest.mark.parametrize(
    ("options", "outcome", "words"),
    [
        (
            "--target status",
            {"classes": {"ill": 150, "well": 147, "unknown": 2}},
            "3 classes: 'ill' (150), 'well' (147), 'unknown' (2).",
        ),
        ("--target days", {"range": [1, 300]}, "Values from 1 to 300."),
        (
            "--time days --event died",
            {"range": [1, 300], "events": 100},
            "Times from 1 to 300, with 100 events.",
        ),
    ],
)
def test_the_results_show_what_y_was(select, frame, tmp_path, capsys, options, outcome, words):
    status = ["ill"] * 150 + ["well"] * 147 + ["unknown"] * 2 + ["NA"]
    changed = frame.assign(status=status, days=range(1, 301), died=[1, 0, 0] * 100)
    changed.to_csv("data.csv", index=False)
    assert select(f"{options} --seed 0") == 0
    out, err = capsys.readouterr()
    assert record()["outcome"] == outcome and words in out
    assert words in html.unescape((tmp_path / "out/report.html").read_text(encoding="utf-8"))
    n_warnings = sum("with 'NA'" in warning for warning in record()["warnings"])
    assert err.count("with 'NA'") == n_warnings == ("classes" in outcome)


def test_an_empty_selection_is_a_result(select, tmp_path, capsys):
    assert select("--target noise0 --prune --fdr 0.05 --seed 0") == 0
    out, err = capsys.readouterr()
    assert out.startswith("None of 15 features") and "Nothing was pruned" in err
    assert (tmp_path / "out/selected.txt").read_text() == "" and not features()["selected"].any()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--target staus", "'status'"),
        ("--target status --samples none.csv", "none.csv"),
        ("--target status --task regression", "--task regression needs numbers in the target"),
        ("--target status --task survival", "needs --time and --event"),
        ("--target status --always-keep twim", "Did you mean 'twin'"),
        ("--target status --each-target a b", "Leave out --target"),
        ("--target status --prune best", "one-se"),
        ("--target status --fdr 5", "from 0.001 to 1"),
        ("--target status --seed -1", "0 or more"),
        ("--target status --device gpu", "'cuda:N'"),
        ("--target status --device cuda:99", "--device cpu"),
        ("--target status --groups batch", "at least 4"),
        ("--target status --out data.csv", "not a folder"),
    ],
)
def test_a_mistake_gets_one_message_and_leaves_nothing(select, capsys, options, words):
    assert select(f"{options} --quiet") != 0
    out, err = capsys.readouterr()
    assert err.startswith("gpuboruta: error: ") and err.count("error: ") == 1 and words in err
    assert not out and os.listdir() == ["data.csv"]


def test_data_after_a_list_of_columns_is_explained(capsys):
    with pytest.raises(SystemExit):
        main(["select", "--ignore", "a", "data.csv", "--out", "out"])
    assert "Put DATA first" in capsys.readouterr().err


def test_an_earlier_result_is_refused_at_once_and_survives_a_failure(select, capsys):
    assert select("--target status --seed 1") == 0
    capsys.readouterr()
    assert select("--target status --seed 2") == 1
    assert capsys.readouterr().err.startswith("gpuboruta: error: out holds an earlier result")
    assert select("--target status --seed 2 --task regression --overwrite") == 1
    assert record()["seed"] == 1
    assert select("--target status --seed 2 --overwrite") == 0
    assert record()["seed"] == 2


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_a_killed_run_ends_quietly_and_leaves_nothing(tmp_path):
    rng = np.random.default_rng(0)
    pd.DataFrame(rng.normal(size=(200, 500))).add_prefix("x").to_csv(
        tmp_path / "d.csv", index=False
    )
    words = "-m gpuboruta select d.csv --target x0 --fdr 0.001 --stability 99 --out out"
    pipes = {"stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, *words.split()], cwd=tmp_path, **pipes) as process:
        assert any("Screening" in line for line in process.stderr)
        process.send_signal(signal.SIGTERM)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode == 130 and os.listdir(tmp_path) == ["d.csv"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("is_under_nohup", [False, True])
def test_a_hang_up_in_mid_write_leaves_nothing(select, monkeypatch, is_under_nohup):
    def unhandled(*_):
        pytest.fail("The signal would have ended the process.")

    monkeypatch.setattr(os, "fsync", lambda _: signal.raise_signal(signal.SIGHUP))
    before = signal.signal(signal.SIGHUP, signal.SIG_IGN if is_under_nohup else unhandled)
    try:
        assert select() == (0 if is_under_nohup else 130)
    finally:
        signal.signal(signal.SIGHUP, before)
    assert sorted(os.listdir()) == ["data.csv", *["out"] * is_under_nohup]


def test_a_cluster_gives_the_same_result(select, capsys):
    distributed = pytest.importorskip("distributed")
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp"}
    with distributed.LocalCluster(n_workers=0, processes=False, **local) as cluster:
        options = f"--target status --seed 0 --stability 2 --scheduler {cluster.scheduler_address}"
        assert select(options) == 1 and "has no workers" in capsys.readouterr().err
        cluster.scale(1)
        cluster.wait_for_workers(1)
        assert select(options) == 0
        assert cluster.scheduler.n_tasks > 0
    assert select("--target status --seed 0 --stability 2 --out alone") == 0
    pd.testing.assert_frame_equal(features(), features("alone"))


@pytest.mark.filterwarnings("default:The Dask cluster has no workers")
def test_a_cluster_that_loses_every_worker_is_named(select, capsys, monkeypatch):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setattr(scheduler, "POLL_SECONDS", 0.05)
    monkeypatch.setattr(scheduler, "DESERTED_SECONDS", 0.2)
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp"}
    with distributed.LocalCluster(n_workers=1, processes=False, **local) as cluster:
        fit = GPUBoruta.fit

        def fit_without_workers(*arguments, **options):
            cluster.scale(0)
            while cluster.scheduler.workers:
                time.sleep(0.01)
            return fit(*arguments, **options)

        monkeypatch.setattr(GPUBoruta, "fit", fit_without_workers)
        assert select(f"--target status --scheduler {cluster.scheduler_address}") == 1
    err = capsys.readouterr().err
    assert "Waiting for one" in err and "has had no workers" in err and not os.path.exists("out")


def test_a_silent_scheduler_is_named(select, capsys):
    dask = pytest.importorskip("dask")
    with socket.socket() as ours, dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}):
        ours.bind(("127.0.0.1", 0))
        assert select(f"--target status --scheduler tcp://127.0.0.1:{ours.getsockname()[1]}") == 1
    assert "No Dask scheduler answered" in capsys.readouterr().err and not os.path.exists("out")


def run_python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)


def test_help_loads_no_large_library():
    code = """
import atexit, sys
atexit.register(lambda: print("loaded", {"numpy", "pandas", "sklearn"} & set(sys.modules)))
from gpuboruta.cli import main
main(["select", "--help"])
"""
    out = run_python(code).stdout
    assert "--covariates" in out and out.endswith("loaded set()\n")


def test_the_demo_needs_no_optional_library(tmp_path):
    code = f"""
import sys
from importlib.machinery import PathFinder
optional = "polars dask distributed anndata h5py bed_reader python_calamine"
find = PathFinder.find_spec
PathFinder.find_spec = lambda name, *more: None if name in optional.split() else find(name, *more)
from gpuboruta.cli import main
sys.exit(main(["demo", "--out", {str(tmp_path)!r}]))
"""
    assert "of the 30 real measurements" in run_python(code).stdout
    selected = record(tmp_path)["selected"]
    n_noise = sum(name.startswith("noise") for name in selected)
    assert len(selected) - n_noise >= 24 and n_noise <= 5
