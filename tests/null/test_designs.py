"""A design confirms no noise, and loses nothing that a textbook test finds."""

import numpy as np
import pandas as pd
import pytest

from benchmarks import dependent
from benchmarks.calibration import recall_and_false_share
from gpuboruta import GPUBoruta, SmallSampleWarning


def sites_that_move_everything(rng):
    site, X = rng.integers(5, size=500), rng.normal(size=(500, 16))
    y = rng.normal(2 * X[:, 0] + X[:, 1] + 2 * site)
    return X + 1.2 * site[:, None], y, 2, {"covariates": site.astype(str)}


def age_that_moves_everything(rng):
    age, X = rng.uniform(20, 80, 500), rng.normal(size=(500, 16))
    y = rng.normal(2 * X[:, 0] + X[:, 1] + age / 6)
    return X + age[:, None] / 10, y, 2, {"covariates": age}


def plates_with_decimal_numbers(rng):
    plate, X = rng.integers(150, size=900), rng.normal(size=(900, 60))
    shift = rng.normal(size=150)[plate]
    X[:, 3:] += shift[:, None]
    return X, rng.normal(shift + 0.4 * X[:, :3].sum(axis=1)), 3, {"covariates": 7 + plate / 10}


def one_huge_group(rng):
    groups = rng.permutation(np.repeat(np.arange(41), [900] + [10] * 40))
    X = rng.normal(0.7 * rng.normal(size=(41, 100))[groups])
    y = rng.normal(0.3 * X[:, :3].sum(axis=1) + 0.6 * rng.normal(size=41)[groups])
    return X, y, 3, {"groups": groups}


def effects_that_differ_by_donor(rng):
    donor = np.repeat(np.arange(40), np.ceil(rng.lognormal(3, 1, 40)).astype(int) + 3)
    treated = rng.integers(2, size=len(donor))
    X = rng.normal(0.5 * rng.normal(size=(40, 100))[donor] * (2 * treated[:, None] - 1))
    X[:, :3] += 2 * treated[:, None]
    return X, treated, 3, {"groups": donor}


def weighted_couples(rng):
    X, couple = rng.normal(size=(300, 80)), np.arange(300) // 2
    y = rng.normal(X[:, :2].sum(axis=1) + 0.3 * rng.normal(size=150)[couple], 0.4)
    return X, y, 2, {"groups": couple, "sample_weight": rng.lognormal(0, 1, 300)}


def before_and_after(rng, argument="groups", kind=int):
    patient, visit = np.arange(72) // 2, np.arange(72) % 2
    X = rng.normal(3 * rng.normal(size=(36, 150))[patient], 0.5)
    X[:, :15] += 0.9 * visit[:, None]
    rows = np.sort(rng.permutation(72)[5:])
    return X[rows], visit[rows], 15, {argument: (500 + patient[rows]).astype(kind)}


def patients_as_a_category(rng):
    return before_and_after(rng, "covariates", str)


def patients_as_numbers(rng):
    return before_and_after(rng, "covariates")


def a_dozen_pairs_and_overwhelming_effects(rng):
    patient, visit = np.arange(28) // 2, np.arange(28) % 2
    X = rng.normal(rng.normal(size=(14, 200))[patient], 0.4)
    X[:, :8] += 3 * visit[:, None]
    return X, visit, 8, {"covariates": patient.astype(str)}


def rare_variants_and_few_cases(rng):
    batch = rng.integers(4, size=5000)
    y = rng.random(5000) < np.where(batch, 0.01, 0.06)
    X = (rng.random((5000, 200)) < np.where(batch, 0.001, 0.01)[:, None]).astype(float)
    for column in range(3):
        X[:, column] = 0
        X[[*rng.choice(np.flatnonzero(y), 10), *rng.choice(5000, 6)], column] = 1
    return X, y, 3, {"covariates": batch}


def one_bad_row(rng):
    """Three measures of one size, of which one is 0 in the largest item."""
    size, X = rng.normal(size=3000), rng.normal(size=(3000, 12))
    X[:, :3] = size[:, None] + 0.03 * X[:, :3]
    y = rng.normal(size + 0.02 * X[:, 3] + 0.02 * X[:, 4], 0.08)
    X[size.argmax(), :2] = -8
    return X, y, 5, {}


