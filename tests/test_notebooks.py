"""Both notebooks run from top to bottom at their CPU size, and find what they planted."""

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
assert {"income", "monthly_income", "debt", "region"} <= set(boruta.get_feature_names_out())
assert not {"customer_id", "shop"} & set(pruner.get_feature_names_out())
assert scores["columns"]["all"] > scores["columns"]["confirmed"] > scores["columns"]["pruned"]
auc = scores["out-of-fold AUC"]
assert auc["pruned"] > auc["all"] - 0.03 > 0.7
""",
    "genomics": """
assert adjusted.support_[causal].all()
assert plain.n_features_ > 3 * adjusted.n_features_
assert status == 0
selected = (folder / "results" / "selected.txt").read_text().split()
assert set(selected) == set(adjusted.get_feature_names_out())
""",
}


@pytest.mark.parametrize("name", FINDINGS)
def test_notebook_runs(name, tmp_path, monkeypatch):
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.setenv("OMP_NUM_THREADS", "1")  # Idle threads spin on a busy machine.
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.delenv("MPLBACKEND", raising=False)
    book = nbformat.read(FOLDER / f"{name}.ipynb", as_version=4)
    first, last = map(nbformat.v4.new_code_cell, (NO_INSTALLS, FINDINGS[name]))
    book.cells = [first, *book.cells, last]
    nbclient.execute(book, cwd=tmp_path, timeout=600)
    outputs = [output for cell in book.cells for output in cell.get("outputs", ())]
    assert sum("image/png" in output.get("data", ()) for output in outputs) == 2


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
