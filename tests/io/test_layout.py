"""Finding the header and the rows that hold samples, and refusing where that is in doubt."""

import numpy as np
import pandas as pd
import pytest

from gpuboruta.io import InputError, load_dataset, read_table
from gpuboruta.io.spreadsheet import delimited

N = 30
RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "site": np.repeat(["North", "South", "West"], N // 3),
        "dose": RNG.normal(50, 9, N).round(2),
        "age": RNG.integers(20, 80, N),
        "mass": RNG.normal(70, 9, N).round(1),
        "y": np.arange(N) % 3,
    }
)
IDS = [f"S{k}" for k in range(N)]


@pytest.fixture(autouse=True, params=["by columns", "by rows"])
def splitter(request, monkeypatch, tmp_path):
    """Each test runs on the reader for very wide tables too."""
    monkeypatch.chdir(tmp_path)
    if request.param == "by rows":
        monkeypatch.setattr(delimited, "MAX_READER_COLUMNS", 0)


def saved(frame, header=None, name="data.csv", **options):
    text = frame.to_csv(index=False, header=header is None, lineterminator="\n", **options)
    with open(name, "w", encoding="utf-8") as file:
        file.write(text if header is None else f"{header}\n{text}")
    return name


def assert_table(found, expected=TABLE):
    assert found.astype(object).to_dict("list") == expected.to_dict("list")


@pytest.mark.parametrize(
    ("first", "name"),
    [
        (TABLE["site"], "arm"),
        (TABLE["dose"] + 1, "level"),
        (np.arange(N) * 7 % N * 3, "income"),
        (IDS, "id"),
        (IDS, "plot_code"),
        (range(1990, 1990 + N), "Year"),
        (pd.date_range("2020-01-01", periods=N), "date"),
    ],
    ids=["repeats", "decimals", "unsorted numbers", "called an ID", "codes", "years", "dates"],
)
@pytest.mark.parametrize(
    "last", [["recheck", *[""] * (N - 1)], TABLE["age"]], ids=["remark", "full"]
)
def test_a_header_that_lacks_its_last_name_does_not_shift(first, name, last):
    frame = pd.concat([pd.Series(first, name=name), TABLE], axis=1)
    path = saved(frame.assign(extra=last), ",".join(frame))
    with pytest.raises(InputError, match=r"6 names for 7 columns.*first.*last.*--unnamed-column"):
        read_table(path)
    assert_table(read_table(path, unnamed_column="last")[TABLE.columns])


@pytest.mark.parametrize(
    "names",
    [IDS, range(3, 3 + 2 * N, 2), np.arange(N) * 7 % N + 7000],
    ids=["words", "row numbers", "gene numbers"],
)
def test_the_short_header_of_r_is_lined_up(names):
    found = read_table(saved(TABLE.set_axis(names).reset_index(), ",".join(TABLE)))
    assert_table(found)
    assert found.index.tolist() == list(map(str, names))


def test_r_may_write_subjects_after_its_quoted_row_numbers():
    table = TABLE.rename(columns={"site": "patient"})
    frame = table.set_axis(np.arange(1, N + 1).astype(str)).reset_index()
    assert_table(read_table(saved(frame, ",".join(table), quoting=2)), table)


def test_scattered_row_numbers_need_their_quotes_or_the_option():
    frame = TABLE.set_axis((np.arange(N) * 7 % N * 3).astype(str)).reset_index()
    assert_table(read_table(saved(frame, ",".join(TABLE), quoting=2)))
    assert_table(read_table(saved(frame, ",".join(TABLE)), unnamed_column="first"))


@pytest.mark.parametrize("title", ["", "Trial,,,,\n"])
def test_a_header_with_several_empty_cells_is_the_header(title):
    data = load_dataset(saved(TABLE, title + "site,,,,y"), "y")
    assert list(data.X.columns) == ["site", "column_2", "column_3", "column_4"]
    assert len(data.y) == N


def test_a_title_or_a_header_is_not_guessed():
    path = saved(TABLE, "site,dose,,,")
    with pytest.raises(InputError, match=r"line 1 .*line 2 .*--header-line"):
        read_table(path)
    assert read_table(path, header_line=1).shape == TABLE.shape
    path = saved(TABLE, "Exported,today,,,\nsite,400,410,420,430")
    assert read_table(path, header_line=2).columns[1] == "400"


def test_a_title_as_wide_as_the_table_is_not_guessed():
    path = saved(TABLE, "Doses, ages, masses, sites, 2024\n" + ",".join(TABLE))
    with pytest.raises(InputError, match=r"line 1 .*line 2 .*--header-line"):
        read_table(path)
    assert_table(read_table(path, header_line=2))


def test_settings_above_the_header_may_outnumber_the_rows():
    settings = "".join(f"setting {k},on\n" for k in range(N + 10))
    assert_table(read_table(saved(TABLE, settings + ",".join(TABLE))))


def test_a_quote_left_open_in_the_header_is_named():
    with pytest.raises(InputError, match="line 1: a quote"):
        read_table(saved(TABLE, 'site,"dose,age,mass,y'))


def test_headings_for_groups_of_columns_are_a_title():
    frame = TABLE[["site", "age", "y"]]
    assert_table(read_table(saved(frame, "Details,Values,\nsite,age,y")), frame)


def test_rows_with_more_separators_than_the_header():
    assert_table(read_table(saved(TABLE.assign(a="", b="", c=""), ",".join(TABLE))))


