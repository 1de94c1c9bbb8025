"""Genotypes beside the usual tools: GEMMA on related mice, and PLINK 2's speed on a large file.

Both programs are optional, and are looked for on PATH. The mice need GPUBORUTA_DATA.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from bed_reader import to_bed
from scipy.stats import false_discovery_control

from benchmarks import harness, problems
from gpuboruta import GPUBoruta
from gpuboruta.io import load_dataset, read_plink

LOCI = {"hdl": "1", "albino": "7"}  # each trait's known chromosome


def simulate(calls, chromosome, rng):
    """Variants confirmed for a trait of half the chromosomes, and how many are on the others."""
    autosomes = np.unique(chromosome[chromosome != "X"])
    has_effects = np.isin(chromosome, rng.choice(autosomes, len(autosomes) // 2, replace=False))
    causal = np.nan_to_num(calls[:, has_effects] - np.nanmean(calls[:, has_effects], axis=0))
    background = causal @ rng.normal(size=causal.shape[1])
    loci = causal[:, rng.choice(causal.shape[1], 4)].sum(axis=1)
    y = rng.normal(0.63 * background / background.std() + 0.39 * loci / loci.std(), 0.67)
    support = GPUBoruta(random_state=0).fit(calls, y).support_
    return int(support.sum()), int(support[~has_effects].sum())


def run(*command, folder):
    subprocess.run(list(map(str, command)), cwd=folder, check=True, capture_output=True)


def median_seconds(job):
    return round(statistics.median(harness.measure(job)[1] for _ in range(3)), 3)


def gemma(prefix, trait, folder):
    """The chromosome of each variant that GEMMA's mixed model finds at q <= 0.1, given sex."""
    traits = pd.read_csv(f"{prefix}.pheno", sep="\t")
    traits[trait].to_csv(folder / "trait", header=False, index=False, na_rep="NA")
    sex = pd.read_csv(f"{prefix}.fam", sep=r"\s+", header=None)[4]
    pd.DataFrame({"one": 1, "sex": sex}).to_csv(folder / "sex", sep=" ", header=False, index=False)
    inputs = ("gemma", "-bfile", prefix, "-p", "trait")
    run(*inputs, "-gk", "-o", "kinship", folder=folder)
    run(*inputs, "-k", "output/kinship.cXX.txt", "-c", "sex", "-lmm", "-o", "fit", folder=folder)
    table = pd.read_csv(folder / "output" / "fit.assoc.txt", sep="\t", dtype={"chr": str}).dropna()
    return table.chr[false_discovery_control(table.p_wald) <= 0.1]


def mice(folder):
    prefix, results = problems.data_folder().resolve() / "mice" / "mice", {}
    for trait, locus in LOCI.items():
        data = load_dataset(f"{prefix}.bed", samples=f"{prefix}.pheno", target=trait)

        def ours(dependence, data=data):
            selector = GPUBoruta(dependence=dependence, random_state=0)
            selector.fit(data.X, data.y, covariates=data.covariates)
            return data.features.chromosome[selector.support_]

        jobs = {"gpuboruta": lambda: ours("auto"), "unadjusted": lambda: ours("none")}
        if shutil.which("gemma"):
            jobs["gemma"] = lambda trait=trait: gemma(prefix, trait, folder)
        for name, job in jobs.items():
            found, seconds, _ = harness.measure(job)
            seconds = median_seconds(job) if seconds < 5 else round(seconds, 1)
            counts = {"confirmed": len(found), "on_its_chromosome": int((found == locus).sum())}
            results[f"{trait}, {name}"] = counts | {"seconds": seconds}
    source = read_plink(f"{prefix}.bed")
    calls, chromosome = source.read(np.arange(source.shape[1])), source.features.chromosome
    counts = [simulate(calls, chromosome.to_numpy(), np.random.default_rng(k)) for k in range(10)]
    found, elsewhere = np.sum(counts, axis=0).tolist()
    return results | {"ten simulated traits": {"confirmed": found, "elsewhere": elsewhere}}


def speed(folder, n_rows=5000, n_variants=60_000):
    """Unrelated samples: with every call and no covariates, and then as a study has them."""
    rng, results = np.random.default_rng(0), {}
    calls = np.vstack([problems.linked_calls(rng, n_rows, 500) for _ in range(n_variants // 5000)])
    y = problems.heritable_trait(rng, calls)
    ids = [f"s{k}" for k in range(n_rows)]
    covariates = pd.DataFrame(rng.normal(size=(n_rows, 10))).add_prefix("PC")
    covariates.set_axis(pd.Index(ids, name="IID")).to_csv(folder / "covariates", sep="\t")
    properties = {"pheno": y, "iid": ids, "chromosome": ["1"] * n_variants}
    for name in ("complete", "1% missing", "1% missing, ten covariates"):
        if name == "1% missing":
            calls[rng.integers(100, size=calls.shape, dtype=np.int8) == 0] = -127
        to_bed(folder / "calls.bed", calls.T, properties=properties)
        source, given = read_plink(folder / "calls.bed"), covariates if "cov" in name else None

        def ours(source=source, given=given):
            GPUBoruta(random_state=0).fit(source, y, covariates=given)

        def plink(given=given):
            model = (
                ["allow-no-covars"] if given is None else ["hide-covar", "--covar", "covariates"]
            )
            threads = ("--threads", os.cpu_count())
            run("plink2", "--bfile", "calls", *threads, "--glm", *model, folder=folder)

        results[name] = {"gpuboruta": median_seconds(ours)}
        if shutil.which("plink2"):
            results[name]["plink2"] = median_seconds(plink)
    return results


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--save", action="store_true", help="write results/relatives.json")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder:
        results = speed(Path(folder)) | (mice(Path(folder)) if problems.data_folder() else {})
    for name, row in results.items():
        print(f"{name:30}", row)
    if args.save:
        harness.save("relatives", results)


if __name__ == "__main__":
    main()
