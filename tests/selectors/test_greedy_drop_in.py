"""Programs written for greedyboruta 1.0, with only the import changed."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

from benchmarks import kinds
from gpuboruta import GreedyBorutaPy

X, Y, _ = kinds.copies(np.random.default_rng(0))
X = X[:, 3:11]
FRAME = pd.DataFrame(X, columns=list("abcdefgh"))
SEEN = []


class Recorder(BaseEstimator):
    """Its importance is the correlation with y, and it keeps what it was given."""

    def __init__(self, n_estimators=1, max_depth=None):
        self.n_estimators, self.max_depth = n_estimators, max_depth

    def fit(self, X, y):
        SEEN.append((self.n_estimators, X))
        self.feature_importances_ = np.abs(np.corrcoef(X.T, y)[-1, :-1])
        return self


@pytest.mark.parametrize(
    "estimator", [RandomForestClassifier(max_depth=5), DecisionTreeClassifier(), None], ids=str
)
def test_the_published_interface(estimator):
    selector = GreedyBorutaPy(estimator, 30, 100, 0.05, True, 1, 0, 0).fit(X, Y)
    assert selector.support_[:2].all()
    assert selector.max_iter == 8
    assert selector.n_features_ == selector.support_.sum()
    assert not selector.support_weak_.any()
    np.testing.assert_array_equal(selector.ranking_, 2 - selector.support_)
    np.testing.assert_array_equal(selector.transform(X), X[:, selector.support_])
    assert not hasattr(estimator, "feature_importances_")
    assert not hasattr(clone(selector), "max_iter")


def test_return_df():
    selector = GreedyBorutaPy(Recorder(), random_state=0)
    selected = selector.fit_transform(FRAME, pd.Series(Y, index=FRAME.index + 1000), return_df=True)
    pd.testing.assert_frame_equal(selected, FRAME.loc[:, selector.support_])
    assert isinstance(selector.transform(FRAME), np.ndarray)


def test_arrays_and_frames_can_be_mixed_without_a_warning(recwarn):
    selector = GreedyBorutaPy(Recorder(), random_state=0).fit(X, Y)
    assert list(selector.transform(FRAME, return_df=True))[:2] == ["a", "b"]
    assert selector.fit(FRAME, Y).transform(X).shape == (len(X), selector.n_features_)
    assert not recwarn


def test_reordered_labels_are_still_refused():
    with pytest.raises(ValueError, match="different order"):
        GreedyBorutaPy(Recorder()).fit(FRAME, pd.Series(Y)[::-1])


@pytest.mark.parametrize(("depth", "n_trees"), [(None, 40), (5, 80)])
def test_each_round_fits_all_columns_and_separately_shuffled_shadows(depth, n_trees):
    SEEN.clear()
    GreedyBorutaPy(Recorder(max_depth=depth), "auto", bonferroni=False, random_state=0).fit(X, Y)
    assert [count for count, _ in SEEN] == [n_trees] * 5
    for _, both in SEEN:
        assert sorted(np.sort(both, axis=0)[0]) == sorted([*X.min(axis=0)] * 2)
        # The two equal columns stay equal, and their shadows do not.
        assert len(np.unique(both, axis=1).T) == 15
