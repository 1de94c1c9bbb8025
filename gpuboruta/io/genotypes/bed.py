"""PLINK 1 binary genotypes."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from gpuboruta.errors import InputError
from gpuboruta.io.access import PathArgument, library, reading
from gpuboruta.io.genotypes.fields import fileset, positions, read_fields
from gpuboruta.io.genotypes.pedigree import read_fam
from gpuboruta.io.genotypes.variants import FIELDS, NAMELESS, GenotypeFile
from gpuboruta.io.loci import ALLELES
from gpuboruta.io.streams import once_a_process

SUFFIXES = (".bed", ".bim", ".fam")
_BIM = ["chromosome", "feature", "centimorgans", "position", *ALLELES]
_MAGIC = b"\x6c\x1b\x01"
# The four calls in each possible byte, lowest bits first, packed as one number. -1 is missing.
_CALLS = np.array([2, -1, 1, 0], np.int8)[np.arange(256)[:, None] >> [0, 2, 4, 6] & 3].view(
    np.int32
)[:, 0]
N_PADDINGS = 2000  # variants whose last byte is checked; a sample differs in many of them


def open_bed(path: PathArgument) -> GenotypeFile:
    bed, bim, fam = files = fileset(path, SUFFIXES)
    samples, phenotypes = read_fam(fam)
    variants = read_fields(bim, _BIM)
    shape = len(samples), len(variants)
    _check_bed(bed, *shape)
    _check_padding(bed, fam, *shape)
    is_nameless = variants["feature"].isin(NAMELESS)
    nameless = variants[is_nameless]
    variants.loc[is_nameless, "feature"] = nameless["chromosome"] + ":" + nameless["position"]
    variants["position"] = positions(variants["position"], bim)
    _open(bed, shape)
    return GenotypeFile(
        files=files,
        samples=samples,
        variants=variants[FIELDS].assign(is_nameless=is_nameless),
        reader=partial(_read_variants, bed, shape),
        calls_reader=partial(_read_calls, bed, shape),
        phenotypes=phenotypes,
    )


def _check_bed(bed: Path, n_samples: int, n_variants: int) -> None:
    with reading(bed, "PLINK genotypes"), bed.open("rb") as file:
        magic = file.read(len(_MAGIC))
    if magic != _MAGIC:
        raise InputError(
            f"{bed.name} is not a variant-major PLINK file. Write it again with plink --make-bed."
        )
    expected = len(_MAGIC) + (n_samples + 3) // 4 * n_variants
    if (size := bed.stat().st_size) != expected:
        raise InputError(
            f"{bed.name} has {size:,} bytes, but {n_samples:,} samples (.fam) and {n_variants:,} "
            f"variants (.bim) need {expected:,}. Use three whole files from one PLINK run."
        )


def _check_padding(bed: Path, fam: Path, n_samples: int, n_variants: int) -> None:
    """A byte holds four samples, so the size hides a lost line. The padding shows it."""
    if not n_samples % 4:
        return
    genotypes = np.memmap(bed, np.uint8, "r", len(_MAGIC)).reshape(n_variants, -1)
    last_bytes = genotypes[:: n_variants // N_PADDINGS + 1, -1]
    if np.ptp(last_bytes >> 2 * (n_samples % 4)):  # Most programs pad with 0, but not all.
        raise InputError(
            f"{bed.name} has genotypes for more samples than the {n_samples:,} in {fam.name}, so "
            "they would go to the wrong samples. Restore the lost line(s), and leave samples out "
            "with plink --remove."
        )


def _open_file(path: Path, shape: tuple[int, int]) -> Any:
    bed_reader = library("bed_reader", "bed-reader", "PLINK files")
    return bed_reader.open_bed(path, *shape, num_threads=1)


_open = once_a_process(_open_file, by_chromosome=True)


def _read_variants(path: Path, shape: tuple[int, int], columns: np.ndarray) -> np.ndarray:
    return _open(path, shape).read(np.s_[:, columns], dtype="float32")


def _read_calls(path: Path, shape: tuple[int, int], columns: np.ndarray) -> np.ndarray:
    """By a table of bytes, which takes a fifth of bed-reader's time, and frees the GIL."""
    n_samples, n_variants = shape
    packed = np.memmap(path, np.uint8, "r", len(_MAGIC), (n_variants, (n_samples + 3) // 4))
    return _CALLS.take(packed.take(columns, axis=0)).view(np.int8)[:, :n_samples].T
