"""Time gpuboruta beside its peers: seconds, peak memory, columns found and false selections.

The slow peers' results are cached for each machine, package version and time limit.
"""

import argparse
import hashlib
import json
import statistics
import warnings
from pathlib import Path

from benchmarks import harness, peers, problems

CACHE = Path.home() / ".cache" / "gpuboruta-benchmarks"
DEFAULT_SELECTORS = ["gpuboruta", "bankai", "greedyboruta", "borutapy", "boruta-fru"]
# Seconds allowed for a fit. The classic peers would take hours in all.
LIMIT, SHORT_LIMITS = 240, {"borutapy": 30, "boruta-fru": 30}


def run_one(started, selector, problem_name):
    warnings.simplefilter("ignore")
    problem = problems.available()[problem_name]()
    try:
        fit = peers.SELECTORS[selector][0](problem.X, problem.y)
    except peers.Unsupported:
        return {"unsupported": True}
    started()
    try:
        runs = [harness.measure(fit)]
    except BaseException as error:  # A Rust panic is not an Exception.
        return {"failed": f"{type(error).__name__}: {error}"[:200]}
    if runs[0][1] < 5:  # Short runs are noisy and include first-call costs.
        runs += [harness.measure(fit) for _ in range(3)]
    found, false = problem.score(runs[0][0])
    seconds = statistics.median(run[1] for run in runs[-3:])
    return {
        "seconds": round(seconds, 3),
        "peak_mb": round(runs[0][2]),
        "found": found,
        "false": false,
    }


def result(selector, problem, limit, fresh):
    distribution = peers.SELECTORS[selector][1]
    limit = limit or SHORT_LIMITS.get(selector, LIMIT)
    key = json.dumps([harness.hardware(), selector, harness.version(distribution), problem])
    entry = CACHE / f"{hashlib.sha256(key.encode()).hexdigest()[:16]}.json"
    if selector not in fresh and distribution != "gpuboruta" and entry.exists():
        cached = json.loads(entry.read_text())
        if not cached.get("stopped") or cached["seconds"] >= limit:
            return cached
    outcome = harness.isolated(run_one, selector, problem, limit=limit)
    outcome = outcome or {"seconds": limit, "stopped": True}
    CACHE.mkdir(parents=True, exist_ok=True)
    entry.write_text(json.dumps(outcome))
    return outcome


def cell(outcome):
    if outcome.get("unsupported"):
        return "-"
    if "failed" in outcome:
        return "failed"
    if outcome.get("stopped"):
        return f"over {outcome['seconds']:g} s"
    return "{seconds:.3g} s, {peak_mb} MB, {found}+{false}".format(**outcome)


def print_leads(table, ours, peer):
    leads = {
        problem: row[peer]["seconds"] / row[ours]["seconds"]
        for problem, row in table.items()
        if "seconds" in row[peer]
    }
    if leads:
        bound = "at least " if any(row[peer].get("stopped") for row in table.values()) else ""
        least = min(leads, key=leads.get)
        mean = statistics.geometric_mean(leads.values())
        print(f"{peer}: {bound}{mean:.1f}x as a geometric mean, {leads[least]:.1f}x on {least}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--problems", nargs="+", choices=problems.available())
    parser.add_argument("--selectors", nargs="+", choices=peers.SELECTORS)
    parser.add_argument("--limit", type=float, help="seconds allowed for each fit of any selector")
    parser.add_argument("--fresh", nargs="+", default=[], help="peers to run again, even if cached")
    parser.add_argument("--save", metavar="NAME", help="write results/NAME.json")
    args = parser.parse_args()
    selectors = args.selectors or [
        name for name in DEFAULT_SELECTORS if harness.version(peers.SELECTORS[name][1])
    ]
    print("A cell is time, added peak memory, relevant columns found + other columns selected.")
    print(f"{'':14}" + "".join(f"{name:30}" for name in selectors))
    table = {}
    for problem in args.problems or problems.available():
        row = {name: result(name, problem, args.limit, args.fresh) for name in selectors}
        print(
            f"{problem:14}" + "".join(f"{cell(outcome):30}" for outcome in row.values()), flush=True
        )
        table[problem] = row
    for peer in selectors[1:]:
        print_leads(table, selectors[0], peer)
    if args.save:
        harness.save(args.save, table, [peers.SELECTORS[name][1] for name in selectors])


if __name__ == "__main__":
    main()
