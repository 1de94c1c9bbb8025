"""`gpuboruta apply`, and the options of `select` that finish the job."""

import gzip
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from gpuboruta.cli import main
from gpuboruta.io import InputError, load_dataset, read_feature_groups

NAMES = ["b", "-log p", "town"]


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def store(selected, alleles=None, version=2, **options):
    """As much of a result folder as `apply` reads."""
    Path("result").mkdir(exist_ok=True)
    record = {"program": "gpuboruta", "format_version": version, "selected": selected}
    Path("result/run.json").write_text(json.dumps(record | {"options": options}))
    table = pd.DataFrame({"feature": selected})
    if alleles:
        table[["effect_allele", "other_allele"]] = [list(pair) for pair in alleles]
    table.to_csv("result/features.csv", index=False)


def apply(words):
    return main(["apply", "result", *words.split()])


@pytest.fixture
def new():
    rng = np.random.default_rng(0)
    ids = [f"{k:03}" for k in range(30)]
    columns = {"town": np.resize(["Leeds", "=1+1"], 30), "other": rng.normal(size=30)}
    columns |= {"-log p": rng.normal(size=30), "b": np.r_[np.nan, rng.integers(9, size=29)]}
    return pd.DataFrame({"sample_id": ids} | columns)


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("suffix", ["csv", "parquet", "feather"])
def test_columns_are_found_by_name_and_keep_every_digit(new, suffix, version):
    store(NAMES, version=version)
    getattr(new, f"to_{suffix}")(f"new.{suffix}", **{"index": False} if suffix == "csv" else {})
    assert apply(f"new.{suffix} --out out.parquet") == 0
    written = pd.read_parquet("out.parquet").astype(object)
    pd.testing.assert_frame_equal(
        written, new[["sample_id", *NAMES]].astype(object), check_exact=True
    )


def test_text_stays_text_in_a_csv_file(new, capsys):
    store(NAMES)
    new.to_parquet("new.parquet")
    assert apply("new.parquet --out out.csv") == 0
    lines = Path("out.csv").read_text().splitlines()
    assert lines[0] == "sample_id,b,'-log p,town"
    assert lines[1:3] == [
        f"000,,{new['-log p'][0]},Leeds",
        f"001,{new['b'][1]:.0f},{new['-log p'][1]},'=1+1",
    ]
    assert "apostrophe before '-log p', '=1+1'" in capsys.readouterr().err


def test_a_blank_in_a_lone_column_keeps_its_row(new):
    store(["b"], na_values=["0"])
    new[["b", "other"]].to_csv("new.csv", index=False)
    assert apply("new.csv --out out.csv") == 0
    np.testing.assert_array_equal(pd.read_csv("out.csv")["b"], new["b"].replace(0, np.nan))


def test_a_matrix_with_a_row_for_each_gene_is_turned():
    store(["g7", "g2"])
    counts = pd.DataFrame(np.arange(120).reshape(10, 12)).add_prefix("S").add_prefix("g", axis=0)
    counts.rename_axis("gene").to_csv("counts.tsv", sep="\t")
    assert apply("counts.tsv --out out.csv") == 0
    written = pd.read_csv("out.csv", index_col=0).rename_axis(None)
    pd.testing.assert_frame_equal(written, counts.T[["g7", "g2"]])


@pytest.fixture
def counts():
    """Genes x samples, of which `result` is the selection."""
    rng, is_case = np.random.default_rng(0), np.arange(40) % 2
    means = np.geomspace(2000, 0.5, 300)[:, None] * rng.uniform(1, 3, 40)
    means[20:23] *= 1 + is_case
    table = pd.DataFrame(rng.poisson(means)).add_prefix("S").add_prefix("G", axis=0)
    table.rename_axis("gene").to_csv("counts.csv")
    pd.DataFrame({"sample": table.columns, "y": is_case}).to_csv("sheet.csv", index=False)
    words = "select counts.csv --samples sheet.csv --target y --seed 0 --jobs 1 --out result"
    assert main(words.split()) == 0
    return table.rename_axis("gene")


