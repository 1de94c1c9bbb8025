"""VCF and BCF files, through cyvcf2."""

import gzip
import os
import re
import zlib
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from gpuboruta.data.genome import is_x
from gpuboruta.errors import InputError
from gpuboruta.io.readers.genotypes.dosages import as_dosages, expected_counts
from gpuboruta.io.readers.genotypes.scans import Scan, scanned_file
from gpuboruta.io.readers.genotypes.variants import (
    NO_GENOTYPES,
    POLYPLOID,
    GenotypeFile,
    no_samples,
)
from gpuboruta.io.tables.access import PathArgument, existing, library, reading

if TYPE_CHECKING:
    from cyvcf2 import VCF, Variant

SUFFIXES = (".vcf", ".bcf")
MISSING, ABSENT = -1, -2  # cyvcf2's alleles: a dot, and the second of a haploid call
ROUNDING = 0.01  # A dosage that sums rounded probabilities may pass its bounds by this much.
# bgzip marks each block so, and ends a file with an empty block of 28 bytes.
_BGZF_MARK, _MARK_SPAN, _LAST_BLOCK_BYTES = b"BC\x02\x00", slice(12, 16), 28
_LEADING_PHASE = re.compile(rb"\t[/|][\d.]")


def open_vcf(path: PathArgument) -> GenotypeFile:
    scan = _scan(existing(path))
    return scanned_file(scan, _scan, pd.DataFrame({"IID": scan.ids}))


def _scan(path: Path) -> Scan:
    with closing(_open(path)) as vcf:
        scan = Scan(path, vcf.samples)
        if not scan.ids:
            raise no_samples(path)
        for record in _records(vcf, path):
            _add(scan, record)
    return scan.finish()


def _open(path: Path) -> "VCF":
    cyvcf2 = library("cyvcf2", "cyvcf2", "VCF files")
    cyvcf2.cyvcf2.set_htslib_log_level(0)  # It would print beside our own messages.
    _require_end(path)
    try:
        vcf = cyvcf2.VCF(str(path))
    except Exception as error:  # cyvcf2 raises the bare class.
        raise InputError(
            f"{path.name} cannot be read as VCF or BCF. Its header must start with ##fileformat, "
            "and end in a #CHROM line that has tabs between its fields and names each sample once."
        ) from error
    if "##contig=" not in vcf.raw_header:  # cyvcf2 crashes on a faulty line of an unknown contig.
        for name in dict.fromkeys(line.partition(b"\t")[0] for line in _text_lines(path)):
            with suppress(Exception):  # A name that htslib refuses is a fault of its line.
                vcf.add_to_header(f"##contig=<ID={name.decode()}>")
    return vcf


def _require_end(path: Path) -> None:
    """A file that was cut between two blocks would read as a whole one with fewer variants."""
    with reading(path, "VCF or BCF"), path.open("rb") as file:
        first = file.read(_LAST_BLOCK_BYTES)
        file.seek(-len(first), os.SEEK_END)
        last = file.read()
    if first[_MARK_SPAN] == _BGZF_MARK and last[_MARK_SPAN] != _BGZF_MARK:
        raise InputError(f"{path.name} is cut short: bgzip's last block is missing. Copy it again.")


def _text_lines(path: Path) -> Iterator[bytes]:
    """The variants' lines, unless the file is BCF. Damage is for htslib to find."""
    if ".vcf" in path.name.lower():
        opener = open if path.suffix.lower() == ".vcf" else gzip.open
        with suppress(OSError, EOFError, zlib.error), opener(path, "rb") as file:
            yield from (line for line in file if b"\t" in line and not line.startswith(b"#"))


def _records(vcf: "VCF", path: Path) -> Iterator["Variant"]:
    record = None
    try:
        for following in vcf:
            if not following.FORMAT:
                raise ValueError("a line ends before its genotypes")
            record = following
            yield record
    except Exception as error:  # cyvcf2 raises the bare class.
        which = "first variant" if record is None else f"variant after {_site(record)}"
        if any(map(_LEADING_PHASE.search, _text_lines(path))):
            raise InputError(
                f"{path.name} has calls with a leading phase mark, such as /0/1. VCF 4.4 allows "
                "them, but cyvcf2 cannot read them. Delete the mark before each first allele."
            ) from error
        raise InputError(
            f"{path.name}: the {which} cannot be read. The file is cut short or damaged there, or "
            "that line is blank or lacks a valid field for each sample. Copy or export it again."
        ) from error


def _site(record: "Variant") -> str:
    return f"{record.CHROM}:{record.POS}"


def _add(scan: Scan, record: "Variant") -> None:
    alleles = [record.REF, *record.ALT]
    counted = scan.variants.counted_alleles(alleles, record.FILTERS)
    if not counted:
        return
    fields = record.FORMAT
    if not {"GT", "DS", "GP"}.intersection(fields):
        scan.variants.skipped[NO_GENOTYPES] += 1
        return
    calls = _calls(record, len(scan.ids)) if "GT" in fields else None
    if calls is not None and len(calls) > 2:
        scan.variants.skipped[POLYPLOID] += 1
        return
    try:
        counts, is_haploid = _counts(record, calls, len(scan.ids))
    except ValueError as error:
        raise InputError(f"{scan.path.name}, variant at {_site(record)}: {error}") from None
    if is_x(record.CHROM):
        scan.ploidy.add(is_haploid, counts[0])
    scan.variants.add(record.ID or ".", record.CHROM, record.POS, alleles, counted)
    for allele in counted:
        scan.append(counts[allele - 1])


