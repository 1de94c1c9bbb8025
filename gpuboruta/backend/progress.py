"""Progress bars: a notebook's own widgets where it has them, and else text on stderr."""

import warnings
from collections.abc import Iterable
from typing import Any

with warnings.catch_warnings(action="ignore"):  # about a notebook that has no widgets
    from tqdm import auto


def progress_bar(steps: Iterable[Any] | None, label: str, *, is_shown: bool, **options: Any) -> Any:
    """A tqdm bar over `steps`, or one to update by hand. `options` are tqdm's."""
    return auto.tqdm(steps, desc=label, disable=not is_shown, **options)
