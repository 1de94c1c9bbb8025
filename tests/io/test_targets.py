"""Several targets from one read, several sheets, and ranges of columns."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.files import write_plink
from gpuboruta import GPUBoruta
from gpuboruta.io import InputError, load_dataset, load_each_target
from gpuboruta.io.readers import formats

N = 24
IDS = [f"S{k}" for k in range(N)]
TRAITS = ["t1", "t2", "t3"]


def numbers(names, seed):
    values = np.random.default_rng(seed).normal(size=(N, len(names))).round(3)
    return pd.DataFrame(values, pd.Index(IDS, name="sample"), names)


def with_family(frame):
    return frame.set_axis(pd.MultiIndex.from_arrays([[f"F{k}" for k in range(N)], IDS]))


@pytest.fixture
def folder(tmp_path):
    traits = numbers([*TRAITS, "age"], 0)
    traits.iloc[:3, 0] = traits.iloc[5:7, 1] = np.nan
    genes = numbers(["a", "b", "HLA-A", "c"], 1)
    traits.to_csv(tmp_path / "traits.csv")
    genes.join(traits).to_csv(tmp_path / "all.csv")
    genes.T.rename_axis("gene").to_csv(tmp_path / "genes.csv")
    write_plink(tmp_path / "g", N, 30)
    components = with_family(numbers([f"PC{k}" for k in range(1, 12)], 2))[::-1]
    components.to_csv(tmp_path / "2.eigenvec", sep="\t", index_label=["#FID", "IID"])
    components.to_csv(tmp_path / "1.eigenvec", sep=" ", header=False)
    return tmp_path


def as_frame(X):
    return X if isinstance(X, pd.DataFrame) else X.to_frame()


@pytest.mark.parametrize("name", ["all.csv", "genes.csv", "g.bed"])
def test_each_target_is_its_own_dataset_with_the_others_ignored(folder, name):
    options = {"samples": None if name == "all.csv" else folder / "traits.csv", "covariates": "age"}
    datasets = list(load_each_target(folder / name, ["t1-t3"], **options))
    assert [len(dataset.y) for dataset in datasets] == [N - 3, N - 2, N]
    for target, ours in zip(TRAITS, datasets, strict=True):
        others = [other for other in TRAITS if other != target]
        alone = load_dataset(folder / name, target, ignore=others, **options)
        pd.testing.assert_frame_equal(as_frame(ours.X), as_frame(alone.X))
        pd.testing.assert_frame_equal(ours.features, alone.features)
        pd.testing.assert_frame_equal(ours.covariates, alone.covariates)
        pd.testing.assert_series_equal(ours.y, alone.y)
        for field in ("target", "sample_ids", "exclusions", "notes", "files"):
            assert getattr(ours, field) == getattr(alone, field)


def test_text_is_parsed_once(folder, monkeypatch):
    calls, parse = [], formats.TextTable.features
    monkeypatch.setattr(formats.TextTable, "features", lambda *a: calls.append(1) or parse(*a))
    assert len(list(load_each_target(folder / "all.csv", TRAITS))) == 3
    assert len(calls) == 1


def test_genotypes_share_a_cohort(folder):
    first, second = load_each_target(folder / "g", TRAITS[:2], samples=folder / "traits.csv")
    source, rows = first.X.cohort
    assert source is second.X.cohort.source and source.shape == (N, 30)
    np.testing.assert_array_equal(source.to_frame().iloc[rows], first.X.to_frame())
    assert first.X.subset(slice(5)).cohort is None


def test_every_target_is_checked_first(folder):
    with pytest.raises(InputError, match="no column 't4'"):
        load_each_target(folder / "all.csv", ["t1-t4"])
    with pytest.raises(InputError, match="range of targets"):
        load_dataset(folder / "all.csv", "t1-t3")
    with pytest.raises(TypeError, match="covariate"):
        load_each_target(folder / "all.csv", TRAITS, covariate="age")


@pytest.mark.parametrize("data", ["g.bed", "genes.csv"])
@pytest.mark.parametrize("eigenvec", ["1.eigenvec", "2.eigenvec"])
def test_components_come_from_a_second_sheet(folder, data, eigenvec):
    sheets = [folder / "traits.csv", folder / eigenvec]
    dataset = load_dataset(folder / data, "t3", samples=sheets, covariates=["PC1-PC10", "age"])
    expected = numbers([f"PC{k}" for k in range(1, 12)], 2).iloc[:, :10]
    assert list(dataset.covariates) == [*expected, "age"]
    np.testing.assert_array_equal(dataset.covariates.iloc[:, :10], expected)
    assert dataset.files[-2:] == sheets


def test_a_sample_must_be_in_every_sheet(folder):
    numbers(["dose"], 3)[4:].to_csv(folder / "doses.csv")
    sheets = [folder / "traits.csv", folder / "doses.csv"]
    dataset = load_dataset(folder / "genes.csv", "t3", samples=sheets)
    assert dataset.sample_ids == IDS[4:]
    assert dataset.exclusions["unmatched_in_data"]["examples"] == IDS[:4]
    assert dataset.exclusions["unmatched_in_sheet"]["count"] == 0
    np.testing.assert_allclose(dataset.X["a"], numbers(list("abcd"), 1)["a"][4:], rtol=1e-6)


def test_sheets_must_agree_on_a_column_that_is_used(folder):
    second = pd.read_csv(folder / "traits.csv", index_col=0).assign(age=1)
    second[::-1].to_csv(folder / "again.csv", float_format="%.5f", na_rep="NA")
    options = {"samples": [folder / "traits.csv", folder / "again.csv"]}
    assert len(load_dataset(folder / "g", "t1", **options).y) == N - 3
    with pytest.raises(InputError, match=r"disagree on 'age'.*traits.csv, line 2.*again.csv"):
        load_dataset(folder / "g", "t1", covariates="age", **options)


def test_ranges_go_by_position_unless_a_column_has_the_name(folder):
    dataset = load_dataset(folder / "all.csv", "t3", ignore=["b-c", "t1-t2"])
    assert list(dataset.X) == ["a", "age"]
    numbers(["y", "x1", "x2", "x1-x2"], 0).to_csv(folder / "named.csv")
    assert list(load_dataset(folder / "named.csv", "y", ignore="x1-x2").X) == ["x1", "x2"]


def write_feature_counts(folder, pattern, ids=IDS):
    counts = numbers(["g1", "g2", "__no_feature", "N_unmapped"], 4).T
    counts.columns = [pattern.format(name) for name in ids]
    counts.insert(0, "Length", 900)
    text = counts.to_csv(sep="\t", index_label="Geneid")
    (folder / "counts.txt").write_text("# Program:featureCounts v2.0.1\n" + text)
    return folder / "counts.txt"


@pytest.mark.parametrize(
    "pattern", ["/x/y/{}.sorted.bam", "{}Aligned.sortedByCoord.out.bam", "{}/accepted_hits.bam"]
)
def test_bam_paths_match_their_samples(folder, pattern):
    path = write_feature_counts(folder, pattern, IDS[::-1])
    dataset = load_dataset(path, "t3", samples=folder / "traits.csv")
    assert dataset.sample_ids == IDS[::-1]
    assert list(dataset.X) == ["g1", "g2"]
    assert any(f"{pattern.format('S23')!r} to 'S23'" in note for note in dataset.notes)


@pytest.mark.parametrize(
    ("last", "message"),
    [("S1_L002", "'S1_L002.bam'.*'S1' one to one"), ("S22/S23", "'S23', 'S22' one to one")],
)
def test_an_ambiguous_bam_path_is_refused(folder, last, message):
    path = write_feature_counts(folder, "{}.bam", [*IDS[:-2], "other", last])
    with pytest.raises(InputError, match=message):
        load_dataset(path, "t3", samples=folder / "traits.csv")


def test_a_chosen_label_names_its_class_in_the_effects(tmp_path):
    rng = np.random.default_rng(0)
    status = rng.choice(["control", "AD", "MCI"], 120)
    table = pd.DataFrame({"status": status, "memory": rng.normal(2 * (status == "control"))})
    table.to_csv(tmp_path / "study.csv", index=False)
    dataset = load_dataset(tmp_path / "study.csv", "status=control")
    assert dataset.y.tolist() == (status == "control").tolist()
    row = GPUBoruta(random_state=0).fit(dataset.X, dataset.labelled_y).summary().iloc[0]
    assert row.effect > 0 and row.effect_measure == "log odds ratio of class control per unit"
