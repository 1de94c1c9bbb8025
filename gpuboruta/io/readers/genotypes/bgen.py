"""BGEN files, through the bgen package. They mark no REF, so the first allele stands for it."""

import re
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from gpuboruta.data.genome import is_x, unpadded
from gpuboruta.errors import InputError, option
from gpuboruta.io.readers.genotypes import pedigree
from gpuboruta.io.readers.genotypes.dosages import expected_counts
from gpuboruta.io.readers.genotypes.scans import Scan, scanned_file
from gpuboruta.io.readers.genotypes.variants import NAMELESS, POLYPLOID, GenotypeFile, no_samples
from gpuboruta.io.tables.access import PathArgument, existing, library, reading

if TYPE_CHECKING:
    from bgen.reader import BgenReader, BgenVar

SUFFIXES = (".bgen",)
# The bgen package raises each of these for some kind of damage.
_DAMAGE = (ValueError, RuntimeError, IndexError, OverflowError)


def open_bgen(path: PathArgument, sample_file: PathArgument | None = None) -> GenotypeFile:
    """The samples are those of `sample_file`, of the .sample file beside it, or of its own IDs."""
    file = existing(path)
    with reading(file, "BGEN", *_DAMAGE), _open(file) as bgen:
        n_samples = bgen.header.nsamples
        ids = bgen.samples if bgen.header.has_sample_ids else None
    if not n_samples:
        raise no_samples(file)
    beside = file.with_suffix(".sample")
    if sample_file is None and not beside.exists():
        if ids is None:
            raise InputError(
                f"{file.name} has no sample IDs. Put its {beside.name} beside it, or name that "
                f"file in {option('samples')}."
            )
        return scanned_file(_scan(file), _scan, pd.DataFrame({"IID": ids}))
    listed = existing(beside if sample_file is None else sample_file)
    samples, phenotypes = pedigree.read_sample_file(listed)
    _require_same_samples(file, n_samples, ids, listed, samples)
    opened = scanned_file(_scan(file), _scan, samples)
    return replace(opened, files=[file, listed], phenotypes=phenotypes)


def lacks_ids(path: PathArgument) -> bool:
    """Whether neither the file nor a .sample file beside it names the samples."""
    file = existing(path)
    with reading(file, "BGEN", *_DAMAGE), _open(file) as bgen:
        has_own_ids = bgen.header.has_sample_ids
    return not (has_own_ids or file.with_suffix(".sample").exists())


def _open(path: Path) -> "BgenReader":
    return library("bgen", "bgen", "BGEN files").BgenReader(str(path), delay_parsing=True)


def _require_same_samples(
    file: Path, n_samples: int, ids: list[str] | None, listed: Path, samples: pd.DataFrame
) -> None:
    """A .sample file goes by order, so IDs in both files are the only check of it."""
    remedy = "Use the .sample file that was written with it."
    if len(samples) != n_samples:
        raise InputError(
            f"{file.name} has {n_samples:,} samples, and {listed.name} lists {len(samples):,}. "
            + remedy
        )
    families = samples.get("FID", samples["IID"])
    for name, family, own in zip(ids or (), families, samples["IID"], strict=False):
        joined = f"{re.escape(family)}.{re.escape(own)}"  # by any one character
        is_same = name in (own, family) or re.fullmatch(joined, name)
        if not (is_same or name.startswith("(anonymous")):  # as qctool fills them in
            raise InputError(
                f"{file.name} has the sample {name!r} where {listed.name} has {own!r}. {remedy}"
            )


def _scan(path: Path) -> Scan:
    with reading(path, "BGEN", *_DAMAGE), _open(path) as bgen:
        scan = Scan(path, bgen.samples)
        for variant in bgen:
            _add(scan, variant)
    return scan.finish()


def _add(scan: Scan, variant: "BgenVar") -> None:
    alleles = variant.alleles
    if not (counted := scan.variants.counted_alleles(alleles)):
        return
    ploidy = variant.ploidy
    if ploidy.max() > 2:
        scan.variants.skipped[POLYPLOID] += 1
        return
    counts = _counts(variant, ploidy, len(alleles))
    chromosome = unpadded(variant.chrom)
    if is_x(chromosome):
        scan.ploidy.add(ploidy == 1, counts[0])
    name = variant.varid if variant.rsid in NAMELESS else variant.rsid
    scan.variants.add(name, chromosome, variant.pos, alleles, counted)
    for allele in counted:
        scan.append(counts[allele - 1])


def _counts(variant: "BgenVar", ploidy: np.ndarray, n_alleles: int) -> np.ndarray:
    """Expected allele counts from 0 to 2, as (alleles but the first) x samples."""
    if n_alleles == 2 and ploidy.min() == 2 and not variant.is_phased:
        return variant.alt_dosage[None]  # The usual case, which the library decodes faster.
    probabilities = variant.probabilities
    if variant.is_phased:
        first, last = probabilities[:, :n_alleles].T, probabilities[:, -n_alleles:].T
        counts = first + np.where(ploidy == 1, first, last)
    else:
        counts = expected_counts(probabilities, ploidy == 1, n_alleles)
    return np.where(ploidy == 0, np.nan, counts[1:])
