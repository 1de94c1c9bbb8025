"""The host memory that this process may still take: the least that any limit leaves it."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import psutil

MEMBERSHIPS = Path("/proc/self/cgroup")
CGROUPS = Path("/sys/fs/cgroup")


class _Controller(NamedTuple):
    """Where one version of Linux's control groups keeps its figures."""

    folder: str
    limit: str
    usage: str
    cache: tuple[str, ...]  # counted as used, but handed back on demand


# By the name that a line of MEMBERSHIPS gives: none in version 2, and "memory" in version 1.
_CONTROLLERS = {
    "": _Controller("", "memory.max", "memory.current", ("active_file", "inactive_file")),
    "memory": _Controller(
        "memory",
        "memory.limit_in_bytes",
        "memory.usage_in_bytes",
        ("total_active_file", "total_inactive_file"),
    ),
}


def free_host_bytes() -> int:
    """What the machine, a container or a batch job, and `ulimit` all leave free."""
    free = [
        psutil.virtual_memory().available,
        *_free_in_cgroups(),
        *_free_under_ulimit(),
    ]
    return max(int(min(free)), 0)


def require_room(n_bytes: float, free: int, job: str, remedy: str, place: str = "cpu") -> None:
    """Refuse a job that needs more than is free."""
    if n_bytes > free:
        raise MemoryError(
            f"{job} needs about {_size(n_bytes)} of memory on {place}, and {_size(free)} is free. "
            + remedy
        )


def _size(n_bytes: float) -> str:
    return f"{n_bytes / 1e9:,.1f} GB" if n_bytes >= 1e9 else f"{n_bytes / 1e6:,.0f} MB"


def _free_in_cgroups() -> Iterator[int]:
    """A limit may be set on our own control group or on any above it."""
    if not MEMBERSHIPS.exists():
        return
    for line in MEMBERSHIPS.read_text().splitlines():
        _, names, path = line.split(":", 2)
        group = PurePosixPath(path.lstrip("/"))
        for name in _CONTROLLERS.keys() & names.split(","):
            controller = _CONTROLLERS[name]
            for level in (group, *group.parents):
                # A container sees only some of the levels, and one with no limit says "max".
                with suppress(OSError, ValueError):
                    yield _free_in_cgroup(CGROUPS / controller.folder / level, controller)


def _free_in_cgroup(folder: Path, controller: _Controller) -> int:
    limit = int((folder / controller.limit).read_text())
    usage = int((folder / controller.usage).read_text())
    lines = (folder / "memory.stat").read_text().splitlines()
    figures = dict(line.split() for line in lines)
    cache = sum(int(figures.get(name, 0)) for name in controller.cache)
    return limit - usage + cache


def _free_under_ulimit() -> Iterator[int]:
    """`ulimit -v` and `ulimit -d`, which some batch systems set. Only Linux enforces both."""
    if not psutil.LINUX:
        return
    process = psutil.Process()
    held = process.memory_info()
    for kind, used in ((psutil.RLIMIT_AS, held.vms), (psutil.RLIMIT_DATA, held.data)):
        limit, _ = process.rlimit(kind)
        if limit != psutil.RLIM_INFINITY:
            yield limit - used
