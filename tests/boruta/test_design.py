"""The design: shadows are permuted on the device, XGBoost's `hist` trees on that device give every
importance, and the bookkeeping stays in device arrays."""

import json
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest
import xgboost
from scipy import stats
from sklearn.tree import DecisionTreeRegressor

from benchmarks import dependent, designs, kinds, needed, problems
from gpuboruta import EmptySelectionWarning, GPUBoruta, GreedyBorutaPy
from gpuboruta.backend import trees
from gpuboruta.boruta import decisions, shadows
from gpuboruta.data.binning import bin_columns
from tests import strict_cupy

STUDIES = [kinds.linear, designs.batch_effect, designs.cells_of_donors, dependent.slow_series]


def fit(make, **params):
    X, y, _, *design = make(np.random.default_rng(0))
    return GPUBoruta(random_state=0, n_jobs=1, **params).fit(X, y, **dict(*design))


def spy(monkeypatch, owner, name):
    """Each call's arguments, its result, and the bytes that came to the host during it."""
    calls, original = [], getattr(owner, name)

    def watched(*arguments, **keywords):
        before = sum(strict_cupy.traffic.to_host)
        result = original(*arguments, **keywords)
        calls.append((arguments, result, sum(strict_cupy.traffic.to_host) - before))
        return result

    monkeypatch.setattr(owner, name, watched)
    return calls


@contextmanager
def gains_changed(monkeypatch, change):
    original = xgboost.Booster.get_score

    def get_score(booster, **keywords):
        scores = original(booster, **keywords)
        is_gain = keywords.get("importance_type") == "total_gain"
        return {name: change(gain) for name, gain in scores.items()} if is_gain else scores

    with monkeypatch.context() as patch:
        patch.setattr(xgboost.Booster, "get_score", get_score)
        yield


@pytest.mark.parametrize("make", STUDIES)
def test_shadows_are_permuted_on_the_device_and_train_beside_the_real_columns(
    make, fake_cupy, monkeypatch
):
    permutations, models = (
        spy(monkeypatch, shadows, "permuted"),
        spy(monkeypatch, trees, "new_booster"),
    )
    selector = fit(make, device="cuda")
    built = []
    for (originals, _), results, n_bytes_to_host in permutations:
        assert n_bytes_to_host == 0
        for original, shadow in zip(originals, results, strict=True):
            before, after = original.codes.get(), shadow.codes.get()
            assert (before != after).any()
            np.testing.assert_array_equal(np.sort(before), np.sort(after))
            built.append(after.tobytes())
    assert len(built) == shadows.BEST_SHADOWS * selector.n_iter_

    X = make(np.random.default_rng(0))[0]
    real = bin_columns(np.ascontiguousarray(X.T[:1])).codes[0].tobytes()
    matrices = [{column.tobytes() for column in arguments[0].get().T} for arguments, *_ in models]
    n_shadows = sorted(len(columns & set(built)) for columns in matrices if real in columns)
    assert n_shadows[-2:] == [selector.n_iter_, len(built)]  # the joint model, and the own trees'


def test_a_shadow_meets_y_as_its_column_met_the_shuffled_y(monkeypatch):
    permutations = spy(monkeypatch, shadows, "permuted")
    fit(kinds.wide_noise)
    (originals, _), results, _ = permutations[0]
    for original, shadow in zip(originals, results, strict=True):
        np.testing.assert_array_equal(shadow.target, original.real_target)
        assert shadow.codes @ shadow.target == pytest.approx(original.codes @ original.target, 1e-3)


@pytest.mark.parametrize("make", STUDIES)
def test_importances_and_thresholds_are_the_gains_of_hist_trees_on_the_device(
    make, fake_cupy, monkeypatch
):
    models = spy(monkeypatch, trees, "new_booster")
    usual = fit(make, device="cuda")
    for _, (booster, _), _ in models:
        learner = json.loads(booster.save_config())["learner"]
        assert learner["generic_param"]["device"] == "cuda:0"
        assert learner["gradient_booster"]["gbtree_train_param"]["tree_method"] == "hist"
    with gains_changed(monkeypatch, lambda gain: 1.01 * gain):
        scaled = fit(make, device="cuda")
    assert usual.feature_importances_[:3].all()
    np.testing.assert_allclose(scaled.feature_importances_, 1.01 * usual.feature_importances_, 1e-4)
    np.testing.assert_allclose(
        scaled.shadow_threshold_history_, 1.01 * usual.shadow_threshold_history_, 1e-4
    )


