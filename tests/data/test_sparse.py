"""A sparse matrix is screened from its stored cells, and gives what its dense form does."""

import numpy as np
import pytest
from scipy import sparse

from gpuboruta import GPUBoruta
from gpuboruta.data import sparse_codes
from gpuboruta.data.binning import bin_columns
from gpuboruta.data.sparse_binning import bin_sparse


def mixed_matrix(rng, n_rows, n_columns):
    """Counts, amounts of either sign, blanks and infinities, from empty columns to full ones."""
    kinds = [
        rng.poisson(1, (n_rows, n_columns)),
        rng.poisson(30, (n_rows, n_columns)),
        rng.normal(size=(n_rows, n_columns)),
        -rng.lognormal(size=(n_rows, n_columns)).round(1),
        rng.choice([np.nan, np.inf, 2.5, -1], (n_rows, n_columns)),
    ]
    values = np.choose(rng.integers(len(kinds), size=n_columns), kinds)
    densities = rng.choice(
        [0, 0.002, 0.02, 0.1, 0.3, 1], n_columns, p=[0.05, 0.2, 0.4, 0.2, 0.1, 0.05]
    )
    return np.where(rng.random(values.shape) < densities, values, 0).astype(np.float32)


@pytest.mark.parametrize("n_rows", [12, 301, 2002])
@pytest.mark.parametrize("seed", range(3))
def test_the_codes_are_those_of_the_dense_form(seed, n_rows):
    X = mixed_matrix(np.random.default_rng(seed), n_rows, 150)
    for found, expected in zip(
        bin_sparse(sparse.csc_array(X)), bin_columns(X.T.copy()), strict=True
    ):
        np.testing.assert_array_equal(found, expected)


DESIGNS = {
    "plain": lambda rng, n: {},
    "weights": lambda rng, n: {"sample_weight": rng.integers(4, size=n)},
    "covariates": lambda rng, n: {"covariates": rng.normal(size=(n, 2))},
    "a large factor": lambda rng, n: {"covariates": rng.integers(40, size=n).astype(str)},
    "groups": lambda rng, n: {"groups": np.arange(n) // 5},
}


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("task", ["quantity", "classes", "sorted"])
def test_the_evidence_is_that_of_the_dense_form(design, task, monkeypatch):
    monkeypatch.setattr("gpuboruta.data.coded_table.MIN_SPARSE_CELLS", 0)
    rng = np.random.default_rng(0)
    X = mixed_matrix(rng, 1500, 200)
    X[:, :4] = rng.poisson(0.2, (1500, 4))
    y = rng.normal(X[:, 0] + X[:, 1] + 2 * X[:, 2] * (X[:, 0] - 0.2))
    if task == "classes":
        y = np.digitize(y, [0, 1])
    elif task == "sorted":
        X, y = X[np.argsort(y)], np.sort(y)
    extra = DESIGNS[design](rng, len(X))
    fits = [GPUBoruta(random_state=0).fit(table, y, **extra) for table in (X, sparse.csr_array(X))]
    assert fits[1].support_[:2].all()
    np.testing.assert_array_equal(fits[0].support_, fits[1].support_)
    assert np.quantile(np.abs(fits[0].scores_ - fits[1].scores_), 0.95) < 0.1


@pytest.mark.parametrize("design", ["plain", "weights", "covariates"])
def test_few_cells_are_ever_made_dense(design, monkeypatch):
    rng, cells = np.random.default_rng(0), []
    X = sparse.random_array((5000, 4000), density=0.02, random_state=rng, format="csr")
    take = sparse_codes.SparseColumns.take

    def counted(columns, rows, axis):
        cells.append(len(columns) * len(rows))
        return take(columns, rows, axis)

    monkeypatch.setattr(sparse_codes.SparseColumns, "take", counted)
    y = rng.normal(3 * X[:, :5].sum(axis=1))
    assert GPUBoruta(random_state=0).fit(X, y, **DESIGNS[design](rng, 5000)).support_[:5].all()
    assert 0 < sum(cells) < 0.2 * np.prod(X.shape)


@pytest.mark.parametrize("container", [sparse.csc_array, lambda X: X.toarray()])
def test_rare_columns_that_meet_in_a_few_rows_do_not_share_their_evidence(container):
    n_false = 0
    for seed in range(3):
        rng = np.random.default_rng(seed)
        X = sparse.random_array(
            (6000, 2000), density=0.01, random_state=rng, format="csc", dtype="float32"
        )
        y = rng.normal(6 * X[:, :10].sum(axis=1))
        support = GPUBoruta(random_state=seed).fit(container(X), y).support_
        assert support[:10].all()
        n_false += support[10:].sum()
    assert n_false <= 4
