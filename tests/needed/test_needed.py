"""keep="needed", always_keep, and the warning about leaks."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold
from xgboost import XGBClassifier

from benchmarks import engineered, needed
from gpuboruta import GPUBoruta, LeakWarning


def fit(X, y, keep="needed", design=None, **params):
    return GPUBoruta(keep=keep, random_state=0, **params).fit(X, y, **design or {})


def kept(selector):
    return set(selector.get_feature_names_out())


def redundant(seed, n_rows=2000):
    """a, b and c matter. Each has five noisy copies, named a0, a1 and so on."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n_rows, 3)), columns=list("abc"))
    signal = 2 * X.a + X.b + 0.4 * X.c
    copies = {f"{name}{k}": rng.normal(X[name], 0.7) for name in X for k in range(5)}
    noise = pd.DataFrame(rng.normal(size=(n_rows, 20))).add_prefix("noise")
    return X.assign(**copies).join(noise), signal, rng


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("task", ["quantity", "classes", "survival"])
def test_one_column_of_each_family_is_kept_and_stands_in_for_the_rest(seed, task):
    X, signal, rng = redundant(seed)
    y = {
        "quantity": rng.normal(signal),
        "classes": np.digitize(rng.normal(signal), [-1, 1]).astype(str),
        "survival": np.rec.fromarrays([rng.random(len(X)) < 0.8, rng.exponential(np.exp(-signal))]),
    }[task]
    selector = fit(X, y)
    assert {"a", "b", "c"} <= kept(selector) and selector.n_features_ <= 6
    np.testing.assert_array_equal(selector.confirmed_, fit(X, y, "relevant").support_)
    table = selector.summary()
    assert table.feature[:3].tolist() == ["a", "b", "c"]
    copies = table.query("decision == 'confirmed' and not selected and feature < 'n'")
    assert len(copies) >= 10 and (copies.stand_in == copies.feature.str[0]).all()
    assert (selector.ranking_ == 1).tolist() == selector.support_.tolist()


def test_top_gives_the_best_together():
    X, signal, rng = redundant(0)
    y = rng.normal(signal)
    assert {name[0] for name in kept(fit(X, y, "relevant").top(3))} == {"a"}
    selector = pickle.loads(pickle.dumps(fit(X, y)))
    assert kept(selector.top(2)) == {"a", "b"}
    assert kept(selector) < kept(selector.top(8)) and selector.top(8).n_features_ == 8
    np.testing.assert_array_equal(selector.top(100).support_, selector.confirmed_)
    assert set(selector.top(1).summary().stand_in.dropna()) == {"a"}
    assert selector.top(1).summary().set_index("feature").stand_in["a3"] == "a"
    with pytest.raises(ValueError, match="Fit again"):
        selector.with_fdr(0.2)


@pytest.mark.parametrize(
    "problem",
    [
        needed.baseline,
        needed.near_copies,
        needed.checkerboard,
        needed.triple_among_thousands,
        needed.slope_of_each_store,
        needed.numbered_shops,
        needed.category_beside_dominant,
        needed.marked_amounts,
        needed.several_targets,
    ],
)
def test_columns_that_no_curve_shows_are_kept(problem):
    X, y, n_true = problem(np.random.default_rng(0))
    assert fit(X, y).support_[:n_true].all()


def test_columns_that_only_trees_can_use_are_kept():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4000, 10))
    y = rng.normal(X[:, 0] + (X[:, 1:3] > 0.5).all(axis=1) * X[:, 3] * 3)
    copies = np.repeat(X[:, :4], 3, axis=1) + rng.normal(size=(4000, 12))
    selector = fit(np.c_[X, copies], y)
    assert selector.support_[:4].all() and selector.n_features_ <= 8


def test_every_target_keeps_its_column():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(800, 30))
    assert fit(X, rng.normal(X[:, :12])).support_[:12].all()


def test_many_weak_columns_that_add_up_are_kept():
    losses = []
    for seed in range(3):
        rng = np.random.default_rng(seed)
        causes = rng.normal(size=(14_000, 3))
        X, y = rng.normal(causes.repeat(40, axis=1), 3), rng.logistic(1.3 * causes.sum(axis=1)) > 0
        scores = []
        for columns in (X, fit(X[:4000], y[:4000]).transform(X)):
            model = LogisticRegression(C=0.002).fit(columns[:4000], y[:4000])
            scores.append(roc_auc_score(y[4000:], model.decision_function(columns[4000:])))
        losses.append(scores[0] - scores[1])
    assert np.mean(losses) < 0.003