def test_hits_follow_the_trees_and_not_the_screens(monkeypatch):
    usual = fit(kinds.linear)
    with gains_changed(monkeypatch, lambda gain: 1 / gain):
        reversed_ = fit(kinds.linear)
    is_above = usual.importance_history_ > usual.shadow_threshold_history_[:, None]
    np.testing.assert_array_equal(usual.hits_, is_above.sum(axis=0))
    assert usual.support_[:5].all()
    assert (reversed_.qvalues_[:5] < 0.1).all()
    assert not reversed_.support_[:5].any()


@pytest.mark.parametrize("make", [*STUDIES, needed.baseline, needed.numbered_shops])
def test_nothing_is_confirmed_if_no_tree_may_split(make, device):
    with pytest.warns(EmptySelectionWarning):
        selector = fit(make, device=device, xgb_params={"gamma": 1e30})
    assert not selector.feature_importances_.any()
    assert not selector.summary().joint_importance.any()
    assert not selector.hits_.any()


@pytest.mark.parametrize("rule", ["greedy", "classic"])
def test_the_bookkeeping_stays_in_device_arrays(rule, fake_cupy, monkeypatch):
    steps = ["find_hits", "pvalues", "benjamini_hochberg", "guard"][: 4 if rule == "greedy" else 1]
    spies = [spy(monkeypatch, decisions, step) for step in steps]
    fit(kinds.linear, device="cuda", rule=rule)
    for ((_, result, n_bytes_to_host),) in spies:
        assert n_bytes_to_host == 0
        results = result if isinstance(result, tuple) else (result,)
        assert all(isinstance(array, fake_cupy.ndarray) for array in results)


def test_a_twin_gets_the_gain_of_a_tree_of_its_own():
    X, y, _ = kinds.copies(np.random.default_rng(0))
    summary = GPUBoruta(random_state=0).fit(X, y).summary().sort_index()[:5]
    assert (summary.decision == "confirmed").all()
    assert (summary.joint_importance == 0).sum() == 4
    codes = bin_columns(np.ascontiguousarray(X.T[:1])).codes.T
    tree = DecisionTreeRegressor(max_leaf_nodes=4, min_samples_leaf=2).fit(codes, y)
    passed_over = summary.importance[summary.joint_importance == 0]
    np.testing.assert_allclose(passed_over, len(y) * tree.score(codes, y), rtol=1e-3)


def test_joint_importances_are_in_the_order_of_a_plain_model():
    X, y, relevant = problems.friedman(0, p=40)
    X, relevant = np.c_[X, X[:, relevant] + X[:, ~relevant][:, :5]], np.r_[relevant, [True] * 5]
    plain = xgboost.XGBRegressor(n_estimators=24, importance_type="total_gain", n_jobs=1).fit(X, y)
    ours = GPUBoruta(random_state=0).fit(X, y).summary().sort_index().joint_importance
    assert stats.spearmanr(ours[relevant], plain.feature_importances_[relevant])[0] > 0.75


def test_a_strong_column_has_the_same_importance_from_a_sample_of_tall_data():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((100_000, 6), np.float32)
    X[:, 1] = X[:, 0]
    y = rng.normal(0.5 * X[:, 0])
    twins = GPUBoruta(random_state=0).fit(X, y).feature_importances_[:2]
    assert twins.min() == pytest.approx(0.88 * 0.2 * len(y), rel=0.15)


def test_deep_trees_find_the_parity_of_four_variants():
    n_solved = 0
    for rng in map(np.random.default_rng, range(100, 110)):
        X = rng.binomial(2, np.r_[[0.5] * 4, rng.uniform(0.05, 0.5, 16)], (4000, 20))
        n_solved += GPUBoruta(random_state=0).fit(X, X[:, :4].sum(axis=1) % 2).support_[:4].all()
    assert n_solved >= 8


def test_more_trees_bring_more_columns_and_find_three_flags_among_a_hundred():
    rng = np.random.default_rng(0)
    X = rng.random((20_000, 100)) < 0.5
    y = (X[:, :3].sum(axis=1) % 2 == 1) ^ (rng.random(len(X)) < 0.1)
    summary = GPUBoruta(n_estimators=100, random_state=0).fit(X, y).summary()
    assert sorted(summary.index[:3]) == [0, 1, 2]
    assert (summary.decision[:3] == "confirmed").all()
    assert (summary.matters[:3] == "with others").all()


