"""Columns that are decided together."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.ensemble import RandomForestRegressor

from benchmarks.feature_groups import ACTIVE, DESIGNS, correlated_groups, decided, rare_variants
from gpuboruta import GPUBoruta
from gpuboruta.screening import feature_groups

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
SETS = {"strong": [*"abc"], "weak": [*"de"], "overlap": [*"af"], "idle": [*"ghi"], "empty": []}


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(400, 12)), columns=[*"abcdefghijkl"])
    return X, rng.normal(X.a + 0.7 * X.b + 0.5 * X.d + 0.35 * X.j)


def fit(X, y, groups=SETS, **params):
    params = {"fdr": 0.01, "random_state": 0, "n_jobs": 1} | params
    return GPUBoruta(feature_groups=groups, **params).fit(X, y)


def kept(selector):
    return "".join(selector.get_feature_names_out())


@pytest.mark.parametrize(("signs", "effect"), [((1,), 0.25), ((1, -1), 0.35)])
def test_a_gene_of_weak_rare_variants_is_found(signs, effect):
    by_gene = by_variant = 0
    for seed in range(4):
        X, y, genes = rare_variants(seed, n_genes=10, effect=effect, signs=signs)
        X[:, :10] = 2 - X[:, :10]  # A file may count the common allele.
        by_gene += decided(X, y, genes, seed)["confirmed"][0]
        by_variant += GPUBoruta(random_state=seed, n_jobs=1).fit(X, y).support_[:20].sum()
    assert by_gene == 4 and by_variant <= 8


def test_false_discoveries_are_few_in_every_design_and_at_every_size():
    nulls, shares, recalls = [], [], []
    for seed, design in enumerate(DESIGNS * 3):
        X, y, labels, others = correlated_groups(design, seed, n_rows=300, effect=0.45)
        groups = decided(X, y, labels, seed, **others)
        nulls.append(groups.drop(index=list(ACTIVE)))
        shares.append(nulls[-1]["confirmed"].sum() / max(groups["confirmed"].sum(), 1))
        recalls.append(groups["confirmed"][list(ACTIVE)].mean())
    assert np.mean(shares) < 0.1 and np.mean(recalls) > 0.5
    nulls = pd.concat(nulls)
    assert (nulls["pvalue"] < 0.05).groupby(nulls["n_features"]).mean().max() < 0.1
    has_hit, is_large = nulls["hits"] > 0, nulls["n_features"] >= 20
    assert has_hit[is_large].mean() < has_hit[~is_large].mean() + 0.06


@pytest.mark.parametrize("params", [{}, {"rule": "classic"}, {"importance": "shap"}, {"perc": 90}])
def test_a_column_is_kept_if_any_of_its_sets_is(table, params):
    selector = fit(*table, **params)
    assert kept(selector) == "abcdefj"
    groups = selector.group_summary().set_index("group")
    assert sorted(groups.index) == ["idle", "j", "k", "l", "overlap", "strong", "weak"]
    assert set(groups.index[groups["selected"]]) == {"strong", "weak", "overlap", "j"}
    assert groups.loc["weak", ["n_features", "best_member"]].tolist() == [2, "d"]
    columns = selector.summary().set_index("feature")
    assert columns.loc[[*"cef"], "feature_group"].tolist() == ["strong", "weak", "overlap"]
    shared = ["decision", "importance", "pvalue"]
    assert columns.loc["e", shared].tolist() == groups.loc["weak", shared].tolist()


def test_labels_a_series_and_sets_say_the_same(table):
    labels = ["one"] * 3 + ["two"] * 2 + [None] * 7
    by_name = pd.Series(labels, table[0].columns).dropna()[::-1]
    fits = [fit(*table, given) for given in (labels, by_name, {"one": [0, 1, 2], "two": [3, 4]})]
    assert {kept(selector) for selector in fits} == {"abcdej"}
    assert kept(clone(fits[1]).fit(*table)) == kept(pickle.loads(pickle.dumps(fits[1])))


def test_every_way_to_a_smaller_set_keeps_groups_whole(table):
    sets = {name: SETS[name] for name in ("strong", "weak", "idle")}
    selector = fit(*table, sets)
    assert kept(selector.top(2)) == kept(fit(*table, sets, max_features=2)) == "abcde"
    assert selector.top(1).group_summary()["selected"].sum() == 1
    assert kept(fit(*table, sets, keep="needed")) == "abcdej"
    assert kept(fit(*table, sets, max_features=2, always_keep=["k"])) == "abck"
    loose = selector.with_fdr(None)
    groups = loose.group_summary()
    assert groups["n_features"][groups["decision"] == "confirmed"].sum() == loose.n_features_


def test_batches_threads_and_sparse_input_change_no_p_value(table, monkeypatch):
    expected = fit(*table).pvalues_
    positions = {name: table[0].columns.get_indexer(own) for name, own in SETS.items()}
    np.testing.assert_allclose(
        fit(sparse.csc_array(table[0]), table[1], positions).pvalues_, expected
    )
    monkeypatch.setattr(feature_groups, "BATCH_CELLS", 1)
    np.testing.assert_allclose(fit(*table, n_jobs=2).pvalues_, expected, rtol=0.01)


@pytest.mark.parametrize("design", ["plain", "classes", "subjects", "series"])
def test_the_gpu_agrees(cupy, design):
    X, y, labels, others = correlated_groups(design, 0, n_rows=200, effect=0.8)
    X, labels = X[:, :88], labels[:88]
    on_cpu, on_gpu = (decided(own, y, labels, 0, **others) for own in (X, cupy.asarray(X)))
    np.testing.assert_allclose(np.log(on_gpu["pvalue"]), np.log(on_cpu["pvalue"]), 0.2, 1)
    assert on_gpu["confirmed"].any() and not on_gpu["confirmed"][0]


@pytest.mark.parametrize(
    ("groups", "params", "message"),
    [
        (["a", "b"], {}, "2 labels, and X 12 columns"),
        ({"one": ["a", "z"]}, {}, r"feature_groups\['one'\] lists 'z'"),
        ({"a": "one"}, {}, "must be a list of column names"),
        ("genes.gmt", {}, "must be a label for each column"),
        ([None] * 12, {}, "no column in a group"),
        (SETS, {"estimator": RandomForestRegressor()}, "built-in trees take feature_groups"),
    ],
)
def test_bad_groups_are_refused(table, groups, params, message):
    with pytest.raises(ValueError, match=message):
        fit(*table, groups, **params)
