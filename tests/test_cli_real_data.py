"""One command on each real data set gives its known answer."""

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


def test_a_trait_that_differs_by_sex_is_not_put_down_to_x(data_folder, tmp_path):
    mice = data_folder / "mice"
    options = ("--samples", mice / "mice.pheno", "--target", "weight")
    table = select(tmp_path, mice / "mice.bed", *options)
    assert not (table.query("decision == 'confirmed'").chromosome == "X").any()


def test_marker_genes_lead_for_cell_types(data_folder, tmp_path):
    table = select(tmp_path, data_folder / "pbmc68k_reduced.h5ad", "--target", "bulk_labels")
    leaders = table.head(100).query("decision == 'confirmed'")
    assert {"CD79A", "MS4A1", "NKG7", "GNLY"} <= set(leaders.index)


def test_titanic(data_folder, tmp_path):
    table = select(tmp_path, data_folder / "titanic.csv", "--target", "Survived")
    confirmed = set(table.query("decision == 'confirmed'").index)
    assert {"Sex", "Pclass", "Fare"} <= confirmed and "PassengerId" not in confirmed