@pytest.mark.parametrize(("n_rows", "n_true"), [(100, 600), (3000, 300), (40_000, 20)])
@pytest.mark.parametrize("n_classes", [2, 12])
def test_a_fit_trains_few_models_and_trees(n_rows, n_true, n_classes, monkeypatch):
    models = spy(monkeypatch, trees, "new_booster")
    rng = np.random.default_rng(0)
    X, score = rng.standard_normal((n_rows, 3 * n_true), np.float32), rng.normal(size=n_rows)
    X[:, :n_true] += score[:, None] * np.geomspace(8 / n_rows**0.5, 2, n_true)
    selector = GPUBoruta(random_state=0).fit(X, pd.qcut(score, n_classes))
    assert selector.n_features_ > 0.9 * n_true
    assert len(models) <= 40
    n_trees = sum(len(booster.get_dump()) for _, (booster, _), _ in models)
    assert n_trees <= 300 + 2 * selector.n_features_
    assert not any("colsample_bynode" in arguments[2] for arguments, *_ in models)


class Watched(xgboost.XGBRegressor):
    """Trains on the stand-in's arrays, and keeps them."""

    given = []  # noqa: RUF012

    def fit(self, X, y):
        Watched.given.append(X)
        self._gains = xgboost.XGBRegressor(n_estimators=5).fit(X._data, y).feature_importances_
        return self

    @property
    def feature_importances_(self):
        return self._gains


@pytest.mark.parametrize("kind", [GreedyBorutaPy, GPUBoruta])
def test_an_estimator_on_a_gpu_gets_shadows_that_never_were_on_the_host(kind, fake_cupy):
    X, y, _ = kinds.weak_beside_dominant(np.random.default_rng(0))
    Watched.given.clear()
    selector = kind(estimator=Watched(device="cuda"), n_estimators=5, random_state=0).fit(X, y)
    assert sum(strict_cupy.traffic.to_host) < X.nbytes / 4
    assert sum(strict_cupy.traffic.to_device) < 3 * X.nbytes
    assert selector.support_[0]
    assert len(Watched.given) == selector.n_iter_
    both = Watched.given[0].get()
    assert np.isin(both[0], X[0]).sum() < 1.1 * X.shape[1]
    np.testing.assert_allclose(np.sort(both.sum(axis=0)), np.sort(X.sum(axis=0)).repeat(2))


@pytest.mark.gpu
def test_xgboost_itself_takes_those_shadows(gpu):
    X, y, _ = kinds.copies(np.random.default_rng(0))
    estimator = xgboost.XGBClassifier(device="cuda", max_depth=3)
    selector = GPUBoruta(estimator=estimator, n_estimators=20, random_state=0).fit(X, y)
    assert selector.device_ == "cuda:0"
    assert selector.support_[:5].any()


def test_an_estimator_takes_infinities_and_refuses_a_y_that_it_cannot_fit():
    X, y, _ = kinds.linear(np.random.default_rng(0))
    X = X[:, :10]
    X[X[:, 0] > 1, 0] = np.inf
    selector = GPUBoruta(estimator=DecisionTreeRegressor(max_depth=3), fdr=None, random_state=0)
    assert selector.fit(X, y + X[:, 0].clip(-1, 1)).support_[0]
    with pytest.raises(ValueError, match=r"survival time.*estimator=None"):
        selector.fit(X, np.rec.fromarrays([y > -1, np.exp(y)]))
    with pytest.raises(ValueError, match="mixes classes and quantities"):
        selector.fit(X, pd.DataFrame({"amount": y, "kind": np.where(y > 0, "a", "b")}))


def test_a_constant_column_can_be_forced_beside_noise():
    X, y, _ = kinds.narrow_noise(np.random.default_rng(0))
    X[:, 0] = 1
    assert GPUBoruta(always_keep=[0], random_state=0).fit(X, y).support_[0]


def test_every_result_says_when_pairs_were_not_searched():
    assert "pairs='all'" in fit(kinds.one_in_twenty_thousand).notes_[0]
    assert fit(kinds.linear).notes_ == []
