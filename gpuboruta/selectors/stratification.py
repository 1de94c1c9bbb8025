"""Guards against an outer cross-validation that did not stratify.

With task="auto", scikit-learn cannot know before a fit that a pruner is a classifier. On rows that
are sorted by class, its folds then test on classes that they never trained on.
"""

import traceback
import warnings

import numpy as np
import pandas as pd

from gpuboruta.errors import examples
from gpuboruta.pruning.sample import Sample

MAX_UNSEEN_SHARE = 0.5  # A rare class may be missing from a fold, but not those of most rows.


def refuse_unseen_classes(labels: np.ndarray, classes: np.ndarray) -> None:
    """For `score`, which would otherwise give 0 without a word."""
    is_unseen = ~pd.Series(labels).isin(classes.tolist()).to_numpy()
    if is_unseen.mean() > MAX_UNSEEN_SHARE:
        unseen = examples(pd.unique(labels[is_unseen]))
        raise ValueError(
            f"Most of y is in classes that fit never saw: {unseen}. Pass task='classification', "
            "so that scikit-learn stratifies its folds, or task='regression' if y is a quantity."
        )


def warn_of_unstratified_folds(sample: Sample) -> None:
    """For `fit`, as a scorer of the caller's own never reaches `score`."""
    if _is_sorted_by_class(sample) and _is_inside_cross_validation():
        warnings.warn(
            "The rows are sorted by class, and with task='auto' scikit-learn does not stratify a "
            "number of folds, so the scores may be far too low. Pass task='classification'.",
            stacklevel=3,
        )


def _is_sorted_by_class(sample: Sample) -> bool:
    if sample.classes is None:
        return False
    n_changes = np.count_nonzero(np.diff(sample.numbers))
    return bool(n_changes < len(sample.classes))


def _is_inside_cross_validation() -> bool:
    modules = (frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_stack(None))
    return any(name.startswith("sklearn.model_selection") for name in modules)
