"""The unit of replication is known by its rows, and blanks may not take a class with them."""

import anndata
import numpy as np
import pandas as pd
import pytest

from gpuboruta import GPUBoruta
from gpuboruta.io import InputError, load_dataset

N = 480
LIBRARY = np.arange(N) // 60
ARM = LIBRARY % 2


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def alike(rng, *labels, spread=0.3, n_rows=N):
    """Noise, in which the rows that share a value of each of these labels are alike."""
    effects = (spread * rng.normal(size=(label.max() + 1, 100))[label] for label in labels)
    return rng.normal(size=(n_rows, 100)) + sum(effects)


def cells(X, uns=None, target="y", options=(), **obs):
    obs = pd.DataFrame(obs, pd.Index([f"c{k}" for k in range(len(X))], object))
    var = pd.DataFrame(index=pd.Index([f"g{k}" for k in range(X.shape[1])], object))
    anndata.AnnData(X, obs, var, uns).write_h5ad("cells.h5ad")
    return load_dataset("cells.h5ad", target, **dict(options))


def with_sheet(X, options=(), **columns):
    ids = pd.Index([f"S{k}" for k in range(len(X))], name="name")
    pd.DataFrame(X, ids).add_prefix("g").T.to_csv("genes.csv", index_label="gene")
    pd.DataFrame(columns, ids).to_csv("sheet.csv")
    return load_dataset("genes.csv", "y", samples="sheet.csv", **dict(options))


def n_confirmed(data):
    return GPUBoruta(random_state=0).fit(data.X, data.y, groups=data.groups).n_features_


def test_libraries_are_groups_whatever_they_are_called():
    library = np.random.default_rng(9).permutation(LIBRARY)  # In order, they would be a series.
    n_false, arm = 0, library % 2
    for seed, name in enumerate(["orig.ident", "sample", "x"]):
        X = alike(np.random.default_rng(seed), library, spread=0.5)
        data = cells(X, y=arm, **{name: pd.Categorical(library.astype(str))}, copy=library + 7)
        assert data.groups.name == name and data.groups.nunique() == 8
        assert data.notes[-1].kind == "role"
        n_false += n_confirmed(data)
    assert n_false <= 1
    free = cells(X, y=arm, x=library, copy=library + 7, options={"ignore": "x"})
    assert free.groups is None and n_confirmed(free) > 5


@pytest.mark.parametrize("y", [ARM, 20.5 + LIBRARY**2, np.array(["a", "b"])[ARM]])
def test_a_sheet_names_the_unit_for_any_outcome(y):
    X = alike(np.random.default_rng(0), LIBRARY)
    assert with_sheet(X, y=y, run=LIBRARY).groups.nunique() == 8


def test_a_label_whose_rows_are_not_alike_is_no_unit():
    rngs = map(np.random.default_rng, range(10))
    tables = (alike(rng, ARM) + 2 * rng.normal(size=(N, 1)) for rng in rngs)
    assert not any(cells(X, y=ARM, sample=LIBRARY).groups is not None for X in tables)


def test_another_name_for_a_few_doses_is_no_unit():
    level = np.arange(N) % 5
    X = alike(np.random.default_rng(0), level)
    assert cells(X, y=2.5**level, arm=np.array(list("abcde"))[level]).groups is None


def test_labels_that_cross_y_or_are_clusters_are_no_unit():
    rng = np.random.default_rng(0)
    kind, size = rng.integers(6, size=N), rng.integers(200, 300, N)
    X = alike(rng, kind) + np.outer((size / 100) ** 4, rng.normal(size=100)) / 10
    assert cells(X, y=ARM, kind=kind).groups is None
    assert cells(X, y=size + rng.normal(0, 20, N), n_genes=size).groups is None
    assert cells(X, target="kind=2", kind=kind, cluster=kind + 10).groups is None
    assert cells(X, y=kind < 3, leiden=kind, uns={"leiden": {"params": {"k": 1}}}).groups is None


@pytest.mark.parametrize("donor_spread", [0, 0.3])
def test_the_unit_is_the_widest_label_that_adds_likeness(donor_spread):
    rng, library = np.random.default_rng(0), np.arange(N) // 20
    X = alike(rng, library) + donor_spread * rng.normal(size=(8, 100))[LIBRARY]
    data = cells(X, y=ARM, library=library, donor=LIBRARY, site=LIBRARY % 4)
    assert data.groups.name == ("donor" if donor_spread else "library")


