"""One genotype file, or one for each chromosome, as one source of columns."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from gpuboruta.data.genome import chromosome_key, genome_order, is_placed
from gpuboruta.data.notes import Note, Notes
from gpuboruta.errors import InputError, examples
from gpuboruta.io.readers.genotypes.dosages import as_dosages
from gpuboruta.io.readers.genotypes.pedigree import knows_sex
from gpuboruta.io.readers.genotypes.variants import FIELDS, GenotypeFile
from gpuboruta.io.tables.loci import ALLELES
from gpuboruta.io.tables.streams import FileColumns, Reader, take_rows

N_PROBED_VARIANTS = 200
MIN_MISSING_CALLS = 100  # among them. Any cohort with so many would have a call of 0/0 too.


def genome_key(file: GenotypeFile) -> tuple:
    """Files go by their first variants, so that the order of their names changes nothing."""
    if file.variants.empty:
        return ((np.inf,), 0, file.files[0])
    first = file.variants.iloc[0]
    return (genome_order(chromosome_key(first["chromosome"])), first["position"], file.files[0])


def merge(files: Sequence[GenotypeFile]) -> FileColumns:
    """The files' variants side by side, with the samples in the order of the first."""
    rows = [None, *(_rows_like(file, files[0]) for file in files[1:])]
    samples = _samples(files, rows)
    filled = [k for k, file in enumerate(files) if len(file.variants)]
    if not filled:
        reasons = " ".join(_describe_skipped(files)) or "Export it again."
        raise InputError(f"{files[0].name} has no variant to select from. {reasons}")
    parts, part_rows = [files[k] for k in filled], [rows[k] for k in filled]
    _refuse_shared_variants(parts)
    variants = pd.concat([part.variants for part in parts], ignore_index=True)
    starts = np.cumsum([0, *(len(part.variants) for part in parts)])
    reader = _SideBySide([part.reader for part in parts], part_rows, starts)
    source = FileColumns(reader.dosages, samples, variants[FIELDS])
    source.holds_genotypes = True
    if not any(part.has_dosages for part in parts):
        source.calls_reader = reader
    _refuse_missing_reference(source, files[0].name)
    source.notes[:0] = _describe(files, variants)
    return source


@dataclass(frozen=True, eq=False)
class _SideBySide:
    """A reader of samples x variants, which takes each variant from its own file."""

    readers: Sequence[Reader]
    rows: Sequence[np.ndarray | None]  # of each file, where its samples are in another order
    starts: np.ndarray  # each file's first column, and then the number of columns

    def __call__(self, columns: np.ndarray) -> np.ndarray:
        owners = np.searchsorted(self.starts, columns, "right") - 1
        blocks = []
        for k in np.unique(owners).tolist() or [0]:
            block = self.readers[k](columns[owners == k] - self.starts[k])
            rows = self.rows[k]
            blocks.append(block if rows is None else take_rows(block, rows))
        return blocks[0] if len(blocks) == 1 else np.vstack([block.T for block in blocks]).T

    def dosages(self, columns: np.ndarray) -> np.ndarray:
        return as_dosages(self(columns))


def _ids(file: GenotypeFile, with_family: bool) -> pd.Index:
    samples = file.samples
    return pd.Index(samples["FID"] + " " + samples["IID"] if with_family else samples["IID"])


def _rows_like(file: GenotypeFile, first: GenotypeFile) -> np.ndarray | None:
    """The file's row for each of the first file's samples, or None if they are the same."""
    with_family = "FID" in file.samples and "FID" in first.samples
    ours, theirs = _ids(file, with_family), _ids(first, with_family)
    if ours.equals(theirs):
        return None
    if len(differing := ours.symmetric_difference(theirs)):
        raise InputError(
            f"{first.name} and {file.name} must hold the same samples, but {len(differing):,} are "
            f"in only one: {examples(differing)}. Export both with the samples that they share."
        )
    if ours.has_duplicates or theirs.has_duplicates:
        raise InputError(
            f"{first.name} and {file.name} list their samples differently, and repeat an ID, so "
            "they cannot be aligned. Give each sample one ID of its own."
        )
    return ours.get_indexer(theirs)


