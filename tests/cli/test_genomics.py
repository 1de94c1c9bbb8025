"""From genotype files to loci, for one trait and for several."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest

from gpuboruta.cli import main
from gpuboruta.null import kinship
from gpuboruta.report.index import Entry, folder_name
from gpuboruta.report.loci import number_loci

N_SAMPLES, N_VARIANTS = 900, 6000
CAUSAL = (105, 905)  # on chromosomes 1 and 4


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Two populations; blocks of ten linked variants, 400 kb apart. Variant 107 has no position."""
    bed_reader, rng = pytest.importorskip("bed_reader"), np.random.default_rng(0)
    folder, population = tmp_path_factory.mktemp("study"), rng.integers(2, size=N_SAMPLES)
    frequencies = rng.uniform(0.3, 0.7, (2, N_VARIANTS // 10))[population]
    calls = rng.binomial(2, frequencies).repeat(10, axis=1)
    calls = np.where(rng.random(calls.shape) < 0.08, rng.binomial(2, 0.5, calls.shape), calls)
    chromosome, place = np.divmod(np.arange(N_VARIANTS), 300)
    ids = [f"S{k}" for k in range(N_SAMPLES)]
    variants = {
        "sid": [f"rs{k}" for k in range(N_VARIANTS)],
        "chromosome": (chromosome + 1).astype(str),
        "bp_position": (place + 1) * 400_000 * (np.arange(N_VARIANTS) != 107),
        "allele_1": ["G"] * N_VARIANTS,
        "allele_2": ["T"] * N_VARIANTS,
    }
    bed_reader.to_bed(folder / "g.bed", calls.astype(np.int8), {"fid": ids, "iid": ids, **variants})
    age = rng.normal(size=N_SAMPLES)
    sheet = {
        "FID": ids,
        "IID": ids,
        "age": age,
        "height": rng.normal(calls[:, CAUSAL] @ [1, -0.7] + 2 * population + age),
        "<b>ldl/hdl": rng.normal(calls[:, 505] + 2 * population),
        "flat": 5.0,
    }
    sheet = pd.DataFrame(sheet)
    sheet.loc[::7, "<b>ldl/hdl"] = np.nan
    sheet.to_csv(folder / "g.pheno", sep="\t", index=False, na_rep="NA")
    return folder


def select(study, out, *words):
    files = [str(study / "g.bed"), "--samples", str(study / "g.pheno")]
    return main(["select", *files, *words, "--seed", "0", "--fdr", "0.02", "--out", str(out)])


def test_a_peak_is_one_locus_with_its_lead_and_interval(study, tmp_path, capsys):
    assert select(study, tmp_path, "--target", "height", "--covariates", "age", "--prune") == 0
    loci, features = (pd.read_csv(tmp_path / f"{name}.csv") for name in ("loci", "features"))
    assert loci.lead.tolist() == ["rs105", "rs905"] and loci.chromosome.tolist() == [1, 4]
    assert loci.loc[0, ["start", "end", "n_variants"]].tolist() == [40_400_000, 44_000_000, 10]
    np.testing.assert_allclose(loci.effect, [1, -0.7], atol=0.2)
    assert loci.effect_allele.tolist() == ["G", "G"] and loci.other_allele.tolist() == ["T", "T"]
    assert features.set_index("feature").locus["rs107"] == 1
    assert features.locus.notna().equals(features.decision == "confirmed")
    kept = set(features.feature[features.selected])
    assert {"rs105", "rs905"} <= kept and len(kept) < features.locus.count()
    printed = capsys.readouterr()
    assert "form 2 loci" in printed.out and "lie on chromosome" not in printed.err
    assert "per allele" in loci.effect_measure[0] and loci.effect_measure[0] in printed.out
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert page.index('id="loci"') < page.index("Manhattan") < page.index("inflation factor")
    assert json.loads((tmp_path / "run.json").read_text())["counts"]["loci"] == 2


def test_kinship_from_one_chromosome_gets_a_caution(study, tmp_path, capsys):
    for suffix in ("bed", "fam", "pheno"):
        shutil.copy(study / f"g.{suffix}", tmp_path)
    variants = pd.read_csv(study / "g.bim", sep="\t", header=None)
    variants[0] = np.where(variants[3] > 0, "chr7", "0")
    variants.to_csv(tmp_path / "g.bim", sep="\t", header=False, index=False)
    assert select(tmp_path, tmp_path / "out", "--target", "height") == 0
    assert "All placed variants lie on chromosome 7" in capsys.readouterr().err


def test_each_target_gets_a_folder_from_one_kinship(study, tmp_path, monkeypatch):
    roots, compute = [], kinship._kinship_root
    monkeypatch.setattr(kinship, "_kinship_root", lambda *a: roots.append(1) or compute(*a))
    words = ("--each-target", "height", "<b>ldl/hdl")
    assert select(study, tmp_path, *words) == 0
    assert len(roots) == 1
    for folder, lead in (("height", "rs105"), ("b_ldl_hdl", "rs505")):
        assert pd.read_csv(tmp_path / folder / "loci.csv").lead[0] == lead
        assert 'href="../index.html"' in (tmp_path / folder / "report.html").read_text("utf-8")
        record = json.loads((tmp_path / folder / "run.json").read_text())
        assert "mixed model on" in record["dependence"]["kinship"]
    page = (tmp_path / "index.html").read_text(encoding="utf-8")
    assert 'href="./b_ldl_hdl/report.html">&lt;b&gt;ldl/hdl' in page and "rs505" in page
    assert select(study, tmp_path, *words) == 1
    assert select(study, tmp_path, "--each-target", "height", "--overwrite") == 0


def test_a_target_that_fails_costs_only_its_own_result(study, tmp_path):
    assert select(study, tmp_path, "--each-target", "flat", "height") == 1
    assert sorted(path.name for path in tmp_path.iterdir()) == ["height", "index.html"]
    assert "flat has no result" in (tmp_path / "index.html").read_text(encoding="utf-8")


def test_a_users_index_is_never_replaced(study, tmp_path):
    (tmp_path / "index.html").write_text("mine")
    assert select(study, tmp_path, "--each-target", "height", "--overwrite") == 1
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_folder_names_are_safe_and_distinct():
    entries = []
    for target in ("HDL", "hdl", "../up", "..", "type=B cell", "con", "index.html"):
        entries.append(Entry(target, folder_name(target, entries)))
    expected = ["HDL", "hdl_2", "up", "target", "type_B_cell", "con_", "index_html"]
    assert [entry.folder for entry in entries] == expected


def test_loci_are_joined_by_distance_or_by_linkage_on_one_chromosome():
    a, b, c, d = np.random.default_rng(0).binomial(2, 0.4, (4, 500))
    variants = [
        (a, "1", 1_000_000, 1),
        (b, "1", 1_200_000, 1),  # near
        (a, "1", 6_000_000, 1),  # linked
        (c, "1", 3_000_000, 1),  # inside the interval
        (d, "1", 7_000_000, 2),
        (a, "1", 90_000_000, 3),  # too far for linkage
        (a, "2", 1_000_000, 4),
        (d, "0", 0, 2),  # not on the map, but linked
    ]
    calls, chromosome, position, expected = zip(*variants, strict=True)
    table = pd.DataFrame({"chromosome": chromosome, "position": position})
    assert number_loci(np.array(calls).T, table, np.arange(500)).tolist() == list(expected)
    assert number_loci(np.array(calls).T, table.head(0), np.arange(500)).empty


def test_every_spelling_of_a_chromosome_is_one_in_a_locus():
    variants = pd.DataFrame({"chromosome": ["chr1", "01", 1.0, "2"], "position": [5, 6, 7, 8]})
    X = np.random.default_rng(0).integers(3, size=(200, 4))
    assert number_loci(X, variants, np.arange(200)).tolist() == [1, 1, 1, 2]
