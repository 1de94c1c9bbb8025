"""One genotype file, or one for each chromosome, as one source of columns."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gpuboruta.data.genome import chromosome_key, genome_order, is_placed
from gpuboruta.data.notes import Note, Notes
from gpuboruta.errors import InputError, examples
from gpuboruta.io.readers.genotypes.pedigree import knows_sex
from gpuboruta.io.readers.genotypes.variants import FIELDS, GenotypeFile
from gpuboruta.io.tables.loci import ALLELES
from gpuboruta.io.tables.streams import FileColumns, Reader, take_rows

N_PROBED_VARIANTS = 200
MIN_MISSING_CALLS = 100  # among them. Any cohort with so many would have a call of 0/0 too.


def in_genome_order(files: Sequence[GenotypeFile]) -> list[GenotypeFile]:
    """By their first variants, so that the order in which they were named changes nothing."""
    return sorted(files, key=_genome_key)


def _genome_key(file: GenotypeFile) -> tuple:
    if file.variants.empty:
        return ((np.inf,), 0, file.files[0])
    first = file.variants.iloc[0]
    chromosome = genome_order(chromosome_key(first["chromosome"]))
    return (chromosome, first["position"], file.files[0])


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
    source = FileColumns(reader, samples, variants[FIELDS])
    source.holds_genotypes = True
    calls_readers = [part.calls_reader for part in parts if part.calls_reader]
    if len(calls_readers) == len(parts):
        source.calls_reader = _SideBySide(calls_readers, part_rows, starts)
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
    """A pattern such as study.* may also name the whole genome, or a file in another packing."""
    keys = [set(map(chromosome_key, file.variants["chromosome"].unique())) for file in files]
    n_files = Counter(key for own in keys for key in own)
    shared = {key for key, count in n_files.items() if count > 1}
    if not shared:
        return
    sites = [_sites(file.variants, shared) for file in files]
    stacked = pd.concat(sites, keys=range(len(files)), names=["file", "row"])
    copies = stacked[stacked.duplicated(keep=False)]
    if copies.empty:
        return
    is_first_site = (copies == copies.iloc[0]).all(axis=1)
    (first, row), (second, _), *_ = copies.index[is_first_site]
    n_shared = len(sites[first].merge(sites[second]))
    raise InputError(
        f"{files[first].name} and {files[second].name} share {n_shared:,} variant(s), such as "
        f"{files[first].variants['feature'][row]!r}. Name each part of the genome once."
    )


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


def _sites(variants: pd.DataFrame, chromosomes: set[str]) -> pd.DataFrame:
    """The distinct variants on these chromosomes, whatever their IDs and their counted alleles."""
    keys = variants["chromosome"].astype("category").map(chromosome_key).astype(str)
    variants = variants.assign(chromosome=keys)[keys.isin(chromosomes)]
    alleles = np.sort(variants[ALLELES].to_numpy(object), axis=1)
    placed = is_placed(variants["chromosome"], variants["position"])
    sites = variants[["chromosome", "position"]].assign(
        first_allele=alleles[:, 0],
        second_allele=alleles[:, 1],
        name=variants["feature"].mask(placed, ""),  # Off the map, only a name tells them apart.
    )
    return sites.drop_duplicates()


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
