"""One command on each real data set gives its known answer."""

import pandas as pd

from gpuboruta.cli import main


def select(out, *words):
    assert main(["select", *map(str, words), "--seed", "0", "--out", str(out)]) == 0
    return pd.read_csv(out / "features.csv", index_col="feature", dtype={"chromosome": str})


def test_hdl_leads_on_chromosome_1_in_related_mice(data_folder, tmp_path):
    mice = data_folder / "mice"
    table = select(tmp_path, mice / "mice.bed", "--samples", mice / "mice.pheno", "--target", "hdl")
    assert table["chromosome"].iloc[0] == table["chromosome"][table["score"].idxmax()] == "1"
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "Hits are spread" in page and "Along the genome" in page


def test_marker_genes_lead_for_cell_types(data_folder, tmp_path):
    table = select(tmp_path, data_folder / "pbmc68k_reduced.h5ad", "--target", "bulk_labels")
    leaders = table.head(50).query("decision == 'confirmed'")
    assert {"CD79A", "MS4A1", "NKG7", "GNLY"} <= set(leaders.index)


def test_titanic(data_folder, tmp_path):
    table = select(tmp_path, data_folder / "titanic.csv", "--target", "Survived")
    confirmed = set(table.query("decision == 'confirmed'").index)
    assert {"Sex", "Pclass", "Fare"} <= confirmed and "PassengerId" not in confirmed
