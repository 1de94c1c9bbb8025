"""Pruners that earlier code stored still open, and answer as they did.

The pickles in `stored/` hold a pruner and its answers. They were made at commit c4b61e8 with
Python 3.11, XGBoost 3.2, scikit-learn 1.9 and pandas 2.3, by running this file as a script.
"""

import gzip
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from gpuboruta import ForwardSelectorCV, RecursiveEliminationCV

FOLDER = Path(__file__).parent / "stored"


def table():
    k = np.arange(120)
    X = pd.DataFrame({"wave": np.where(k % 11, np.sin(k), np.nan), "serial": 2**62 + k * 7 % 120})
    X["town"] = np.array(list("abcdefghijkl"), object)[k % 12]
    return X, np.sin(k) + (k % 12 < 5) + k * 7 % 120 / 100


def cases():
    """An unfitted pruner, X and y. The rare class made the old pruners store a scorer."""
    X, y = table()
    options = {"cv": 2, "step": 2, "random_state": 0}
    numbers = X[["wave"]].fillna(0).assign(row=X.index)
    linear = LinearDiscriminantAnalysis()  # whose own pickles open in other versions
    return {
        "elimination": (RecursiveEliminationCV(**options), X, y > 2),
        "forward": (ForwardSelectorCV(**options), X, y),
        "estimator": (RecursiveEliminationCV(linear, **options), numbers, y > 2),
    }


def answers(pruner, X):
    found = {"support": pruner.support_}
    for size in pruner.cv_results_["n_features"].tolist():
        pruner.set_n_features_to_select(size)
        found[f"output {size}"] = getattr(pruner, "predict_proba", pruner.predict)(X)
        found[f"importances {size}"] = getattr(pruner.estimator_, "feature_importances_", 0)
    return found


@pytest.mark.filterwarnings("ignore:Trying to unpickle", "ignore:(?s).*serialized model")
@pytest.mark.parametrize("name", cases())
def test_a_stored_pruner_answers_as_before_and_can_be_fitted_again(name):
    _, X, y = cases()[name]
    pruner, expected = pickle.loads(gzip.decompress((FOLDER / f"{name}.pickle.gz").read_bytes()))
    assert pruner.summary().selected.sum() == expected["support"].sum()
    for key, found in answers(pruner, X).items():
        np.testing.assert_allclose(found, expected[key], rtol=1e-5, atol=1e-6, err_msg=key)
    refitted = clone(pruner).fit(X, y)
    assert refitted.best_iteration_selection_criteria == "mean_test_score"
    assert clone(pruner.estimator_).get_params().keys() == refitted.estimator_.get_params().keys()


if __name__ == "__main__":
    for name, (pruner, X, y) in cases().items():
        expected = answers(pickle.loads(pickle.dumps(pruner.fit(X, y))), X)
        stored = gzip.compress(pickle.dumps((pruner, expected)))
        (FOLDER / f"{name}.pickle.gz").write_bytes(stored)
