"""Joining a sample sheet, and the columns that have a role."""

import json

import numpy as np
import pandas as pd
import pytest

from gpuboruta import GPUBoruta
from gpuboruta.io import InputError, load_dataset

N = 60
IDS = ["NA", "SEPT2", *(f"{k:04d}" for k in range(N - 2))]
GENES = ["SEPT2", "NA", "0012", "TP53", "TP53"]


@pytest.fixture
def matrix():
    values = np.random.default_rng(0).normal(size=(N, len(GENES))).round(4)
    return pd.DataFrame(values, pd.Index(IDS, name="sample"), pd.Index(GENES, name="gene"))


@pytest.fixture
def sheet(matrix):
    rng = np.random.default_rng(1)
    columns = {
        "sample": IDS,
        "status": np.where(matrix["SEPT2"] > 0, "dead", "alive"),
        "months": rng.exponential(12, N).round(2),
        "batch": rng.choice(["a", "b"], N),
        "donor": [f"{k // 2:03d}" for k in range(N)],
        "w": rng.integers(1, 4, N),
    }
    return pd.DataFrame(columns)


@pytest.fixture
def load(tmp_path):
    def run(data, sheet, /, *arguments, **options):
        data.to_csv(tmp_path / "data.tsv", sep="\t")
        if sheet is not None:
            sheet.to_csv(tmp_path / "sheet.csv", index=False)
            options["samples"] = tmp_path / "sheet.csv"
        return load_dataset(tmp_path / "data.tsv", *arguments, **options)

    return run


@pytest.mark.parametrize("genes_in_rows", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_the_join_is_by_id_in_any_order(load, matrix, sheet, genes_in_rows, seed):
    shuffled = sheet.sample(frac=1, random_state=seed).sample(frac=1, axis=1, random_state=seed)
    data = load(
        matrix.T if genes_in_rows else matrix,
        shuffled,
        "status",
        covariates=["batch", "months"],
        groups="donor",
        weights="w",
    )
    assert data.sample_ids == IDS
    assert data.features["feature"].tolist() == list(data.X.columns) == [*GENES[:4], "TP53#2"]
    np.testing.assert_array_equal(data.X, matrix.astype(np.float32))
    assert data.y.tolist() == sheet["status"].tolist()
    assert data.groups.tolist() == sheet["donor"].tolist()
    assert data.sample_weight.tolist() == sheet["w"].tolist()
    assert data.covariates.to_numpy().tolist() == sheet[["batch", "months"]].to_numpy().tolist()
    assert [file.name for file in data.files] == ["data.tsv", "sheet.csv"]


@pytest.mark.parametrize("genes_in_rows", [False, True])
@pytest.mark.filterwarnings("ignore::gpuboruta.io.InputWarning")
def test_exclusions_are_counted_and_the_rest_fits(load, matrix, sheet, genes_in_rows):
    sheet.loc[[5, 6], "status"] = ["", "NA"]
    sheet.loc[7, "sample"] = "elsewhere"
    data = load(
        matrix.T if genes_in_rows else matrix, sheet, "status", covariates="batch", groups="donor"
    )
    assert json.loads(json.dumps(data.exclusions)) == {
        "unmatched_in_data": {"count": 1, "examples": [IDS[7]]},
        "unmatched_in_sheet": {"count": 1, "examples": ["elsewhere"]},
        "unlabelled": {"count": 2, "examples": IDS[5:7]},
        "ignored_columns": {"count": 0, "examples": []},
    }
    assert sum(note.startswith("Left out") for note in data.notes) == 3
    np.testing.assert_array_equal(data.X, matrix.loc[data.sample_ids].astype(np.float32))
    selector = GPUBoruta(random_state=0)
    selector.fit(data.X, data.y, data.sample_weight, covariates=data.covariates, groups=data.groups)
    assert "SEPT2" in selector.get_feature_names_out()


def test_gene_annotations_give_positions(load, matrix, sheet):
    counts = matrix.T
    counts.insert(0, "Chr", ["1;1", "X", "2", "2", "3"])
    counts.insert(1, "Start", ["10;20", "5", "6", "7", "8"])
    data = load(counts, sheet, "status")
    assert data.features.iloc[:2].to_numpy().tolist() == [["SEPT2", "1", 10], ["NA", "X", 5]]
    assert data.exclusions["unmatched_in_data"]["count"] == 0


def test_a_stray_in_a_transposed_matrix_names_its_line(load, matrix, sheet):
    counts = matrix.T.astype(object)
    counts.iloc[2, 9] = "failed"
    with pytest.raises(InputError, match="line 4: column '0012' holds 'failed'"):
        load(counts, sheet, "status")


def test_the_target_may_be_a_row_of_the_matrix(load, matrix, sheet):
    data = load(matrix.assign(status=sheet["status"].to_numpy()).T, None, "status")
    assert data.X.shape == (N, 5)
    assert data.y.tolist() == sheet["status"].tolist()


def test_numbered_probes_are_not_taken_for_numbered_samples(load):
    values = np.random.default_rng(0).normal(size=(100, 12))
    probes = pd.DataFrame(values, pd.RangeIndex(1, 101, name="id"), range(1, 13))
    sheet = pd.DataFrame({"id": range(1, 13), "y": range(12)})
    with pytest.raises(InputError, match=r"rows or in the columns.*--orientation"):
        load(probes, sheet, "y")
    assert load(probes, sheet, "y", orientation="samples-in-columns").X.shape == (12, 100)


def test_a_column_with_a_role_is_no_feature(load, matrix, sheet):
    table = matrix.assign(Status=sheet["status"].to_numpy(), w=1)
    data = load(table, sheet, "status", covariates="0012", weights="w", ignore="NA")
    assert list(data.X.columns) == ["SEPT2", "TP53", "TP53#2"]


def test_id_columns_with_other_names(load, matrix, sheet):
    table = matrix.reset_index(names="tube").set_index("0012")
    assert load(table, sheet, "status", id_column="tube").sample_ids == IDS
    with pytest.raises(InputError, match="Did you mean 'tube'"):
        load(table.rename(columns={"NA": "n"}), None, "n", id_column="tub")


def test_row_numbers_are_not_ids(load, matrix, sheet):
    numbered = sheet.drop(columns="sample").reset_index(names="")
    with pytest.raises(InputError, match="row numbers"):
        load(matrix.reset_index(drop=True), numbered, "status")


def test_text_ids_beat_a_shared_counter(load, matrix, sheet):
    table = matrix.reset_index().rename_axis("no")
    backwards = sheet[:0:-1].reset_index(drop=True).reset_index(names="no")
    assert load(table, backwards, "status").y.tolist() == sheet["status"][1:].tolist()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda ids: [*ids[:-1], ids[0]], "duplicate sample ID.*'NA'"),
        (lambda ids: [f"P{name}" for name in ids], "No sample ID is in both.*'PNA'"),
        (lambda ids: [name.lstrip("0") for name in ids], "nearly match, such as '0001'"),
    ],
)
def test_faulty_ids(load, matrix, sheet, change, message):
    with pytest.raises(InputError, match=message):
        load(matrix, sheet.assign(sample=change(IDS)), "status")


