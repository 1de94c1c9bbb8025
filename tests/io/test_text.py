"""Text files and Excel sheets, as people save them."""

import bz2
import datetime
import gzip
import lzma
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest

from gpuboruta.io import InputError, load_dataset, read_table

CLEAN = "id,dose,site,y\n0012,1.5,North,1\nNA,,South,0\nSEPT2,-2.25,North,1\n7,1200,South,0\n"
SEMICOLONS = CLEAN.replace(",", ";")
HEADER, BODY = CLEAN.split("\n", 1)


@pytest.fixture
def save(tmp_path):
    def write(content, name="data.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def column(save):
    def read(words, **options):
        lines = ["k\tv", *(f"{k}\t{word}" for k, word in enumerate(words))]
        return read_table(save("\n".join(lines)), **options)["v"]

    return read


def assert_clean(data):
    assert data.sample_ids == ["0012", "NA", "SEPT2", "7"]
    assert list(data.X.columns) == ["dose", "site"]
    np.testing.assert_array_equal(data.X["dose"], [1.5, np.nan, -2.25, 1200])
    assert data.X["site"].tolist() == ["North", "South", "North", "South"]
    assert data.y.tolist() == [1, 0, 1, 0]


SAVED = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",,", ",NA,").replace(",", "   "),
    "decimal commas": SEMICOLONS.replace(".", ","),
    "thousands": SEMICOLONS.replace(".", ",").replace("1200", "1.200,00"),
    "quoted thousands": CLEAN.replace("1200", '"$1,200"'),
    "BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "title": "Trial results\n\n" + CLEAN,
    "padded title": "Trial results,,,\nExported,today,,\n,,,\n" + CLEAN,
    "comments": "# a, b, c, d\n# more\n" + CLEAN + "# the end\n",
    "sep line": "sep=;\n" + SEMICOLONS,
    "empty rows": CLEAN.replace("\nNA", "\n\n,,,\n  \nNA") + ",,,\n\n",
    "short header": CLEAN.removeprefix("id,"),
    "unnamed IDs": CLEAN.removeprefix("id"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators in the body": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "quoted": "\n".join(",".join(f'"{c}"' for c in line.split(",")) for line in CLEAN.split()),
    "spaced": CLEAN.replace(",", " , "),
    "totals": CLEAN + "Total,1199.25,,2\n",
    "means": CLEAN + "Mean,399.75,,0.5\nSD,693.0,,0.58\n",
    "savetxt": "# " + CLEAN.replace(",,", ",NA,").replace(",", " "),
    "units": CLEAN.replace("1.5", "1.5mg").replace("2.25", "2.25mg").replace("1200", "1200mg"),
    "repeated header": CLEAN.replace("\nSEPT2", f"\n{HEADER}\nSEPT2"),
    "header case": CLEAN.replace(",y\n", ",Y\n"),
    **{b: CLEAN.replace(",,", f",{b},") for b in ("NA", "N/A", "#N/A", "null", "NaN", ".")},
}


@pytest.mark.parametrize("form", SAVED)
def test_a_saved_form_gives_the_clean_result(save, form):
    assert_clean(load_dataset(save(SAVED[form]), "y"))


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_compressed(save, suffix, module):
    packed = module.compress(CLEAN.encode())
    assert_clean(load_dataset(save(packed, f"data.csv.{suffix}"), "y"))
    with pytest.raises(InputError, match="whole"):
        load_dataset(save(packed[:-20], f"cut.csv.{suffix}"), "y")


def test_zip(tmp_path):
    with zipfile.ZipFile(tmp_path / "data.zip", "w") as archive:
        archive.writestr("data.csv", CLEAN)
    assert_clean(load_dataset(tmp_path / "data.zip", "y"))


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le"])
def test_utf16_is_named_and_can_be_read(save, encoding):
    path = save(CLEAN.encode(encoding))
    with pytest.raises(InputError, match=r"--encoding.*UTF-16"):
        load_dataset(path, "y")
    assert_clean(load_dataset(path, "y", encoding=encoding))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (HEADER, "no rows"),
        (CLEAN + "8,1\n", "line 6 has 2 cell"),
        (CLEAN + "8,1,a,b,0\n", "line 6 has 5 cell"),
        (CLEAN.replace("North,1\nNA", 'North,"1\nNA'), "line 2: a quote"),
        (CLEAN.replace("-2.25", "high"), r"line 4: column 'dose' holds 'high'.*--na-values"),
        (CLEAN.replace("SEPT2", "0012"), "duplicate sample ID.*'0012'"),
        (CLEAN.replace("dose", "y"), "2 columns called 'y'"),
        (CLEAN.replace(",y\n", ",yy\n"), "no column 'y'.*Did you mean 'yy'"),
    ],
)
def test_a_faulty_file_is_named(save, content, message):
    with pytest.raises(InputError, match=message):
        load_dataset(save(content), "y")


