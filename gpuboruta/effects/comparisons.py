"""What a column's effect is an effect on: a quantity, the hazard, or one class against the rest."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from gpuboruta.backend.arrays import TINY, Array, row_products, to_host
from gpuboruta.backend.device import Device
from gpuboruta.data.outcomes import Outcome
from gpuboruta.data.study import Study
from gpuboruta.null.outputs import main_outputs
from gpuboruta.stats.factor import Factor

# Of two labels, these are the reference, which the alphabet would put after "case" or "affected".
_is_reference = re.compile(
    r"(controls?|ctrl?|ctl|con|hc|cn|nc|normal|healthy|benign|placebo|vehicle|dmso|mock|sham"
    r"|wt|wild[ _-]?type|baseline|reference|negative|neg|absent|false|pre|before|none|never|not?)"
    r"([\W_\d].*)?|non.+|un(treated|affected|exposed|infected|stimulated|vaccinated).*|.+[\W_]controls?",
    re.IGNORECASE,
).fullmatch


class Comparison(NamedTuple):
    outcome: Outcome
    level: int | None = None  # the class that is set against the rest
    label: str = ""  # of that class
    target: str = ""  # its name, where y has several
    is_one_of_many: bool = False  # classes

    @property
    def values(self) -> np.ndarray:
        """For each row: the quantity or the time, or 1 in the class and 0 outside it."""
        values = self.outcome.values
        return (values if self.level is None else values == self.level).astype(float)

    @property
    def mark(self) -> str | None:
        """What sets it apart from y's other comparisons, if there are any."""
        parts = [self.target, self.label * self.is_one_of_many]
        return "=".join(filter(None, parts)) or None


class Comparisons:
    """All that y offers, and for each column the one in which it stands out most."""

    def __init__(self, study: Study, target_names: Sequence[str], device: Device) -> None:
        targets = study.y.T if study.y.ndim == 2 else [study.y]
        varying = [k for k, labels in enumerate(targets) if (labels != labels[0]).any()]
        self._by_outcome = [
            _comparisons(outcome, targets[k], target_names[k] * (len(targets) > 1))
            for outcome, k in zip(study.outcomes, varying, strict=True)
        ]
        self.all = [comparison for some in self._by_outcome for comparison in some]
        several = self._by_outcome if len(self.all) > 1 else []
        self._correlators = [_correlator(some, device) for some in several]

    def strongest(self, scores: Array) -> np.ndarray:
        """Positions in `all`, for columns x rows that are adjusted for the design."""
        sizes = np.hstack([correlate(scores) for correlate in self._correlators])
        return np.abs(sizes).argmax(axis=1)


def second_of_two(labels: Sequence[object]) -> int:
    """The position of the label that is compared with the other: the later, unless a control."""
    words = [str(label).strip() for label in labels]
    is_negation = [word == f"not {other}" for word, other in zip(words, words[::-1], strict=True)]
    for is_reference in (is_negation, [bool(_is_reference(word)) for word in words]):
        if sum(is_reference) == 1:
            return is_reference.index(False)
    is_text = any(isinstance(label, str) for label in labels)
    return int(np.argmax(np.array([str(label) if is_text else label for label in labels])))


def spelled(label: object) -> str:
    return str(label).removesuffix(".0") if isinstance(label, float | np.floating) else str(label)


def _comparisons(outcome: Outcome, given: np.ndarray, target: str) -> list[Comparison]:
    if outcome.task != "classification":
        return [Comparison(outcome, target=target)]
    levels, first_rows = np.unique(outcome.values, return_index=True)
    labels = list(given[first_rows])
    chosen = [second_of_two(labels)] if len(levels) == 2 else range(len(levels))
    return [
        Comparison(outcome, levels[k], spelled(labels[k]), target, len(levels) > 2) for k in chosen
    ]


def _correlator(comparisons: list[Comparison], device: Device) -> Callable[[Array], np.ndarray]:
    """From columns x rows to columns x one target's comparisons, up to each column's scale."""
    outcome = comparisons[0].outcome
    if len(comparisons) == 1:
        output = main_outputs([outcome])
        scaled = device.put(output / (output.std() + TINY))
        return lambda scores: to_host(row_products(scores, scaled))
    classes = Factor.of(outcome.values)
    shares = np.bincount(classes.levels) / len(classes.levels)
    classes = classes.to(device)
    return lambda scores: to_host(classes.sums(scores)) / np.sqrt(shares * (1 - shares))
