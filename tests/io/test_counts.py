"""10x folders, and the correction of raw counts for library size."""

import gzip
import pickle
from itertools import product

import anndata
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import io, sparse

from gpuboruta import GPUBoruta
from gpuboruta.data.sources import declares
from gpuboruta.io import (
    InputError,
    load_dataset,
    load_each_target,
    read_10x,
    read_h5ad,
)
from gpuboruta.io.counts.sizes import measure_libraries

N_GENES = 400


def simulate(n_samples, depth, *, arm_depth=1.0, spread=0.2, folds=(), seed=0, n_genes=N_GENES):
    """Negative binomial counts, the highest genes first. `folds` change those in one arm."""
    rng = np.random.default_rng(seed)
    arm = np.arange(n_samples) % 2
    shares = np.sort(rng.lognormal(0, 1.8, n_genes))[::-1]
    sizes = depth * rng.lognormal(0, spread, n_samples) * np.where(arm, arm_depth, 1)
    means = np.outer(sizes, shares / shares.sum()) * rng.gamma(10, 0.1, (n_samples, n_genes))
    means[arm == 1, : len(folds)] *= folds
    return rng.poisson(means), arm, sizes


def write(folder, counts, arm, form="tsv", names=None):
    """The data's path, and the options that go with it."""
    ids = pd.Index([f"S{k}" for k in range(len(arm))], object, name="sample")
    pd.DataFrame({"arm": arm}, ids).to_csv(folder / "sheet.csv")
    genes = pd.Index(names or [f"G{k}" for k in range(counts.shape[1])], object)
    frame, path = pd.DataFrame(counts, ids, genes), folder / f"counts.{form}"
    if form == "tsv":
        frame.T.to_csv(path, sep="\t", index_label="gene")
    elif form == "csv":
        frame.to_csv(path)
    elif form == "parquet":
        frame.to_parquet(path)
    elif form == "10x":
        write_10x(path, counts, [f"E{gene}\t{gene}" for gene in genes], ids)
    else:
        X = sparse.csr_matrix(counts) if form == "h5ad" else counts
        anndata.AnnData(X, obs=frame[[]], var=frame.T[[]]).write_h5ad(path)
    return path, {"samples": folder / "sheet.csv"}


def write_10x(folder, counts, genes, cells, *, prefix="", stem="features", packed=False):
    folder.mkdir(exist_ok=True)
    io.mmwrite(folder / f"{prefix}matrix.mtx", sparse.coo_matrix(np.transpose(counts)))
    (folder / f"{prefix}{stem}.tsv").write_text("\n".join(genes) + "\n")
    (folder / f"{prefix}barcodes.tsv").write_text("\n".join(cells) + "\n")
    for file in list(folder.iterdir()) if packed else ():
        file.with_name(f"{file.name}.gz").write_bytes(gzip.compress(file.read_bytes()))
        file.unlink()
    return folder


def load(folder, counts, arm, form="tsv", names=None, **options):
    path, sheet = write(folder, counts, arm, form, names)
    return load_dataset(path, "arm", **sheet, **options)


def values(X):
    return (X if isinstance(X, pd.DataFrame) else X.to_frame()).to_numpy()


def confirmed(dataset):
    selector = GPUBoruta(random_state=0).fit(dataset.X, dataset.y, covariates=dataset.covariates)
    return set(selector.get_feature_names_out())


SMALL = [[1, 0, 2, 9], [0, 3, 0, 8]]
KINDS = ["E1\tA\tGene Expression", "E2\tA\tGene Expression", "E3\tNA\tGene Expression"]
KINDS += ["CD3\tCD3\tAntibody Capture"]


@pytest.mark.parametrize(("prefix", "packed"), [("", False), ("", True), ("GSM1_pbmc_", True)])
def test_a_10x_folder_gives_its_genes(tmp_path, prefix, packed):
    folder = write_10x(tmp_path / "x", SMALL, KINDS, ["AC-1", "GT-1"], prefix=prefix, packed=packed)
    for path in (folder, next(folder.glob("*.mtx*"))):
        source = pickle.loads(pickle.dumps(read_10x(path)))
        assert source.names == ["A", "A#2", "NA"]
        assert source.features["gene_id"].tolist() == ["E1", "E2", "E3"]
        assert source.samples["barcode"].tolist() == ["AC-1", "GT-1"]
        assert_array_equal(source.read(np.arange(3)).toarray(), np.array(SMALL)[:, :3])
        assert "'Antibody Capture'" in source.notes[-1]