def test_line_numbers_count_breaks_inside_quotes(save):
    with pytest.raises(InputError, match="line 5"):
        read_table(save('a,b\n1,"two\nlines"\n2,x\noops,y\n3,z\n'))


def test_the_dash_of_an_accounting_format_is_zero(column):
    assert column([" $ 1200.50 ", " $ -   ", " $ (12.00)"]).tolist() == [1200.5, 0, -12]


@pytest.mark.parametrize("stray", ["failed", "<0.1", "#DIV/0!", "1.5 mg"])
@pytest.mark.parametrize("n_rows", [8, 500])
def test_a_stray_word_is_an_error_with_remedies(column, stray, n_rows):
    words = [f"{k}.5" for k in range(n_rows)]
    words[7] = stray
    with pytest.raises(InputError, match=r"line 9.*--categorical"):
        column(words)
    assert np.flatnonzero(column(words, na_values=[stray]).isna()).tolist() == [7]


def test_a_stray_between_the_probed_rows_is_found(save):
    rows = [["1.5"] * 700 for _ in range(700)]
    rows[1][3], rows[2][4] = "oops", "null"
    path = save("\n".join(map(",".join, [[f"g{k}" for k in range(700)], *rows])))
    with pytest.raises(InputError, match="line 3: column 'g3' holds 'oops'"):
        read_table(path)
    assert np.argwhere(read_table(path, na_values="oops").isna()).tolist() == [[1, 3], [2, 4]]


def test_a_word_in_most_rows_of_a_number_column_is_still_a_stray(column):
    with pytest.raises(InputError, match="'unknown'"):
        column(["unknown"] * 30 + [k / 4 for k in range(10)])


@pytest.mark.parametrize(
    "words",
    [
        [*range(1000, 1030), *(f"PC {k}" for k in range(10))],
        ["0012", "0013", "12"],
        ["NA", "SEPT2", "MARCH1"],
        ["AA", "Aa", "aa"] * 4,
        ["1.2.10", "1.3.11", "2.0.12"],
    ],
)
def test_codes_stay_text(column, words):
    assert column(words).tolist() == list(map(str, words))


def test_categorical_keeps_numbers_as_labels(column):
    assert column([1, 2, 3, 4, "X"], categorical="v").tolist() == [*"1234X"]


def test_variants_of_a_label_are_one_level(column):
    assert column(["male"] * 6 + ["Male", " MALE", "female"]).nunique() == 2


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["5%", "12.5%"], [5, 12.5]),
        (["007", "12", "5"], [7, 12, 5]),
        (["(3.5)", "2.5-", "\u22121", "1e3"], [-3.5, -2.5, -1, 1000]),
        (["12 kg", "7.5 kg", "NA"], [12, 7.5, np.nan]),
        (["1,234,567", "12"], [1234567, 12]),
        (["inf", "-Inf", "0"], [np.inf, -np.inf, 0]),
    ],
)
def test_spellings_of_numbers(column, words, expected):
    np.testing.assert_array_equal(column(words), expected)


@pytest.mark.parametrize(
    ("word", "point", "comma"), [("1,234", 1234, 1.234), ("1.234", 1.234, 1234)]
)
def test_a_doubtful_mark_is_not_guessed(save, word, point, comma):
    path = save(f"a;b\n1;{word}\n2;17\n")
    with pytest.raises(InputError, match=r"line 2.*--decimal"):
        read_table(path)
    assert [read_table(path, decimal=mark)["b"][0] for mark in ".,"] == [point, comma]


def test_numeric_na_values(column):
    assert column(["-999", "-999.0", "3"], na_values=[-999]).isna().tolist() == [True, True, False]


