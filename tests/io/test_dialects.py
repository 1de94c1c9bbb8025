"""Random tables, written in random dialects and formats, come back as they were."""

import csv
import gzip
import io

import numpy as np
import pandas as pd
import pytest

from gpuboruta.backend.device import CPU
from gpuboruta.data.values import column_values
from gpuboruta.io import InputError, load_dataset, read_table
from gpuboruta.io.spreadsheet import delimited, unpacking

LABELS = ["a,b", 'say "hi"', "x;y", "5'10\"", "Zürich", "p|q", "two words"]
DATE_FORMS = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%b-%Y", "%Y-%m-%d %H:%M:%S"]
BLANKS = ["", "NA", "N/A", "null", "NaN", "."]


def random_table(rng):
    n = int(rng.integers(12, 300))
    real = rng.normal(0, 10.0 ** rng.integers(-3, 7), n).round(6)
    real[1:][rng.random(n - 1) < 0.2] = np.nan
    days = pd.Timestamp("2021-03-25") + pd.to_timedelta([0, *rng.integers(900, size=n - 1)], "D")
    columns = {
        "real": real,
        "share": rng.random(n).round(2),
        "whole": rng.integers(-(10**6), 10**6, n),
        "label": rng.choice(LABELS, n),
        "day": days.astype("datetime64[us]"),
    }
    return pd.DataFrame(columns).iloc[:, rng.permutation(len(columns))]


def spelled(table, rng, decimal, blanks):
    """Every cell as text."""
    group, blank = rng.choice(["", ","]), str(rng.choice(blanks))
    marks = str.maketrans(".,", ",." if decimal == "," else ".,")

    def number(value):
        return blank if np.isnan(value) else f"{value:{group}.6f}".translate(marks)

    return table.assign(
        real=table["real"].map(number),
        share=table["share"].map(number),
        whole=table["whole"].astype(str),
        day=table["day"].dt.strftime(str(rng.choice(DATE_FORMS))),
    )


def write_dialect(table, rng, folder):
    """The file, and the options that it needs."""
    separator = str(rng.choice([",", ";", "\t", "|", " "]))
    cells = spelled(table, rng, rng.choice([".", ","]), BLANKS[separator == " " :])
    trailing = [""] * (separator != " " and rng.random() < 0.2)
    rows = [[*row, *trailing] for row in [list(cells), *cells.to_numpy().tolist()]]
    for extra in ([], [""] * len(rows[0]) * (separator != " "), rows[0]):
        if rng.random() < 0.3:
            rows.insert(rng.integers(2, len(rows)), extra)
    end, text = str(rng.choice(["\n", "\r\n", "\r"])), io.StringIO()
    text.write(rng.choice(["", f"Results{end}{end}", f"# made by a program{end}"]))
    quoting = int(rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
    csv.writer(text, delimiter=separator, lineterminator=end, quoting=quoting).writerows(rows)
    encoding = str(rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    data = text.getvalue().removesuffix(end * (rng.random() < 0.5)).encode(encoding)
    path = folder / rng.choice(["table.txt", "table.csv.gz"])
    path.write_bytes(gzip.compress(data) if path.suffix == ".gz" else data)
    return path, {} if encoding.startswith("utf-8") else {"encoding": encoding}


def assert_same(found, table):
    found = found.astype({"label": table["label"].dtype})
    pd.testing.assert_frame_equal(found, table, check_exact=True, check_dtype=False)


@pytest.mark.parametrize("seed", range(100))
def test_a_random_dialect_comes_back(tmp_path, monkeypatch, seed):
    rng = np.random.default_rng(seed)
    monkeypatch.setattr(delimited, "MAX_READER_COLUMNS", rng.choice([0, 100]))
    monkeypatch.setattr(unpacking, "BLOCK_CHARACTERS", int(rng.choice([2**10, 2**20])))
    table = random_table(rng)
    path, options = write_dialect(table, rng, tmp_path)
    assert_same(read_table(path, **options), table)


@pytest.mark.parametrize("seed", range(8))
def test_text_means_the_same_in_every_format_and_in_a_frame(tmp_path, seed):
    pytest.importorskip("python_calamine")
    rng = np.random.default_rng(seed)
    table = random_table(rng).drop(columns="whole")[:60]
    cells = spelled(table.assign(whole=0), rng, rng.choice([".", ","]), BLANKS).drop(
        columns="whole"
    )
    cells = cells.assign(y=np.arange(len(cells)) % 2)
    cells.to_csv(tmp_path / "t.csv", index=False)
    cells.to_parquet(tmp_path / "t.parquet")
    workbook, engine = ("t.ods", "odf") if seed == 0 else ("t.xlsx", "openpyxl")
    cells.to_excel(tmp_path / workbook, engine=engine, index=False)
    text, book, stream = (
        load_dataset(tmp_path / n, "y").X for n in ("t.csv", workbook, "t.parquet")
    )
    expected = column_values(table, CPU)
    for X in (text, book, stream.to_frame(), cells.drop(columns="y")):
        found = column_values(X, CPU)
        np.testing.assert_allclose(found.numbers, expected.numbers, rtol=1e-6)
        np.testing.assert_array_equal(found.is_category, expected.is_category)


@pytest.mark.parametrize("form", ["csv", "parquet", "frame"])
@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([*(f"{k}.5" for k in range(11)), "<0.3"], "'<0.3' among numbers"),
        (["01/02/2024", "03/04/2024"] * 6, "day or the month"),
        (["0.63", "87%", "0.7"] * 4, "'87%' beside '0.63'"),
        (["$5", "€7", "9"] * 4, "'€7' beside '\\$5'"),
    ],
)
def test_text_in_doubt_is_refused_in_every_form(tmp_path, form, words, message):
    frame = pd.DataFrame({"v": words, "y": range(12)})
    with pytest.raises(InputError, match=message):
        if form == "frame":
            column_values(frame, CPU)
        else:
            getattr(frame, f"to_{form}")(path := tmp_path / f"t.{form}", index=False)
            load_dataset(path, "y")
