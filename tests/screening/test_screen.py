"""The screen's products against shadows that are really built, and against textbook tests."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from gpuboruta import GPUBoruta
from gpuboruta.backend.device import CPU
from gpuboruta.backend.workers import Workers
from gpuboruta.data.coded_table import CodedTable
from gpuboruta.data.study import prepare_study
from gpuboruta.data.tiles import Tile
from gpuboruta.null.adjustment import Adjustment
from gpuboruta.null.model import fit_null_model, permutations
from gpuboruta.screening.screen import Detail, screen
from gpuboruta.stats.factor import Factor
from gpuboruta.stats.polynomials import Polynomials

N_ROWS, N_DRAWS, SEED = 400, 5, 3


def table(rng):
    X = rng.normal(size=(N_ROWS, 12))
    X[:, :3], X[:, 3] = X[:, :3].round(), X[:, 3] > 1.5
    X[X[:, 5] > 1, 4] = np.nan
    return X


def prepared(X, y, weights=None, covariates=None, groups=None):
    study = prepare_study(X, y, weights, covariates, groups, task="auto")
    tile = CodedTable(X, None, Workers(CPU)).take(np.arange(X.shape[1]))
    return fit_null_model(study, N_DRAWS, SEED), tile


@pytest.mark.parametrize("detail", Detail)
@pytest.mark.parametrize("target", ["quantity", "rare class", "classes"])
def test_each_shadow_scores_as_a_shuffled_column_does(target, detail):
    rng = np.random.default_rng(0)
    X = table(rng)
    y = rng.normal(X[:, 0] + X[:, 6] ** 2)
    y = {"quantity": y, "rare class": y > 5, "classes": np.digitize(y, [0, 1, 2]).astype(str)}[
        target
    ]
    null, tile = prepared(X, y)
    response = null.response()
    evidence = screen(response, Polynomials(tile), detail).evidence
    for row, shuffle in zip(evidence, permutations(N_ROWS, N_DRAWS, SEED), strict=True):
        shadows = Tile(tile.codes[:, np.argsort(shuffle)], tile.flags)
        built = screen(response, Polynomials(shadows), detail).evidence[0]
        np.testing.assert_allclose(row, built, rtol=1e-3, atol=1e-3)
    assert np.ptp(evidence, axis=0).all()


def test_the_trend_with_covariates_is_the_t_test_of_a_regression():
    rng = np.random.default_rng(0)
    batch = rng.integers(4, size=N_ROWS)
    X = rng.binomial(6, 0.2 + 0.15 * batch[:, None], (N_ROWS, 8))
    null, tile = prepared(X, rng.normal(batch + X @ np.linspace(0, 0.3, 8)), covariates=batch)
    evidence = screen(null.response(), Polynomials(tile), Detail.TREND).evidence[0]
    within = pd.DataFrame(np.c_[X, null.values[0]]).groupby(batch).transform(lambda v: v - v.mean())
    r = within.corr().to_numpy()[-1, :-1]
    exact = -np.log(2 * stats.t.sf(abs(r) * np.sqrt((N_ROWS - 5) / (1 - r**2)), N_ROWS - 5))
    assert (evidence <= exact + 0.3).all()
    assert (evidence >= 0.75 * exact - 0.3).all()


@pytest.mark.parametrize("seed", range(8))
def test_polynomials_are_orthonormal_and_leave_blanks_out(seed):
    X = table(np.random.default_rng(seed))
    shapes = np.stack(list(Polynomials(prepared(X, X[:, 0] + X[:, 7])[1]).up_to(4)), axis=1)
    products = shapes @ shapes.transpose(0, 2, 1)
    np.testing.assert_allclose(np.delete(products, 3, axis=0), [np.eye(4)] * 11, atol=1e-3)
    np.testing.assert_allclose(products[3], np.diag([1, 0, 0, 0]), atol=1e-3)  # a flag
    np.testing.assert_allclose(shapes.sum(axis=2), 0, atol=1e-2)
    assert not shapes[4][:, np.isnan(X[:, 4])].any()


@pytest.mark.parametrize("seed", range(8))
def test_the_adjustment_is_weighted_least_squares(seed):
    rng = np.random.default_rng(seed)
    levels, weights = rng.integers(50, size=N_ROWS), rng.uniform(0.2, 3, N_ROWS)
    terms, (x, y) = rng.normal(size=(4, N_ROWS)), rng.normal(size=(2, 3, N_ROWS))
    adjustment = Adjustment.of(N_ROWS, Factor.of(levels)).extended(terms).weighted(weights)
    design = np.vstack([terms, np.arange(50)[:, None] == levels]).T
    root = np.sqrt(weights)[:, None]
    residuals = y - (design @ np.linalg.lstsq(design * root, y.T * root)[0]).T
    np.testing.assert_allclose(adjustment.residuals(y), residuals, atol=1e-4)
    adjusted = adjustment.apply(x)
    np.testing.assert_allclose(adjusted @ y.T, x @ adjustment.transpose(y).T, atol=1e-3)
    np.testing.assert_allclose(adjustment.squared_lengths(x), (adjusted**2).sum(axis=1), rtol=1e-4)


@pytest.mark.parametrize("design", ["weights", "covariates", "groups"])
def test_a_columns_own_variance_is_that_of_its_null_products(design):
    rng = np.random.default_rng(0)
    groups, lever = np.arange(N_ROWS) // 5, rng.normal(size=N_ROWS)
    shared = rng.normal(size=(80, 7))[groups] if design == "groups" else lever[:, None]
    X = rng.normal(np.linspace(0, 3, 7) * shared)
    y = rng.normal(2 * rng.normal(size=80)[groups] if design == "groups" else lever)
    given = {"weights": np.exp(lever / 2), "covariates": lever, "groups": groups}
    study = prepare_study(
        X, y, *(v if k == design else None for k, v in given.items()), task="auto"
    )
    targets = fit_null_model(study, 2000, SEED).response().targets.on(CPU)
    trend = Polynomials(CodedTable(X, None, Workers(CPU)).take(np.arange(7))).trend
    products = targets.products(trend)
    mean_squares = (products**2 / targets.variances(trend, products))[0, 1:].mean(axis=0)
    assert ((mean_squares > 0.6) & (mean_squares < 1.15)).all()


@pytest.mark.parametrize("seed", range(2))
def test_rounding_over_a_million_rows_gives_no_evidence_to_flags(seed):
    rng = np.random.default_rng(seed)
    n_rows = 10**6
    flags = rng.random((n_rows, 4)) < [0.3, 0.5, 2e-6, 1 - 2e-6]
    X = np.column_stack([rng.normal(size=n_rows), flags]).astype(np.float32)
    y = rng.logistic(X[:, 0]) > 1.5
    selector = GPUBoruta(random_state=seed).fit(X, y)
    assert selector.support_[0]
    assert selector.scores_[1:].max() < 6


@pytest.mark.parametrize("classes", [range(12), range(3, 7)])
def test_sums_by_class_give_the_evidence_of_products_with_indicators(classes):
    rng = np.random.default_rng(0)
    X = table(rng)
    y = np.digitize(rng.normal(X[:, 0]), np.linspace(-2, 2, 11))
    null, tile = prepared(X, y)
    indicators = (np.array(classes)[:, None] == y).astype(np.float32)
    summed, multiplied = (
        screen(
            null.response(indicators, by_class=by_class), Polynomials(tile), Detail.CURVE
        ).evidence
        for by_class in (True, False)
    )
    assert summed[0].argmax() == 0
    np.testing.assert_allclose(summed, multiplied, atol=0.01)