def applied_to(table, words=""):
    table.to_csv("new.csv")
    assert apply(f"new.csv --out out.csv --overwrite {words}") == 0
    return pd.read_csv("out.csv", index_col=0)


def test_new_counts_get_the_depth_that_the_selection_saw(counts):
    written = applied_to(counts[::-1])
    seen = load_dataset("counts.csv", "y", samples="sheet.csv").X
    seen = (seen if isinstance(seen, pd.DataFrame) else seen.to_frame())[written.columns]
    np.testing.assert_array_equal(written, seen)
    other_genes = counts.add_prefix("other", axis=0)
    for new in (pd.concat([10 * counts, other_genes]), counts // 4, 10 * counts[["S0", "S1"]]):
        again = applied_to(new.rename_axis("gene"))
        np.testing.assert_allclose(again.mean(), seen.mean(), rtol=0.05)


def test_a_sample_is_scaled_alike_alone_and_among_others(counts):
    shallow = counts // 10  # so that it is scaled up, with no random draw
    pd.testing.assert_frame_equal(applied_to(shallow[["S1"]]), applied_to(shallow).loc[["S1"]])


def test_counts_that_cannot_get_that_depth_are_refused(counts, capsys):
    for new, cause in ((counts[:100], "lacks 200 of the 300"), (np.log1p(counts), "fractions")):
        new.to_csv("new.csv")
        assert apply("new.csv --out refused.csv") == 1
        assert cause in capsys.readouterr().err and not Path("refused.csv").exists()
    written = applied_to(counts[:100], "--library-size none")
    np.testing.assert_array_equal(written, counts.T[written.columns])
    assert "written as they are" in capsys.readouterr().err
    assert (applied_to(counts[:100], "--library-size equalize").sum() < written.sum()).all()


def test_refusals_name_the_cause_and_harm_nothing(new, capsys):
    def refusal(words):
        assert apply(words) == 1
        return capsys.readouterr().err

    new.to_csv("new.csv", index=False)
    before = Path("new.csv").read_bytes()
    assert "holds no run.json" in refusal("new.csv --out out.csv")
    store(["b", "gone", "B"])
    assert "lacks 2 of the 3 selected columns: 'gone', 'B'" in refusal("new.csv --out out.csv")
    store(["b"], version=99)
    assert "format version 99" in refusal("new.csv --out out.csv")
    store([])
    assert "selected no feature" in refusal("new.csv --out out.csv")
    store(["b"])
    assert "must end in" in refusal("new.csv --out out.xlsx")
    assert "never replaced" in refusal("new.csv --out new.csv --overwrite")
    assert "never replaced" in refusal("new.csv --out result/features.csv --overwrite")
    assert Path("new.csv").read_bytes() == before and not Path("out.csv").exists()
    Path("out.csv").write_text("mine")
    assert "--overwrite" in refusal("new.csv --out out.csv")
    assert Path("out.csv").read_text() == "mine"
    assert apply("new.csv --out out.csv --overwrite") == 0


def write_cohort(calls, alleles):
    counted, other = zip(*alleles, strict=True)
    properties = {"sid": [f"rs{k}" for k in range(len(alleles))], "chromosome": ["1"] * len(other)}
    properties |= {"allele_1": counted, "allele_2": other}
    properties["bp_position"] = 100 * np.arange(1, len(alleles) + 1)
    properties["iid"] = [f"S{k}" for k in range(len(calls))]
    pytest.importorskip("bed_reader").to_bed("cohort.bed", calls, properties)


def test_a_swapped_variant_is_turned_or_refused(capsys):
    calls = np.array([[0, 0, 2], [1, np.nan, 1], [2, 2, 0], [0, 1, 0]])
    write_cohort(calls, ["AG", "TC", "AT"])
    store(["rs2", "rs1", "rs0"], ["TA", "CT", "AG"])
    assert apply("cohort.bed --out out.csv") == 1
    assert "other strand: 'rs2'" in capsys.readouterr().err
    assert apply("cohort.bed --out out.csv --same-strand") == 0
    written = pd.read_csv("out.csv", index_col="IID")
    np.testing.assert_array_equal(written, np.c_[2 - calls[:, :0:-1], calls[:, 0]])
    store(["rs0"], ["AC"])
    assert apply("cohort.bed --out other.csv") == 1
    assert "had A/C, and now has A/G" in capsys.readouterr().err


def test_from_regions_to_a_validated_selection_and_its_columns(few_trees, capsys):
    rng = np.random.default_rng(0)
    calls = rng.binomial(2, 0.3, (300, 12)).astype(float)
    write_cohort(calls, ["AG"] * 12)
    sheet = pd.DataFrame({"IID": [f"S{k}" for k in range(300)], "age": rng.normal(size=300)})
    sheet["hdl"] = rng.normal(calls[:, :3].sum(axis=1) + sheet["age"])
    sheet.assign(family=sheet.index // 3).to_csv("sheet.csv", index=False)
    Path("genes.bed").write_text("chr1\t0\t400\t<b>LPL\nchr1\t400\t1000\tIDLE\n")
    words = "select cohort.bed --samples sheet.csv --target hdl --covariates age --groups family"
    words += " --seed 0 --out result --overwrite --quiet"
    more = " --feature-groups genes.bed --validate 3 --max-features 1 --importance shap"
    assert main((words + more).split()) == 0
    assert "feature groups confirmed: <b>LPL" in capsys.readouterr().out
    record = json.loads(Path("result/run.json").read_text())
    assert sorted(record["selected"]) == ["rs0", "rs1", "rs2", "rs3"]
    assert record["inputs"][-1]["path"] == "genes.bed"
    scores = record["validation"]["scores"]
    assert scores["selected"]["score"] > scores["none"]["score"] + 0.2
    assert record["validation"]["frequencies"] == dict.fromkeys(record["selected"], 1.0)
    assert pd.read_csv("result/feature_groups.csv")["n_features"].tolist()[0] == 4
    page = Path("result/report.html").read_text(encoding="utf-8")
    assert page.index("<h2>") == page.index("<h2>How well it predicts")
    assert "rs0 (3/3)" in page and "&lt;b&gt;LPL" in page and "<b>LPL" not in page

    write_cohort(2 - calls, ["GA"] * 12)
    assert apply("cohort.bed --out out.csv") == 0
    np.testing.assert_array_equal(pd.read_csv("out.csv")[["rs0", "rs1"]], calls[:, :2])
    assert main((words + " --keep tentative").split()) == 0
    assert not Path("result/feature_groups.csv").exists()
    assert main((words + more + " --prune").split()) == 1


FEATURES = pd.DataFrame(
    {"feature": [*"abcd"], "chromosome": [1, 1, 1, 2], "position": [5, 6, 9, 6]}
)


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("sets.csv", '\ufeffa,"x, y"\nb,z\na,z\ngone,w\nc,\n', {"x, y": ["a"], "z": ["b", "a"]}),
        ("sets.txt", "feature group\na  x\n", {"x": ["a"]}),
        ("sets.gmt.gz", "x\tc\ta\tb\tgone\r\ny\t\tb\n", {"x": ["a", "b"], "y": ["b"]}),
        (
            "genes.bed",
            "track name=t\nchr1 5 6 x\nchr2 0 9 x\n1 6 9\nchr3 0 9 y\n",
            {"x": ["b", "d"], "1:7-9": ["c"]},
        ),
    ],
)
def test_files_of_feature_groups(name, text, expected):
    Path(name).write_bytes(gzip.compress(text.encode()) if ".gz" in name else text.encode())
    assert read_feature_groups(name, FEATURES) == expected


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("sets.csv", "x,a\n", "the feature comes first"),
        ("sets.csv", "a,x\nb,x,y\n", "line 2: expected two columns"),
        ("sets.gmt", "x about a b\n", "with tabs"),
        ("genes.bed", "chr1 five 6\n", "line 1: expected a chromosome"),
    ],
)
def test_faulty_files_of_feature_groups(name, text, message):
    Path(name).write_text(text)
    with pytest.raises(InputError, match=message):
        read_feature_groups(name, FEATURES)
