"""False discoveries and power of `feature_groups`, with correlated columns and unequal sizes."""

import argparse
import warnings

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from gpuboruta import GPUBoruta

SIZES = np.tile([1, 2, 5, 20, 60], 6)
ACTIVE = (2, 3, 4, 8)  # of 5, 20, 60 and 20 columns
DESIGNS = ("plain", "rare class", "classes", "survival", "covariate", "subjects", "series")


def correlated_groups(design, seed, n_rows=600, effect=0.2):
    """X, y, each column's group, and the arguments of `fit`. Members correlate from 0 to 0.8."""
    rng, labels = np.random.default_rng(seed), np.repeat(np.arange(len(SIZES)), SIZES)
    subjects, shared = np.arange(n_rows) // 10, rng.uniform(0, 0.8, len(SIZES))[labels]

    def noise(width):
        values = rng.normal(size=(n_rows, width))
        if design == "subjects":
            return (values + rng.normal(size=(n_rows, width))[subjects]) / 2**0.5
        return lfilter([0.6], [1, -0.8], values, axis=0) if design == "series" else values

    X = shared**0.5 * noise(len(SIZES))[:, labels] + (1 - shared) ** 0.5 * noise(len(labels))
    parts = [X[:, labels == k] @ rng.normal(size=SIZES[k]) for k in ACTIVE]
    y, others = noise(1)[:, 0] + effect * sum(part / part.std() for part in parts), {}
    if design == "covariate":
        age = rng.normal(size=n_rows)
        X, y, others = X + age[:, None], y + age, {"covariates": age}
    elif design == "subjects":
        others = {"groups": subjects}
    elif design == "rare class":
        y = y > np.quantile(y, 0.9)
    elif design == "classes":
        y = np.array(list("abcd"))[pd.qcut(y, 4, labels=False)]
    elif design == "survival":
        y = np.rec.fromarrays([rng.random(n_rows) < 0.7, np.exp(-y)])
    return X, y, labels, others


def rare_variants(seed, n_rows=3000, n_genes=30, effect=0.3, signs=(1,)):
    """Genes of 20 variants with frequencies near 0.5%. All of gene 0's act."""
    rng = np.random.default_rng(seed)
    frequencies = rng.uniform(0.002, 0.008, 20 * n_genes)
    X = rng.binomial(2, frequencies, (n_rows, 20 * n_genes)).astype(np.int8)
    y = rng.normal(X[:, :20] @ (effect * np.resize(signs, 20)))
    return X, y, np.repeat(np.arange(n_genes), 20)


def decided(X, y, labels, seed, **others):
    selector = GPUBoruta(feature_groups=labels, random_state=seed, n_jobs=1).fit(X, y, **others)
    table = selector.group_summary().set_index("group").sort_index()
    return table.assign(confirmed=table["decision"] == "confirmed")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=30)
    seeds = range(parser.parse_args().seeds)
    warnings.simplefilter("ignore")
    nulls = []
    for design in DESIGNS:
        shares, recalls = [], []
        for seed in seeds:
            X, y, labels, others = correlated_groups(design, seed)
            table = decided(X, y, labels, seed, **others)
            nulls.append(table.drop(index=list(ACTIVE)))
            shares.append(nulls[-1]["confirmed"].sum() / max(table["confirmed"].sum(), 1))
            recalls.append(table["confirmed"][list(ACTIVE)].mean())
        print(f"{design:12} false share {np.mean(shares):.3f}, recall {np.mean(recalls):.2f}")
    nulls = pd.concat(nulls).assign(low_p=lambda t: t["pvalue"] < 0.05, hit=lambda t: t["hits"] > 0)
    print(nulls.groupby("n_features")[["low_p", "hit", "confirmed"]].mean().round(3))
    for signs, effect in (((1,), 0.25), ((1, -1), 0.3)):
        by_gene, by_variant, n_false = [], [], []
        for seed in seeds:
            X, y, labels = rare_variants(seed, effect=effect, signs=signs)
            confirmed = decided(X, y, labels, seed)["confirmed"]
            by_gene.append(confirmed[0])
            n_false.append(confirmed[1:].sum() / max(confirmed.sum(), 1))
            by_variant.append(GPUBoruta(random_state=seed, n_jobs=1).fit(X, y).support_[:20].any())
        print(
            f"signs {signs}: the gene {np.mean(by_gene):.2f} (false share {np.mean(n_false):.3f}), "
            f"any of its variants alone {np.mean(by_variant):.2f}"
        )


if __name__ == "__main__":
    main()