def test_spellings_of_a_class_are_merged_aloud(load, matrix, sheet):
    expected = sheet["status"].tolist()
    sheet.loc[:2, "status"] = [expected[0].upper(), f" {expected[1].title()}", expected[2] + "."]
    sheet.loc[3, "status"] = f"{expected[3][:2]}-{expected[3][2:]}"
    data = load(matrix, sheet, "status")
    assert data.y.tolist() == expected
    assert any(expected[0].upper() in note for note in data.notes)


def test_classes_whose_case_may_matter_are_not_guessed(load, matrix, sheet):
    sheet["status"] = ["AA", "Aa", "aa"] * 20
    with pytest.raises(InputError, match="letter case"):
        load(matrix, sheet, "status")
    assert load(matrix, sheet, "status", categorical="status").y.nunique() == 3


def test_none_is_a_class(load, matrix, sheet):
    assert len(load(matrix, sheet.assign(status=["none", "-", "+"] * 20), "status").y) == N


@pytest.mark.parametrize(("alive", "dead"), [("alive", "dead"), (1, 2), ("no", "yes")])
def test_an_event_is_never_guessed(load, matrix, sheet, alive, dead):
    died = (sheet["status"] == "dead").to_numpy()
    sheet["status"] = np.where(died, dead, alive)
    with pytest.raises(InputError, match=f"status={dead}"):
        load(matrix, sheet, time="months", event="status")
    data = load(matrix, sheet, time="months", event=f"status={dead}")
    np.testing.assert_array_equal(data.y["event"], died)
    np.testing.assert_array_equal(data.y["time"], sheet["months"])
    assert load(matrix, sheet, f"status={dead}").y.tolist() == died.tolist()


def test_true_and_false_events_fit(load, matrix, sheet):
    data = load(matrix, sheet.assign(e=[True, False] * 30), time="months", event="e")
    assert data.y["event"].tolist() == [True, False] * 30
    assert GPUBoruta(random_state=0).fit(data.X, data.y).task_ == "survival"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "--target"),
        ({"time": "months"}, "needs both"),
        ({"target": "w", "time": "months", "event": "status"}, "either"),
        ({"target": "statsu"}, "Did you mean 'status'"),
        ({"target": "status=died"}, "no value 'died'"),
        ({"target": "status", "covariates": ["bach"]}, "--covariates.*Did you mean 'batch'"),
        ({"target": "status", "covariates": ["status"]}, "no other role"),
        ({"target": "status", "weights": "batch"}, "line 2.*--weights"),
        ({"target": "status", "sheet": "one"}, "--samples"),
        ({"target": "status", "decimal": ";"}, "--decimal"),
        ({"target": "status", "encoding": "martian"}, "--encoding"),
    ],
)
def test_faulty_options(load, matrix, sheet, options, message):
    with pytest.raises(InputError, match=message):
        load(matrix, sheet, **options)


@pytest.mark.parametrize(
    ("name", "message"),
    [("absent.csv", "no file"), ("a.ped", "make-bed"), ("a.numbers", "xlsx"), ("", "folder")],
)
def test_files_that_cannot_be_used(tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        load_dataset(tmp_path / name, "y")


def test_data_and_samples_in_one_workbook(tmp_path, matrix, sheet):
    pytest.importorskip("openpyxl")
    with pd.ExcelWriter(path := tmp_path / "study.xlsx") as book:
        sheet[::-1].to_excel(book, sheet_name="Patients", index=False)
        matrix.T.to_excel(book, sheet_name="Genes")
    data = load_dataset(path, "status", samples=path, sheet="Genes")
    assert data.sample_ids == IDS
    assert data.y.tolist() == sheet["status"].tolist()
