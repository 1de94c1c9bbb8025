"""Prove and time the GPU path; saves results/gpu.json after every run.

The most telling runs come first, so that a run cut short still leaves figures. One that fails, or
outlasts its share of the time, is recorded as such. `--rehearse` checks the script without a GPU.
"""

import argparse
import json
import math
import os
import re
import subprocess
import sys
import tempfile
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from unittest import mock

import numpy as np
import xgboost

from benchmarks import harness, problems
from gpuboruta import GPUBoruta, RecursiveEliminationCV

BUDGET_SECONDS = 540
MAX_RUN_SECONDS = 90  # So that one run that hangs does not cost all the later ones.
T4_BYTES = 14e9
# Rows, columns, and the target for a warm fit on an H100 in seconds.
INPUTS = {
    "tall": (10**6, 500, 3),
    "genotypes": (10_000, 10**6, 8),
    "expression": (5000, 20_000, 1),
}
# Either side of the sizes at which device="auto" changes over.
CROSSOVER = [(3000, 3000), (300, 30_000), (30_000, 300), (3000, 30_000), (300_000, 300)]
PRUNER_CROSSOVER = [(20_000, 50), (200_000, 50)]
SORTED_SHAPE = (10**6, 16)
REHEARSAL_SHAPE = (300, 20)
N_TRUE = 10