def _samples(files: Sequence[GenotypeFile], rows: Sequence[np.ndarray | None]) -> pd.DataFrame:
    """The first file's columns. Sex may be known only to the file of X."""
    samples = files[0].samples
    for file, order in zip(files, rows, strict=True):
        if not knows_sex(samples) and "sex" in file.samples:
            sex = file.samples["sex"] if order is None else file.samples["sex"].take(order)
            samples = samples.assign(sex=sex.reset_index(drop=True))
    return samples


def _refuse_shared_variants(files: Sequence[GenotypeFile]) -> None:
    """A pattern such as study.* may name a file twice, or the whole genome beside its parts."""
    with_keys = [
        (file, set(map(chromosome_key, set(file.variants["chromosome"])))) for file in files
    ]
    for (one, ours), (other, theirs) in combinations(with_keys, 2):
        if ours & theirs and len(shared := _sites(one).intersection(_sites(other))):
            first = one.variants["feature"][_sites(one).isin(shared)].iloc[0]
            raise InputError(
                f"{one.name} and {other.name} share {len(shared):,} variant(s), such as {first!r}. "
                "Name each part of the genome once, and one of a PLINK set's three files."
            )


def _sites(file: GenotypeFile) -> pd.MultiIndex:
    """The variants, whatever their IDs and their counted alleles."""
    variants = file.variants
    keys = variants["chromosome"].astype("category").map(chromosome_key).astype(str)
    alleles = np.sort(variants[ALLELES].to_numpy(object), axis=1)
    placed = is_placed(variants["chromosome"], variants["position"])
    names = variants["feature"].mask(placed, "")  # Off the map, only a name tells them apart.
    return pd.MultiIndex.from_arrays([keys, variants["position"], *alleles.T, names])


def _refuse_missing_reference(source: FileColumns, name: str) -> None:
    """Files of single samples list only their own variants, so a merge has no other calls."""
    n_variants = source.shape[1]
    counts = source.read(np.arange(0, n_variants, n_variants // N_PROBED_VARIANTS + 1))
    is_missing = np.isnan(counts)
    if is_missing.sum() >= MIN_MISSING_CALLS and not (counts < 0.5).any():
        raise InputError(
            f"{name} has {is_missing.mean():.0%} missing calls (./.) and no 0/0, as when files of "
            "single samples were merged. Missing calls are no evidence, so carriers have nobody "
            "to be compared with. Call the samples jointly; or, if the missing calls do match the "
            "reference, fill them in with bcftools merge --missing-to-ref or bcftools +missing2ref."
        )


def _describe_skipped(files: Sequence[GenotypeFile]) -> list[Note]:
    skipped: Counter[str] = sum((file.skipped for file in files), Counter())
    return [
        Note(f"Skipped {count:,} variant(s) {reason}.", "skipped")
        for reason, count in sorted(skipped.items())
    ]


def _describe(files: Sequence[GenotypeFile], variants: pd.DataFrame) -> Notes:
    notes = Notes(note for file in files for note in file.notes)
    if len(files) > 1:
        names = examples(file.name for file in files)
        notes.add(f"Read {len(files)} files as one, in the genome's order: {names}.")
    notes += _describe_skipped(files)
    if n_multiallelic := sum(file.n_multiallelic for file in files):
        notes.add(
            f"{n_multiallelic:,} multi-allelic variant(s) have a column for each alternative "
            "allele, named ID_ALLELE.",
            "named",
        )
    if n_nameless := variants["is_nameless"].sum():
        notes.add(f"{n_nameless:,} variant(s) with no ID are named chromosome:position.", "named")
    return notes
