"""GPUBoruta as a scikit-learn estimator: its attributes, its rules and its repeatability."""

import gc
import pickle
import signal
import threading
import tracemalloc
from copy import deepcopy

import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy.stats import false_discovery_control
from sklearn.compose import make_column_transformer
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.utils import estimator_checks

from benchmarks import designs, kinds
from gpuboruta import EmptySelectionWarning, GPUBoruta
from gpuboruta.backend import trees

X, Y, N_TRUE = kinds.linear(np.random.default_rng(1))


@pytest.fixture(scope="module")
def fitted():
    return GPUBoruta(random_state=0).fit(X, Y)


@estimator_checks.parametrize_with_checks(
    [GPUBoruta(n_estimators=4, bonferroni=False, fdr=None, random_state=0)],
    expected_failed_checks=lambda _: {
        f"check_sample_weight_equivalence_on_{kind}_data": "repeated rows are shuffled apart"
        for kind in ("dense", "sparse")
    },
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "name",
    [
        "check_dataframe_column_names_consistency",
        "check_transformer_get_feature_names_out",
        "check_transformer_get_feature_names_out_pandas",
        "check_set_output_transform",
        "check_set_output_transform_pandas",
        "check_global_output_transform_pandas",
    ],
)
def test_names_and_set_output(name):
    getattr(estimator_checks, name)(
        "GPUBoruta", GPUBoruta(n_estimators=4, fdr=None, random_state=0)
    )


def test_attributes_agree_with_each_other(fitted):
    above = fitted.importance_history_ > fitted.shadow_threshold_history_[:, None]
    assert above.shape == (fitted.n_iter_, X.shape[1])
    np.testing.assert_array_equal(fitted.hits_, above.sum(axis=0))
    np.testing.assert_allclose(fitted.qvalues_, false_discovery_control(fitted.pvalues_))
    np.testing.assert_array_equal(fitted.support_, (fitted.hits_ > 0) & (fitted.qvalues_ <= 0.1))
    np.testing.assert_array_equal(fitted.support_weak_, (fitted.hits_ > 0) & ~fitted.support_)
    assert (fitted.n_features_, fitted.task_) == (fitted.support_.sum(), "regression")
    assert len(np.unique(fitted.pvalues_)) > 0.8 * X.shape[1]


def test_summary_and_ranking_run_best_first(fitted):
    summary = fitted.summary()
    assert sorted(summary.index) == list(range(X.shape[1]))
    assert list(summary.decision.unique()) == ["confirmed", "tentative", "rejected"]
    assert summary["rank"].is_monotonic_increasing
    assert summary.groupby("decision").importance.is_monotonic_decreasing.all()
    rejected = summary.query("decision == 'rejected'")
    assert list(rejected["rank"]) == list(range(3, 3 + len(rejected)))


@pytest.mark.parametrize(
    ("params", "rounds"),
    [({}, 12), ({"alpha": 0.01}, 15), ({"bonferroni": False}, 5), ({"fdr": 0.04}, 25)],
    ids=str,
)
def test_the_number_of_rounds(params, rounds):
    assert GPUBoruta(**{"fdr": None} | params).fit(X, Y).n_iter_ == rounds


def test_without_fdr_one_hit_confirms(fitted):
    published = GPUBoruta(fdr=None, random_state=0).fit(X, Y)
    np.testing.assert_array_equal(published.support_, fitted.support_ | fitted.support_weak_)
    assert not published.support_weak_.any()


def test_deciding_again_equals_fitting_again(fitted):
    loose = fitted.with_fdr(0.6)
    np.testing.assert_array_equal(
        loose.ranking_, GPUBoruta(fdr=0.6, random_state=0).fit(X, Y).ranking_
    )
    assert loose.n_features_ > fitted.n_features_
    assert (loose.fdr, fitted.fdr) == (0.6, 0.1)
    strict = fitted.with_fdr(0.001)
    assert 0 < strict.n_features_ < fitted.n_features_


def test_an_estimators_fit_refuses_an_fdr_that_its_shadows_cannot_resolve():
    selector = GPUBoruta(estimator=ExtraTreesRegressor(), n_estimators=3).fit(X[:, :20], Y)
    with pytest.raises(ValueError, match=r"finer than this fit can resolve.*fdr=0\.01"):
        selector.with_fdr(0.01)


def test_top_keeps_the_best_and_never_promotes(fitted):
    best = fitted.top(2)
    assert set(best.get_feature_names_out()) == set(fitted.summary().feature[:2])
    assert best.transform(X).shape == (len(X), 2)
    np.testing.assert_array_equal(fitted.top(1000).support_, fitted.support_)


def test_the_classic_rule_leaves_close_calls_tentative():
    early, late = (
        GPUBoruta(rule="classic", max_iter=n, random_state=0).fit(X, Y) for n in (5, 100)
    )
    assert early.support_weak_.all()
    assert late.support_[:N_TRUE].sum() >= N_TRUE - 2
    assert late.support_weak_.sum() <= 6
    assert (late.qvalues_[late.support_] < 0.05).all()
    assert np.isfinite(late.feature_importances_).all()
    with pytest.raises(ValueError, match="classic rule"):
        late.with_fdr(0.2)


