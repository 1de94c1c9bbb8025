"""A Polars LazyFrame serves wherever its DataFrame does."""

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context

from gpuboruta import GPUBoruta, GreedyBorutaPy, selection_stability
from tests.pruning.test_choices import BOTH, linear, quick

pl = pytest.importorskip("polars")


def inputs(**others):
    X, y = linear(p=4)
    rows = np.arange(len(y))
    eager = {"X": pl.DataFrame(X), "y": pl.DataFrame({"price": y})}
    eager["sample_weight"] = pl.DataFrame({"weight": 1.0 + rows % 2})
    eager["groups"] = pl.DataFrame({"shop": rows % 30})
    eager |= {name: pl.DataFrame(make(X, y)) for name, make in others.items()}
    return eager, {name: frame.lazy() for name, frame in eager.items()}


def test_gpuboruta_takes_lazy_targets_weights_groups_and_covariates():
    both = inputs(y=lambda X, y: {"a": y, "b": X[:, 3]}, covariates=lambda X, y: {"c": X[::-1, 0]})
    eager, lazy = (GPUBoruta(random_state=0).fit(**given).summary() for given in both)
    pd.testing.assert_frame_equal(eager, lazy)


@pytest.mark.parametrize("kind", BOTH)
def test_the_pruners_take_lazy_inputs(kind, few_trees):
    scores = []
    for given in inputs():
        selector = quick(kind, cv=2).fit(**given)
        scores.append(selector.score(given["X"], given["y"], given["sample_weight"]))
    assert scores[0] == scores[1]


@pytest.mark.parametrize("kind", BOTH)
def test_a_pruner_gives_a_lazy_x_in_the_container_that_was_set(kind, few_trees):
    _, lazy = inputs()
    selector = quick(kind, cv=2).set_output(transform="pandas")
    selected = selector.fit_transform(lazy["X"], lazy["y"])
    assert selected.columns.tolist() == selector.get_feature_names_out().tolist()
    assert len(selector.predict(lazy["X"])) == len(selected)


def test_stability_takes_lazy_inputs():
    selector = GPUBoruta(random_state=0)
    eager, lazy = (selection_stability(selector, n_subsamples=2, **given) for given in inputs())
    pd.testing.assert_series_equal(eager, lazy)


@pytest.mark.parametrize(("output", "kind"), [("polars", pl.DataFrame), ("pandas", pd.DataFrame)])
def test_a_lazy_x_comes_out_in_the_container_that_was_set(output, kind):
    eager, lazy = inputs()
    selector = GPUBoruta(random_state=0).fit(lazy["X"], lazy["y"])
    assert isinstance(selector.transform(lazy["X"]), pl.LazyFrame)
    with config_context(transform_output=output):
        assert isinstance(selector.transform(lazy["X"]), kind)
    selected = selector.set_output(transform=output).transform(lazy["X"])
    assert list(selected.columns) == selector.get_feature_names_out().tolist()
    np.testing.assert_array_equal(selected, eager["X"].to_numpy()[:, selector.support_])


def test_the_drop_in_gives_an_array_for_a_lazy_x():
    eager, lazy = inputs()
    selector = GreedyBorutaPy(random_state=0)
    selected = selector.fit_transform(lazy["X"], lazy["y"])
    np.testing.assert_array_equal(selected, eager["X"].to_numpy()[:, selector.support_])
