"""Inputs to `fit` that may mean something else, and names and shapes that must survive it."""

import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

from gpuboruta import DependenceWarning, GPUBoruta

RNG = np.random.default_rng(0)
X = RNG.normal(size=(200, 4))
Y = X[:, 0] + RNG.normal(0, 0.3, 200)


def names_depth(X, y, **design):
    with warnings.catch_warnings(record=True, action="always") as caught:
        GPUBoruta(random_state=0).fit(X, y, **design)
    return any(w.category is DependenceWarning and "depth" in str(w.message) for w in caught)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_matrix, pl.DataFrame])
@pytest.mark.parametrize("n_rows", [50, 200])
def test_fit_names_depth(container, n_rows):
    rng, arm = np.random.default_rng(0), np.arange(n_rows) % 2
    depth = rng.lognormal(0, 0.35, n_rows) * (1 + arm)
    counts = rng.poisson(np.outer(depth, rng.lognormal(2, 1, 60)))
    assert names_depth(container(counts), arm, sample_weight=np.arange(n_rows) > 2)
    assert not names_depth(container(counts), arm, covariates=counts.sum(axis=1))


def test_a_broad_signal_in_both_directions_is_not_called_depth():
    rng, arm = np.random.default_rng(0), np.arange(200) % 2
    folds = np.where(arm[:, None], np.resize([3, 3, 0.3], 60), 1)
    assert not names_depth(rng.poisson(10 * folds * rng.lognormal(0, 0.3, (200, 1))), arm)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("event_type", [bool, int])
def test_a_frame_of_time_and_event_is_not_taken_for_two_targets(frame, event_type):
    y = frame({"months": np.exp(-Y), "died": (np.arange(200) % 3 > 0).astype(event_type)})
    with pytest.raises(ValueError, match=r"task='survival'.*task='regression'"):
        GPUBoruta().fit(X, y)
    for task in ("survival", "regression"):
        selector = GPUBoruta(task=task, random_state=0).fit(X, y)
        assert selector.task_ == task and selector.support_[0]


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_infinities_in_a_confirmed_column_raise_no_warning():
    clipped = np.where(abs(X) > 1.5, np.sign(X) * np.inf, X)
    assert GPUBoruta(random_state=0).fit(clipped, Y).support_[0]


def test_an_empty_selection_keeps_the_rows_that_its_library_can():
    frame = pl.DataFrame(np.ones((200, 3)))
    selector = GPUBoruta(random_state=0).fit(frame, Y)
    shape = frame.drop(frame.columns).shape  # Older Polars has no rows without columns.
    assert selector.transform(frame).shape == shape
    assert selector.transform(frame.lazy()).collect().shape == shape
    assert selector.transform(pa.table(frame.to_dict(as_series=False))).shape == (200, 0)


def test_a_multiindex_gives_its_levels_as_names():
    columns = pd.MultiIndex.from_tuples([("price", "mean"), ("price", 9), ("n", ""), ("n", "sd")])
    frame = pd.DataFrame(X, columns=columns)
    selector = GPUBoruta(random_state=0).fit(frame, Y + X[:, 1] + X[:, 2]).top(3)
    assert selector.get_feature_names_out().tolist() == ["price_mean", "price_9", "n"]
    assert selector.transform(frame).columns.equals(columns[:3])
