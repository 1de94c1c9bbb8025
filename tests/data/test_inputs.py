"""Tables and targets as users have them."""

import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn.ensemble import ExtraTreesClassifier

from gpuboruta import GPUBoruta
from gpuboruta.data.binning import bin_columns
from gpuboruta.data.encoding import N_FOLDS, OrderedEncoder
from gpuboruta.data.outcomes import as_outcome

RNG = np.random.default_rng(0)
N = 600
SIGNAL = RNG.normal(size=N)
Y = RNG.normal(SIGNAL, 0.5)
STEPS = np.clip(SIGNAL * 4, -20, 20).astype(int)
BLANK = RNG.random(N) < 0.1
NOISE = pd.DataFrame(RNG.normal(size=(N, 60))).add_prefix("noise ")
DAY = pd.Timestamp("2024-01-01") + pd.to_timedelta(STEPS, "D")

COLUMNS = {
    "text": pd.Series(np.where(SIGNAL > 0, "high", "low"), dtype=object).mask(BLANK),
    "string": pd.Series(STEPS, dtype="string").mask(BLANK),
    "category": pd.Series(STEPS, dtype="category"),
    "ordered": pd.Series(pd.cut(SIGNAL, 30)),
    "boolean": pd.Series(SIGNAL > 0),
    "nullable boolean": pd.Series(SIGNAL > 0, dtype="boolean").mask(BLANK),
    "nullable integer": pd.Series(STEPS, dtype="Int16").mask(BLANK),
    "arrow float": pd.Series(SIGNAL, dtype="double[pyarrow]").mask(BLANK),
    "date": pd.Series(DAY).mask(BLANK),
    "zoned date": pd.Series(DAY.tz_localize("Europe/Paris")),
    "date objects": pd.Series(DAY.date),
    "nanoseconds": pd.Series((500 + STEPS).astype("m8[ns]")),
    "far dates": pd.Series([datetime.date(9999 if s > 0 else 2020, 12, 31) for s in STEPS]),
    "numbers and a stray": pd.Series(SIGNAL, dtype=object).mask(BLANK, "?"),
    "numbers as text": pd.Series(SIGNAL).astype(str).mask(BLANK, "?"),
    "times of day": pd.Series([(DAY[0] + pd.Timedelta(hours=12 + s)).time() for s in SIGNAL]),
    "period": pd.Series(DAY.to_period("D")),
    "duration": pd.Series(pd.to_timedelta(STEPS, "s")).mask(BLANK),
    "decimals": pd.Series([Decimal(value) for value in SIGNAL]),
    "mixed objects": pd.Series([s if s > 0 else "none" for s in STEPS]),
    "sparse": pd.Series(np.maximum(SIGNAL, 0), dtype=pd.SparseDtype(float, 0)),
    "half": pd.Series(SIGNAL, dtype=np.float16),
    "tiny": pd.Series(SIGNAL * 1e-200),
    "huge": pd.Series(SIGNAL * 1e200),
    "offset": pd.Series(1e12 + SIGNAL),
    "integer offset": pd.Series(2**62 + STEPS),
    "nullable offset": pd.Series(2**62 + STEPS, dtype="Int64").mask(BLANK),
    "infinities": pd.Series(np.where(abs(SIGNAL) > 1, np.sign(SIGNAL) * np.inf, RNG.random(N))),
    "one value or blank": pd.Series(np.ones(N)).mask(SIGNAL > 0),
    "only blanks tell": pd.Series(RNG.random(N)).mask(SIGNAL > 1),
}


def fit(X, y=Y, **design):
    return GPUBoruta(random_state=0).fit(X, y, **design)


@pytest.mark.parametrize("kind", COLUMNS)
def test_each_kind_of_column_is_found_and_handed_back_untouched(kind):
    frame = NOISE.assign(empty=np.nan, label="same", **{kind: COLUMNS[kind]})
    before = frame.copy()
    best = fit(frame).top(1)
    pd.testing.assert_frame_equal(best.transform(frame), before[[kind]])
    pd.testing.assert_frame_equal(frame, before)


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.Table.from_pandas], ids=["polars", "arrow"])
def test_other_frames_give_the_pandas_result(convert):
    kinds = [
        "text",
        "string",
        "boolean",
        "nullable boolean",
        "nullable integer",
        "date",
        "duration",
    ]
    kinds += ["date objects", "nullable offset", "numbers as text", "times of day"]
    frame = NOISE.assign(**{kind: COLUMNS[kind] for kind in kinds})
    frame["category"] = COLUMNS["string"].astype(object).astype("category")
    other = convert(frame)
    expected, selector = fit(frame), fit(other, pl.Series(Y))
    np.testing.assert_array_equal(selector.pvalues_, expected.pvalues_)
    selected = selector.transform(other)
    assert selected.equals(other.select(list(expected.get_feature_names_out())))


