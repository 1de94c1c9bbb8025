"""Known answers on public data sets."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from benchmarks import relatives
from benchmarks.problems import MADELON_COLUMNS
from gpuboruta import GPUBoruta
from gpuboruta.io import read_plink


def fit(X, y, **params):
    return GPUBoruta(random_state=0, **params).fit(X, y)


def generators(count):
    return map(np.random.default_rng, range(count))


def genes(data):
    return pd.DataFrame(
        data["X"], columns=[f"{n} #{k}" for k, n in enumerate(data["feature_names"])]
    )


def leaders(selector, count):
    return " ".join(selector.summary().query("decision == 'confirmed'").feature[:count]).lower()


def test_madelon_gives_its_twenty_columns(data_folder):
    data = np.load(data_folder / "madelon.npz")
    greedy, classic = fit(data["X"], data["y"]), fit(data["X"], data["y"], rule="classic")
    assert greedy.support_[MADELON_COLUMNS].all()
    assert greedy.n_features_ <= 22
    assert classic.support_[MADELON_COLUMNS].sum() >= 19
    assert np.delete(classic.support_, MADELON_COLUMNS).sum() <= 2


def test_golub_is_led_by_the_known_genes(data_folder):
    data = np.load(data_folder / "golub.npz")
    top = leaders(fit(genes(data), data["y"]), 15)
    assert all(gene in top for gene in ("cd33", "cst3", "zyxin"))


def test_golub_with_shuffled_labels_confirms_nothing(data_folder):
    data = np.load(data_folder / "golub.npz")
    X, rng = data["X"], np.random.default_rng(0)
    assert np.mean([fit(X, rng.permutation(data["y"])).n_features_ > 0 for _ in range(30)]) <= 0.1


def test_titanic(data_folder):
    frame = pd.read_csv(data_folder / "titanic.csv")
    confirmed = set(fit(frame.drop(columns="Survived"), frame.Survived).get_feature_names_out())
    assert {"Sex", "Pclass", "Fare"} <= confirmed
    assert not {"PassengerId", "Name"} & confirmed


def test_credit(data_folder):
    frame = pd.read_csv(data_folder / "credit.csv")
    ranked = fit(frame.drop(columns="Status"), frame.Status).summary().feature
    assert ranked[ranked.isin(frame.select_dtypes("number").columns)].iloc[0] == "Seniority"


def test_breast_cancer_receptor_status_and_survival(data_folder):
    data = np.load(data_folder / "breast_nki.npz")
    assert "esr1" in leaders(fit(genes(data), data["y"]), 1)
    followed = ~(np.isnan(data["time"]) | np.isnan(data["event"]))
    y = np.rec.fromarrays([data["event"][followed] == 1, data["time"][followed]])
    selector = fit(data["X"][followed], y)
    assert selector.task_ == "survival"
    shuffled = [fit(data["X"][followed], y[rng.permutation(len(y))]) for rng in generators(5)]
    assert selector.n_features_ >= 20
    assert np.median([other.n_features_ for other in shuffled]) == 0


def test_bike_rentals_keep_their_causes_among_unrelated_series(data_folder):
    days = pd.read_csv(data_folder / "bike_day.csv")
    causes = days[["season", "yr", "mnth", "weathersit", "temp", "atemp", "hum", "windspeed"]]
    for memory, least_found, most_false in ((0.9, 6.8, 3), (1, 5, 12)):
        counts = []
        for rng in generators(5):
            unrelated = lfilter([1], [1, -memory], rng.normal(size=(len(days), 100)), axis=0)
            selector = fit(np.c_[causes, unrelated], days.cnt)
            assert (selector.support_ | selector.support_weak_)[:8].all()
            counts.append([selector.support_[:8].sum(), selector.support_[8:].sum()])
        found, false = np.mean(counts, axis=0)
        assert found >= least_found
        assert false <= most_false


def test_traits_simulated_on_related_mice_stay_on_their_chromosomes(data_folder):
    mice = read_plink(data_folder / "mice" / "mice.bed")
    calls, chromosome = mice.read(np.arange(mice.shape[1])), mice.features.chromosome.to_numpy()
    found, elsewhere = np.sum([relatives.simulate(calls, chromosome, r) for r in generators(4)], 0)
    assert found >= 40
    assert elsewhere <= 0.1 * found


def test_titanic_sorted_by_sex_and_class_keeps_both(data_folder):
    table = pd.read_csv(data_folder / "titanic.csv").sort_values(["Sex", "Pclass"])
    selector = fit(table.drop(columns="Survived"), table.Survived)
    assert {"Sex", "Pclass", "Fare"} <= set(selector.get_feature_names_out())