def test_an_old_10x_folder_and_a_bare_matrix(tmp_path):
    genes = [line.rpartition("\t")[0] for line in KINDS]
    assert read_10x(write_10x(tmp_path / "x", SMALL, genes, "ab", stem="genes")).shape == (2, 4)
    io.mmwrite(tmp_path / "m.mtx", sparse.coo_matrix(SMALL))
    (tmp_path / "y.csv").write_text("row,y\n1,5\n0,6\n")
    dataset = load_dataset(tmp_path / "m.mtx", "y", samples=tmp_path / "y.csv")
    assert dataset.y.tolist() == [6, 5]
    assert_array_equal(values(dataset.X), SMALL)


def test_faulty_10x_folders(tmp_path):
    folder = write_10x(tmp_path, SMALL, KINDS, "ab")
    matrix = folder / "matrix.mtx"
    matrix.write_text(matrix.read_text()[:-6])
    with pytest.raises(InputError, match=r"matrix\.mtx cannot be read"):
        read_10x(folder)
    with pytest.raises(InputError, match=r"lists 4 features and barcodes\.tsv 3 cells"):
        read_10x(write_10x(folder, SMALL, KINDS, "abc"))
    (folder / "barcodes.tsv").unlink()
    with pytest.raises(InputError, match="no barcodes"):
        read_10x(folder)
    with pytest.raises(InputError, match="Name one"):
        read_10x(write_10x(folder, SMALL, KINDS, "ab", prefix="GSM2_"))


BULK, CELLS = ("tsv", 60, 200_000), ("h5ad", 2000, 500)


@pytest.mark.parametrize(("form", "n_samples", "depth"), [BULK, CELLS])
def test_depth_is_no_discovery(tmp_path, form, n_samples, depth):
    n_false = 0
    for seed, (arm_depth, spread) in enumerate([(0.6, 0.2), (0.15, 0.1), (0.4, 0.8)]):
        counts, arm, _ = simulate(n_samples, depth, arm_depth=arm_depth, spread=spread, seed=seed)
        n_false += len(confirmed(load(tmp_path, counts, arm, form)))
    assert n_false <= 3
    raw = load(tmp_path, counts, arm, form, library_size="none")
    assert len(confirmed(raw)) > 100 and declares(raw.X, "holds_counts")
    assert_array_equal(values(raw.X), counts)


@pytest.mark.parametrize(("form", "n_samples", "depth"), [BULK, CELLS])
def test_dominant_genes_are_found_and_drag_no_others(tmp_path, form, n_samples, depth):
    counts, arm, _ = simulate(n_samples, depth, arm_depth=0.6, folds=[10, 10, 10, 1, 0.5])
    found, changed = confirmed(load(tmp_path, counts, arm, form)), {"G0", "G1", "G2", "G4"}
    assert changed <= found and len(found - changed) <= 3


@pytest.mark.parametrize(("n_samples", "depth"), [BULK[1:], CELLS[1:]])
def test_sizes_follow_depth_and_not_dominant_genes(n_samples, depth):
    counts, arm, sizes = simulate(n_samples, depth, arm_depth=0.3, folds=[20] * 3)
    frame = pd.DataFrame(counts)
    ratios = measure_libraries(frame).sizes / sizes
    assert ratios[arm == 1].mean() / ratios[arm == 0].mean() == pytest.approx(1, abs=0.03)


def test_every_format_and_batch_gives_the_same_values(tmp_path):
    counts, arm, _ = simulate(30, 2000)
    expected = load(tmp_path, counts, arm).X
    assert expected.attrs == {"holds_counts": True}
    assert (expected <= counts).all(axis=None) and (expected < counts).any(axis=None)
    for form in ("h5ad", "dense.h5ad", "10x", "csv", "parquet"):
        option = "equalize" if form in ("csv", "parquet") else "auto"  # which spares no column
        X = load(tmp_path, counts, arm, form, library_size=option).X
        assert declares(X, "holds_counts")
        assert_array_equal(values(X), expected)
    for source in (read_h5ad(tmp_path / "counts.h5ad"), read_10x(tmp_path / "counts.10x")):
        block = pickle.loads(pickle.dumps(source)).read(np.array([3, 90]))
        assert source.holds_counts and source.notes[0].kind == "thinned"
        assert_array_equal(block.toarray(), expected.iloc[:, [3, 90]])
    assert_array_equal(values(read_h5ad(tmp_path / "counts.h5ad", library_size="none")), counts)


