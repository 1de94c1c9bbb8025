import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from gpuboruta.best_iteration_selection import (
    select_best_by_key,
    select_best_by_mean_test_score_and_overfit,
    select_best_by_n_features_and_score,
    select_best_by_one_standard_error,
    select_best_within_tolerance,
)

OVERFIT, FEW = select_best_by_mean_test_score_and_overfit, select_best_by_n_features_and_score
ONE_ERROR = select_best_by_one_standard_error
CRITERIA = [OVERFIT, FEW, ONE_ERROR, select_best_by_key, select_best_within_tolerance]


def results(sizes, test, train=None, spread=0.04):
    table = {"n_features": sizes, "mean_test_score": test, "mean_train_score": train or test}
    table["std_test_score"] = [spread] * len(sizes)
    return table | {f"split{k}_test_score": test for k in range(4)}


def test_overfit_gives_up_a_little_score_for_a_smaller_gap():
    assert OVERFIT(results([9, 6, 3], [0.9, 0.89, 0.6], [1, 0.9, 0.65])) == 6


def test_equal_rank_sums_go_to_the_higher_score_then_the_earlier_row():
    assert FEW(results([3, 6, 9], [0.7, 0.8, 0.9])) == 9
    assert OVERFIT(results([6, 3, 9], [0.8, 0.8, 0.8])) == 6


def test_one_standard_error_divides_the_spread_by_the_root_of_the_folds():
    table = results([9, 6, 3, 1], [0.9, 0.885, 0.875, 0.5])
    assert ONE_ERROR(table) == 6
    assert ONE_ERROR(table | {"std_test_score": [0.06, 0, 0, 9]}) == 3


@pytest.mark.parametrize(("spread", "size"), [(0.2, 6), (0.002, 9), (0, 12)])
def test_the_tolerance_is_the_less_of_a_standard_error_and_a_share_of_the_rise(spread, size):
    table = results([12, 9, 6, 3, 1], [0.9, 0.8995, 0.895, 0.88, 0.5], spread=spread)
    assert select_best_within_tolerance(table) == size


def test_a_key_ties_to_fewer_features_despite_rounding():
    assert select_best_by_key(results([9, 3, 1], [0.1 + 0.2, 0.3, 0.2])) == 3


@pytest.mark.parametrize("seed", range(30))
def test_rank_sums_agree_with_pandas(seed):
    rng = np.random.default_rng(seed)
    test, train = rng.integers(4, size=(2, 8)) / 4
    test[rng.integers(8)] = np.nan
    frame = pd.DataFrame(results(rng.permutation(8) + 1, list(test), list(train)))
    for criterion, cost in ((OVERFIT, pd.Series(train - test)), (FEW, frame.n_features)):
        total = frame.mean_test_score.rank(ascending=False) + cost.rank()
        best = frame.assign(total=total, worse=-test).sort_values(["total", "worse"], kind="stable")
        assert criterion(frame.to_dict("list")) == best.n_features.iloc[0]


@pytest.mark.parametrize("criterion", CRITERIA)
def test_nan_never_wins(criterion):
    answer = criterion(results(np.array([1, 2, 3]), [np.nan, 0.1, np.nan]))
    assert answer == 2
    assert type(answer) is int
    with pytest.raises(ValueError, match="all NaN"):
        criterion(results([1, 2], [np.nan, np.nan]))


@pytest.mark.parametrize(
    ("criterion", "key"),
    [(criterion, key) for criterion in CRITERIA for key in ("n_features", "mean_test_score")]
    + [(OVERFIT, "mean_train_score"), (ONE_ERROR, "std_test_score")],
)
def test_a_missing_key_is_named(criterion, key):
    table = results([1, 2], [0.5, 0.6])
    del table[key]
    with pytest.raises(KeyError, match=f"no '{key}'"):
        criterion(table)


def test_the_module_is_light():
    code = (
        "import sys, gpuboruta; gpuboruta.best_iteration_selection.select_best_by_key;"
        "assert not {'sklearn', 'xgboost', 'pandas', 'scipy'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