def test_a_copy_of_y_is_named_among_few_groups():
    X, _, rng = redundant(0, 600)
    groups = np.arange(600) // 20
    X["suspect"] = y = rng.integers(2, size=30)[groups]
    with pytest.warns(LeakWarning, match="'suspect'"):
        fit(X, y, design={"groups": groups})


def test_a_rare_class_stays_in_a_sample_of_the_rows(monkeypatch):
    monkeypatch.setattr("gpuboruta.needed.candidates.MAX_CELLS", 2**18)
    X, _, rng = redundant(0, 100_000)
    y = rng.logistic(X.a + X.b + 0.5 * X.c) > 7.2
    assert y.mean() < 0.003 and {name[0] for name in kept(fit(X, y))} == {"a", "b", "c"}


def test_covariates_groups_and_weights_count():
    X, signal, rng = redundant(0)
    design = {
        "covariates": X.pop("a"),
        "groups": np.arange(len(X)) // 4,
        "sample_weight": rng.integers(3, size=len(X)),
    }
    assert kept(fit(X, rng.normal(signal), design=design)) == {"b", "c"}


def test_an_estimator_and_the_classic_rule_work_too():
    X, signal, rng = redundant(0, 500)
    y = rng.normal(signal, 0.5)
    for params in ({"rule": "classic"}, {"estimator": ExtraTreesRegressor(), "n_estimators": 10}):
        selector = fit(X, y, **params)
        assert {"a", "b"} <= kept(selector) and selector.n_features_ <= 5


def test_nothing_confirmed_is_nothing_needed():
    X, _, rng = redundant(0, 200)
    assert not fit(X, rng.normal(size=200)).summary().selected.any()


def test_the_gpu_path_keeps_the_same_columns(cupy):
    X, signal, rng = redundant(0)
    X = X.assign(town=rng.choice(list("uvwxyz"), len(X)), b=X.b.mask(rng.random(len(X)) < 0.05))
    y = rng.normal(signal + (X.town == "w") + X.noise0 * X.noise1)
    design = {"covariates": X.pop("noise2")}
    assert kept(fit(X, y, design=design, device="cuda")) >= {*"abc", "town", "noise0", "noise1"}


@pytest.mark.parametrize("table", [engineered.telco, engineered.credit])
def test_engineered_tables_shrink_at_no_cost(table, data_folder):
    X, y = table()
    X, losses = engineered.add_engineered(X, 0), []
    for train, test in KFold(4, shuffle=True, random_state=0).split(X):
        selector = fit(X.iloc[train], y[train])
        assert selector.n_features_ <= selector.confirmed_.sum() / 3
        scores = []
        for columns in (X, selector.transform(X)):
            model = XGBClassifier(
                max_depth=3, learning_rate=0.1, enable_categorical=True, max_bin=32
            )
            model.set_params(n_jobs=1).fit(columns.iloc[train], y[train])
            scores.append(roc_auc_score(y[test], model.predict_proba(columns.iloc[test])[:, 1]))
        losses.append(scores[0] - scores[1])
    assert np.mean(losses) < 0.003


@pytest.mark.parametrize("keep", ["relevant", "needed"])
def test_forced_columns_stay_and_the_others_are_judged_beside_them(keep):
    X, signal, rng = redundant(0)
    X["name"] = [f"row {k}" for k in range(len(X))]
    y = rng.normal(signal + X.noise0 * X.noise1)
    selector = fit(X, y, keep, always_keep=["a", "noise0", "name"])
    assert {"a", "noise0", "name", "b", "c", "noise1"} <= kept(selector)
    assert not kept(selector) & {f"a{k}" for k in range(5)}
    table = selector.summary().set_index("feature")
    assert set(table.index[table.decision == "forced"]) == {"a", "noise0", "name"}
    assert set(table.index[table.qvalue.isna()]) == {"a", "noise0", "name"}
    assert kept(selector.top(1)) == {"a", "noise0", "name"} and selector.top(4).n_features_ == 4


