"""Each stage's share of a fit on one thread, beside the least that this device could take.

Floors: bytes over the copy bandwidth, operations over the rate of a large matrix product, and
models and trees times the cost of ones that have nothing to learn.
"""

import argparse
import time
from collections import Counter
from contextlib import ExitStack
from unittest.mock import patch

import numpy as np

from benchmarks import harness, problems
from gpuboruta import GPUBoruta
from gpuboruta.backend import trees
from gpuboruta.backend.device import resolve_device
from gpuboruta.backend.workers import Workers
from gpuboruta.boruta import passes, plan, products, screens
from gpuboruta.data import tiles


def clock(device):
    if device.is_gpu:
        device.xp.cuda.Device().synchronize()
    return time.perf_counter()


def unit_costs(device):
    """Seconds for a byte moved, an operation, an empty model and an empty tree."""
    xp = device.xp

    def best(job):
        times = []
        for _ in range(4):
            start = clock(device)
            job()
            times.append(clock(device) - start)
        return min(times)

    side = 8192 if device.is_gpu else 1024
    square, host = xp.ones((side, side), xp.float32), np.ones(2**28, np.uint8)
    source, copy = xp.ones(2**28, xp.uint8), xp.ones(2**28, xp.uint8)
    flat = xp.zeros((1, 16), xp.uint8)
    with Workers(device).alone(), trees.one_thread():
        one, many = (
            best(
                lambda n=n: trees.gains_and_covers(flat, flat[0], None, 1, {"num_parallel_tree": n})
            )
            for n in (1, 201)
        )
        byte = best(lambda: copy.__setitem__(..., source)) / 2**29
        return {
            "byte": byte,
            "host byte": best(lambda: device.put(host)) / 2**28 if device.is_gpu else byte,
            "operation": best(lambda: square @ square) / (2 * side**3),
            "model": one,
            "tree": (many - one) / 200,
        }


def _by_code(vectors, codes):
    return {"operation": 2 * codes.size * int(codes.max()) * vectors.totals.size}


def _trees(codes, label, weight, steps, params):
    return {"model": 1, "tree": steps * params["num_parallel_tree"] * label.shape[1]}


# Each stage's functions, with the work that a call cannot avoid. Inner calls are not counted twice.
STAGES = [
    (
        "reading",
        tiles,
        "column_values",
        lambda X, _: {"host byte": np.prod(X.shape) * getattr(X, "itemsize", 4)},
    ),
    ("binning", tiles, "bin_columns", lambda numbers: {"byte": 5 * numbers.size}),
    ("main screen", screens.MainEffects, "__call__", None),
    ("main screen", products.Unshuffled, "by_code", _by_code),
    ("anchors", plan, "find_anchors", None),
    ("interaction screen", screens.Interactions, "__call__", None),
    (
        "interaction screen",
        products.Unshuffled,
        "along",
        lambda v, codes: {"operation": 2 * codes.size * v.totals.size},
    ),
    ("shadows and blocks", passes.Trees, "__call__", None),
    ("trees", trees, "gains_and_covers", _trees),
]


def profile(X, y, device, costs):
    """Each stage's seconds and floor in one fit."""
    seconds, floors, open_stages = Counter(), Counter(), []

    def timed(stage, function, work):
        def call(*arguments):
            for unit, amount in (work(*arguments) if work else {}).items():
                floors[stage] += float(amount * costs[unit])
            open_stages.append(stage)
            start = clock(device)
            result = function(*arguments)
            elapsed = clock(device) - start
            seconds[open_stages.pop()] += elapsed
            for outer in open_stages[-1:]:
                seconds[outer] -= elapsed
            return result

        return call

    selector = GPUBoruta(device=device.name, n_jobs=1, random_state=0)
    with ExitStack() as stack:
        for stage, owner, name, work in STAGES:
            stack.enter_context(patch.object(owner, name, timed(stage, getattr(owner, name), work)))
        timed("the rest", selector.fit, None)(X, y)
    return {
        stage: {
            "seconds": round(spent, 3),
            "floor": round(floors[stage], 3) if stage in floors else None,
        }
        for stage, spent in seconds.items()
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--problems", nargs="+", default=["modules", "genotypes", "tall"])
    parser.add_argument("--save", action="store_true", help="write results/stages.json")
    args = parser.parse_args()
    device = resolve_device("cpu")
    results = {"unit_costs": unit_costs(device)}
    for name in args.problems:
        problem = problems.available()[name]()
        GPUBoruta(device="cpu").fit(problem.X, problem.y)
        stages = results[name] = profile(problem.X, problem.y, device, results["unit_costs"])
        total = sum(stage["seconds"] for stage in stages.values())
        print(f"{name}: {total:.2f} s")
        for stage, row in stages.items():
            share = row["seconds"] / total
            print(f"  {stage:20}{row['seconds']:7.3f} s {share:4.0%}  floor {row['floor']}")
    if args.save:
        harness.save("stages", results)


if __name__ == "__main__":
    main()