def test_a_failed_library_costs_the_others_little(tmp_path):
    counts, arm, _ = simulate(20, 50_000, spread=0.05)
    counts[3], counts[5] = np.random.default_rng(0).binomial(counts[3], 0.01), 0
    dataset = load(tmp_path, counts, arm, "h5ad")
    assert dataset.exclusions["no_reads"] == {"count": 1, "examples": ["S5"]}
    assert len(dataset.y) == len(dataset.sample_ids) == dataset.X.shape[0] == 19
    assert dataset.X.holds_counts
    assert values(dataset.X).sum(axis=1) == pytest.approx(24_000, rel=0.3)
    shortfall = dataset.covariates["log_depth_shortfall"]
    assert shortfall[3] == pytest.approx(np.log(50), abs=0.3) and not shortfall.drop(3).any()
    samples = read_h5ad(tmp_path / "counts.h5ad").samples
    assert_array_equal(samples.query("has_reads")["log_depth_shortfall"], shortfall)


def test_sizes_come_from_each_targets_own_samples(tmp_path):
    counts, arm, _ = simulate(20, 50_000, arm_depth=0.1)
    path, options = write(tmp_path, counts, arm)
    sheet = pd.read_csv(options["samples"])
    sheet.assign(deep=np.where(arm, np.nan, sheet.index)).to_csv(options["samples"], index=False)
    both, deep = load_each_target(path, ["arm", "deep"], **options)
    assert deep.X.sum(axis=1).mean() > 5 * both.X.sum(axis=1).mean()
    pd.testing.assert_frame_equal(deep.X, load_dataset(path, "deep", **options).X)


@pytest.mark.parametrize("kind", ["flags", "genotypes", "ratings", "percents", "logs", "signed"])
def test_other_numbers_are_left_alone(tmp_path, kind):
    counts, arm, _ = simulate(60, 50_000)
    draws = np.random.default_rng(0).random(counts.shape)
    matrix = {
        "flags": (draws < 0.1) * 1,
        "genotypes": (draws**4 * 3).astype(int),
        "ratings": (draws * (np.arange(N_GENES) % 7 + 3)).astype(int),
        "percents": (draws * 101).astype(int),
        "logs": np.log1p(counts).round(2),
        "signed": counts - 3,
    }[kind]
    dataset = load(tmp_path, matrix, arm)
    assert not dataset.X.attrs
    np.testing.assert_allclose(dataset.X, matrix, rtol=1e-6)


def test_equalize_rounds_estimates_and_refuses_what_is_no_count(tmp_path):
    counts, arm, _ = simulate(20, 50_000)
    estimates = counts + 0.25
    estimates[0, 0] = np.nan
    X = load(tmp_path, estimates, arm, library_size="equalize").X
    assert X.isna().sum().sum() == 1 and not (X % 1).any(axis=None)
    with pytest.raises(InputError, match="negative"):
        load(tmp_path, counts - 3, arm, library_size="equalize")
    with pytest.raises(InputError, match="must be one of"):
        load(tmp_path, counts, arm, library_size="tmm")


def test_real_counts_give_the_sex_genes(data_folder):
    sheet = data_folder / "pickrell_sheet.csv"
    dataset = load_dataset(data_folder / "pickrell_counts.tsv.gz", "gender", samples=sheet)
    assert dataset.X.attrs["holds_counts"]
    assert {"ENSG00000229807", "ENSG00000129824"} <= confirmed(dataset)  # XIST, RPS4Y1


def estimated(counts):
    """As from RSEM: the genes that share reads with others have fractions."""
    is_shared = np.arange(counts.shape[1]) % 2
    return counts + is_shared * np.random.default_rng(0).random(counts.shape).round(2)


@pytest.mark.parametrize("form", ["csv", "parquet", "tsv", "h5ad"])
@pytest.mark.parametrize("quantify", [np.asarray, estimated])
def test_plain_counts_are_corrected_in_any_table(tmp_path, form, quantify):
    counts, arm, _ = simulate(40, 200_000, arm_depth=0.6, n_genes=2000)
    dataset = load(tmp_path, quantify(counts), arm, form)
    assert declares(dataset.X, "holds_counts") and not dataset.warnings
    totals = values(dataset.X).sum(axis=1)
    assert totals[arm == 1].mean() / totals[arm == 0].mean() == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("form", ["csv", "tsv"])
