"""Progress bars: a notebook's own widgets where it has them, and else text on stderr."""

import warnings
from collections.abc import Iterable

with warnings.catch_warnings(action="ignore"):  # about a notebook that has no widgets
    from tqdm import auto


def progress_bar(
    steps: Iterable | None, label: str, *, is_shown: bool, **options: object
) -> auto.tqdm:
    """A tqdm bar over `steps`, or one to update by hand. `options` are tqdm's."""
    return auto.tqdm(steps, desc=label, disable=not is_shown, **options)
