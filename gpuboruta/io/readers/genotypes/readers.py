"""The readers of genotypes. Each takes one file, or a list of files with the same samples."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from gpuboruta.errors import InputError
from gpuboruta.io.readers.genotypes import bed, bgen, pgen, vcf
from gpuboruta.io.readers.genotypes.fields import fileset
from gpuboruta.io.readers.genotypes.merging import in_genome_order, merge
from gpuboruta.io.readers.genotypes.pedigree import decode_cases
from gpuboruta.io.readers.genotypes.variants import GenotypeFile
from gpuboruta.io.tables.access import PathArgument, PathArguments, as_paths, existing
from gpuboruta.io.tables.streams import FileColumns

SUFFIXES = {
    "plink": bed.SUFFIXES,
    "pgen": pgen.SUFFIXES,
    "vcf": vcf.SUFFIXES,
    "bgen": bgen.SUFFIXES,
}
FILESETS = ("plink", "pgen")  # the kinds that are three files with one prefix


class Genotypes(NamedTuple):
    source: FileColumns  # with cases and controls still in PLINK's coding
    parts: list[GenotypeFile]  # in the order of the columns


def read_plink(path: PathArguments) -> FileColumns:
    """Counts of each variant's first allele in the .bim file, with NaN for a missing call.

    `samples` holds the .fam file, with PLINK's missing codes as NaN and 1 for a case.

    Returns
    -------
    FileColumns
        Samples by variants. A list of paths, such as one for each chromosome, is one matrix.

    Examples
    --------
    >>> from gpuboruta.io import read_plink
    >>> X = read_plink("study.bed")
    >>> X.shape, X.features.loc[0, ["feature", "effect_allele"]].tolist()
    ((120, 40), ['rs0', 'G'])
    """
    return _decoded(open_genotypes("plink", path))


def read_pgen(path: PathArguments) -> FileColumns:
    """Counts or dosages of each ALT allele of a .pgen file, with NaN for a missing call.

    `samples` holds the .psam file, with PLINK's missing codes as NaN and 1 for a case.

    Returns
    -------
    FileColumns
        Samples by variants. A list of paths, such as one for each chromosome, is one matrix.

    Examples
    --------
    >>> from gpuboruta.io import read_pgen
    >>> X = read_pgen("study.pgen")
    >>> X.shape, X.features.loc[0, ["feature", "effect_allele"]].tolist()
    ((120, 40), ['rs0', 'G'])
    """
    return _decoded(open_genotypes("pgen", path))


def read_vcf(path: PathArguments) -> FileColumns:
    """Counts or dosages of each ALT allele of a VCF or BCF file, from DS, or GP, or else GT.

    `samples` holds the names as "IID", and "sex" if the ploidy of X shows it.

    Returns
    -------
    FileColumns
        Samples by variants. A list of paths, such as one for each chromosome, is one matrix.

    Examples
    --------
    >>> from gpuboruta.io import read_vcf
    >>> X = read_vcf("study.vcf")
    >>> X.shape, X.features.loc[0, ["feature", "effect_allele"]].tolist()
    ((120, 40), ['rs0', 'G'])
    """
    return _decoded(open_genotypes("vcf", path))


def read_bgen(path: PathArguments, sample_file: PathArgument | None = None) -> FileColumns:
    """Dosages of each allele but the first, with NaN for a missing call.

    `samples` holds `sample_file`, or the .sample file of the same name, or the file's own IDs.

    Returns
    -------
    FileColumns
        Samples by variants. A list of paths, such as one for each chromosome, is one matrix.

    Examples
    --------
    >>> from gpuboruta.io import read_bgen
    >>> X = read_bgen("study.bgen")
    >>> X.shape, X.features.loc[0, ["feature", "effect_allele"]].tolist()
    ((120, 40), ['rs0', 'G'])
    """
    return _decoded(open_genotypes("bgen", path, sample_file))


def open_genotypes(
    kind: str, path: PathArguments, sample_file: PathArgument | None = None
) -> Genotypes:
    openers: dict[str, Callable[[PathArgument], GenotypeFile]] = {
        "plink": bed.open_bed,
        "pgen": pgen.open_pgen,
        "vcf": vcf.open_vcf,
        "bgen": partial(bgen.open_bgen, sample_file=sample_file),
    }
    paths = as_paths(path, at_least_one=True)
    _refuse_repeats(
        [fileset(p, SUFFIXES[kind])[0] if kind in FILESETS else existing(p) for p in paths]
    )
    parts = in_genome_order(list(map(openers[kind], paths)))
    return Genotypes(merge(parts), parts)


def _refuse_repeats(files: Sequence[Path]) -> None:
    real = [file.resolve() for file in files]
    for file, path in zip(files, real, strict=True):
        if real.count(path) > 1:
            raise InputError(
                f"{file.name} is named twice. Name each file once, and one of a PLINK set's three."
            )


def _decoded(genotypes: Genotypes) -> FileColumns:
    source = genotypes.source
    for name in genotypes.parts[0].phenotypes:
        source.samples[name] = decode_cases(source.samples[name])
    return source
