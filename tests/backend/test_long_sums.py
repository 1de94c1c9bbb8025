"""A GPU may add along the rows in order, which in float32 turns a sorted y into signal."""

import numpy as np
import pytest

from gpuboruta import GPUBoruta
from gpuboruta.backend.arrays import LONGEST_FLOAT32_SUM, row_products
from tests import strict_cupy


def sorted_target(n_rows):
    y = (np.arange(n_rows) > n_rows / 3).astype(np.float32)
    return (y - y.mean())[None] / y.std()


def test_the_stand_in_loses_the_digits_that_products_in_parts_keep(fake_cupy):
    target, ones = fake_cupy.asarray(sorted_target(10**6)), fake_cupy.ones((1, 10**6), "float32")
    assert abs((target @ ones.T).get().item()) > 1000  # a standard deviation of such a sum
    assert abs(row_products(target, ones).get().item()) < 100


@pytest.mark.parametrize("n_rows", [5, LONGEST_FLOAT32_SUM, 2 * LONGEST_FLOAT32_SUM, 20_001])
def test_products_in_parts_are_the_plain_product(n_rows):
    rng = np.random.default_rng(0)
    first, second = rng.normal(size=(3, n_rows)), rng.normal(size=(4, n_rows))
    np.testing.assert_allclose(row_products(first, second), first @ second.T)
    np.testing.assert_allclose(row_products(first[0], second), second @ first[0])


def test_noise_in_a_tall_table_that_is_sorted_by_class_is_not_confirmed(cupy):
    X = np.random.default_rng(0).standard_normal((400_000, 16), np.float32)
    selector = GPUBoruta(device="cuda", random_state=0).fit(X, sorted_target(len(X))[0] > 0)
    assert selector.n_features_ == 0


@pytest.mark.parametrize("design", ["none", "covariates", "groups", "series", "survival"])
def test_no_product_runs_along_all_the_rows(fake_cupy, design):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3 * LONGEST_FLOAT32_SUM, 6))
    noise = rng.normal(size=len(X))
    if design == "series":
        X[:, 3:], noise = X[:, 3:].cumsum(axis=0), noise.cumsum() / 100
    y = X[:, 0] + X[:, 1] * X[:, 2] + noise
    if design == "survival":
        y = np.rec.fromarrays([rng.random(len(y)) < 0.8, np.exp(-y)])
    given = {"covariates": rng.normal(size=len(X)), "groups": np.arange(len(X)) // 2}
    arguments = {design: given[design]} if design in given else {}
    selector = GPUBoruta(device="cuda", keep="needed", random_state=0).fit(X, y, **arguments)
    assert selector.support_[:3].all()
    assert max(strict_cupy.traffic.summed_terms) <= LONGEST_FLOAT32_SUM
