"""PLINK, AnnData, Parquet and .npy files, read by columns."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy import sparse

from benchmarks.files import write_plink
from gpuboruta import GPUBoruta
from gpuboruta.io import InputError, load_dataset, read_h5ad, read_parquet, read_plink
from gpuboruta.io.readers import hdf5
from gpuboruta.io.tables import by_columns

anndata, bed_reader, h5py = map(pytest.importorskip, ["anndata", "bed_reader", "h5py"])

N, P = 120, 90
IDS = [f"S{k}" for k in range(N)]
NAMES = [f"x{k}" for k in range(P)]
COUNTS = np.random.default_rng(0).binomial(2, 0.2, (N, P)).astype(np.float32)
COUNTS[0] = COUNTS[-1] = 0
TRAIT = (COUNTS[:, 3] + COUNTS[:, 70] + np.random.default_rng(1).normal(0, 0.3, N)).round(3)
STORES = {"dense": np.asarray, "csr": sparse.csr_matrix, "csc": sparse.csc_matrix}


def write_bed(folder, counts=COUNTS, **properties):
    properties = {"iid": IDS, "sid": NAMES} | properties
    bed_reader.to_bed(folder / "g.bed", counts, properties=properties)
    return folder / "g.bed"


def write_anndata(folder, layout, names=NAMES, obs=None, **parts):
    obs = pd.DataFrame(obs, index=pd.Index(IDS, object))
    var = pd.DataFrame(index=pd.Index(names, object))
    cells = anndata.AnnData(STORES[layout](COUNTS), obs=obs, var=var, **parts)
    cells.write_h5ad(folder / "c.h5ad", compression="gzip")
    return folder / "c.h5ad"


def write_old_anndata(folder, layout):
    with h5py.File(folder / "old.h5ad", "w") as file:
        for key, names in (("obs", IDS), ("var", NAMES)):
            file[key] = np.array([(name,) for name in names], [("index", "S8")])
        matrix, group = STORES[layout](COUNTS), file.create_group("X")
        group.attrs.update(h5sparse_format=layout, h5sparse_shape=matrix.shape)
        group.update(data=matrix.data, indices=matrix.indices, indptr=matrix.indptr)
    return folder / "old.h5ad"


def write_parquet(folder, *, genes_in_rows=False):
    frame = pd.DataFrame(COUNTS, IDS, NAMES)
    (frame.T if genes_in_rows else frame).to_parquet(folder / "t.parquet", row_group_size=50)
    return folder / "t.parquet"


def write_feather(folder):
    pd.DataFrame(COUNTS, IDS, NAMES).to_feather(folder / "t.feather", chunksize=50)
    return folder / "t.feather"


def write_cell_ranger(folder, version):
    matrix, names = sparse.csc_matrix(COUNTS.T.astype(np.int32)), np.array(NAMES, "S")
    genes = {"genes": names, "gene_names": names}
    if version > 2:
        genes = {"features/id": names, "features/name": names}
        genes["features/feature_type"] = np.array(["Gene Expression"] * P, "S")
    with h5py.File(folder / "m.h5", "w") as file:
        group = file.create_group("matrix" if version > 2 else "GRCh38")
        group.update(data=matrix.data, indices=matrix.indices, indptr=matrix.indptr, **genes)
        group.update(barcodes=np.array(IDS, "S"), shape=matrix.shape)
    return folder / "m.h5"


def write_npy(folder, order):
    np.save(folder / "m.npy", np.asarray(COUNTS, order=order))
    return folder / "m.npy"


WRITERS = {
    "plink": write_bed,
    **{f"h5ad {k}": lambda folder, k=k: write_anndata(folder, k) for k in STORES},
    **{f"old h5ad {k}": lambda folder, k=k: write_old_anndata(folder, k) for k in ("csr", "csc")},
    **{f"Cell Ranger {k}": lambda folder, k=k: write_cell_ranger(folder, k) for k in (2, 3)},
    "feather": write_feather,
    "parquet": write_parquet,
    "parquet, genes in rows": lambda folder: write_parquet(folder, genes_in_rows=True),
    **{f"npy {k}": lambda folder, k=k: write_npy(folder, k) for k in "CF"},
}


def dense(block):
    return block.toarray() if sparse.issparse(block) else np.asarray(block)


@pytest.mark.parametrize("form", WRITERS)
def test_a_stream_is_the_matrix_in_memory(tmp_path, monkeypatch, form):
    monkeypatch.setattr(by_columns, "BLOCK_VALUES", 700)
    sheet = pd.DataFrame({"sample": IDS, "row": range(N), "trait": TRAIT}).drop([4, 50])
    sheet.sample(frac=1, random_state=0).to_csv(tmp_path / "sheet.csv", index=False)
    path = WRITERS[form](tmp_path)
    data = load_dataset(path, "trait", samples=tmp_path / "sheet.csv", covariates="x1")
    expected = pd.DataFrame(COUNTS, columns=NAMES).loc[sheet.index].reset_index(drop=True)
    np.testing.assert_array_equal(data.covariates["x1"], expected.pop("x1"))
    assert data.X.names == list(expected.columns) == data.features["feature"].tolist()

    rng = np.random.default_rng(0)
    picks = [np.flatnonzero(rng.random(P - 1) < share) for share in np.linspace(0, 1, 12)]
    with ThreadPoolExecutor(4) as pool:
        blocks = pool.map(pickle.loads(pickle.dumps(data.X)).read, picks)
    for columns, block in zip(picks, blocks, strict=True):
        assert block.shape == (N - 2, len(columns))
        np.testing.assert_array_equal(dense(block), expected.iloc[:, columns])

    streamed, held = (
        GPUBoruta(random_state=0).fit(X, data.y, covariates=data.covariates)
        for X in (data.X, expected)
    )
    # Only a genotype file has alleles, and gives its effects for each.
    shared = held.summary().columns.drop("effect_measure", errors="ignore")
    pd.testing.assert_frame_equal(streamed.summary()[shared], held.summary()[shared])
    assert {"x3", "x70"} <= set(streamed.get_feature_names_out())


def test_a_csr_file_is_scanned_once_and_stays_sparse(tmp_path, monkeypatch):
    scans = []
    row_blocks = hdf5._csr_blocks
    monkeypatch.setattr(hdf5, "_csr_blocks", lambda *a: scans.append(a) or row_blocks(*a))
    source = read_h5ad(write_anndata(tmp_path, "csr"))
    assert all(sparse.issparse(source.read(np.arange(k, k + 9))) for k in range(0, P, 9))
    assert len(scans) == 1


def test_a_rewritten_file_is_read_afresh(tmp_path):
    pd.DataFrame({"a": [1]}).to_parquet(path := tmp_path / "t.parquet")
    assert read_parquet(path).names == ["a"]
    pd.DataFrame({"b": [1, 2]}).to_parquet(path)
    assert read_parquet(path).to_frame().to_dict("list") == {"b": [1, 2]}


@pytest.mark.filterwarnings("ignore:Variable names are not unique")
def test_obs_layers_and_repeated_symbols(tmp_path):
    obs = {"type": pd.Categorical(["B", "T", None] * 40), "depth": TRAIT}
    names = ["TP53", "TP53", "TP53#2", *NAMES[3:]]
    path = write_anndata(tmp_path, "csr", names, obs, layers={"twice": 2 * COUNTS})
    data = load_dataset(path, "type", covariates="depth", layer="twice")
    assert data.X.names[:3] == ["TP53", "TP53#3", "TP53#2"]
    assert any("TP53#3" in note for note in data.notes)
    assert data.exclusions["unlabelled"]["count"] == 40
    np.testing.assert_array_equal(data.X.to_frame(), 2 * COUNTS[np.arange(N) % 3 < 2])
    with pytest.raises(InputError, match="'twice'"):
        read_h5ad(path, "counts")


def test_parquet_keeps_its_types(tmp_path):
    frame = pd.DataFrame(
        {
            "id": IDS,
            "y": ["Yes", "no", "yes"] * 40,
            "a.b": pd.array([1, None, -999] * 40, "Int64"),
            "day": pd.date_range("2020-01-01", periods=N),
            "zip": [10115, 20095] * 60,
            "tags": [["a"]] * N,
        }
    )
    frame.to_parquet(tmp_path / "t.parquet")
    data = load_dataset(tmp_path / "t.parquet", "y", categorical="zip", na_values="-999")
    X = data.X.to_frame()
    assert [dtype.kind for dtype in X.dtypes] == ["f", "M", "O"]
    assert X["a.b"].isna().sum() == 80
    assert data.sample_ids == IDS
    assert data.y.nunique() == 2
    assert GPUBoruta(random_state=0).fit(data.X, data.y).n_features_in_ == 3


def test_plink_codes(tmp_path):
    counts = COUNTS.copy()
    counts[1, 0] = np.nan
    path = write_bed(
        tmp_path,
        counts,
        pheno=["1", "2", "0", "-9"] * 30,
        sex=[1, 2, 0] * 40,
        sid=[".", ".", "rs1", "rs1", *NAMES[4:]],
        chromosome=["X"] * P,
        bp_position=[7, 7, *range(P - 2)],
    )
    data = load_dataset(path.with_suffix(""), covariates="sex", na_values="0")
    assert data.y.tolist() == [0, 1] * 30
    assert data.exclusions["unlabelled"]["count"] == 60
    assert data.covariates["sex"].isna().sum() == 20
    assert data.X.names[:4] == ["X:7", "X:7#2", "rs1", "rs1#2"]
    assert data.features.iloc[0].tolist() == ["X:7", "X", 7, "A1", "A2"]
    np.testing.assert_array_equal(data.X.to_frame(), counts[np.arange(N) % 4 < 2])
    assert [file.suffix for file in data.files] == [".bed", ".bim", ".fam"]


@pytest.mark.parametrize("header", ["FID IID sick bmi\n", "#FID\tIID\tsick\tbmi\n", ""])
@pytest.mark.filterwarnings("ignore::gpuboruta.io.InputWarning")
def test_plink_sheets(tmp_path, header):
    families, members = [f"F{k // 2}" for k in range(N)], ["1", "2"] * 60
    path = write_bed(tmp_path, fid=families, iid=members)
    sick, bmi = ["2", "1", "0", "-9"] * 30, ["0", "-9", "21.5"] * 40
    rows = [" ".join(row) for row in zip(families, members, sick, bmi, strict=True)][::-1]
    text = "\n".join(rows)
    (tmp_path / "p.txt").write_text(header + (text.replace(" ", "\t") if "#" in header else text))
    names = ("sick", "bmi") if header else ("PHENO1", "PHENO2")
    cases, amounts = (load_dataset(path, name, samples=tmp_path / "p.txt") for name in names)
    assert cases.y.tolist() == [1, 0] * 30
    assert cases.sample_ids[:2] == ["F0 1", "F0 2"]
    assert amounts.y.tolist() == [0, 21.5] * 40


def test_faulty_plink_files(tmp_path):
    path = write_bed(tmp_path)
    with pytest.raises(InputError, match=r"missing for every sample.*--samples"):
        load_dataset(path)
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(InputError, match="one PLINK run"):
        read_plink(path)
    path.with_suffix(".bim").unlink()
    with pytest.raises(InputError, match=r"no file.*g\.bim"):
        read_plink(path)


@pytest.mark.parametrize("suffix", ["h5ad", "h5", "parquet", "feather", "npy", "xlsx"])
def test_a_damaged_file_is_named(tmp_path, suffix):
    (path := tmp_path / f"a.{suffix}").write_text("a,b\n1,2\n")
    with pytest.raises(InputError, match="cannot be read as"):
        load_dataset(path, "a")


@pytest.mark.parametrize(("rows", "message"), [(None, "by order"), (range(1, N + 1), "from 0")])
def test_npy_rows_are_not_guessed(tmp_path, rows, message):
    pd.DataFrame({"y": TRAIT, "row": rows}).dropna(axis=1).to_csv(tmp_path / "y.csv", index=False)
    with pytest.raises(InputError, match=message):
        load_dataset(write_npy(tmp_path, "C"), "y", samples=tmp_path / "y.csv")


def test_planted_variants_are_found(tmp_path):
    causal = write_plink(tmp_path / "p.bed", 801, 600, n_causal=3)
    data = load_dataset(tmp_path / "p.bed")
    assert set(causal) <= set(GPUBoruta(random_state=0).fit(data.X, data.y).get_feature_names_out())


def test_real_files(data_folder):
    mice = load_dataset(
        data_folder / "mice/mice.bed", "hdl", samples=data_folder / "mice/mice.pheno"
    )
    assert mice.X.shape == (1594, 10346)
    cells = load_dataset(data_folder / "pbmc68k_reduced.h5ad", "bulk_labels")
    assert cells.y.nunique() == 10
    assert cells.X.to_frame().groupby(cells.y, observed=True)["CD79A"].mean().idxmax() == "CD19+ B"


def test_a_folder_of_parquet_parts_is_one_table(tmp_path):
    frame = pd.DataFrame(COUNTS[:, :3], columns=NAMES[:3]).assign(y=TRAIT, n=range(N))
    for k in range(12):
        part = frame[10 * k : 10 * k + 10]
        (part.astype({"n": float}) if k == 5 else part).to_parquet(tmp_path / f"part.{k}.parquet")
    (tmp_path / "_SUCCESS").touch()
    data = load_dataset(tmp_path, "y")
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(data.X)).to_frame(), frame.drop(columns="y")
    )
    assert data.y.tolist() == TRAIT.tolist() and len(data.files) == 12
    frame[["y"]].to_parquet(tmp_path / "other.parquet")
    with pytest.raises(InputError, match="not parts of one table"):
        load_dataset(tmp_path, "y")


def test_a_partition_of_a_parquet_folder_is_a_column(tmp_path):
    frame = pd.DataFrame({"x": TRAIT, "y": ["ill"] * 60 + ["well"] * 60})
    frame.to_parquet(tmp_path / "t.parquet", partition_cols=["y"])
    data = load_dataset(tmp_path / "t.parquet", "y")
    assert data.y.tolist() == frame["y"].tolist()
    assert data.X.to_frame()["x"].tolist() == TRAIT.tolist()


def test_parquets_decimals_and_dates_may_have_a_role(tmp_path):
    days = pd.date_range("2020-01-01", periods=N)
    frame = pd.DataFrame({"x": 1, "y": [Decimal(k) / 4 for k in range(N)], "day": days.date})
    frame.assign(zip=["10115", "20095"] * 60).to_parquet(tmp_path / "t.parquet")
    data = load_dataset(tmp_path / "t.parquet", "y", covariates="day")
    assert data.y.tolist() == [k / 4 for k in range(N)]
    assert data.covariates["day"].tolist() == days.tolist()
    assert data.X.to_frame()["zip"].dtype == "category"


@pytest.mark.parametrize("key", [["01", "02"], [1, 2], [True, False]])
def test_partitions_that_keep_their_key_in_the_files(tmp_path, key):
    frame = pl.DataFrame({"x": TRAIT, "key": key * 60, "y": TRAIT})
    frame.write_parquet(tmp_path / "t", partition_by="key")
    found = read_parquet(tmp_path / "t").to_frame()
    assert sorted(found.to_numpy().tolist()) == sorted(map(list, frame.rows()))


@pytest.mark.parametrize("name", ["", "t.parquet"])
def test_sparks_last_day_stays_in_the_year_9999(tmp_path, name):
    days = [datetime(9999, 12, 31), datetime(2020, 1, 2)]
    table = pa.table({"day": pa.array(days, pa.timestamp("us"))})
    options = {"use_deprecated_int96_timestamps": True, "store_schema": False}
    pq.write_table(table, tmp_path / "t.parquet", **options)
    assert read_parquet(tmp_path / name).to_frame()["day"].tolist() == days


def test_a_delta_lake_folder_is_refused(tmp_path):
    write_parquet(tmp_path)
    (tmp_path / "_delta_log").mkdir()
    with pytest.raises(InputError, match="Delta Lake"):
        load_dataset(tmp_path, "x0")


def test_feather_is_read_as_parquet_is(tmp_path):
    frame = pl.DataFrame({"id": IDS, "y": TRAIT, "site": ["a", "b"] * 60, "n": [1, -999] * 60})
    frame = frame.with_columns(kind=pl.col("site").cast(pl.Categorical))
    frame.write_ipc(tmp_path / "t.arrow")
    frame.write_parquet(tmp_path / "t.parquet")
    ours, theirs = (
        load_dataset(tmp_path / name, "y", na_values="-999") for name in ("t.arrow", "t.parquet")
    )
    pd.testing.assert_frame_equal(ours.X.to_frame(), theirs.X.to_frame())
    assert ours.sample_ids == IDS and ours.X.to_frame()["n"].isna().sum() == 60
