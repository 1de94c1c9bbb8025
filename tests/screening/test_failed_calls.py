"""A genotype that could not be called is no evidence, and a dosage counts as it is."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import ExtraTreesClassifier

from gpuboruta import ColumnSource, GPUBoruta


class Genotypes(ColumnSource):
    holds_genotypes = True

    def __init__(self, dosages, *, has_calls):
        self.dosages, self.shape, self.has_calls = dosages, dosages.shape, has_calls

    def read(self, columns):
        return self.dosages[:, columns]

    def read_calls(self, columns):
        return np.nan_to_num(self.read(columns), nan=-1).astype(np.int8) if self.has_calls else None


def failing_in_cases(seed, n_variants, n_rows=3000):
    """Variant 0 is causal. It and the next 40 fail in a tenth of the cases."""
    rng = np.random.default_rng(seed)
    calls = rng.binomial(2, rng.uniform(0.1, 0.5, n_variants), (n_rows, n_variants)).astype(float)
    y = rng.logistic(0.7 * calls[:, 0]) > 0.5
    calls[:, :41][(rng.random((n_rows, 41)) < 0.1) & y[:, None]] = np.nan
    return rng, calls, y


def as_declared_frame(calls):
    frame = pd.DataFrame(calls)
    frame.attrs["holds_genotypes"] = True
    return frame


@pytest.mark.parametrize(
    ("n_variants", "container", "params"),
    [
        (600, np.asarray, {}),
        (600, np.asarray, {"dependence": "none", "screen": False}),
        (60, as_declared_frame, {}),
        (60, lambda calls: Genotypes(calls, has_calls=True), {}),
        (60, lambda calls: Genotypes(calls * 0.93, has_calls=False), {}),
    ],
)
@pytest.mark.parametrize("has_covariates", [False, True])
def test_calls_that_fail_in_cases_are_not_confirmed(n_variants, container, params, has_covariates):
    n_false = 0
    for seed in range(3):
        rng, calls, y = failing_in_cases(seed, n_variants)
        covariates = rng.normal(y) if has_covariates else None
        selector = GPUBoruta(random_state=seed, **params)
        selector.fit(container(calls), y, covariates=covariates)
        assert selector.support_[0]
        n_false += selector.support_[1:41].sum()
    assert n_false <= 2


def test_nor_does_an_estimator_see_them():
    _, calls, y = failing_in_cases(0, 45, 800)
    trees = ExtraTreesClassifier(max_depth=3)
    selector = GPUBoruta(estimator=trees, n_estimators=30, random_state=0)
    assert selector.fit(as_declared_frame(calls), y).support_[1:41].sum() <= 3


def test_both_devices_leave_them_out(cupy):
    _, calls, y = failing_in_cases(0, 60)
    for X in (Genotypes(calls, has_calls=True), Genotypes(calls * 0.93, has_calls=False)):
        selector = GPUBoruta(device="cuda", random_state=0).fit(X, y)
        assert selector.support_[0] and selector.support_[1:41].sum() <= 1


@pytest.mark.parametrize("has_calls", [False, True])
def test_frequencies_count_the_called_alone(has_calls):
    _, calls, y = failing_in_cases(0, 60, 5000)
    calls[:, 59] = np.nan
    table = GPUBoruta(random_state=0).fit(Genotypes(calls, has_calls=has_calls), y).summary()
    expected = pd.DataFrame(calls).mean() / 2
    np.testing.assert_allclose(table.sort_index().effect_allele_frequency, expected)


def test_the_noise_of_imputation_near_zero_is_no_evidence():
    rng = np.random.default_rng(0)
    calls, y = rng.binomial(2, 0.1, (2000, 50)), rng.random(2000) < 0.5
    dosages = abs(calls - rng.random(calls.shape) * np.where(y, 0.02, 0.01)[:, None])
    assert not GPUBoruta(random_state=0).fit(Genotypes(dosages, has_calls=False), y).n_features_


@pytest.mark.parametrize("where", ["all cases", "one population's cases"])
@pytest.mark.parametrize("is_population_known", [True, False])
def test_failures_are_no_evidence_among_populations_either(where, is_population_known):
    n_false = 0
    for seed in range(3):
        rng = np.random.default_rng(seed)
        population = rng.integers(2, size=3000)
        frequencies = rng.uniform(0.2, 0.8, (2, 600))
        frequencies[:, 1:41] = [[0.1], [0.9]]
        calls = rng.binomial(2, frequencies[population]).astype(float)
        y = rng.logistic(0.7 * (calls[:, 0] - 1)) > 0
        is_prone = y & ((population == 0) | (where == "all cases"))
        calls[:, 1:41][(rng.random((3000, 40)) < 0.3) & is_prone[:, None]] = np.nan
        covariates = population if is_population_known else None
        selector = GPUBoruta(random_state=seed).fit(calls, y, covariates=covariates)
        assert selector.support_[0]
        n_false += selector.support_[1:].sum()
    assert n_false <= 3