def memory_map(counts, folder):
    np.save(folder / "x.npy", counts)
    return np.load(folder / "x.npy", mmap_mode="r")


@pytest.mark.parametrize(
    "convert",
    [
        lambda X, _: sparse.csr_matrix(X),
        lambda X, _: sparse.csc_array(X),
        lambda X, _: sparse.coo_array(X),
        lambda X, _: np.asfortranarray(X, np.uint8),
        lambda X, _: X.astype(object),
        lambda X, _: X.tolist(),
        lambda X, _: pd.DataFrame(X),
        memory_map,
    ],
)
def test_other_arrays_give_the_dense_result(convert, tmp_path):
    counts = np.random.default_rng(0).poisson(0.2, (N, 80))
    counts[:, 7] = np.maximum(STEPS, 0)
    expected, selector = fit(counts.astype(float)), fit(convert(counts, tmp_path))
    np.testing.assert_array_equal(selector.importance_history_, expected.importance_history_)
    assert selector.transform(convert(counts, tmp_path)).shape == (N, expected.n_features_)


def test_many_levels_neither_win_nor_hide_others():
    found = []
    for seed in range(10):
        rng = np.random.default_rng(seed)
        flag, useful = rng.random(4000) < 0.5, rng.integers(200, size=4000)
        chance = np.where(flag, 0.56, 0.44) + rng.uniform(-0.25, 0.25, 200)[useful]
        columns = {"useful": useful, "random": rng.integers(500, size=4000), "id": range(4000)}
        frame = pd.DataFrame(columns).astype(str).assign(flag=flag)
        found.append(fit(frame, rng.random(4000) < chance).support_)
    useful, random, identifier, flag = np.sum(found, axis=0)
    assert (useful, flag, identifier) == (10, 10, 0)
    assert random <= 1


def test_a_subject_id_is_not_confirmed_within_its_groups():
    subject = np.random.default_rng(0).permutation(N) % 60
    frame = NOISE.assign(subject=subject.astype(str))
    assert fit(frame, SIGNAL[subject]).support_[-1]
    assert not fit(frame, SIGNAL[subject], groups=subject).support_[-1]


def test_no_row_sees_its_own_target_in_an_encoding():
    rng = np.random.default_rng(0)
    levels, folds = rng.integers(40, size=N), rng.integers(N_FOLDS, size=N)
    encoder = OrderedEncoder(levels[None], 40, folds)
    codes = encoder.encode(Y)[0]
    assert np.ptp(codes[folds > 0])
    for fold in range(N_FOLDS):
        changed = encoder.encode(np.where(folds >= fold, -Y, Y))[0]
        np.testing.assert_array_equal(changed[folds <= fold], codes[folds <= fold])


@pytest.mark.parametrize("seed", range(20))
def test_codes_keep_the_order_and_ignore_their_neighbours(seed):
    rng = np.random.default_rng(seed)
    n_rows = rng.integers(10, 2000)
    numbers = np.round(rng.standard_cauchy((12, n_rows)) * np.geomspace(0.01, 100, 12)[:, None])
    numbers[rng.random(numbers.shape) < rng.choice([0, 0.3], (12, 1))] = np.nan
    for row, codes in zip(numbers, bin_columns(numbers).codes, strict=True):
        known = ~np.isnan(row)
        assert (np.diff(codes[known][np.argsort(row[known])].astype(int)) >= 0).all()
        assert not np.isin(codes[~known], codes[known]).any()
        assert codes.max() < 16
        if len(set(row[known])) <= 15:
            assert len(set(codes[known])) == len(set(row[known]))
        np.testing.assert_array_equal(bin_columns(row[None]).codes[0], codes)


