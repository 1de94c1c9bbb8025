"""PLINK 2 binary genotypes, through pgenlib."""

import os
import threading
from dataclasses import dataclass
from math import ceil
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from gpuboruta.errors import InputError
from gpuboruta.io.readers.genotypes.fields import (
    fileset,
    positions,
    read_bim,
    read_fields,
    read_header,
)
from gpuboruta.io.readers.genotypes.pedigree import read_psam
from gpuboruta.io.readers.genotypes.variants import SET_ASIDE, GenotypeFile, VariantList
from gpuboruta.io.tables.access import PathArgument, library, reading
from gpuboruta.io.tables.streams import once_a_part

if TYPE_CHECKING:
    from pgenlib import PgenReader

SUFFIXES = (".pgen", ".pvar", ".psam")
_NEEDED = ["CHROM", "POS", "ID", "REF", "ALT"]
# From the format's specification: the third byte's modes, and the layout of the index.
_HARD_CALL_MODES, _INDEXED_MODES = (0x01, 0x02), (0x10, 0x11)
_HEADER_BYTES, _BLOCK_VARIANTS, _DOSAGE_BITS = 12, 2**16, 0x60
_OFFSET_BYTES = 8  # of each block's place in the file
_BYTE_RECORD_TYPES = range(4, 8)  # Only in these layouts is a record type wide enough for dosages.


def open_pgen(path: PathArgument) -> GenotypeFile:
    pgen, pvar, psam = files = fileset(path, SUFFIXES)
    samples, phenotypes = read_psam(psam)
    lines = _read_pvar(pvar)
    variants, places = _list_columns(lines)
    n_alleles = lines["ALT"].str.count(",").to_numpy(np.uint16) + 2
    has_dosages = _has_dosages(pgen, len(lines))
    reader = _PgenReader(pgen, len(samples), has_dosages, n_alleles.tobytes(), *places.T)
    # The index does not show that the file is cut short, but its last variant does.
    if len(places):
        reader(np.array([len(places) - 1]))
    return GenotypeFile(
        files=files,
        samples=samples,
        variants=variants.frame(),
        reader=reader,
        has_dosages=has_dosages,
        skipped=variants.skipped,
        n_multiallelic=variants.n_multiallelic,
        phenotypes=phenotypes,
    )


def _read_pvar(path: Path) -> pd.DataFrame:
    names, n_lines = read_header(path, ("#CHROM",))
    if names is None:
        return read_bim(path, n_lines).assign(FILTER="PASS")
    if lacking := [name for name in _NEEDED if name not in names]:
        raise InputError(
            f"{path.name} has no column {lacking[0]}. Write it again with plink2 --make-pgen."
        )
    last = max(names.index(name) for name in (*_NEEDED, "FILTER") if name in names)
    lines = read_fields(path, names[: last + 1], n_lines, may_have_more=True)
    return lines.assign(POS=positions(lines["POS"], path), FILTER=lines.get("FILTER", "PASS"))


def _list_columns(lines: pd.DataFrame) -> tuple[VariantList, np.ndarray]:
    """The variants, and for each column the number of its variant and of its allele."""
    variants, places = VariantList(), []
    fields = zip(*(lines[name].tolist() for name in (*_NEEDED, "FILTER")), strict=True)
    for number, (chromosome, position, name, ref, alts, filter_field) in enumerate(fields):
        alleles = [ref, *alts.split(",")]
        if position < 0:
            variants.skipped[SET_ASIDE] += 1
        elif counted := variants.counted_alleles(alleles, filter_field.split(";")):
            variants.add(name, chromosome, position, alleles, counted)
            places += [(number, allele) for allele in counted]
    return variants, np.array(places, np.uint32).reshape(-1, 2)


def _has_dosages(path: Path, n_variants: int) -> bool:
    """From the index of record types, since pgenlib does not say. In doubt, it has."""
    with reading(path, "PLINK 2 genotypes"), path.open("rb") as file:
        header = file.read(_HEADER_BYTES)
        if (mode := int.from_bytes(header[2:3])) not in _INDEXED_MODES:
            return mode not in _HARD_CALL_MODES
        control = header[-1]  # Its bit fields give the sizes of the index's entries.
        if (control & 0b1111) not in _BYTE_RECORD_TYPES:
            return False
        length_bytes = (control & 0b11) + 1
        count_bytes = (control >> 4) & 0b11
        has_flags = (control >> 6) == 0b11  # a bit for each variant, on whether its REF is known
        n_blocks = ceil(n_variants / _BLOCK_VARIANTS)
        file.seek(_HEADER_BYTES + _OFFSET_BYTES * n_blocks)
        for start in range(0, n_variants, _BLOCK_VARIANTS):
            size = min(_BLOCK_VARIANTS, n_variants - start)
            if (np.frombuffer(file.read(size), np.uint8) & _DOSAGE_BITS).any():
                return True
            flag_bytes = ceil(size / 8) if has_flags else 0
            file.seek(size * (length_bytes + count_bytes) + flag_bytes, os.SEEK_CUR)
    return False


@dataclass(frozen=True, eq=False)
class _PgenReader:
    path: Path
    n_samples: int
    has_dosages: bool
    n_alleles: bytes  # uint16 for each variant of the file; as bytes, it can key the open files
    variants: np.ndarray  # for each column, its variant's number
    alleles: np.ndarray  # and its allele's

    def __call__(self, columns: np.ndarray) -> np.ndarray:
        """Samples x columns. pgenlib counts the first ALT by default."""
        dtype = np.float32 if self.has_dosages else np.int8
        values: np.ndarray = np.empty((len(columns), self.n_samples), dtype)
        variants, alleles = self.variants[columns], self.alleles[columns]
        with reading(self.path, "PLINK 2 genotypes", RuntimeError):
            pgen, lock = _open(self.path, self.n_samples, self.n_alleles)
            read = pgen.read_dosages_list if self.has_dosages else pgen.read_list
            with lock:
                read(variants, values)
                for k in np.flatnonzero(alleles > 1).tolist():
                    read(variants[k : k + 1], values[k : k + 1], alleles[k])
        return values.T


@once_a_part
def _open(path: Path, n_samples: int, n_alleles: bytes) -> tuple["PgenReader", threading.Lock]:
    pgenlib = library("pgenlib", "pgenlib", "PLINK 2 files")
    counts = np.frombuffer(n_alleles, np.uint16)
    offsets = np.cumsum(np.r_[0, counts], dtype=np.uintp) if counts.max() > 2 else None
    try:
        pgen = pgenlib.PgenReader(bytes(path), n_samples, len(counts), allele_idx_offsets=offsets)
    except RuntimeError as error:
        (cause,) = error.args
        cause = cause.decode() if isinstance(cause, bytes) else cause
        raise InputError(
            f"{path.name} cannot be read with {n_samples:,} samples (.psam) and {len(counts):,} "
            f"variants (.pvar): {' '.join(cause.split())} Use three whole files from one PLINK run."
        ) from error
    return pgen, threading.Lock()