def test_donors_with_a_library_in_each_arm_are_groups():
    n_false, arm = 0, np.arange(N) % 2
    for rng in map(np.random.default_rng, range(3)):
        kind = rng.integers(5, size=N)
        X = alike(rng, kind, LIBRARY, 2 * LIBRARY + arm, spread=0.5)
        data = cells(X, y=arm, kind=kind, who=LIBRARY)
        assert data.groups.name == "who"
        n_false += n_confirmed(data)
        assert cells(alike(rng, kind, LIBRARY), y=arm, kind=kind, who=LIBRARY).groups is None
    assert n_false <= 1


def test_two_units_that_cross_are_a_question():
    plate = 2 * (np.arange(N) % 5) + ARM
    X = alike(np.random.default_rng(0), LIBRARY, plate)
    with pytest.raises(InputError, match=r"'plate'.*'donor'.*--groups"):
        cells(X, y=ARM, donor=LIBRARY, plate=plate)
    data = cells(X, y=ARM, donor=LIBRARY, plate=plate, options={"groups": "donor"})
    assert data.groups.name == "donor"


def test_pairs_and_repeated_visits_are_groups():
    rng, person, visit = np.random.default_rng(0), np.arange(59) // 2, np.arange(59) % 2
    X = alike(rng, person, spread=2, n_rows=59)
    X[:, :10] += 1.5 * visit[:, None]
    paired = with_sheet(X, y=visit, who=person)
    assert paired.groups.nunique() == 30 and n_confirmed(paired) >= 9
    level = rng.normal(size=30)[person] + rng.normal(0, 0.3, 59)
    assert with_sheet(X, y=level, who=person).groups.nunique() == 30


def test_finer_kinds_within_y_are_a_question():
    rng = np.random.default_rng(0)
    kind = rng.choice(6, N, p=[0.4, 0.3, 0.15, 0.07, 0.05, 0.03])
    X = alike(rng, kind, spread=1)
    with pytest.raises(InputError, match=r"'fine'.*--groups.*cell types.*--ignore"):
        cells(X, y=kind % 2, fine=kind)
    assert cells(X, y=kind % 2, fine=kind, options={"ignore": "fine"}).groups is None
    order = np.argsort(kind)  # as libraries of such sizes are stored
    assert cells(X[order], y=kind[order] % 2, run=kind[order]).groups.name == "run"


@pytest.mark.parametrize("is_measured", [False, True])
def test_a_whole_measurement_is_no_unit_but_a_scattered_id_is(is_measured):
    rng = np.random.default_rng(0)
    _, number = np.unique(rng.normal(0, 40, N).round(), return_inverse=True)
    X = alike(rng, number, spread=1) + is_measured * np.outer(number / 40, rng.normal(size=100))
    y = rng.normal(size=N)[number] + rng.normal(0, 0.3, N)
    assert (with_sheet(X, y=y, number=number).groups is None) == is_measured


def test_a_category_that_interacts_with_y_in_a_few_features_is_no_unit():
    rng = np.random.default_rng(0)
    health = rng.integers(4, size=N)
    X = alike(rng, 2 * health + ARM, spread=1)[:, :8]
    assert with_sheet(X, y=ARM, health=health).groups is None


def table(**columns):
    pd.DataFrame({"x": np.arange(60) / 7, **columns}).to_csv("data.csv", index=False)
    return "data.csv"


DIED = np.arange(60) % 3 == 0


@pytest.mark.parametrize("n_known", [0, 2])
def test_a_time_that_is_blank_for_the_living_is_refused(n_known):
    days = np.where(DIED | (np.arange(60) <= n_known), 10.0 + np.arange(60), np.nan)
    path = table(days=days, status=np.where(DIED, "Dead", "Alive"))
    with pytest.raises(InputError, match=r"'days' is blank for \d+ of the 40 censored.*follow-up"):
        load_dataset(path, time="days", event="status=Dead")


def test_an_event_that_is_blank_for_the_living_is_refused():
    path = table(days=range(60), died=np.where(DIED, 1, np.nan))
    with pytest.raises(InputError, match="no censored sample"):
        load_dataset(path, time="days", event="died")


@pytest.mark.parametrize("role", ["groups", "weights"])
def test_blanks_may_not_take_a_class(role):
    y = np.array(["a", "b", "c"] * 20)
    with pytest.raises(InputError, match="20 of the 20 samples with 'y' = 'c'"):
        load_dataset(table(y=y, v=np.where(y == "c", np.nan, np.arange(60))), "y", **{role: "v"})
    y[0] = "d"
    scattered = table(y=y, v=np.where(np.arange(60) % 5, np.arange(60), np.nan))
    assert len(load_dataset(scattered, "y", **{role: "v"}).y) == 48