@pytest.mark.parametrize(
    "make",
    [
        sites_that_move_everything,
        age_that_moves_everything,
        plates_with_decimal_numbers,
        one_huge_group,
        effects_that_differ_by_donor,
        weighted_couples,
        before_and_after,
        patients_as_a_category,
        patients_as_numbers,
        a_dozen_pairs_and_overwhelming_effects,
        rare_variants_and_few_cases,
        one_bad_row,
    ],
)
def test_the_true_columns_are_found_and_few_others(make):
    recall, false_share = recall_and_false_share(make, 10)
    if false_share > 0.15:  # Ten seeds may show that by chance.
        recall, false_share = recall_and_false_share(make, 60)
    assert recall >= 0.85
    assert false_share <= 0.15


@pytest.mark.parametrize(
    "spelling",
    [
        [-1, 0, 1],
        [1, 2, 3],
        [0, 0.5, 1],
        ["AA", "AG", "GG"],
        ["C/C", "T/C", "T/T"],
        "ARG",
        "AHB",
        ["0/0", "0|1", "1/1"],
        ["AA", "Aa", "aa"],
    ],
)
def test_genotypes_give_one_result_however_they_are_written(spelling):
    calls, y, _, _ = dependent.populations(np.random.default_rng(0))
    calls = calls[:400, :700]
    written = np.array(list(spelling))[calls]
    usual, other = (GPUBoruta(random_state=0).fit(X, y[:400]) for X in (calls, written))
    assert "mixed model" in other.dependence_["kinship"]
    np.testing.assert_allclose(other.scores_, usual.scores_, rtol=1e-3, atol=1e-3)
    np.testing.assert_allclose(other.summary().effect, usual.summary().effect, rtol=1e-3)


def test_a_polygenic_trait_in_unrelated_people_keeps_its_signal():
    rng = np.random.default_rng(0)
    calls = rng.binomial(2, rng.uniform(0.1, 0.5, 2000), (2500, 2000)).astype(np.int8)
    y = rng.normal(calls[:, :600] @ rng.normal(0, 0.1, 600))
    checked, free = (
        GPUBoruta(dependence=mode, random_state=0).fit(calls, y) for mode in ("auto", "none")
    )
    assert free.n_features_ > 40
    np.testing.assert_array_equal(checked.support_, free.support_)


@pytest.mark.parametrize("switch_chance", [0, 0.003, 0.02])
def test_one_regions_variants_keep_their_peak(switch_chance):
    rng = np.random.default_rng(0)
    founders = rng.random((10, 600)) < rng.uniform(0.2, 0.5, 600)
    stretches = (rng.random((2, 1200, 600)) < switch_chance).cumsum(axis=2)
    copied = np.take_along_axis(rng.integers(10, size=stretches.shape), stretches, axis=2)
    calls = founders[copied, np.arange(600)].sum(axis=0)
    causal = 250 + calls[:, 250:350].std(axis=0).argmax()
    y = rng.normal(0.25 * calls[:, causal])
    checked, free = (
        GPUBoruta(dependence=mode, random_state=0).fit(calls, y) for mode in ("auto", "none")
    )
    assert checked.pvalues_[causal] == free.pvalues_[causal] < 1e-5


def test_a_small_p_value_hardly_moves_with_the_seed():
    calls, y, _, _ = dependent.siblings(np.random.default_rng(0))
    fits = [GPUBoruta(random_state=seed).fit(calls, y + calls[:, 0] / 4) for seed in range(6)]
    logs = np.log10([selector.pvalues_[0] for selector in fits])
    assert logs.max() < -10
    assert np.ptp(logs) < 1


@pytest.mark.parametrize(("n_rows", "groups"), [(18, None), (200, np.arange(200) % 10)])
def test_a_result_from_few_rows_or_groups_says_so_though_it_is_not_empty(n_rows, groups):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(n_rows, 20)))
    with pytest.warns(SmallSampleWarning, match="too few.*(limma|pseudobulk)"):
        assert GPUBoruta(random_state=0).fit(X, X[0] + X[1] / 9, groups=groups).support_[0]


def test_the_refusal_of_too_few_rows_names_a_method_for_them():
    with pytest.raises(ValueError, match=r"Too few rows.*limma"):
        GPUBoruta().fit(np.eye(6), [0, 0, 0, 1, 1, 1])