def test_narrowing_keeps_large_numbers_apart(save):
    X = load_dataset(save("t,y\n1700000001,0\n1700000002,1\n"), "y").X
    assert X["t"].tolist() == [1700000001, 1700000002]
    assert load_dataset(save("t,y\n0,0\n2,1\n"), "y").X["t"].dtype == np.int8


@pytest.mark.parametrize(
    "form", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y %H:%M", "%d-%b-%Y", "%B %d, %Y"]
)
def test_dates(column, form):
    dates = pd.to_datetime(["2020-01-02", "2021-03-25", "1999-12-01"])
    values = column([*dates.strftime(form), "NA"])
    assert values[:3].tolist() == dates.tolist()
    assert pd.isna(values[3])


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["01/02/2024", "03/04/2024"], "'01/02/2024'.*day or the month"),
        (["25/02/2024", "26/02/2024", "02/25/2024"], "line 4.*day or the month"),
        ([f"2024-01-{k}" for k in range(10, 30)] + ["2024-02-31"], "'2024-02-31' among dates"),
        ([f"2024-01-{k}" for k in range(10, 30)] + ["soon"], "'soon' among dates"),
    ],
)
def test_doubtful_dates_are_named(column, words, message):
    with pytest.raises(InputError, match=message):
        column(words)


def test_an_ignored_column_is_never_parsed(save):
    data = load_dataset(save(CLEAN.replace("-2.25", "high")), "y", ignore="dose")
    assert data.exclusions["ignored_columns"] == {"count": 1, "examples": ["dose"]}
    assert list(data.X.columns) == ["site"]


def test_random_frames_come_back(tmp_path):
    for seed, (sep, decimal) in enumerate([(",", "."), ("\t", "."), (";", ","), ("\t", ",")] * 3):
        rng = np.random.default_rng(seed)
        n = int(rng.integers(5, 60))
        frame = pd.DataFrame(
            {
                "real": np.where(rng.random(n) < 0.2, np.nan, rng.normal(0, 10.0 ** (seed - 5), n)),
                "whole": rng.integers(-(10**6), 10**6, n),
                "text": rng.choice(["a,b", 'say "hi"', "x;y", "5'10\"", "#1 fan"], n),
            }
        ).iloc[:, rng.permutation(3)]
        frame.to_csv(tmp_path / "f.csv", sep=sep, decimal=decimal, index=False)
        back = read_table(tmp_path / "f.csv").astype({"text": frame["text"].dtype})
        pd.testing.assert_frame_equal(back, frame, check_exact=True)


def test_excel(tmp_path):
    book = pytest.importorskip("openpyxl").Workbook()
    book.active.append(["Read me first"])
    page = book.create_sheet("Results")
    rows = [["id", "dose", "site", "y"], ["0012", 1.5, "North", 1], ["NA", None, "South", 0], []]
    for row in [["Trial"], [], *rows, ["SEPT2", "-2.25", "North", 1], [7, 1200, "South", 0]]:
        page.append([None, *row])
    book.save(path := tmp_path / "book.xlsx")
    assert_clean(load_dataset(path, "y"))

    visits = book.create_sheet("Visits")
    for row in [["n", "day"], [1, datetime.date(2024, 2, 1)], [2, datetime.date(2024, 3, 4)]]:
        visits.append(row)
    book.save(path)
    with pytest.raises(InputError, match=r"'Results', 'Visits'.*--sheet"):
        read_table(path)
    assert read_table(path, sheet="visits")["day"][0] == pd.Timestamp("2024-02-01")


def test_text_needs_no_optional_library(save):
    script = (
        "import sys; sys.modules.update(dict.fromkeys("
        "['anndata', 'h5py', 'bed_reader', 'python_calamine', 'sklearn', 'xgboost']));"
        "from gpuboruta.io import *; print(load_dataset(sys.argv[1], 'y').X.shape);"
        "read_h5ad(sys.argv[1])"
    )
    run = subprocess.run(
        [sys.executable, "-c", script, save(CLEAN)], capture_output=True, text=True
    )
    assert run.stdout.strip() == "(4, 2)"
    assert "pip install anndata" in run.stderr


def test_real_tables(data_folder):
    titanic = load_dataset(data_folder / "titanic.csv", "Survived").X
    assert titanic.shape == (891, 10)
    assert titanic["Ticket"].dtype == "category"
    assert titanic["Age"].isna().sum() == 177
    assert set(load_dataset(data_folder / "credit.csv", "Status").y) == {"good", "bad"}
