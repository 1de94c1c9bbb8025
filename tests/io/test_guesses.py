"""No value is changed or dropped on a guess: it takes proof, a format's word, or an option."""

import numpy as np
import pandas as pd
import pytest

from gpuboruta.backend.device import CPU
from gpuboruta.cli.arguments import parse
from gpuboruta.data.values import column_values
from gpuboruta.io import InputError, load_dataset, read_table

N = 60
RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(RNG.normal(50, 10, (N, 3)).round(2), columns=["a", "b", "y"])
FIRMS = TABLE.set_axis([f"firm {k}" for k in range(N)]).reset_index(names="firm")


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(frame, **options):
    frame.to_csv("data.csv", index=False, **options)
    return "data.csv"


def with_column(words, name="v"):
    return saved(TABLE.assign(**{name: np.resize(np.array(words, object), N)}))


@pytest.mark.parametrize("name", ["Total", "Average", "Sum", "Grand total", "Mean"])
@pytest.mark.parametrize("row", [7, N - 1])
def test_a_row_that_sums_nothing_is_a_sample_whatever_its_name(name, row):
    firms = FIRMS.copy()
    firms.loc[row, "firm"] = name
    assert read_table(saved(firms))["firm"].tolist() == firms["firm"].tolist()


@pytest.mark.parametrize("n_decimals", [0, 1, 4])
@pytest.mark.parametrize("statistics", [["sum"], ["mean", "std", "min"], ["sum", "mean"]])
def test_closing_statistics_are_skipped_however_they_are_rounded(statistics, n_decimals):
    table = FIRMS.assign(y=np.arange(N) % 7 == 0).astype({"y": int})
    closing = table.drop(columns="firm").agg(statistics).round(n_decimals).reset_index(names="firm")
    assert len(read_table(saved(pd.concat([table, closing])))) == N


@pytest.mark.parametrize("form", ["%d/%m/%y", "%d-%b-%y", "%b %d, %y", "%d.%m.%y 10:30"])
@pytest.mark.parametrize("years", [(1945, 1999), (1950, 1960), (1931, 2008), (2020, 2035)])
def test_two_digit_years_keep_their_order_and_century(form, years):
    days = pd.to_datetime([f"{year}-03-25" for year in np.linspace(*years, N).astype(int)])
    found = read_table(with_column(days.strftime(form)))["v"]
    assert found.dt.normalize().tolist() == days.tolist()


def test_two_digit_years_that_fill_a_century_are_refused():
    with pytest.raises(InputError, match="two-digit years"):
        read_table(with_column([f"25/03/{year:02}" for year in range(0, 100, 2)]))


def test_an_option_says_whether_the_day_comes_first():
    path = with_column([f"{month}/1/2015" for month in range(1, 13)])
    with pytest.raises(InputError, match=r"'2/1/2015'.*--date-order"):
        read_table(path)
    assert read_table(path, date_order="month-first")["v"][1] == pd.Timestamp("2015-02-01")
    assert load_dataset(path, "y", date_order="day-first").X["v"][1] == pd.Timestamp("2015-01-02")
    assert parse(f"select {path} --out o --date-order day-first".split()).date_order == "day-first"
    shown = read_table(with_column(["2/1/2015", "25/1/2015"]), date_order="month-first")
    assert shown["v"][0] == pd.Timestamp("2015-01-02")


@pytest.mark.parametrize("unit", ["°C", " °F", "mL", "g", "mmHg", " mm Hg", "µg/L", " kg/m2", "K"])
def test_a_unit_in_every_cell_is_dropped(unit):
    words = [f"{value}{unit}" for value in TABLE["a"]]
    assert read_table(with_column(words))["v"].tolist() == TABLE["a"].tolist()
    assert column_values(pd.DataFrame({"v": words}), CPU).numbers[0].tolist() == TABLE["a"].tolist()


def test_clock_times_are_hours():
    words = ["14:30", "5:45", "00:00:36", "2:30 pm", "12:15 AM", "NA"]
    found = read_table(with_column(words))["v"][:6]
    np.testing.assert_allclose(found, [14.5, 5.75, 0.01, 14.5, 0.25, np.nan])
    with pytest.raises(InputError, match="'noon' among times"):
        read_table(with_column([*(f"9:{k:02}" for k in range(N - 1)), "noon"]))
    titres = ["1:10", "1:20", "1:40", "1:80", "1:160", "1:320", "1:640"]
    assert read_table(with_column(titres))["v"][:7].tolist() == titres