@pytest.mark.parametrize(
    ("y", "task"),
    [
        (RNG.choice(["a", "b", "c"], N), "classification"),
        (RNG.choice([-1.5, 2.5], N), "classification"),
        (RNG.integers(3, size=N).astype(float), "classification"),
        (RNG.integers(40, size=N), "classification"),
        (RNG.choice([10, 20, 30], N), "classification"),
        (RNG.integers(100, 900, N) * 1000, "regression"),
        (RNG.choice([5, 10, 15, 20, 25, 50, 99], N), "regression"),
        (RNG.integers(18, 90, N), "regression"),
        (RNG.geometric(0.3, N), "regression"),
        (Y.astype(object), "regression"),
        (DAY.date, "regression"),
        (np.repeat(np.arange(20), 300 // np.arange(1, 21)), "classification"),
    ],
)
def test_the_task_follows_from_y(y, task):
    assert as_outcome(y).task == task


def test_the_task_can_be_set():
    X, y = NOISE.assign(signal=SIGNAL), np.clip(STEPS // 4, -2, 2)
    for task in ("classification", "regression"):
        selector = GPUBoruta(task=task, random_state=0).fit(X, y)
        assert (selector.task_, selector.support_[-1]) == (task, True)


@pytest.mark.parametrize(
    "labels", [("no", "yes"), (True, False), (7.5, -1), (DAY.min(), DAY.max())], ids=str
)
def test_labels_of_any_type_give_one_result(labels):
    X, y = NOISE.assign(signal=SIGNAL), (Y > 0).astype(int)
    named = pd.Series([labels[k] for k in y])
    np.testing.assert_array_equal(fit(X, named).pvalues_, fit(X, y).pvalues_)


def test_survival_fields_come_in_either_order():
    X, event, time = NOISE.assign(signal=SIGNAL), ~BLANK, np.exp(Y)
    first, second = (fit(X, np.rec.fromarrays(fields)) for fields in ([event, time], [time, event]))
    assert (first.task_, first.support_[-1]) == ("survival", True)
    np.testing.assert_array_equal(first.pvalues_, second.pvalues_)


def test_a_weight_of_zero_is_the_same_as_leaving_the_row_out():
    X = NOISE.assign(signal=SIGNAL)
    weighted, dropped = fit(X, sample_weight=3.0 * ~BLANK), fit(X[~BLANK], Y[~BLANK])
    np.testing.assert_array_equal(weighted.importance_history_, dropped.importance_history_)


def test_covariates_may_be_of_any_kind_and_have_blanks():
    X = NOISE.assign(signal=SIGNAL)
    for covariates in (COLUMNS["arrow float"], pl.Series(SIGNAL), list(STEPS.astype(str)), DAY):
        assert fit(X, covariates=covariates).scores_[-1] < fit(X).scores_[-1] / 10


def test_arrow_backed_text_is_a_category():
    plain = NOISE.assign(text=COLUMNS["string"])
    for dtype in (
        pd.ArrowDtype(pa.string()),
        pd.ArrowDtype(pa.dictionary(pa.int32(), pa.string())),
    ):
        backed = NOISE.assign(
            text=pd.arrays.ArrowExtensionArray(pa.array(plain.text).cast(dtype.pyarrow_dtype))
        )
        np.testing.assert_array_equal(fit(backed).pvalues_, fit(plain).pvalues_)


@pytest.mark.parametrize("estimator", [None, ExtraTreesClassifier(max_depth=4)], ids=str)
@pytest.mark.parametrize("y", [np.arange(N) >= N / 2, np.arange(N) % 3], ids=["sorted", "in turn"])
def test_level_numbers_do_not_tell_the_row(y, estimator):
    frame = NOISE.iloc[:, :10].assign(id=[f"s{k}" for k in range(N)])
    selector = GPUBoruta(estimator=estimator, n_estimators=20, random_state=0).fit(frame, y)
    assert selector.qvalues_[-1] > 0.1


def test_a_summary_keeps_numbered_names():
    numbered = NOISE.assign(signal=SIGNAL).set_axis(range(100, 161), axis=1)
    assert fit(numbered).summary().feature.iloc[0] == 160


@pytest.mark.parametrize(
    "convert",
    [np.asarray, sparse.csr_array, pl.from_pandas, lambda y: y.to_numpy().tolist()],
    ids=["array", "sparse", "polars", "list"],
)
def test_several_targets_in_any_container(convert):
    y = pd.DataFrame({"a": NOISE.iloc[:, 3] > Y / 2, "none": False, "b": NOISE.iloc[:, 8] > Y / 2})
    expected, selector = fit(NOISE, y), fit(NOISE, convert(y.astype(int)))
    assert (expected.task_, expected.support_[[3, 8]].all()) == ("classification", True)
    np.testing.assert_array_equal(selector.pvalues_, expected.pvalues_)


def test_each_of_many_targets_counts():
    rng = np.random.default_rng(0)
    y = rng.normal(size=(N, 50))
    y[:, [0, 49]] += NOISE.iloc[:, [1, 2]]
    assert fit(NOISE, y, groups=np.arange(N) // 3).support_[[1, 2]].all()
