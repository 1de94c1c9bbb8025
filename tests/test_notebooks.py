"""Both notebooks run from top to bottom and find the answers that they describe."""

import json
import subprocess
from importlib import metadata, util
from pathlib import Path

import pytest

FOLDER = Path(__file__).parent.parent / "notebooks"
NO_INSTALLS = """
import sys

def refuse_pip(event, arguments):
    assert not (event == "subprocess.Popen" and "pip" in arguments[1]), "the notebook ran pip"

sys.addaudithook(refuse_pip)
"""
FINDINGS = {
    "kaggle": """
sizes, auc = scores["columns"], scores["out-of-fold AUC"]
assert 3 * sizes["gpuboruta, needed"] < sizes["gpuboruta, relevant"] < sizes["all columns"]
assert sizes["gpuboruta, needed"] < sizes["null importances"]
assert auc["gpuboruta, needed"] > auc.max() - 0.01 > 0.8
n_noise = sum(name.startswith("noise") for name in relevant.get_feature_names_out())
assert n_noise <= relevant.fdr * relevant.n_features_ / 2
assert short.n_features_ == 5 and validation.scores.loc["selected", "score"] > 0.8
""",
    "genomics": """
assert fits["Free shuffles"].n_features_ > 3 * fits["Default"].n_features_
assert loci["hdl"].chromosome[:3].sort_values().tolist() == [2, 5, 9]
assert loci["ldl"].chromosome[0] == 7
leads = loci["hdl"][:3].sort_values("chromosome")
np.testing.assert_allclose(leads.effect, allele_effects, atol=0.2)
assert set(by_gene.group_summary().group[:3]) == {"G2.20", "G5.20", "G9.20"}
assert len(panel) == 800 and set(leads.lead) <= set(panel)

found = changed["auto"].effect
is_true = found.index.isin(fold_changes.index)
assert len(changed["none"]) > 1000 and is_true.sum() >= 20 and is_true.mean() > 0.8
assert (found - fold_changes).abs().mean() < 0.3

planted = markers[markers.feature.str.contains("_")]
assert len(planted) >= 35 and (planted.feature.str.split("_").str[0] == planted.marks).all()
""",
}
N_FIGURES = {"kaggle": 1, "genomics": 2}
KAGGLE_TABLE = "/kaggle/input/telco-customer-churn/WA_Fn-UseC_-Telco-Customer-Churn.csv"


def run_notebook(name, folder, monkeypatch, *, table=KAGGLE_TABLE, check=""):
    """The cells' outputs. A failed assertion in its findings or in `check` raises."""
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.setenv("OMP_NUM_THREADS", "1")  # Idle threads spin on a busy machine.
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.delenv("MPLBACKEND", raising=False)
    book = nbformat.read(FOLDER / f"{name}.ipynb", as_version=4)
    for cell in book.cells:
        cell.source = cell.source.replace(KAGGLE_TABLE, table)
    first, last = map(nbformat.v4.new_code_cell, (NO_INSTALLS, FINDINGS[name] + check))
    book.cells = [first, *book.cells, last]
    nbclient.execute(book, cwd=folder, timeout=600)
    return [output for cell in book.cells for output in cell.get("outputs", ())]


@pytest.mark.parametrize("name", FINDINGS)
def test_notebook_runs(name, tmp_path, monkeypatch):
    outputs = run_notebook(name, tmp_path, monkeypatch)
    assert sum("image/png" in output.get("data", ()) for output in outputs) == N_FIGURES[name]


def test_kaggle_reads_the_churn_table_where_it_exists(data_folder, tmp_path, monkeypatch):
    table, check = (data_folder / "telco.csv").as_posix(), "assert raw.shape == (7043, 19)"
    outputs = run_notebook("kaggle", tmp_path, monkeypatch, table=table, check=check)
    assert not any("breast cancer" in output.get("text", "") for output in outputs)


@pytest.mark.parametrize(
    ("present", "pinned"), [("2.0.3", "3.2.0"), ("3.1.3", "3.2.0"), ("3.10.1", "3.10.1")]
)
def test_kaggle_replaces_only_an_xgboost_that_is_too_old(monkeypatch, present, pinned):
    cells = json.loads((FOLDER / "kaggle.ipynb").read_text(encoding="utf-8"))["cells"]
    commands = []
    with monkeypatch.context() as patch:
        patch.setattr(util, "find_spec", lambda name: None)
        patch.setattr(metadata, "version", lambda name: present)
        patch.setattr(subprocess, "run", lambda command, check: commands.append(command))
        exec("".join(cells[1]["source"]), {})
    assert {f"xgboost=={pinned}", f"numpy=={present}"} <= set(commands[0])


def test_notebooks_are_saved_without_outputs():
    paths = sorted(FOLDER.glob("*.ipynb"))
    assert {path.stem for path in paths} == set(FINDINGS)
    for path in paths:
        cells = json.loads(path.read_text(encoding="utf-8"))["cells"]
        assert not any(cell.get("outputs") or cell.get("execution_count") for cell in cells)
