"""Prove and time the GPU path in one run of at most eight minutes; saves results/gpu.json.

It runs the `gpu` tests, then times three large inputs: on the GPU, under a T4's memory, on the CPU
and with greedyboruta, and finds the size at which the GPU overtakes the CPU. A step that fails or
outlasts its share of the time is recorded as such. `--rehearse` checks the script without a GPU.
"""

import argparse
import json
import math
import re
import subprocess
import sys
import time
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from benchmarks import harness, problems, stages
from gpuboruta import GPUBoruta
from gpuboruta.backend import trees
from gpuboruta.backend.arrays import chunks
from gpuboruta.backend.device import resolve_device

BUDGET = 470
T4_BYTES = 14e9
# Rows, columns and the target in seconds.
INPUTS = {
    "tall": (10**6, 500, 10),
    "genotypes": (10_000, 10**6, 20),
    "expression": (5000, 20_000, 3),
}
CROSSOVER = [(300, 300), (300, 30_000), (3000, 3000), (3000, 30_000), (30_000, 300), (300_000, 300)]


def make(kind, n_rows, n_columns):
    """Ten true columns among independent ones, drawn on all cores."""
    X = np.empty((n_rows, n_columns), np.int8 if kind == "genotypes" else np.float32)

    def fill(rows):
        rng = np.random.default_rng(rows.start)
        if kind == "genotypes":
            draws = np.frombuffer(rng.bytes(X[rows].size), np.uint8).reshape(-1, n_columns)
            X[rows] = (draws >= 125).view(np.int8) + (draws >= 233).view(np.int8)
        else:
            rng.standard_normal(dtype=np.float32, out=X[rows])

    with ThreadPoolExecutor() as pool:
        list(pool.map(fill, chunks(n_rows, 2**24 // n_columns)))
    y = np.random.default_rng(n_rows).normal(X[:, :10] @ np.linspace(0.2, 0.6, 10))
    return problems.Problem(
        X, y if kind == "genotypes" else (y > 0).astype(int), np.arange(n_columns) < 10
    )


def timed_fit(problem, device):
    selector = GPUBoruta(device=device.name, random_state=0)
    start = time.perf_counter()
    found, false = problem.score(selector.fit(problem.X, problem.y).support_)
    return {"seconds": round(time.perf_counter() - start, 2), "found": found, "false": false}


def warmed_up(name):
    device = resolve_device(name)
    for kind in ("tall", "genotypes"):
        timed_fit(make(kind, 10_000, 600), device)
    return device


def ours(name, kind, *shape):
    device, problem = warmed_up(name), make(kind, *shape)
    reported = trees.trial_device(device.xp.zeros((1, 16), "uint8"))
    return timed_fit(problem, device) | {"xgboost_device": reported}


def ours_capped(name, kind, *shape):
    device = warmed_up(name)
    excess = device.free_bytes() - T4_BYTES if device.is_gpu else 0
    ballast = device.xp.empty(max(int(excess), 1), "uint8")
    return timed_fit(make(kind, *shape), device) | {"withheld_gb": round(ballast.nbytes / 1e9)}


def ours_by_stage(name, kind, *shape):
    device, problem = warmed_up(name), make(kind, *shape)
    return stages.profile(problem.X, problem.y, device, stages.unit_costs(device))


def peer(name, kind, *shape):
    import xgboost
    from greedyboruta import GreedyBorutaPy

    X, y, _ = make(kind, *shape)
    model = xgboost.XGBRegressor if kind == "genotypes" else xgboost.XGBClassifier
    one_round = GreedyBorutaPy(model(device=name, max_depth=5), 100, alpha=0.5, bonferroni=False)
    start = time.perf_counter()
    one_round.fit(X, y)
    seconds, n_rounds = time.perf_counter() - start, math.ceil(math.log2(shape[1] / 0.05))
    return {"seconds": round(seconds * n_rounds, 1), "method": f"one round, times {n_rounds}"}


def crossover(name, shapes):
    devices = {"gpu": warmed_up(name), "cpu": warmed_up("cpu")}
    tables = {f"{n}x{p}": make("tall", n, p) for n, p in shapes}
    return {size: {k: timed_fit(t, d) for k, d in devices.items()} for size, t in tables.items()}


def gpu_tests(limit):
    command = [sys.executable, "-m", "pytest", "-m", "gpu", "-v", "--tb=short"]
    try:
        output, finished = subprocess.run(command, capture_output=True, timeout=limit).stdout, True
    except subprocess.TimeoutExpired as stopped:
        output, finished = stopped.stdout or b"", False
    text = output.decode()
    print(text[-3000:])
    failed = re.findall(r"(\S+) (?:FAILED|ERROR) ", text)
    return {"passed": text.count(" PASSED "), "failed": failed, "finished": finished}


def _guarded(started, step, *arguments):
    started()
    warnings.simplefilter("ignore")
    try:
        return step(*arguments)
    except Exception as error:  # Out of memory, or a peer that is not installed.
        return {"error": f"{type(error).__name__}: {error}"[:500]}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--rehearse", action="store_true", help="tiny inputs on the CPU; saves nothing"
    )
    rehearsal = parser.parse_args().rehearse
    deadline = time.monotonic() + BUDGET
    device = resolve_device("cpu" if rehearsal else "cuda")
    results = {}
    if device.is_gpu:
        results["card"] = device.xp.cuda.runtime.getDeviceProperties(0)["name"].decode()

    def record(key, outcome):
        results[key] = outcome
        print(key, json.dumps(outcome), flush=True)
        if not rehearsal:
            harness.save("gpu", results, ["cupy-cuda12x", "cupy-cuda13x", "greedyboruta"])

    def run(key, step, *arguments):
        limit = min(60, deadline - time.monotonic() - 10)
        outcome = harness.isolated(_guarded, step, *arguments, limit=limit) if limit > 5 else None
        record(key, outcome or {"error": f"not finished in the {max(limit, 0):.0f} s allowed"})

    record("tests", gpu_tests(limit=170))
    record("target seconds", {kind: target for kind, (*_, target) in INPUTS.items()})
    shapes = {kind: (500, 100) if rehearsal else sizes[:2] for kind, sizes in INPUTS.items()}
    # The most telling steps come first, in case the time runs out.
    for label, step, name, kinds in [
        ("gpu", ours, device.name, INPUTS),
        ("gpu under 14 GB", ours_capped, device.name, INPUTS),
        ("stages", ours_by_stage, device.name, INPUTS),
        ("cpu", ours, "cpu", INPUTS),
        ("greedyboruta", peer, device.name, ["tall", "genotypes"]),
    ]:
        for kind in kinds:
            run(f"{kind}, {label}", step, name, kind, *shapes[kind])
        if step is ours_capped:
            run("crossover", crossover, device.name, CROSSOVER[:1] if rehearsal else CROSSOVER)


if __name__ == "__main__":
    main()