@pytest.mark.parametrize("under", ["", "\n#q2:types\tcategorical", "\n#Made by hand"])
def test_qiime_files(under):
    counts = pd.DataFrame(RNG.integers(50, size=(8, N)), [f"otu{k}" for k in range(8)])
    header = "# Constructed from biom file\n#OTU ID\t" + "\t".join(IDS)
    saved(counts.reset_index(), header, "table.tsv", sep="\t")
    sheet = pd.DataFrame({"id": IDS, "site": TABLE["site"]})
    saved(sheet, "#SampleID\tsite" + under, "sheet.tsv", sep="\t")
    data = load_dataset("table.tsv", "site", samples="sheet.tsv")
    np.testing.assert_array_equal(data.X, counts.T)
    assert data.sample_ids == IDS and not data.exclusions["unmatched_in_sheet"]["count"]


@pytest.mark.parametrize("summary", ["sum", "mean"])
def test_a_last_row_of_totals_needs_no_label(summary):
    last = TABLE.drop(columns="site").agg([summary]).round(3)
    found = read_table(saved(pd.concat([TABLE, last])))
    assert_table(found)
    assert f"line(s) {N + 2} " in found.attrs["notes"][0]


@pytest.mark.parametrize(
    ("label", "summary"), [("Subtotal", "sum"), ("{} Total", "sum"), ("{} Average", "mean")]
)
@pytest.mark.parametrize("place", [0, 1, 4])
def test_subtotals_are_no_samples(label, summary, place):
    numbers, parts = TABLE.drop(columns="site"), []
    for site, rows in numbers.groupby(TABLE["site"]):
        parts += [rows.assign(site=site), rows.agg([summary]).assign(site=label.format(site))]
    parts.append(numbers.agg([summary]).assign(site=label.format("Grand")))
    assert_table(read_table(saved(pd.concat(parts)[numbers.columns.insert(place, "site")])))


def test_average_may_be_a_grade_in_a_small_table():
    graded = TABLE[:10].assign(site=["Poor", "Average", "Average", "Good", "Best"] * 2)
    assert_table(read_table(saved(graded)), graded)


def test_a_sample_may_be_called_total():
    firms = TABLE.assign(site=[*IDS[:9], "Total", *IDS[10:]])
    assert_table(read_table(saved(firms)), firms)


def test_subtotals_of_one_column_and_two_rows():
    parts = []
    for start in range(0, N, 2):
        rows = TABLE[start : start + 2]
        parts += [rows, rows[["dose"]].agg(["sum"]).assign(site="Subtotal")]
    assert_table(read_table(saved(pd.concat(parts))))


@pytest.mark.parametrize("seed", range(10))
def test_ordinary_rows_are_not_taken_for_totals(seed):
    rng = np.random.default_rng(seed)
    n = int(rng.integers(5, 400))
    normal = rng.normal(size=(n, 3))
    for numbers in (rng.poisson(1, (n, 2)), rng.integers(-1, 2, (n, 4)), normal - normal.mean(0)):
        resection = rng.choice(["total", "subtotal", "none", "wedge", "local"], n)
        resection[:3] = "total"
        frame = pd.DataFrame(numbers).add_prefix("x").set_axis(resection).reset_index()
        assert len(read_table(saved(frame))) == n


def test_the_centre_of_a_designed_experiment_is_no_mean():
    corners = [(a, b, c) for a in (100, 200) for b in (1, 3) for c in (20, 40)]
    runs = pd.DataFrame([*corners, (150, 2, 30)], columns=list("abc")).assign(y=np.arange(9) ** 2)
    assert len(read_table(saved(runs))) == 9


@pytest.mark.parametrize("cell", ["x" * 140_000, "a, b\n" * 30_000], ids=["one line", "many lines"])
@pytest.mark.parametrize("row", [0, N - 1])
def test_a_long_quoted_cell(cell, row, monkeypatch):
    monkeypatch.setattr(delimited, "READER_BLOCK_BYTES", 2**10)
    monkeypatch.setattr("gpuboruta.io.spreadsheet.unpacking.BLOCK_CHARACTERS", 2**10)
    remarks = ["none given"] * N
    remarks[row] = cell
    found = read_table(saved(TABLE.assign(remark=remarks), quoting=2))
    assert found.pop("remark")[row] == " ".join(cell.split())
    assert_table(found)


def test_lines_of_prose_are_no_swallowed_rows():
    reviews = pd.DataFrame({"y": [0, 1] * 3, "review": ["Fine\nSlow, but good", "Bad"] * 3})
    assert read_table(saved(reviews))["review"].tolist() == ["Fine Slow, but good", "Bad"] * 3


def test_ditto_marks_swallow_no_rows():
    with open("data.csv", "w") as file:
        file.write('dose,site,y\n1,North,0\n2,",1\n3,",0\n4,South,1\n5,West,1\n')
    with pytest.raises(InputError, match="line 3: a quote"):
        read_table("data.csv")


def test_a_short_row_is_named_after_quoted_breaks():
    with open("data.csv", "w") as file:
        file.write('Title\n\na,b,c\n1,"two\nlines",3\n\n4,x,6\n7,8\n9,y,10\n')
    with pytest.raises(InputError, match="line 8 has 2 cell"):
        read_table("data.csv")


def test_a_table_of_blank_rows_has_no_data():
    with pytest.raises(InputError, match="no rows of data"):
        read_table(saved(TABLE[:0], "a,b\na,b\n,"))