def _calls(record: "Variant", n_samples: int) -> np.ndarray:
    """Haplotypes x samples, with at least two rows."""
    haplotypes = np.ascontiguousarray(record.genotype.array()[:, :-1].T)  # The last is the phase.
    if len(haplotypes) == 1:
        return np.vstack([haplotypes, np.full(n_samples, ABSENT, haplotypes.dtype)])
    return haplotypes


def _counts(
    record: "Variant", calls: np.ndarray | None, n_samples: int
) -> tuple[np.ndarray, np.ndarray]:
    """ALT alleles x samples, and which samples are haploid.

    Each sample's come from DS, or else GP, or else GT: PLINK writes no DS where GT says it all.
    """
    n_alts, fields = len(record.ALT), record.FORMAT
    if calls is None:
        counts = np.full((n_alts, n_samples), MISSING, np.int8)
        is_haploid = np.zeros(n_samples, bool)
    else:
        counts, is_haploid = _from_calls(calls, n_alts)
    if "DS" not in fields and "GP" not in fields:
        return counts, is_haploid
    dosages = np.full(counts.shape, np.nan, np.float32)
    if "DS" in fields:
        dosages = _from_dosages(_numbers(record, "DS"), is_haploid, n_alts)
    if "GP" in fields and (np.isnan(dosages).any() or counts.min() < 0):
        probabilities = _numbers(record, "GP")
        expected = _from_probabilities(probabilities, n_alts)
        dosages = np.where(np.isnan(dosages), expected, dosages)
        dosages[:, _are_flat(probabilities)] = np.nan
    return np.where(np.isnan(dosages), as_dosages(counts), dosages), is_haploid


def _from_calls(calls: np.ndarray, n_alts: int) -> tuple[np.ndarray, np.ndarray]:
    """From GT's 2 x samples to ALT alleles x samples, and which samples are haploid."""
    if calls.max() > n_alts:
        raise ValueError(f"GT names allele {calls.max()}, but ALT lists {n_alts}. Correct it.")
    first, second = calls
    is_haploid = np.zeros(len(first), bool)
    if has_gaps := calls.min() < 0:
        is_single = second == ABSENT
        second = np.where(is_single, first, second)
        # Among diploid calls, a lone dot is only short for a missing one.
        if (first[is_single] >= 0).any():
            is_haploid = is_single
    alts = np.arange(1, n_alts + 1, dtype=calls.dtype)[:, None]
    counts = (first == alts).view(np.int8) + (second == alts).view(np.int8)
    if has_gaps:
        counts[:, np.minimum(first, second) < 0] = MISSING  # Half a call is none.
    return counts, is_haploid


def _numbers(record: "Variant", field: str) -> np.ndarray:
    """Samples x values, with NaN for a dot."""
    values = record.format(field)
    if values.dtype.kind == "i":  # htslib's blanks are the two lowest integers.
        return np.where(values <= np.iinfo(np.int32).min + 1, np.nan, values)
    if values.dtype.kind != "f":
        raise ValueError(
            f"{field} is not declared as numbers. Give it a ##FORMAT line: Type=Float."
        )
    return np.where(np.isnan(values), np.float32(np.nan), values)  # htslib's own NaNs signal.


def _from_dosages(values: np.ndarray, is_haploid: np.ndarray, n_alts: int) -> np.ndarray:
    """From DS's samples x ALT alleles to ALT alleles x samples, on the scale from 0 to 2."""
    if values.shape[1] != n_alts:  # One number for several alleles says nothing of each.
        return np.full((n_alts, len(values)), np.nan, np.float32)
    if (is_outside := (values < -ROUNDING) | (values > 2 + ROUNDING)).any():
        raise ValueError(
            f"DS holds {values[is_outside][0]:g}, but a dosage lies from 0 to 2. Write a dot for a "
            "missing one."
        )
    # Most programs give a haploid sample at most 1, but some have doubled it already.
    if is_haploid.any() and not (values[is_haploid] > 1 + ROUNDING).any():
        values[is_haploid] *= 2
    return values.T


def _are_flat(values: np.ndarray) -> np.ndarray:
    """Which samples' GP favours no genotype, as for a call with no reads: 0,0,0 or thirds."""
    spread = np.fmax.reduce(values, axis=1) - np.fmin.reduce(values, axis=1)
    return (spread < 2 * ROUNDING) & (np.isfinite(values).sum(axis=1) > 1)


def _from_probabilities(values: np.ndarray, n_alts: int) -> np.ndarray:
    """From GP's samples x genotypes to the expected counts, as ALT alleles x samples."""
    n_alleles = n_alts + 1
    if values.shape[1] < n_alleles:
        return np.full((n_alts, len(values)), np.nan, np.float32)
    if (values > 1 + ROUNDING).any():  # Before VCF 4.3, the standard had them on the Phred scale.
        values = 10 ** (-values / 10)
    is_haploid = np.isnan(values[:, n_alleles:]).all(axis=1)
    return expected_counts(values, is_haploid, n_alleles)[1:]
