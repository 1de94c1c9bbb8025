"""What nvidia-smi says of the driver and its cards. It needs neither CuPy nor XGBoost."""

import re
import shutil
import subprocess
from typing import NamedTuple

# CUDA 13, and XGBoost's wheels from 3.3, drop the cards below this: the P100 and V100 among them.
OLDEST_CURRENT_CAPABILITY = 7.5
TIMEOUT_SECONDS = 20  # nvidia-smi takes seconds to wake idle cards, and hangs on a lost one.


class Driver(NamedTuple):
    summary: str
    cuda: int | None = None  # the newest major version that it runs; None without a driver
    capability: float | None = None  # the compute capability of its oldest card

    @property
    def has_old_card(self) -> bool:
        return self.capability is not None and self.capability < OLDEST_CURRENT_CAPABILITY


def read_driver() -> Driver:
    if (program := shutil.which("nvidia-smi")) is None:
        return Driver("none found (nvidia-smi is not on the PATH)")
    try:
        status, cards = _output(program), _output(program, "-L")
        # Old drivers refuse this query, so the names come from another.
        queried = _output(program, "--query-gpu=compute_cap", "--format=csv,noheader")
    except (OSError, subprocess.TimeoutExpired) as error:
        return Driver(f"nvidia-smi failed: {error}")
    if not (cuda := re.search(r"CUDA[\w ]* Version: *((\d+)\.\d+)", status)):
        return Driver(f"nvidia-smi failed: {status.strip()[:200]}")
    names = re.findall(r"^GPU \d+: (.*?) \(UUID", cards, re.MULTILINE)
    capabilities = re.findall(r"^\d+\.\d+$", queried, re.MULTILINE)
    summary = f"for CUDA up to {cuda[1]}, with {', '.join(names) or 'no GPU'}"
    if capabilities:
        summary += f" (compute capability {', '.join(capabilities)})"
    return Driver(summary, int(cuda[2]), min(map(float, capabilities), default=None))


def _output(*command: str) -> str:
    return subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT_SECONDS).stdout