@pytest.mark.parametrize(
    "kind",
    [
        "per million",
        "whole per million",
        "normalised",
        "ratings",
        "genotypes",
        "one-hot",
    ],
)
def test_wide_tables_of_other_numbers_are_left_alone(tmp_path, form, kind):
    counts, arm, sizes = simulate(40, 200_000, arm_depth=0.6, n_genes=2000)
    relative = counts / counts.mean(axis=0).clip(1)
    matrix = {
        "per million": (1e6 * counts / counts.sum(axis=1, keepdims=True)).round(2),
        "whole per million": np.rint(1e6 * counts / counts.sum(axis=1, keepdims=True)),
        "one-hot": np.eye(4, dtype=int)[counts[:, :500] % 4].reshape(40, -1),
        "normalised": (counts / sizes[:, None] * sizes.mean()).round(1),
        "ratings": np.rint(3 * relative).clip(1, 5),
        "genotypes": np.rint(relative).clip(0, 2),
    }[kind]
    dataset = load(tmp_path, matrix, arm, form)
    assert not dataset.X.attrs and not dataset.warnings
    np.testing.assert_allclose(dataset.X, matrix, rtol=1e-6)


@pytest.mark.parametrize("form", ["csv", "tsv", "parquet"])
@pytest.mark.parametrize("kind", ["words", "sales", "intensities", "scaled", "logs"])
def test_other_values_whose_depth_follows_the_outcome_are_a_question(tmp_path, form, kind):
    counts, arm, sizes = simulate(60, 200_000, arm_depth=0.5, n_genes=600)
    rng, depth = np.random.default_rng(0), sizes / sizes.mean()
    matrix = {
        "words": rng.poisson(np.outer(depth, 100 / np.arange(1, 601))),
        "sales": rng.poisson(np.outer(depth, rng.lognormal(3, 0.9, 150))),
        "intensities": counts * 1013,
        "scaled": simulate(60, 20_000, arm_depth=0.5)[0] * 1.013,
        "logs": np.log2(simulate(60, 20_000, arm_depth=0.5)[0] + 1),
    }[kind]
    with pytest.raises(InputError, match=r"follows 'arm'.*depth.*signal.*--library-size"):
        load(tmp_path, matrix, arm, form)
    for dataset in (
        load(tmp_path, matrix, arm, form, library_size="none"),
        load(tmp_path, matrix, np.arange(60) // 30, form),
    ):
        assert not declares(dataset.X, "holds_counts") and dataset.covariates is None
        assert not dataset.warnings and not {"depth", "thinned"} & {n.kind for n in dataset.notes}
        np.testing.assert_allclose(values(dataset.X), matrix, rtol=1e-6)


def test_a_covariate_that_explains_depth_settles_the_question(tmp_path):
    counts, arm, sizes = simulate(60, 20_000, arm_depth=0.5)
    path, options = write(tmp_path, np.log1p(counts), arm)
    pd.read_csv(options["samples"]).assign(reads=sizes).to_csv(options["samples"], index=False)
    assert list(load_dataset(path, "arm", covariates="reads", **options).covariates) == ["reads"]
    with pytest.raises(InputError, match="--library-size"):
        load_each_target(path, ["arm"], **options)
    assert len(confirmed(load_dataset(path, "arm", library_size="covariate", **options))) <= 3


@pytest.mark.parametrize("form", ["csv", "tsv", "dense.h5ad"])
def test_intensities_are_never_thinned(tmp_path, form):
    counts, _, _ = simulate(40, 200_000)
    dataset = load(tmp_path, 100 * counts + 50, np.arange(40) // 20, form)
    assert_array_equal(values(dataset.X), 100 * counts + 50)


@pytest.mark.parametrize("seed", range(3))
def test_a_few_columns_that_rise_with_y_are_no_depth(tmp_path, seed):
    rng, arm = np.random.default_rng(seed), np.arange(300) % 2
    counts = rng.poisson(np.where(np.arange(60) < 15, 5 + 5 * arm[:, None], 5))
    dataset = load(tmp_path, counts, arm, "csv")
    assert_array_equal(dataset.X, counts)


@pytest.mark.parametrize("form", ["csv", "tsv"])
def test_a_small_panel_is_corrected_or_asked_about(tmp_path, form):
    n_false = 0
    for seed in range(3):
        counts, arm, _ = simulate(80, 20_000, arm_depth=2, folds=[3, 3], n_genes=60, seed=seed)
        try:
            found = confirmed(load(tmp_path, counts, arm, form))
        except InputError as error:
            assert "depth" in str(error)
            found = confirmed(load(tmp_path, counts, arm, form, library_size="equalize"))
        assert {"G0", "G1"} <= found
        n_false += len(found) - 2
    assert n_false <= 3


def test_normalised_cells_get_depth_as_a_covariate(tmp_path):
    n_false = 0
    for seed in range(3):
        counts, arm, _ = simulate(600, 400, arm_depth=2, folds=[1] * 20 + [3] * 5, seed=seed)
        logs = np.log1p(1e4 * counts / counts.sum(axis=1, keepdims=True))
        dataset = load(tmp_path, logs, arm, "h5ad")
        assert_array_equal(values(dataset.X), logs)
        found, changed = confirmed(dataset), {f"G{k}" for k in range(20, 25)}
        assert changed <= found and "log_n_detected" in dataset.covariates
        n_false += len(found - changed)
    assert n_false <= 5
    assert len(confirmed(load(tmp_path, logs, arm, "h5ad", library_size="none"))) > 50
    samples = read_h5ad(tmp_path / "counts.h5ad", library_size="covariate").samples
    assert_array_equal(samples[list(dataset.covariates)], dataset.covariates)


@pytest.mark.parametrize(("form", "quantify"), [("csv", np.asarray), ("parquet", estimated)])
def test_traits_beside_genes_keep_their_values_whatever_they_are_called(tmp_path, form, quantify):
    n_false = 0
    for seed in range(3):
        counts, arm, _ = simulate(60, 200_000, arm_depth=0.6, n_genes=2000, seed=seed)
        rng = np.random.default_rng(seed)
        pressure, pulse = rng.normal([130, 70], [15, 5], (60, 2)).round().T
        flag, stage, score = rng.integers(2, size=60), rng.integers(1, 5, 60), rng.normal(size=60)
        genes = quantify(rng.permutation(counts, axis=1))
        table = np.c_[stage, pressure, genes[:, :900], pulse, genes[:, 900:], flag, score.round(2)]
        dataset = load(tmp_path, table, arm, form)
        is_kept = np.isclose(values(dataset.X), table).all(axis=0)
        assert is_kept[[0, 1, 902, -2, -1]].all() and is_kept[table.mean(axis=0) > 2].sum() <= 5
        n_false += len(confirmed(dataset))
    assert n_false <= 1


def test_real_counts_beside_a_trait(data_folder, tmp_path):
    genes = pd.read_csv(data_folder / "pickrell_counts.tsv.gz", sep="\t", index_col=0)[::10].T
    table = genes.assign(pressure=np.random.default_rng(0).normal(130, 15, 69).round())
    table.to_csv(tmp_path / "t.csv", index_label="sample")
    X = load_dataset(tmp_path / "t.csv", "gender", samples=data_folder / "pickrell_sheet.csv").X
    is_kept = (X.to_numpy() == table.to_numpy()).all(axis=0)
    assert table.columns[is_kept & (table.mean() > 1)].tolist() == ["pressure"]


def test_a_panel_of_rare_and_abundant_taxa_in_rows_is_thinned(tmp_path):
    rng, arm = np.random.default_rng(0), np.arange(60) % 2
    counts = rng.poisson(np.outer(1 + arm, np.geomspace(0.5, 5000, 60)))
    assert load(tmp_path, counts, arm).X.attrs["holds_counts"]


@pytest.mark.parametrize("seed", range(4))
def test_depth_shows_in_a_very_noisy_panel(tmp_path, seed):
    rng, arm = np.random.default_rng(seed), np.arange(120) % 2
    means = np.outer(1 + arm, rng.lognormal(3.5, 2, 60)) * rng.gamma(0.3, 1 / 0.3, (120, 60))
    with pytest.raises(InputError, match="--library-size"):
        load(tmp_path, rng.poisson(means), arm, "csv")


WORDS = ["".join(letters) for letters in product("abcdefghijkl", repeat=3)]


@pytest.mark.parametrize(
    ("form", "names"),
    [("csv", WORDS), ("tsv", WORDS), ("csv", None), ("parquet", None)],
    ids=["words", "words in rows", "goods", "goods in Parquet"],
)
def test_words_and_goods_that_rise_with_a_total_keep_their_values(tmp_path, form, names):
    rng, arm = np.random.default_rng(0), np.arange(60) % 2
    means = rng.lognormal(3, 1.8 if names else 1.3, len(WORDS))
    counts = rng.poisson(np.outer((1 + arm) * rng.lognormal(0, 0.2, 60), means))
    with pytest.raises(InputError, match="--library-size"):
        load(tmp_path, counts, arm, form, names)
    assert_array_equal(values(load(tmp_path, counts, np.arange(60) // 30, form, names).X), counts)