@pytest.mark.parametrize("form", ["{}/80", "{} to 200", "{}cm x 3m"])
def test_distinct_text_that_starts_with_digits_is_named(form):
    notes = read_table(with_column([form.format(100 + k) for k in range(N)])).attrs["notes"]
    assert "'v' as labels" in notes[0] and "plain numbers" in notes[0]


@pytest.mark.parametrize(
    "words", [["1-", "1", "2", "2-", "3-"], ["1+", "1", "2-", "2"], ["3.1", "3.9", "3.10"]]
)
def test_grades_and_versions_stay_as_written(words):
    assert read_table(with_column(words))["v"][: len(words)].tolist() == words


def test_versions_are_not_one_class():
    path = with_column(["3.1", "3.9", "3.10"], "y")
    with pytest.raises(InputError, match=r"'3.1', '3.10'.*--categorical"):
        load_dataset(path, "y")
    assert load_dataset(path, "y", categorical="y").y.nunique() == 3
    assert load_dataset(path, "y=3.10").y.tolist() == [0, 0, 1] * 20


def test_one_stray_zero_makes_no_label():
    assert read_table(with_column(["2.50", *["2.5", "5", "5.0"] * 20]))["v"].nunique() == 2


@pytest.mark.parametrize("decimal", [None, "."])
def test_a_file_has_one_decimal_mark(decimal):
    answers = ["1,2", "3", "2,4", "1"]
    with pytest.raises(InputError, match=r"'1,2'.*one mark.*--categorical"):
        read_table(with_column(answers), decimal=decimal)
    assert read_table(with_column(answers), categorical="v")["v"][:4].tolist() == answers


def test_points_that_may_mark_thousands_are_not_guessed():
    table = pd.DataFrame({"people": ["1.234", "950", "12.500"], "k": range(3)})
    path = saved(table, sep="\t")
    with pytest.raises(InputError, match=r"'1.234'.*--decimal"):
        read_table(path)
    assert read_table(path, decimal=",")["people"].tolist() == [1234, 950, 12500]
    with pytest.raises(InputError, match="decimals or for thousands"):
        column_values(table, CPU)
    for plain in (table.assign(k=[0.5, 1, 2]), table.replace("950", "9.500")):
        assert read_table(saved(plain, sep="\t"))["people"][0] == 1.234


def test_symbols_keep_their_case_and_words_do_not():
    assert read_table(with_column(["CO", "Co", "NO", "No"]))["v"].nunique() == 4
    assert read_table(with_column(["Yes", "No", "NO", "no"]))["v"].nunique() == 2


@pytest.mark.parametrize("name", ["ID", "samples", "id"])
def test_a_measurement_that_repeats_is_no_id(name):
    values = RNG.integers(100, 300, N)
    data = load_dataset(saved(TABLE.assign(**{name: values, "y": values + TABLE["a"]})), "y")
    assert data.X[name].tolist() == values.tolist()
    with pytest.raises(InputError, match="duplicate sample ID"):
        load_dataset(with_column([*range(500, 499 + N), 498 + N], name), "y")


@pytest.mark.parametrize("prices", [[199, 299, 499, 999], [9.99, 19.99, 29.99, 99.99]])
def test_a_price_among_its_like_is_no_code_for_a_blank(prices):
    assert load_dataset(with_column(prices, "y"), "y").y[:4].tolist() == prices


@pytest.mark.parametrize("name", ["Group", "tube"])
def test_ids_are_joined_whatever_their_column_is_called(name):
    FIRMS[["y", "firm"]][::-1].to_csv("sheet.csv", index=False)
    data = FIRMS.assign(label=0.03).rename(columns={"firm": name})[["label", name, "a", "b"]]
    found = load_dataset(saved(data, sep="\t"), "y", samples="sheet.csv")
    assert found.y.tolist() == TABLE["y"].tolist() and name not in found.X


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("% Irises\n@RELATION iris\n@ATTRIBUTE a REAL\n@DATA\n1\n", "ARFF"),
        ("+1 1:0.5 7:-1e-3\n-1 2:1\n", "libsvm"),
    ],
)
def test_a_format_that_only_looks_like_a_table_is_named(tmp_path, text, name):
    (tmp_path / "data.txt").write_text(text)
    with pytest.raises(InputError, match=f"in the {name} format"):
        load_dataset("data.txt", "y")
