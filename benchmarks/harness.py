"""Timing, peak memory and the record of where a figure was measured."""

import json
import multiprocessing
import os
import platform
import signal
import subprocess
import threading
import time
from contextlib import suppress
from importlib import metadata
from pathlib import Path

import psutil

RESULTS = Path(__file__).parent / "results"


def measure(job):
    """Run `job`: its result, its seconds, and the megabytes that it added at its peak."""
    process = psutil.Process()
    finished = threading.Event()

    def resident():
        total = 0
        for member in (process, *process.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                total += member.memory_info().rss
        return total

    def watch():
        while not finished.wait(0.05):
            samples.append(resident())

    samples = [resident()]
    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    start = time.perf_counter()
    result = job()
    seconds = time.perf_counter() - start
    finished.set()
    watcher.join()
    return result, seconds, (max(*samples, resident()) - samples[0]) / 1e6


def _child(pipe, function, arguments):
    os.setpgrp()
    pipe.send(function(lambda: pipe.send(None), *arguments))


def isolated(function, *arguments, limit=None):
    """Call `function(started, *arguments)` in a fresh process; None if it outlasts `limit`.

    The limit counts from the function's call of `started()`, which leaves out its set-up.
    """
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    child = context.Process(target=_child, args=(theirs, function, arguments))
    child.start()
    theirs.close()
    try:
        early_result = ours.recv()
        return early_result or (ours.recv() if ours.poll(limit) else None)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGKILL)
        child.join()


def version(distribution):
    try:
        return metadata.version(distribution)
    except metadata.PackageNotFoundError:
        return None


def hardware():
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    models = [line.split(":")[1].strip() for line in lines if line.startswith("model name")]
    return {
        "cpu": models[0] if models else platform.processor(),
        "cores": os.cpu_count(),
        "memory_gb": round(psutil.virtual_memory().total / 2**30),
    }


def commit():
    """None where there is no git, as on many a GPU machine."""
    with suppress(OSError, subprocess.CalledProcessError):
        command = ["git", "rev-parse", "--short", "HEAD"]
        return subprocess.check_output(command, text=True, stderr=subprocess.DEVNULL).strip()
    return None


def save(name, results, distributions=()):
    """Write results/NAME.json with the hardware, the commit and the versions."""
    names = ["gpuboruta", "xgboost", "numpy", "scikit-learn", *distributions]
    record = {
        "hardware": hardware(),
        "commit": commit(),
        "versions": {"python": platform.python_version()} | {n: version(n) for n in names},
        "results": results,
    }
    (RESULTS / f"{name}.json").write_text(json.dumps(record, indent=1) + "\n")