def test_forced_columns_by_position_survive_another_fdr_and_an_empty_selection():
    X, _, rng = redundant(0, 300)
    with warnings.catch_warnings(action="error"):
        selector = fit(X.to_numpy(), rng.normal(size=300), "relevant", always_keep=[-1])
    assert np.flatnonzero(selector.with_fdr(0.01).support_).tolist() == [X.shape[1] - 1]
    with pytest.raises(ValueError, match="always_keep lists 'zz'"):
        fit(X, X.a, always_keep=["zz"])


@pytest.mark.parametrize(
    "leak", ["amount", "blank", "label", "wave", "rare", "flipped", "bins", "event", "counter"]
)
def test_a_likely_leak_is_named(leak):
    X, signal, rng = redundant(0)
    y = rng.normal(signal) > 2
    if leak == "amount":
        X["suspect"] = y * rng.lognormal(size=len(X))
    elif leak == "blank":
        X["suspect"] = np.where(y, rng.normal(size=len(X)), np.nan)
    elif leak == "label":
        X["suspect"] = np.where(y, rng.choice(["moved", "price"], len(X)), "active")
    elif leak == "wave":
        X["suspect"], y = signal, rng.normal(signal**2, 0.05)
    elif leak == "rare":
        y = rng.normal(signal) > 5
        X["suspect"] = rng.normal(4.5 * y)
    elif leak == "flipped":
        X["suspect"] = y ^ (rng.random(len(X)) < 0.01)
    elif leak == "bins":
        y = rng.normal(signal)
        X["suspect"] = pd.qcut(y, 5, labels=False)
    elif leak == "event":
        X["suspect"], y = y, np.rec.fromarrays([y, rng.exponential(size=len(X))])
    else:
        X["suspect"] = 1000.0 + 2 * np.argsort(np.argsort(rng.normal(y, 3)))
        X.loc[:1, "suspect"] = np.nan, X.suspect[2]
    with pytest.warns(LeakWarning, match="'suspect'") as caught:
        fit(X, y, "relevant")
    assert "'a'" not in "".join(str(warning.message) for warning in caught)


@pytest.mark.parametrize("load", [load_iris, load_breast_cancer])
def test_strong_honest_columns_are_no_leak(load):
    with warnings.catch_warnings(action="error", category=LeakWarning):
        assert fit(*load(return_X_y=True)).n_features_


def test_a_lazy_frame_is_read_and_stays_lazy():
    pl = pytest.importorskip("polars")
    X, signal, _ = redundant(0, 300)
    lazy = pl.from_pandas(X.assign(y=signal)).lazy()
    selector = fit(lazy.drop("y"), lazy.select("y"), "relevant")
    selected = selector.transform(lazy.drop("y"))
    assert isinstance(selected, pl.LazyFrame)
    assert selected.collect().columns == list(fit(X, signal, "relevant").transform(X).columns)
    with pytest.raises(ValueError, match="feature names"):
        selector.transform(lazy)


def test_lightgbm_confirms_a_flag_beside_many_valued_noise():
    lightgbm, rng = pytest.importorskip("lightgbm"), np.random.default_rng(0)
    X = np.c_[rng.integers(2, size=900), rng.normal(size=(900, 8))]
    model = lightgbm.LGBMClassifier(verbose=-1, n_jobs=1)
    selector = fit(X, rng.logistic(2.5 * X[:, 0]) > 1, "relevant", estimator=model)
    assert selector.support_[0] and model.importance_type == "split"


def test_a_forced_category_with_many_levels_may_be_the_only_covariate():
    X, signal, rng = redundant(0)
    X["site"] = rng.integers(60, size=len(X)).astype(str)
    assert kept(fit(X, rng.normal(signal), always_keep=["site"])) >= {"site", "a", "b"}


@pytest.mark.parametrize("n_rare", [3, 12, 40])
def test_the_marker_of_each_rare_class_is_needed(n_rare):
    rng = np.random.default_rng(n_rare)
    y = rng.permutation(np.r_[rng.integers(4, size=12_000) + n_rare, np.repeat(range(n_rare), 15)])
    X = rng.normal(size=(len(y), 60))
    X[:, :n_rare] = y[:, None] == np.arange(n_rare)
    X[:, n_rare] += y == n_rare
    assert fit(X, y.astype(str)).support_[: n_rare + 1].all()
