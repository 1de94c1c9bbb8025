"""Any y as *outputs*: vectors whose least-squares fit the screens and the trees can share."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from gpuboruta.backend.arrays import chunks
from gpuboruta.data.outcomes import Outcome
from gpuboruta.null.adjustment import Adjustment
from gpuboruta.null.survival import Survival

MAX_MAIN_CLASSES = 8  # Past this, classes share the main outputs, and get their own as well.
MAX_MAIN_OUTPUTS = 32  # Every step pays for each of these. Further ones are only screened.
COMMON_VALUE_SHARE = 0.2  # A value this common, such as no claim, is apart from the others' size.
MIN_BALANCED_ROWS = 10  # A smaller class counts for less, as it is mostly noise.


class Family(NamedTuple):
    """Outputs that are scored together, by the best of them and by their sum."""

    build: Callable[[], np.ndarray]  # outputs x rows; called late, as classes can be thousands
    n_outputs: int
    share: float  # of the weight of the families beside it
    by_class: bool = False  # whether the outputs are the indicators of one target's classes


def main_outputs(outcomes: Sequence[Outcome]) -> np.ndarray:
    """Outputs x rows: normal scores of each quantity, and indicators of each target's classes."""
    outputs: list[np.ndarray] = []
    for outcome in outcomes:
        if len(outputs) < MAX_MAIN_OUTPUTS:
            outputs.extend(_outputs(outcome))
    return np.array(outputs[:MAX_MAIN_OUTPUTS], np.float32)


def balanced_outputs(outcomes: Sequence[Outcome]) -> np.ndarray | None:
    """Outputs x rows in which a rare class has as much variance as a common one.

    None unless y is one target with so many classes that they share the main outputs.
    """
    if len(outcomes) > 1 or not _has_many_classes(outcomes[0]):
        return None
    classes = outcomes[0].values
    sizes = np.bincount(classes)
    n_outputs = min(len(sizes), MAX_MAIN_OUTPUTS)
    indicators = _indicators(_ranks_by_size(classes) % n_outputs, 0, n_outputs)
    return indicators * (np.maximum(sizes, MIN_BALANCED_ROWS) ** -0.5).astype(np.float32)[classes]


def count_main_outputs(outcomes: Sequence[Outcome]) -> int:
    return min(sum(map(_n_outputs, outcomes)), MAX_MAIN_OUTPUTS)


def further_families(outcomes: Sequence[Outcome], max_outputs: int) -> list[Family]:
    """What the main outputs could miss, in families of at most `max_outputs`.

    These are the other reading of whole numbers, each one of many classes, the size of a quantity
    that is mostly one value, and the targets past the limit.
    """
    kinds: list[list[Family]] = []
    left_over: list[np.ndarray] = []
    sizes: list[np.ndarray] = []
    n_main = 0
    for outcome in outcomes:
        readings = [outcome, outcome.alternative] if outcome.alternative else [outcome]
        n_main += _n_outputs(outcome)
        for reading in readings:
            is_main = reading is outcome and n_main <= MAX_MAIN_OUTPUTS
            if reading.task == "regression":
                sizes.extend(_sizes(reading.values))
            if _has_many_classes(reading):
                kinds.append(_class_families(reading.values, max_outputs))
            elif not is_main:
                left_over.extend(_outputs(reading))
    for outputs in filter(None, (left_over, sizes)):
        parts = [outputs[part] for part in chunks(len(outputs), max_outputs)]
        kinds.append([Family(partial(np.array, part, np.float32), len(part), 1) for part in parts])
    return [
        family._replace(share=1 / len(kinds) / len(families))
        for families in kinds
        for family in families
    ]


def quantity_positions(outcomes: Sequence[Outcome]) -> list[int]:
    """Which of the main outputs are quantities, and so have a spread apart from their mean."""
    starts = np.cumsum([0, *map(_n_outputs, outcomes)]).tolist()
    is_quantity = [outcome.task == "regression" for outcome in outcomes]
    return [k for k, yes in zip(starts, is_quantity, strict=False) if yes and k < MAX_MAIN_OUTPUTS]


def normal_scores(values: np.ndarray) -> np.ndarray:
    """Ranks on a normal scale (van der Waerden, 1952), which no outlier or skew can dominate."""
    _, position, counts = np.unique(values, return_inverse=True, return_counts=True)
    return ndtri((counts.cumsum() - counts / 2) / len(values))[position]


def _n_outputs(outcome: Outcome) -> int:
    if outcome.task != "classification" or outcome.values.max() == 1:
        return 1
    return min(int(outcome.values.max()) + 1, MAX_MAIN_CLASSES)


def _outputs(outcome: Outcome) -> np.ndarray:
    if outcome.task == "regression":
        return normal_scores(outcome.values)[None]
    if outcome.task == "survival":
        return Survival(outcome, None, Adjustment.of(len(outcome.values))).martingale_residuals()
    return _indicators(_ranks_by_size(outcome.values) % MAX_MAIN_CLASSES, 0, _n_outputs(outcome))


def _has_many_classes(outcome: Outcome) -> bool:
    return outcome.task == "classification" and bool(outcome.values.max() >= MAX_MAIN_CLASSES)


def _ranks_by_size(classes: np.ndarray) -> np.ndarray:
    """For each row, its class's place from the largest down."""
    return np.argsort(np.argsort(-np.bincount(classes), kind="stable"))[classes]


def _indicators(classes: np.ndarray, first: int, stop: int) -> np.ndarray:
    return (np.arange(first, stop)[:, None] == classes).astype(np.float32)


def _class_families(classes: np.ndarray, max_outputs: int) -> list[Family]:
    families = []
    for part in chunks(int(classes.max()) + 1, max_outputs):
        build = partial(_indicators, classes, part.start, part.stop)
        families.append(Family(build, part.stop - part.start, share=1, by_class=True))
    return families


def _sizes(values: np.ndarray) -> Iterator[np.ndarray]:
    distinct, counts = np.unique(values, return_counts=True)
    if counts.max() >= COMMON_VALUE_SHARE * len(values) and len(distinct) > 3:
        is_other = values != distinct[counts.argmax()]
        sizes = np.zeros(len(values))
        sizes[is_other] = normal_scores(values[is_other])
        yield sizes
