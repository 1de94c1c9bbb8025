"""One command on each real data set gives its known answer."""

import shutil
import subprocess

import pandas as pd
import pytest

from gpuboruta.cli import main


def select(out, *words):
    assert main(["select", *map(str, words), "--seed", "0", "--out", str(out)]) == 0
    return pd.read_csv(out / "features.csv", index_col="feature", dtype={"chromosome": str})


@pytest.mark.parametrize(("trait", "chromosome"), [("hdl", "1"), ("albino", "7")])
def test_related_mice_give_the_known_locus(trait, chromosome, data_folder, tmp_path):
    mice = data_folder / "mice"
    table = select(tmp_path, mice / "mice.bed", "--samples", mice / "mice.pheno", "--target", trait)
    is_there = table.query("decision == 'confirmed'").chromosome == chromosome
    assert is_there.iloc[0]
    assert is_there.sum() >= 15
    assert is_there.mean() >= 0.8
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "linear mixed model" in page and "Along the genome" in page


@pytest.mark.skipif(not shutil.which("plink2"), reason="plink2 is not installed")
def test_a_vcf_of_the_mice_gives_the_loci_of_their_bed_file(data_folder, tmp_path):
    mice = data_folder / "mice"
    export = ["--bfile", mice / "mice", "--export", "vcf", "bgz", "--out", tmp_path / "mice"]
    limits = ["--threads", "1", "--memory", "700"]
    subprocess.run(["plink2", *export, *limits], check=True, capture_output=True)
    loci = {}
    for name, file in {"bed": mice / "mice.bed", "vcf": tmp_path / "mice.vcf.gz"}.items():
        select(tmp_path / name, file, "--samples", mice / "mice.pheno", "--target", "hdl")
        loci[name] = pd.read_csv(tmp_path / name / "loci.csv", dtype={"chromosome": str})
    pd.testing.assert_frame_equal(loci["vcf"], loci["bed"])
    peak = loci["vcf"].iloc[0]
    assert peak.chromosome == "1" and peak.n_variants >= 15
    assert (loci["vcf"].chromosome == "1").sum() == 1


def test_a_trait_that_differs_by_sex_is_not_put_down_to_x(data_folder, tmp_path):
    mice = data_folder / "mice"
    options = ("--samples", mice / "mice.pheno", "--target", "weight")
    table = select(tmp_path, mice / "mice.bed", *options)
    assert not (table.query("decision == 'confirmed'").chromosome == "X").any()


def test_marker_genes_lead_for_cell_types(data_folder, tmp_path):
    table = select(tmp_path, data_folder / "pbmc68k_reduced.h5ad", "--target", "bulk_labels")
    leaders = table.head(100).query("decision == 'confirmed'")
    assert {"CD79A", "MS4A1", "NKG7", "GNLY"} <= set(leaders.index)
    assert table.marks["CD79A"] == "CD19+ B" and table.effect["CD79A"] > 0


def test_raw_counts_give_the_sex_genes_with_their_signs(data_folder, tmp_path):
    options = ("--samples", data_folder / "pickrell_sheet.csv", "--target", "gender")
    table = select(tmp_path, data_folder / "pickrell_counts.tsv.gz", *options)
    confirmed = table.query("decision == 'confirmed'")
    xist, rps4y1, eif1ay = "ENSG00000229807", "ENSG00000129824", "ENSG00000198692"
    assert confirmed.effect_measure[xist] == "log2 fold change in class male"
    assert confirmed.effect[xist] < -3
    assert (confirmed.effect[[rps4y1, eif1ay]] > 1.5).all()
    assert len(confirmed) < 100


def test_titanic(data_folder, tmp_path):
    table = select(tmp_path, data_folder / "titanic.csv", "--target", "Survived")
    confirmed = set(table.query("decision == 'confirmed'").index)
    assert {"Sex", "Pclass", "Fare"} <= confirmed and "PassengerId" not in confirmed


def test_the_albino_allele_is_a_risk_and_no_effect_is_lost_in_its_error(data_folder, tmp_path):
    mice = data_folder / "mice"
    options = ("--samples", mice / "mice.pheno", "--target", "albino")
    table = select(tmp_path, mice / "mice.bed", *options).query("decision == 'confirmed'")
    assert (table.effect / table.effect_se).abs().min() > 2
    assert table.why_no_effect.notna().equals(table.effect.isna())
    assert set(table.effect_measure.dropna()) == {"log odds ratio of class case per allele"}
