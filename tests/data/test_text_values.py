"""Text in a frame that is passed to `fit`."""

import sys
import types

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from gpuboruta import GPUBoruta
from gpuboruta.backend.device import CPU
from gpuboruta.data.values import column_values
from gpuboruta.selectors.pruning_trees import BinnedTreesRegressor

DAYS = pd.Timestamp("2020-01-01") + pd.to_timedelta(np.random.default_rng(0).permutation(300), "D")


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.DataFrame, pa.table])
def test_dates_and_grouped_numbers_are_quantities_and_whole_numbers_are_codes(convert):
    columns = {
        "day": ["1970-01-02", None, "1970-01-03"],
        "price": ["1,234.50", "7.25", "n/a"],
        "postcode": ["10115", "20095", None],
        "count": ["7", "12", "?"],
    }
    numbers, is_category = column_values(convert(columns), CPU)
    expected = [[86400e6, np.nan, 172800e6], [1234.5, 7.25, np.nan], [7, 12, np.nan]]
    np.testing.assert_array_equal(numbers[[0, 1, 3]], expected)
    assert is_category.tolist() == [False, False, True, False]


@pytest.mark.parametrize(
    "words",
    [
        ["2", "4", "more"] * 40,
        ["K", *map(str, range(1, 9))] * 10,
        ["0"] * 100 + ["a", "b"],
        [*map(str, range(10100, 10200)), "K1A 0B1", "12345-6789"],
    ],
    ids=["seats", "grades", "holidays", "postcodes"],
)
def test_codes_stay_categories_beside_a_word(words):
    assert column_values(pd.DataFrame({"code": words}), CPU).is_category.all()


def test_a_word_among_many_whole_numbers_is_a_stray():
    with pytest.raises(ValueError, match="'unknown' among numbers"):
        column_values(pd.DataFrame({"age": [*map(str, range(18, 90)), "unknown"]}), CPU)


def test_dates_as_text_are_confirmed():
    X = pd.DataFrame({"day": DAYS.strftime("%Y-%m-%d"), "noise": np.arange(300) % 7})
    assert GPUBoruta(random_state=0).fit(X, DAYS.month > 5).support_.tolist() == [True, False]


def test_a_stray_names_the_remedies_for_a_frame():
    X = pd.DataFrame({"crp": [*(f"{k}.5" for k in range(29)), "<0.3"]})
    with pytest.raises(ValueError, match=r"Row 30: column 'crp' holds '<0.3'.*NaN.*category dtype"):
        GPUBoruta().fit(X, range(30))
    assert column_values(X.astype("category"), CPU).is_category.all()


def test_a_prediction_reads_a_few_rows_as_the_fit_read_them_all():
    tickets = [*map(str, range(100, 120)), *(f"PC {k}" for k in range(10))] * 10
    X = pd.DataFrame({"day": DAYS.strftime("%Y-%m-%d"), "ticket": tickets})
    X["price"] = [f"{k * 9.5:,.2f}" for k in range(300)]
    model = BinnedTreesRegressor(random_state=0).fit(X, DAYS.dayofyear + np.arange(300))
    np.testing.assert_array_equal(model.predict(X[130:141]), model.predict(X)[130:141])


def test_a_cudf_frame_with_nulls_is_read(monkeypatch):
    table = pd.DataFrame({"x": [1.5, None, 3.0], "n": [1, None, 2], "label": ["a", None, "a"]})

    class DataFrame:
        """As in cuDF 25.02 to 25.08."""

        shape = table.shape

        def to_numpy(self, **_):
            raise ValueError("Column must have no nulls.")

        def to_pandas(self):
            return table

    monkeypatch.setitem(
        sys.modules, "cudf", types.SimpleNamespace(DataFrame=DataFrame, Series=DataFrame)
    )
    numbers, is_category = column_values(DataFrame(), CPU)
    np.testing.assert_array_equal(numbers[:2], [[1.5, np.nan, 3], [1, np.nan, 2]])
    assert is_category.tolist() == [False, False, True]
    assert numbers[2, 0] == numbers[2, 2] != numbers[2, 1]
