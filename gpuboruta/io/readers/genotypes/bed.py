"""PLINK 1 binary genotypes (Purcell et al., 2007): two bits a call, variant by variant."""

from collections import Counter
from functools import partial
from math import ceil
from pathlib import Path

import numpy as np

from gpuboruta.errors import InputError
from gpuboruta.io.readers.genotypes.fields import fileset, read_bim
from gpuboruta.io.readers.genotypes.pedigree import read_fam
from gpuboruta.io.readers.genotypes.variants import FIELDS, SET_ASIDE, GenotypeFile, with_names
from gpuboruta.io.tables.access import PathArgument, reading

SUFFIXES = (".bed", ".bim", ".fam")
_MAGIC = b"\x6c\x1b\x01"  # the format's mark, and 1 for variant-major
CALLS_PER_BYTE, CALL_BITS = 4, 2
_COUNTS = np.array([2, -1, 1, 0], np.int8)  # of the first allele, for each code. -1 is missing.
_CODES = (np.arange(256)[:, None] >> [0, 2, 4, 6]) & 0b11  # in each byte, lowest bits first
_CALLS = _COUNTS[_CODES].view(np.int32)[:, 0]  # each byte's four counts, packed as one number
N_PADDINGS = 2000  # variants whose last byte is checked; a sample differs in many of them


def open_bed(path: PathArgument) -> GenotypeFile:
    bed, bim, fam = files = fileset(path, SUFFIXES)
    samples, phenotypes = read_fam(fam)
    variants = read_bim(bim)[["ID", "CHROM", "POS", "ALT", "REF"]].set_axis(FIELDS, axis=1)
    shape = len(samples), len(variants)
    _check_bed(bed, *shape)
    _check_padding(bed, fam, *shape)
    kept = np.flatnonzero(variants["position"] >= 0)
    return GenotypeFile(
        files=files,
        samples=samples,
        variants=with_names(variants.take(kept).reset_index(drop=True)),
        reader=partial(_read_calls, bed, shape, kept),
        skipped=Counter({SET_ASIDE: len(variants) - len(kept)}),
        phenotypes=phenotypes,
    )


def _check_bed(bed: Path, n_samples: int, n_variants: int) -> None:
    with reading(bed, "PLINK genotypes"), bed.open("rb") as file:
        magic = file.read(len(_MAGIC))
    if magic != _MAGIC:
        raise InputError(
            f"{bed.name} is not a variant-major PLINK file. Write it again with plink --make-bed."
        )
    expected = len(_MAGIC) + ceil(n_samples / CALLS_PER_BYTE) * n_variants
    if (size := bed.stat().st_size) != expected:
        raise InputError(
            f"{bed.name} has {size:,} bytes, but {n_samples:,} samples (.fam) and {n_variants:,} "
            f"variants (.bim) need {expected:,}. Use three whole files from one PLINK run."
        )


def _check_padding(bed: Path, fam: Path, n_samples: int, n_variants: int) -> None:
    """A byte holds four samples, so the size hides a lost line. The padding shows it."""
    n_in_last_byte = n_samples % CALLS_PER_BYTE
    if not n_in_last_byte:
        return
    genotypes = _packed(bed, n_variants)
    stride = n_variants // N_PADDINGS + 1
    paddings = genotypes[::stride, -1] >> (CALL_BITS * n_in_last_byte)
    if np.ptp(paddings):  # Most programs pad with 0, but not all.
        raise InputError(
            f"{bed.name} has genotypes for more samples than the {n_samples:,} in {fam.name}, so "
            "they would go to the wrong samples. Restore the lost line(s), and leave samples out "
            "with plink --remove."
        )


def _packed(bed: Path, n_variants: int) -> np.ndarray:
    """Variants x bytes, mapped from the file."""
    return np.memmap(bed, np.uint8, "r", len(_MAGIC)).reshape(n_variants, -1)


def _read_calls(
    path: Path, shape: tuple[int, int], kept: np.ndarray, columns: np.ndarray
) -> np.ndarray:
    """Samples x variants. A look-up of whole bytes is fast, and frees the GIL."""
    n_samples, n_variants = shape
    packed = _packed(path, n_variants).take(kept[columns], axis=0)
    padded = _CALLS.take(packed).view(np.int8)
    return padded[:, :n_samples].T