@pytest.mark.parametrize(
    "params",
    [{}, {"rule": "classic"}, {"estimator": ExtraTreesRegressor(max_depth=3), "n_estimators": 5}],
    ids=["greedy", "classic", "estimator"],
)
def test_one_seed_gives_one_result_whatever_n_jobs(params, device):
    wide = np.hstack([X, np.random.default_rng(0).normal(size=(len(X), 1000))])
    wide = X[:, :20] if "estimator" in params else wide
    state = np.random.get_state()[1].copy()  # noqa: NPY002
    selectors = [GPUBoruta(n_jobs=n, device=device, random_state=3, **params) for n in (1, 3)]
    before = repr(selectors[0])
    one, three = (selector.fit(wide, Y) for selector in selectors)
    np.testing.assert_array_equal(one.importance_history_, three.importance_history_)
    np.testing.assert_array_equal(one.pvalues_, three.pvalues_)
    assert repr(one) == before
    np.testing.assert_array_equal(np.random.get_state()[1], state)  # noqa: NPY002


def test_without_the_screen_every_column_reaches_the_trees(monkeypatch):
    widths, train = [], trees.train
    monkeypatch.setattr(trees, "train", lambda *a: widths.append(a[0].shape[1]) or train(*a))
    n_shadows = GPUBoruta(random_state=0).fit(X, Y).n_iter_
    assert max(widths) == 64 + n_shadows
    GPUBoruta(screen=False, random_state=0).fit(X, Y)
    assert max(widths) == X.shape[1] + n_shadows


def test_a_frame_through_a_pipeline_keeps_names_and_dtypes():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"site": rng.choice(list("abc"), 400), "n": rng.integers(9, size=400)})
    y = rng.logistic(3 * (frame.site == "a") + frame.n) > 5
    encoder = make_column_transformer(
        (OneHotEncoder(sparse_output=False, dtype=np.int8), ["site"]),
        remainder="passthrough",
        verbose_feature_names_out=False,
    )
    pipeline = make_pipeline(encoder, GPUBoruta(random_state=0), LogisticRegression())
    pipeline.set_output(transform="pandas").fit(frame, y)
    dtypes = pipeline[:-1].transform(frame).dtypes
    assert (dtypes["site_a"], dtypes["n"]) == (np.int8, np.int64)
    assert pickle.loads(pickle.dumps(pipeline)).score(frame, y) > 0.75


def test_grid_search():
    pipeline = make_pipeline(GPUBoruta(random_state=0), Ridge())
    search = GridSearchCV(pipeline, {"gpuboruta__fdr": [0.2, None]}, cv=2).fit(X, Y + X[:, 0])
    assert search.best_score_ > 0.4


def test_metadata_routing():
    X, y, _, design = designs.groups_and_covariates(np.random.default_rng(0))
    with sklearn.config_context(enable_metadata_routing=True):
        selector = GPUBoruta(random_state=0).set_fit_request(groups=True, covariates=True)
        routed = make_pipeline(selector, Ridge()).fit(X, y, **design)[0]
    direct = GPUBoruta(random_state=0).fit(X, y, **design)
    np.testing.assert_array_equal(routed.pvalues_, direct.pvalues_)


@pytest.mark.parametrize(
    ("table", "cause"),
    [(X[:, 100:], "to rule out chance"), (np.ones((500, 4)), "constant"), (X[:12], "12 rows")],
    ids=["noise", "constants", "a dozen rows"],
)
def test_an_empty_selection_is_explained(table, cause):
    with pytest.warns(EmptySelectionWarning, match=cause):
        selector = GPUBoruta(random_state=0).fit(table, Y[: len(table)])
    assert selector.transform(table).shape == (len(table), 0)


def test_progress_shows_the_time_left(capsys):
    GPUBoruta(verbose=1).fit(X, Y)
    output = capsys.readouterr()
    assert all(part in output.err for part in ("Screening", "Trees", "<00:00"))
    GPUBoruta().fit(X, Y)
    assert output.out == capsys.readouterr().err == ""


def test_ctrl_c_stops_the_work_and_keeps_the_earlier_fit(fitted, monkeypatch):
    selector, calls, real = deepcopy(fitted).set_params(screen=False), [], trees.train

    def interrupting(*arguments):
        calls.append(1)
        if len(calls) == 3:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        return real(*arguments)

    monkeypatch.setattr(trees, "train", interrupting)
    others = set(threading.enumerate())
    # A shell's background job starts with the signal ignored.
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            selector.fit(np.tile(X, 50), Y)
    finally:
        signal.signal(signal.SIGINT, handler)
    for thread in set(threading.enumerate()) - others:
        thread.join()
    assert len(calls) <= 6  # of 12 models or more
    np.testing.assert_array_equal(selector.transform(X), fitted.transform(X))


def test_twenty_fits_leave_memory_flat():
    tracemalloc.start()
    held = []
    for seed in range(20):
        GPUBoruta(n_estimators=2, fdr=None, alpha=0.4, bonferroni=False, random_state=seed).fit(
            X, Y
        )
        gc.collect()
        held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    # A leak grows with each fit. Python's own tables grow now and then.
    assert np.median(np.diff(held)) < X.nbytes / 100
