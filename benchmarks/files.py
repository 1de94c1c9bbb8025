"""Synthetic files in each format that the readers take, with planted causal features."""

import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import io, sparse

BED_CODES = np.array([0b11, 0b10, 0b00, 0b01], np.uint8)  # 0, 1 or 2 first alleles; missing
EXPORTS = {
    ".gz": ["--export", "vcf", "bgz"],
    ".bcf": ["--export", "bcf"],
    ".bgen": ["--export", "bgen-1.2", "bits=8"],
    ".pgen": ["--make-pgen"],
}


def planted_variants(n_variants, n_causal=10):
    """Where `write_plink` puts its causal variants."""
    return (np.arange(n_causal) * 2 + 1) * n_variants // (2 * n_causal)


def write_plink(path, n_samples, n_variants, *, n_causal=10, heritability=0.3, seed=0):
    """Unlinked variants, 0.4% of calls missing, and a quantitative trait in the .fam file.

    Returns the names of the causal variants, which share the heritability equally.
    """
    path, rng = Path(path), np.random.default_rng(seed)
    path.parent.mkdir(parents=True, exist_ok=True)
    causal = planted_variants(n_variants, n_causal)
    trait = rng.normal(0, np.sqrt(1 - heritability), n_samples)
    step = max(1, 2**22 // n_samples)
    with path.with_suffix(".bed").open("wb") as bed:
        bed.write(b"\x6c\x1b\x01")
        for start in range(0, n_variants, step):
            counts = _genotypes(rng, min(step, n_variants - start), n_samples)
            for row in counts[causal[(causal >= start) & (causal < start + step)] - start]:
                dose = np.where(row == 3, row[row < 3].mean(), row)
                trait += np.sqrt(heritability / n_causal) * (dose - dose.mean()) / dose.std()
            codes = np.pad(BED_CODES[counts], ((0, 0), (0, -n_samples % 4)))
            bed.write(sum(codes[:, k::4] << 2 * k for k in range(4)).tobytes())
    per_chromosome = -(-n_variants // 22)
    path.with_suffix(".bim").write_text(
        "".join(
            f"{k // per_chromosome + 1}\trs{k}\t0\t{(k % per_chromosome + 1) * 5000}\tA\tG\n"
            for k in range(n_variants)
        )
    )
    path.with_suffix(".fam").write_text(
        "".join(f"F{k} S{k} 0 0 {k % 2 + 1} {value:.5f}\n" for k, value in enumerate(trait))
    )
    return [f"rs{k}" for k in causal]


def write_export(path, n_samples, n_variants):
    """`write_plink`'s genotypes in the format of the path's suffix, as plink2 exports them."""
    path = Path(path)
    prefix = path.with_name(path.name.partition(".")[0])
    write_plink(prefix, n_samples, n_variants)
    command = ["plink2", "--bfile", prefix, *EXPORTS[path.suffix], "--out", prefix]
    subprocess.run(command, check=True, capture_output=True)
    sheet = pd.read_csv(prefix.with_suffix(".fam"), sep=" ", header=None, usecols=[0, 1, 5])
    sheet.to_csv(path.with_suffix(".sheet"), header=["FID", "IID", "status"], index=False)


def _genotypes(rng, n_variants, n_samples):
    """Hardy-Weinberg counts, one row a variant, with 3 for a missing call."""
    frequency = rng.uniform(0.05, 0.5, (n_variants, 1))
    draws = rng.integers(0, 2**16, (n_variants, n_samples), np.uint16)
    none, one = (np.uint16(2**16 * share) for share in ((1 - frequency) ** 2, 1 - frequency**2))
    counts = (draws >= none).view(np.uint8) + (draws >= one).view(np.uint8)
    counts[draws % 256 == 0] = 3
    return counts


def expression(n_samples, n_genes, seed=0):
    """Log-scale values to four decimals, and a sheet whose status follows the first five genes."""
    rng = np.random.default_rng(seed)
    values = rng.normal(8, 2, (n_samples, n_genes)).round(4)
    ids = pd.Index([f"S{k:04d}" for k in range(n_samples)], name="sample")
    status = np.where(values[:, :5].mean(axis=1) > 8, "case", "control")
    matrix = pd.DataFrame(values, ids, pd.Index([f"G{k}" for k in range(n_genes)], name="gene"))
    return matrix, pd.DataFrame({"status": status}, ids)


def write_tsv(path, matrix):
    """As `to_csv` would, in a third of the time."""
    row = "%s" + "\t%.4f" * matrix.shape[1] + "\n"
    with Path(path).open("w") as file:
        file.write("\t".join([matrix.index.name, *matrix.columns]) + "\n")
        for name, values in zip(matrix.index, matrix.to_numpy(), strict=True):
            file.write(row % (name, *values.tolist()))


def mixed_frame(n_rows, n_columns, seed=0):
    """Of every five columns, three hold numbers with blanks, one counts and one labels."""
    rng = np.random.default_rng(seed)
    columns = {"status": rng.integers(0, 2, n_rows)}
    for k in range(n_columns):
        if k % 5 == 0:
            columns[f"c{k}"] = rng.choice([f"level {j}" for j in range(20)], n_rows)
        elif k % 5 == 1:
            columns[f"c{k}"] = rng.poisson(20, n_rows)
        else:
            numbers = rng.normal(columns["status"] * (k < 5), 1).round(3)
            columns[f"c{k}"] = np.where(rng.random(n_rows) < 0.05, np.nan, numbers)
    return pd.DataFrame(columns)


def _cells(n_cells, n_genes, density, seed):
    """Sparse counts, and a status that the first five genes set."""
    rng = np.random.default_rng(seed)
    step = max(1, 2**22 // n_genes)
    blocks = []
    for start in range(0, n_cells, step):
        present = rng.random((min(step, n_cells - start), n_genes), np.float32) < density
        blocks.append(sparse.csr_matrix(present, dtype=np.float32))
    X = sparse.vstack(blocks, "csr")
    X.data *= rng.geometric(1 / (1 + rng.lognormal(0, 1, n_genes)[X.indices]))
    status = pd.Categorical(np.where(X[:, :5].getnnz(axis=1) > 0, "case", "control"))
    return X, status


def write_10x(path, n_cells, n_genes, *, density=0.05, seed=0):
    """A folder of `write_h5ad`'s counts, and a sheet beside it."""
    X, status = _cells(n_cells, n_genes, density, seed)
    path.mkdir()
    io.mmwrite(path / "matrix.mtx", X.T.astype(np.int32))
    genes = (f"E{k}\tG{k}\tGene Expression\n" for k in range(n_genes))
    (path / "features.tsv").write_text("".join(genes))
    cells = pd.DataFrame({"barcode": [f"C{k}" for k in range(n_cells)], "status": status})
    cells["barcode"].to_csv(path / "barcodes.tsv", header=False, index=False)
    cells.to_csv(path.with_suffix(".sheet"), index=False)


def write_h5ad(path, n_cells, n_genes, *, layout="csr", density=0.05, seed=0):
    """Counts stored as "csr", "csc" or "dense". The first five genes set `obs["status"]`."""
    import anndata

    X, status = _cells(n_cells, n_genes, density, seed)
    obs = pd.DataFrame({"status": status}, pd.Index([f"C{k}" for k in range(n_cells)], object))
    var = pd.DataFrame(index=pd.Index([f"G{k}" for k in range(n_genes)], object))
    X = X.toarray() if layout == "dense" else X.asformat(layout)
    anndata.AnnData(X, obs=obs, var=var).write_h5ad(path)