def make(kind, n_rows, n_columns):
    """A few true columns among independent ones, drawn on all cores."""
    X = np.empty((n_rows, n_columns), np.int8 if kind == "genotypes" else np.float32)
    rows_per_task = max(1, 2**24 // n_columns)

    def fill(start):
        rng, block = np.random.default_rng(start), X[start : start + rows_per_task]
        if kind == "genotypes":  # Hardy-Weinberg shares for an allele frequency of 0.3.
            draws = np.frombuffer(rng.bytes(block.size), np.uint8).reshape(block.shape)
            block[:] = (draws >= 125).view(np.int8) + (draws >= 233).view(np.int8)
        else:
            rng.standard_normal(dtype=np.float32, out=block)

    with ThreadPoolExecutor() as pool:
        list(pool.map(fill, range(0, n_rows, rows_per_task)))
    quantity = np.random.default_rng(n_rows).normal(X[:, :N_TRUE] @ np.linspace(0.2, 0.6, N_TRUE))
    y = quantity if kind == "genotypes" else (quantity > 0).astype(int)
    return problems.Problem(X, y, np.arange(n_columns) < N_TRUE)


def timed_fit(problem, device, selector_type=GPUBoruta):
    selector = selector_type(device=device, random_state=0)
    start = time.perf_counter()
    selector.fit(problem.X, problem.y)
    seconds = round(time.perf_counter() - start, 2)
    found, false = problem.score(selector.support_)
    return {"seconds": seconds, "found": found, "false": false, "device": selector.device_}


@contextmanager
def xgboost_devices():
    """Yields the set of devices that XGBoost itself names after each step of training."""
    seen = set()

    def watched(step):
        def call(booster, *args, **keywords):
            step(booster, *args, **keywords)
            seen.add(json.loads(booster.save_config())["learner"]["generic_param"]["device"])

        return call

    with ExitStack() as stack:
        for name in ("update", "boost"):
            step = watched(getattr(xgboost.Booster, name))
            stack.enter_context(mock.patch.object(xgboost.Booster, name, step))
        yield seen


def madelon(device):
    """The cold fit compiles every kernel, as on a new machine."""
    if problems.data_folder() is None:
        return {"error": "GPUBORUTA_DATA is not set"}
    problem = problems.madelon()
    cold, warm = timed_fit(problem, device), timed_fit(problem, device)
    with xgboost_devices() as seen:  # Asking is slow, so this fit's time is not kept.
        timed_fit(problem, device)
    return {"cold": cold, "warm": warm, "xgboost devices": sorted(seen)}


def first_and_warm(device, kind, shape):
    """The first fit of a process finds on disk the kernels that earlier runs compiled."""
    problem = make(kind, *shape)
    return {"first": timed_fit(problem, device), "warm": timed_fit(problem, device)}


def sorted_noise(device, shape):
    """Rows sorted by a class that no column follows. Only rounding could confirm one."""
    X = make("tall", *shape).X
    y = np.arange(len(X)) > len(X) / 3
    return timed_fit(problems.Problem(X, y, np.zeros(shape[1], bool)), device)


def warm(device, kind, shape, selector_type=GPUBoruta):
    """Warmed up on a small table, which is quicker than fitting a large one twice."""
    timed_fit(make(kind, min(shape[0], 10_000), min(shape[1], 20)), device, selector_type)
    return timed_fit(make(kind, *shape), device, selector_type)


def under_t4_memory(device, kind, shape):
    xp, excess = np, 0
    if device != "cpu":
        import cupy as xp

        excess = xp.cuda.Device().mem_info[0] - T4_BYTES
    ballast = xp.empty(max(int(excess), 0), "uint8")
    return warm(device, kind, shape) | {"withheld_gb": round(ballast.nbytes / 1e9)}


def on_both(device, shape, selector_type):
    return {
        "gpu": warm(device, "tall", shape, selector_type),
        "cpu": warm("cpu", "tall", shape, selector_type),
    }


def peer(device, kind, shape):
    from greedyboruta import GreedyBorutaPy

    X, y, _ = make(kind, *shape)
    model = xgboost.XGBRegressor if kind == "genotypes" else xgboost.XGBClassifier
    one_round = GreedyBorutaPy(model(device=device, max_depth=5), 100, alpha=0.5, bonferroni=False)
    start = time.perf_counter()
    one_round.fit(X, y)
    seconds, n_rounds = time.perf_counter() - start, math.ceil(math.log2(shape[1] / 0.05))
    return {"seconds": round(seconds * n_rounds, 1), "method": f"one round, times {n_rounds}"}


def card(device):
    if device == "cpu":
        return {"name": "none"}
    import cupy

    return {"name": cupy.cuda.runtime.getDeviceProperties(0)["name"].decode()}


def gpu_tests(limit):
    """What the tests marked `gpu` gave, as far as they got."""
    command = [sys.executable, "-u", "-m", "pytest", "-m", "gpu", "-v", "--tb=short"]
    try:
        output, finished = subprocess.run(command, capture_output=True, timeout=limit).stdout, True
    except subprocess.TimeoutExpired as stopped:
        output, finished = stopped.stdout or b"", False
    text = output.decode(errors="replace")
    print(text[-3000:])
    return {
        "passed": text.count(" PASSED "),
        "skipped": text.count(" SKIPPED "),
        "failed": re.findall(r"^(tests/.+) (?:FAILED|ERROR) ", text, re.MULTILINE),
        "finished": finished,
    }


def plan(device, rehearsal):
    """Each step's runs by name, as a function and its arguments; the most telling first."""

    def sized(shape):
        return REHEARSAL_SHAPE if rehearsal else tuple(shape[:2])

    def each_input(label, function, on):
        return {f"{kind}, {label}": (function, on, kind, sized(INPUTS[kind])) for kind in INPUTS}

    def each_shape(label, shapes, selector_type):
        return {
            f"{label} {n}x{p}": (on_both, device, sized((n, p)), selector_type) for n, p in shapes
        }

    return {
        "madelon": {"madelon": (madelon, device)},
        "sorted": {"sorted noise": (sorted_noise, device, sized(SORTED_SHAPE))},
        "targets": each_input("gpu", first_and_warm, device),
        "capped": each_input("gpu under 14 GB", under_t4_memory, device),
        "crossover": each_shape("crossover", CROSSOVER, GPUBoruta),
        "cpu": each_input("cpu", warm, "cpu"),
        "pruner": each_shape("pruner", PRUNER_CROSSOVER, RecursiveEliminationCV),
        "peer": each_input("greedyboruta", peer, device),
    }


def attempt(limit, function, *arguments):
    """The outcome of a run in a process of its own, or why there is none."""
    try:
        outcome = harness.isolated(_guarded, function, *arguments, limit=limit)
    except EOFError:
        return {"error": "the process died"}
    return outcome or {"error": f"not finished in the {limit:.0f} s allowed"}


def _guarded(started, function, *arguments):
    started()
    warnings.simplefilter("ignore")
    try:
        return function(*arguments)
    except Exception as error:  # No GPU, out of memory, or a peer that is not installed.
        return {"error": f"{type(error).__name__}: {error}"[:500]}


def parse(argv):
    steps = [*plan("cuda", rehearsal=False), "tests"]
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--steps", nargs="+", choices=steps, default=steps, help="by default all, in this order")
    add("--budget", type=float, default=BUDGET_SECONDS, help="seconds for all the steps together")
    add("--name", default="gpu", help="save as results/NAME.json")
    add("--rehearse", action="store_true", help="tiny inputs on the CPU; saves nothing")
    return parser.parse_args(argv)


def outcomes(args, device):
    """Each run's name and outcome, as soon as it ends."""
    deadline, runs = time.monotonic() + args.budget, plan(device, args.rehearse)
    yield "card", attempt(MAX_RUN_SECONDS, card, device)
    for step in args.steps:
        for name in runs.get(step, [step]):
            left = deadline - time.monotonic()
            if left <= 0:
                yield name, {"error": "no time was left"}
            elif step == "tests":  # Hundreds of fits, so they may take all that is left.
                yield name, gpu_tests(left)
            else:
                yield name, attempt(min(left, MAX_RUN_SECONDS), *runs[step][name])


def main(argv=None):
    args = parse(argv)
    results = {"target seconds": {kind: target for kind, (*_, target) in INPUTS.items()}}
    with (
        tempfile.TemporaryDirectory() as no_kernels,
        mock.patch.dict(os.environ, CUPY_CACHE_DIR=no_kernels),
    ):
        for name, outcome in outcomes(args, "cpu" if args.rehearse else "cuda"):
            results[name] = outcome
            print(name, json.dumps(outcome), flush=True)
            if not args.rehearse:
                harness.save(args.name, results, ["cupy-cuda12x", "cupy-cuda13x", "greedyboruta"])


if __name__ == "__main__":
    main()
