"""A guard against an outer cross-validation that did not stratify.

With task="auto", scikit-learn cannot know before a fit that a pruner is a classifier. On rows that
are sorted by class, its folds then test on classes that they never trained on.
"""

import numpy as np
import pandas as pd

from gpuboruta.errors import examples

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
