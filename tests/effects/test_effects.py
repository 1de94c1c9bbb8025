"""What summary() says that a feature does, against fits of one feature at a time."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, sparse, special
from sklearn.ensemble import ExtraTreesRegressor

from benchmarks import needed
from gpuboruta import GPUBoruta


def described(X, y, **design):
    return GPUBoruta(random_state=0).fit(X, y, **design).summary().sort_index()


def as_counts(counts):
    frame = pd.DataFrame(counts).add_prefix("gene")
    frame.attrs["holds_counts"] = True
    return frame


def most_likely(loss, n_terms):
    """The last coefficient and its standard error, by a general optimizer."""
    best = optimize.minimize(loss, np.zeros(n_terms)).x
    gradient = lambda at: optimize.approx_fprime(at, loss, 1e-4)  # noqa: E731
    information = optimize.approx_fprime(best, gradient, 1e-4)
    return best[-1], np.linalg.inv(information)[-1, -1] ** 0.5


def confounded(seed, n_rows=1500):
    """Column 0 depends on a batch, which also acts on the outcome."""
    rng = np.random.default_rng(seed)
    batch, X = rng.integers(3, size=n_rows), rng.normal(size=(n_rows, 12))
    X[:, 0] += batch
    design = np.column_stack([batch == 1, batch == 2, X[:, 0]])
    return rng, X, batch, design, design @ [1.0, 2.0, -0.8]


@pytest.mark.parametrize("seed", range(3))
def test_a_slope_is_that_of_least_squares(seed):
    rng, X, batch, design, signal = confounded(seed)
    y, design = 100 + 5 * rng.normal(signal), np.c_[np.ones(len(X)), design]
    coefficients, (squares,), *_ = np.linalg.lstsq(design, y)
    error = (np.linalg.inv(design.T @ design)[-1, -1] * squares / (len(y) - 4)) ** 0.5
    row = described(X * 1000 + 1e6, y, covariates=batch).iloc[0]
    assert row.effect == pytest.approx(coefficients[-1] / 1000, rel=1e-3)
    assert row.effect_se == pytest.approx(error / 1000, rel=0.08)


@pytest.mark.parametrize("seed", range(3))
def test_a_log_odds_ratio_is_that_of_logistic_regression(seed):
    rng, X, batch, design, signal = confounded(seed)
    y, design = rng.logistic(signal) > 1, np.c_[np.ones(len(X)), design]
    effect, error = most_likely(lambda b: np.logaddexp(0, (1 - 2 * y) * (design @ b)).sum(), 4)
    row = described(X, np.where(y, "case", "control"), covariates=batch).iloc[0]
    assert row.effect == pytest.approx(effect, rel=0.02)
    assert row.effect_se == pytest.approx(error, rel=0.08)
    assert row.effect_measure == "log odds ratio of class case per unit"


@pytest.mark.parametrize("seed", range(3))
def test_a_log_hazard_ratio_is_that_of_a_cox_model(seed):
    rng, X, batch, design, signal = confounded(seed)
    time, event = rng.exponential(np.exp(-signal)), rng.random(len(X)) < 0.7
    latest_first = np.argsort(-time)

    def loss(coefficients):
        risk = design[latest_first] @ coefficients
        return (np.logaddexp.accumulate(risk) - risk)[event[latest_first]].sum()

    effect, error = most_likely(loss, 3)
    row = described(X, np.rec.fromarrays([event, time]), covariates=batch).iloc[0]
    assert row.effect == pytest.approx(effect, rel=0.03)
    assert row.effect_se == pytest.approx(error, rel=0.1)


def test_a_fold_change_is_the_ratio_of_the_means():
    rng = np.random.default_rng(0)
    y = np.repeat(["treated", "control"], 40)
    means = np.where((y == "treated")[:, None], [200, 25, 0, *[50] * 47], 50)
    counts = rng.poisson(rng.gamma(10, means / 10))
    table = described(as_counts(counts), y)
    ratios = counts[:40, :2].mean(axis=0) / counts[40:, :2].mean(axis=0)
    np.testing.assert_allclose(table.effect[:2], np.log2(ratios), atol=0.01)
    assert -15 < table.effect[2] < -8
    assert table.effect_measure[0] == "log2 fold change in class treated"


def _grouped(rng):
    groups = np.repeat(np.arange(40), 15)
    X = rng.normal(size=(40, 6))[groups] + 0.3 * rng.normal(size=(600, 6))
    return X, rng.normal(1.5 * X[:, 0] + rng.normal(size=40)[groups]), {"groups": groups}, 1.5


def _weighted(rng):
    X, weights = rng.normal(size=(600, 6)), rng.exponential(size=600)
    return X, rng.logistic(X[:, 0]) > 0, {"sample_weight": weights}, 1.0


def _counts_in_batches(rng):
    batch = rng.integers(2, size=200)
    y = rng.random(200) < 0.3 + 0.4 * batch
    means = 20 * 3.0 ** batch[:, None] * 2.0 ** np.outer(y, np.arange(6) == 0)
    return as_counts(rng.poisson(rng.gamma(5, means / 5))), y, {"covariates": batch}, 1.0


def _counts_along_a_dose(rng):
    dose = rng.uniform(0, 10, 200)
    means = 2.0 ** np.outer(0.3 * dose, np.arange(6) == 0)
    return as_counts(rng.poisson(rng.gamma(5, means / 5))), dose, {}, 0.3


@pytest.mark.parametrize("make", [_grouped, _weighted, _counts_in_batches, _counts_along_a_dose])
def test_standard_errors_match_the_scatter_over_seeds(make):
    errors = []
    for seed in range(25):
        X, y, design, truth = make(np.random.default_rng(seed))
        row = described(X, y, **design).iloc[0]
        errors.append((row.effect - truth) / row.effect_se)
    assert np.isfinite(errors).sum() >= 23
    assert 0.6 < np.sqrt(np.nanmean(np.square(errors))) < 1.4


def test_a_column_that_separates_the_classes_has_a_sign_and_a_finite_effect():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(200, 8)), rng.random(200) < 0.3
    X[:, 0] -= 10 * y
    X[:, 1] = y & (rng.random(200) < 0.4)
    table = described(X, y)
    assert table.effect[0] < -4 * table.effect_se[0]
    cells = np.histogram2d(X[:, 1], y, 2)[0] + 0.5
    assert table.effect[1] == pytest.approx(
        np.log(cells.diagonal().prod() / cells[0, 1] / cells[1, 0]), rel=0.02
    )


@pytest.mark.parametrize("seed", range(3))
def test_only_a_monotone_link_has_an_effect(seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        rng.normal(size=(3000, 6)), columns=["line", "step", "hinge", "bowl", "wave", "spread"]
    )
    X["town"], X["sex"] = rng.choice(list("abcde"), 3000), rng.choice(["f", "m"], 3000)
    mean = X.line + (X.step > 1) - X.hinge.clip(0) + 0.5 * (X.bowl - 0.3) ** 2 + np.sin(4 * X.wave)
    y = rng.normal(mean + (X.town == "c") - (X.sex == "m"), np.exp(0.3 * X.spread))
    table = described(X, y).set_index("feature")
    assert (table.decision == "confirmed").all()
    assert np.sign(table.effect.dropna()).to_dict() == {
        "line": 1,
        "step": 1,
        "hinge": -1,
        "sex": -1,
    }
    assert table.effect_measure["sex"] == "change in the target for m against f"
    assert table.effect_level.dropna().to_dict() == {"sex": "m"}
    assert table.direction.notna().equals(table.effect.notna())
    assert table.why_no_effect.dropna().to_dict() == {
        "bowl": "the link turns",
        "wave": "the link turns",
        "spread": "no clear trend alone",
        "town": "its levels have no order",
    }


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_each_column_marks_the_class_in_which_it_stands_out(container):
    rng = np.random.default_rng(0)
    y = rng.choice(["B", "T", "NK", "mono"], 1200, p=[0.05, 0.6, 0.1, 0.25])
    X = rng.normal(size=(1200, 20))
    X[:, :3] += np.column_stack([y == "B", y == "T", y == "mono"]) * [2, 1, -1]
    table = described(container(X), y)
    assert table.marks[:3].tolist() == ["B", "T", "mono"]
    assert np.sign(table.effect[:3]).tolist() == [1, 1, -1]
    assert "marks" not in described(X, y == "B")


def test_among_several_targets_a_column_marks_its_own():
    X, y, _ = needed.several_targets(np.random.default_rng(0))
    assert described(X, y).marks[:4].tolist() == ["label 0", "label 1", "label 2", "amount"]


@pytest.mark.parametrize(
    ("problem", "column", "partners"),
    [
        (needed.baseline, 1, {"x0"}),
        (needed.size_of_a_gap, 0, {"x1"}),
        (needed.checkerboard, 1, {"x0"}),
        (needed.triple_among_thousands, 2, {"x0", "x1"}),
    ],
)
def test_a_column_that_needs_others_names_them(problem, column, partners):
    X, y, _ = problem(np.random.default_rng(0))
    row = described(X, y).iloc[column]
    assert row.matters == "with others" and set(row.partners.split(" | ")) == partners
    assert np.isnan(row.effect)


def test_a_weak_effect_beside_a_strong_one_matters_alone():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1000, 30))
    table = described(X, rng.normal(20 * X[:, 0] + 0.4 * X[:, 1]))
    assert table.matters[:2].tolist() == ["alone", "alone"] and table.partners.isna().all()
    assert table.query("decision == 'rejected'").matters.isna().all()


def test_a_column_that_is_confirmed_for_its_blanks_says_so():
    rng = np.random.default_rng(0)
    X, y = pd.DataFrame(rng.normal(size=(1000, 6))).add_prefix("c"), rng.random(1000) < 0.5
    X["c2"] += y
    X["c1"] = rng.choice(list("abc"), 1000)
    X.iloc[:, :3] = X.iloc[:, :3].mask(rng.random((1000, 3)) < 0.05 + 0.25 * y[:, None])
    table = described(X, y)
    assert table.matters[:3].tolist() == ["by its blanks", "by its blanks", "alone"]
    assert table.effect[2] == pytest.approx(1, abs=0.25)


def test_effects_come_with_an_estimator_and_survive_pickling():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 5))
    selector = GPUBoruta(estimator=ExtraTreesRegressor(), n_estimators=10, random_state=0)
    selector.fit(X, rng.normal(-2 * X[:, 0]))
    best = pickle.loads(pickle.dumps(selector)).with_fdr(0.5).summary().iloc[0]
    assert best.effect == pytest.approx(-2, abs=0.2)


def test_related_samples_give_unbiased_effects_with_honest_errors():
    errors = []
    for seed in range(6):
        rng = np.random.default_rng(seed)
        population = rng.integers(3, size=900)
        frequencies = special.expit(rng.normal(size=(1, 800)) / 2 + rng.normal(size=(3, 800)) / 2)
        calls = rng.binomial(2, frequencies[population])
        signal = 0.9 * calls[:, :2] @ [1, -1] + population - 1
        for y in (rng.normal(signal), rng.logistic(signal) > 0):
            table = described(calls, y)
            errors += ((table.effect[:2] - [0.9, -0.9]) / table.effect_se[:2]).tolist()
        np.testing.assert_allclose(table.effect_allele_frequency, calls.mean(axis=0) / 2, atol=1e-6)
    assert np.isfinite(errors).mean() > 0.9 and np.sqrt(np.nanmean(np.square(errors))) < 1.5


def test_rows_with_a_blank_do_not_count_beside_a_correlated_covariate():
    rng = np.random.default_rng(0)
    age, X = rng.normal(size=4000), rng.normal(size=(4000, 6))
    X[:, 0] += 2 * age
    signal = X[:, 0] - 2 * age
    X[rng.random(4000) < 0.2, 0] = np.nan
    for y in (rng.normal(signal), rng.logistic(signal) > 0):
        row = described(X, y, covariates=age).iloc[0]
        assert abs(row.effect - 1) < 3 * row.effect_se < 0.2


@pytest.mark.parametrize(
    "labels",
    [
        ("Case", "Controls"),
        ("case", "non-case"),
        ("AD", "CN"),
        ("yes", "no"),
        (2, 1),
        ("CN", "not CN"),
    ],
)
def test_the_effect_is_that_on_the_case(labels):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 4))
    assert described(X, np.where(rng.normal(X[:, 0]) > 0, *labels)).effect[0] > 0


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("container", [as_counts, pd.DataFrame])
def test_extreme_values_do_not_turn_an_effect_against_its_ranks(container, seed):
    rng, is_case = np.random.default_rng(seed), np.arange(600) % 2
    X = rng.poisson(20, (600, 12))
    X[:, 0] = rng.poisson(np.where(is_case, 80, 20))
    X[0, 0] = 90_000  # in a control
    X[:, 1] = (rng.random(600) < np.where(is_case, 0.27, 0.65)) * rng.geometric(0.3, 600)
    X[[1, 3, 5], 1] = 2000  # blooms, in cases
    gene, taxon = described(container(X), is_case)[:2].itertuples()
    assert gene.effect > 0 and taxon.effect < -2 * taxon.effect_se
    assert taxon.effect_measure.endswith(("of its ranks", "per doubling"))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("container", [as_counts, pd.DataFrame])
def test_a_taxon_that_blooms_where_it_is_rarer_has_the_effect_of_its_presence(container, seed):
    rng, is_case = np.random.default_rng(seed), np.arange(600) % 2
    X = rng.poisson(20, (600, 12))
    is_present = rng.random(600) < np.where(is_case, 0.27, 0.65)
    X[:, 0] = is_present * np.ceil(rng.lognormal(2 + 2 * is_case, 1.5))
    taxon = described(container(X), is_case).iloc[0]
    assert taxon.effect == pytest.approx(np.log(27 / 73 * 35 / 65), abs=0.5)
    assert taxon.effect_measure.endswith("where it is above 0") and taxon.effect_level == "above 0"


def _abundances(seed):
    """Two skewed shares, one with zeros and blanks; a small count; and a symmetric amount."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(1e-4 * rng.lognormal(0, 1.5, (1500, 2)), columns=["share", "patchy"])
    X["siblings"], X["height"] = rng.geometric(0.8, 1500) - 1, rng.normal(170, 8, 1500)
    signal = np.log2(X.patchy / X.share) / 2 + X.siblings + X.height / 8
    X["patchy"] = X.patchy.where(X.patchy > 1e-5, 0).mask(rng.random(1500) < 0.05)
    return X, rng.normal(signal)


@pytest.mark.parametrize("seed", range(2))
def test_a_skewed_amount_counts_per_doubling(seed):
    table = described(*_abundances(seed))
    units = table.effect_measure.str.removeprefix("change in the target ")
    assert units.tolist() == ["per doubling", "per doubling", "per unit", "per unit"]
    assert table.effect[0] == pytest.approx(-0.5, abs=3 * table.effect_se[0])
    assert table.effect[1] == pytest.approx(0.5, abs=0.15)


def test_the_gpu_gives_the_same_scales(cupy):
    X, y = _abundances(0)
    on_gpu = GPUBoruta(device="cuda", random_state=0).fit(X, y).summary().sort_index()
    np.testing.assert_allclose(on_gpu.effect, described(X, y).effect, rtol=1e-3)


def test_a_marker_whose_link_turns_is_still_higher_in_its_class():
    rng, is_case = np.random.default_rng(0), np.arange(1000) % 2
    X = rng.normal(size=(1000, 5))
    X[:, 0] += is_case * rng.choice([-3, 3], 1000, p=[0.25, 0.75])
    row = described(X, is_case).iloc[0]
    assert np.isnan(row.effect)
    assert (row.direction, row.why_no_effect) == ("higher", "the link turns")
