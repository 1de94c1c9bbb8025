"""Target encodings, and the wording about strong features."""

import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.preprocessing import TargetEncoder

from gpuboruta import GPUBoruta, LeakWarning


def leak_warnings(column, y):
    X = pd.DataFrame({"suspect": column, "noise": np.random.default_rng(9).normal(size=len(y))})
    with warnings.catch_warnings(record=True, action="always") as caught:
        assert GPUBoruta(random_state=0, n_jobs=1).fit(X, y).support_[0]
    return [str(one.message) for one in caught if one.category is LeakWarning]


@pytest.mark.parametrize("task", ["regression", "classification"])
@pytest.mark.parametrize("seed", range(3))
def test_only_an_encoding_of_the_same_rows_is_named(task, seed):
    rng = np.random.default_rng(seed)
    towns, effects = rng.integers(100, size=(1500, 1)), rng.normal(0, 0.6, 100)
    y = rng.normal(effects[towns[:, 0]])
    y = y if task == "regression" else (y > 0.5).astype(int)
    encoder = TargetEncoder(target_type="continuous")
    half = rng.random(len(y)) < 0.5
    plain = pd.Series(y).groupby(towns[:, 0]).transform("mean")
    for encoded in (plain, encoder.fit(towns, y).transform(towns)[:, 0]):
        (message,) = leak_warnings(encoded, y)
        assert "'suspect'" in message and "target encoding" in message
    from_others = encoder.fit(towns[half], y[half]).transform(towns[~half])[:, 0]
    assert not leak_warnings(from_others, y[~half])


@pytest.mark.parametrize("n_towns", [8, 100])
@pytest.mark.parametrize("seed", range(3))
def test_log_odds_and_leaving_one_out_are_named_but_not_leaving_a_fold_out(n_towns, seed):
    rng = np.random.default_rng(seed)
    towns = rng.integers(n_towns, size=1500)
    quantity = rng.normal(rng.normal(0, 0.6, n_towns)[towns])
    for y in (quantity, (quantity > 0.5).astype(int)):
        total, size = np.bincount(towns, y)[towns], np.bincount(towns)[towns]
        assert leak_warnings((total - y) / (size - 1), y)
        folds, out_of_fold = rng.integers(5, size=len(y)), np.empty(len(y))
        for fold in range(5):
            encoder = TargetEncoder(target_type="continuous")
            encoder.fit(towns[folds != fold, None], y[folds != fold])
            out_of_fold[folds == fold] = encoder.transform(towns[folds == fold, None])[:, 0]
        assert not leak_warnings(out_of_fold, y)
    log_odds = np.log((total + 0.5) / (size - total + 0.5))
    for encoded in (log_odds, log_odds - np.log(y.mean() / (1 - y.mean()))):
        (message,) = leak_warnings(encoded, y)
        assert "target encoding" in message


def test_a_balanced_design_is_no_encoding():
    subjects, doses = np.divmod(np.arange(600), 20)
    rng, doses = np.random.default_rng(0), (doses - doses.mean()) / doses.std()
    y = rng.normal(0, 2, 30)[subjects] + 0.4 * doses + rng.normal(0, 0.1, 600)
    X = pd.DataFrame({"dose": doses, "subject": pd.Categorical(subjects)})
    with warnings.catch_warnings(record=True, action="always") as caught:
        assert GPUBoruta(random_state=0, n_jobs=1).fit(X, y - y.mean()).support_[0]
    assert not [one for one in caught if "target encoding" in str(one.message)]


def test_a_strong_marker_is_described_and_not_condemned():
    is_male = np.arange(100) % 2
    (message,) = leak_warnings(is_male * np.random.default_rng(0).lognormal(size=100), is_male)
    assert "can all but be read off 'suspect'" in message
    assert "belongs in the selection" in message and "Leave" not in message
