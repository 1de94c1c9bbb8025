"""Ordinary files that could be taken for something else without a word."""

import numpy as np
import pandas as pd
import pytest

from gpuboruta.io import InputError, load_dataset, read_table

N = 12
IDS = [f"S{k}" for k in range(N)]
GENES = [f"G{k}" for k in range(20)]
COUNTS = pd.DataFrame(np.random.default_rng(0).integers(100, size=(len(GENES), N)), columns=IDS)
TABLE = pd.DataFrame({"dose": np.arange(N) / 8, "y": np.arange(N) // 6})


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TABLE.assign(sample=IDS).to_csv("sheet.csv", index=False)


def saved(frame, suffix="csv", index=False):
    if suffix == "parquet":
        pytest.importorskip("pyarrow")
    getattr(frame, f"to_{suffix}")(f"data.{suffix}", index=index)
    return f"data.{suffix}"


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize(
    ("before", "after", "index"),
    [
        ({"gene": GENES}, {}, True),
        ({"#chr": "chr1", "start": range(20), "end": range(20), "gene_id": GENES}, {}, False),
        ({"CHR": 1, "SNP": GENES, "(C)M": 0, "POS": 5, "COUNTED": "A", "ALT": "C"}, {}, False),
        ({}, {"gene": GENES}, False),
    ],
    ids=["row numbers", "bed", "traw", "names last"],
)
def test_genes_keep_their_names_wherever_they_stand(suffix, before, after, index):
    matrix = pd.concat([pd.DataFrame(before), COUNTS, pd.DataFrame(after)], axis=1)
    data = load_dataset(saved(matrix, suffix, index), "y", samples="sheet.csv")
    assert data.features["feature"].tolist() == GENES
    assert data.sample_ids == IDS
    assert data.exclusions["unmatched_in_data"]["count"] == 0


def test_a_matrix_without_names_loses_no_sample():
    data = load_dataset(saved(COUNTS), "y", samples="sheet.csv")
    np.testing.assert_array_equal(data.X, COUNTS.T)
    assert data.X.columns[0] == "row_1"


def test_numbered_genes_are_not_named_by_an_unlisted_sample():
    matrix = COUNTS.assign(extra=np.arange(20) / 3).set_axis(range(7000, 7020))
    data = load_dataset(saved(matrix, index=True), "y", samples="sheet.csv")
    assert data.X.columns[0] == "7000"
    assert data.exclusions["unmatched_in_data"]["examples"] == ["extra"]


@pytest.mark.parametrize("name", ["X", "...1", "patient_id", "PassengerId", "PASSENGERID"])
def test_the_order_of_a_sorted_file_is_no_feature(name):
    table = pd.DataFrame({name: range(1, N + 1)}).join(TABLE)
    assert list(load_dataset(saved(table), "y").X.columns) == ["dose"]


def test_columns_that_only_resemble_ids_are_features():
    table = pd.DataFrame({"X": range(N, 0, -1), "lipid": range(N), "shop_id": [*range(N - 1), 0]})
    assert load_dataset(saved(table.join(TABLE)), "y").X.shape == (N, 4)


def test_a_measurement_is_no_id():
    assert load_dataset(saved(TABLE.rename(columns={"dose": "drain_Id"})), "y").X.shape == (N, 1)


def test_the_parents_in_plinks_text_are_no_features():
    table = pd.DataFrame({"FID": "F", "IID": IDS, "PAT": TABLE["y"], "MAT": 0}).join(TABLE)
    assert list(load_dataset(saved(table), "y").X.columns) == ["dose"]


def test_a_filtered_frames_index_does_not_hide_its_ids():
    path = saved(TABLE.assign(id=range(N)).drop([2, 3]), "parquet", index=True)
    assert load_dataset(path, "y").X.names == ["dose"]


def test_one_genotype_against_the_rest():
    path = saved(TABLE.assign(y=["AA", "Aa", "aa"] * 4))
    assert load_dataset(path, "y=Aa").y.tolist() == [0, 1, 0] * 4


@pytest.mark.parametrize("word", ["?", "#REF!"])
def test_an_unknown_label_is_no_class(word):
    data = load_dataset(saved(TABLE.assign(y=["ill", "well", word] * 4)), "y")
    assert data.y.tolist() == ["ill", "well"] * 4


@pytest.mark.parametrize("last", [["good", "average", "average"], ["NY", "TX", "SD"]])
def test_labels_in_the_last_rows_are_no_summary(last):
    assert len(read_table(saved(pd.DataFrame({"label": last, "n": range(3)})))) == 3


def test_a_named_encoding_skips_the_mark():
    TABLE.assign(sample=IDS).to_csv("data.csv", index=False, encoding="utf-8-sig", quoting=1)
    assert read_table("data.csv", encoding="utf-8").columns[0] == "dose"
    with pytest.raises(InputError, match="not ascii text"):
        read_table("data.csv", encoding="ascii")


def test_a_workbooks_own_numbers_keep_their_size():
    pytest.importorskip("openpyxl")
    typed = [f"{k},5" for k in range(N)]
    pd.DataFrame({"real": [1.234, 2] * 6, "typed": typed}).to_excel("a.xlsx", index=False)
    with pytest.raises(InputError, match=r"'0,5'.*--decimal.*--categorical"):
        read_table("a.xlsx")
    assert read_table("a.xlsx", decimal=",").iloc[0].tolist() == [1.234, 0.5]


def test_formulas_that_were_never_computed_are_named():
    pytest.importorskip("openpyxl")
    TABLE.assign(twice="=A2*2").to_excel("a.xlsx", index=False)
    assert "no values: 'twice'" in load_dataset("a.xlsx", "y").notes[0]


@pytest.fixture
def plink(tmp_path):
    """Genotypes, and a sheet with no header whose first sample they lack."""
    properties = {"fid": ["F"] * N, "iid": IDS, "pheno": ["1", "2"] * 6}
    genotypes = COUNTS.T.to_numpy(float) % 3
    pytest.importorskip("bed_reader").to_bed(tmp_path / "g.bed", genotypes, properties=properties)
    rows = [f"F {name} {k % 3}\n" for k, name in enumerate(IDS)]
    (tmp_path / "g.phe").write_text("".join(["F other 1\n", *rows]))
    return lambda *target, **more: load_dataset("g.bed", *target, samples="g.phe", **more)


@pytest.mark.filterwarnings("ignore::gpuboruta.io.InputWarning")
def test_an_unknown_status_is_no_control(plink):
    assert plink("PHENO1=2").y.tolist() == plink("PHENO1").y.tolist() == [0, 1] * 4
    assert plink("PHENO1=2", categorical="PHENO1").y.tolist() == [0, 0, 1] * 4


def test_a_phenotype_sheet_is_not_passed_over(plink):
    with pytest.raises(InputError, match=r"--target.*'PHENO1'"):
        plink()
    assert plink(covariates="PHENO1").target == "phenotype"
