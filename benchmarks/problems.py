"""Selection problems with a known answer, at the sizes that the benchmarks quote.

Synthetic problems need nothing. The others start from public data sets, read from the folder
named by the environment variable GPUBORUTA_DATA (see docs/benchmarks.md).
"""

import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri

MADELON_COLUMNS = [
    *(28, 48, 64, 105, 128, 153, 241, 281, 318, 336),
    *(338, 378, 433, 442, 451, 453, 455, 472, 475, 493),
]


class Problem(NamedTuple):
    X: Any
    y: np.ndarray
    relevant: np.ndarray

    def score(self, support):
        """Relevant columns found, and other columns selected."""
        return int((support & self.relevant).sum()), int((support & ~self.relevant).sum())


def data_folder():
    folder = os.environ.get("GPUBORUTA_DATA")
    return Path(folder) if folder else None


def assemble(rng, relevant, irrelevant, y):
    """Mix two groups of columns, so that position says nothing."""
    X = np.hstack([relevant, irrelevant], dtype=np.float32)
    order = rng.permutation(X.shape[1])
    return Problem(X.take(order, axis=1), y, order < relevant.shape[1])


def noise(seed=0, n=200, p=2000):
    rng = np.random.default_rng(seed)
    return assemble(rng, np.empty((n, 0)), rng.normal(size=(n, p)), rng.integers(2, size=n))


def friedman(seed=0, n=1000, p=500):
    """Friedman's first regression function (1991)."""
    rng = np.random.default_rng(seed)
    used = rng.uniform(size=(n, 5))
    a, b, c, d, e = used.T
    y = rng.normal(10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e)
    return assemble(rng, used, rng.uniform(size=(n, p - 5)), y)


def modules(seed=0, n=200, p=10_000):
    """Log-normal expression with 23 co-expressed modules of 50 genes; three drive a class."""
    rng = np.random.default_rng(seed)
    factors = rng.standard_normal((n, 23), dtype=np.float32)
    strength = np.tile(np.linspace(0.6, 0.95, 50), 23)
    genes = rng.standard_normal((n, p), dtype=np.float32)
    genes[:, :1150] *= np.sqrt(1 - strength**2)
    genes[:, :1150] += factors.repeat(50, axis=1) * strength
    genes = np.exp(genes / 2)
    y = (rng.normal(factors[:, :3].sum(axis=1), 0.5) > 0).astype(int)
    return assemble(rng, genes[:, :150], genes[:, 150:], y)


def linked_calls(rng, n, n_blocks):
    """Genotypes (0, 1, 2) in linkage blocks of ten variants, one row a variant."""
    threshold = ndtri(rng.uniform(0.05, 0.5, (n_blocks, 1, 1)))
    calls = np.zeros((n_blocks, 10, n), np.int8)
    for _haplotype in range(2):
        shared = 0.95 * rng.standard_normal((n_blocks, 1, n), dtype=np.float32)
        calls += shared + 0.312 * rng.standard_normal(calls.shape, dtype=np.float32) < threshold
    return calls.reshape(-1, n)


def heritable_trait(rng, calls):
    """A trait with heritability 0.4, from the first variant of each of ten blocks."""
    causal = calls[:100:10].T
    genetic = (causal - causal.mean(axis=0)) / causal.std(axis=0) @ np.linspace(0.6, 1.4, 10)
    return rng.normal(genetic * 0.4**0.5 / genetic.std(), 0.6**0.5)


def genotypes(seed=0, n=2000, p=10_000):
    rng = np.random.default_rng(seed)
    calls = linked_calls(rng, n, p // 10)
    return assemble(rng, calls[:100].T, calls[100:].T, heritable_trait(rng, calls))


def tall(seed=0, n=50_000, p=100):
    """Strong, weak, binary, interacting, curved and redundant columns among mixed noise."""
    rng = np.random.default_rng(seed)
    linear = rng.normal(size=(n, 8))
    flags = rng.normal(size=(n, 4)) > 0.8
    a, b, wave, bowl = others = rng.normal(size=(4, n))
    echoes = rng.normal(linear[:, :4], 0.7)
    log_odds = (
        linear @ [1.5, 1, 0.5, 0.3, 0.2, 0.15, 0.1, 0.08]
        + flags @ [1, 0.5, 0.3, 0.2]
        + (0.7 * a * b + 0.5 * np.sin(3 * wave) + 0.3 * (bowl**2 - 1))
    )
    filler = rng.standard_normal((n, p - 20), dtype=np.float32)
    filler[:, ::3] = filler[:, ::3] > 0.5
    filler[:, 1::3] = np.rint(2 * filler[:, 1::3])
    y = (rng.logistic(log_odds) > 1.5).astype(int)
    return assemble(rng, np.hstack([linear, flags, others.T, echoes]), filler, y)


def mixed(seed=0, n=1_000_000, p=200):
    """`tall` as a frame in which some columns are categories, text, dates or partly blank."""
    X, y, relevant = tall(seed, n, p)
    rng = np.random.default_rng([seed, 1])
    names = np.array([f"level {k}" for k in rng.permutation(40)], dtype=object)
    columns = {}
    for j, values in enumerate(np.asfortranarray(X).T):
        levels = np.clip(4 * values + 20, 0, 39).astype(int)
        if j % 20 == 0:
            values = pd.Series(names[levels])
        elif j % 10 == 1:
            values = pd.Categorical.from_codes(levels, names)
        elif j % 20 == 2:
            values = np.datetime64("2020-01-01", "s") + (values * 1e7).astype("m8[s]")
        elif j % 10 == 3:
            values = np.where(rng.random(n) < 0.1, np.float32("nan"), values)
        columns[f"c{j}"] = values
    return Problem(pd.DataFrame(columns), y, relevant)


def madelon(seed=0, p=500):
    """Guyon's Madelon; past 500 columns, shuffled copies of its own are added."""
    rng = np.random.default_rng(seed)
    data = np.load(data_folder() / "madelon.npz")
    X = data["X"]
    added = rng.permuted(X[:, rng.integers(500, size=p - 500)], axis=0)
    probes = np.hstack([np.delete(X, MADELON_COLUMNS, axis=1), added])
    return assemble(rng, X[:, MADELON_COLUMNS], probes, data["y"])


def madelon_wide(seed=0):
    return madelon(seed, p=5000)


def planted(seed=0):
    """Golub's expression data under a random label, with ten added columns that follow it."""
    rng = np.random.default_rng(seed)
    genes = np.load(data_folder() / "golub.npz")["X"]
    y = rng.integers(2, size=len(genes))
    return assemble(rng, rng.normal(2.5 * y[:, None], size=(len(y), 10)), genes, y)


def prostate(seed=0):
    """Singh's expression data beside a row-shuffled copy. Every real gene counts as relevant."""
    rng = np.random.default_rng(seed)
    data = np.load(data_folder() / "prostate.npz")
    return assemble(rng, data["X"], rng.permutation(data["X"]), data["y"])


SYNTHETIC = {make.__name__: make for make in (noise, friedman, modules, genotypes, tall, mixed)}
FROM_DATA = {make.__name__: make for make in (madelon, madelon_wide, planted, prostate)}


def available():
    return SYNTHETIC | (FROM_DATA if data_folder() else {})
