"""The readers of genotypes. Each takes one file, or a list of files with the same samples."""

from collections.abc import Callable
from functools import partial

from gpuboruta.io.readers.genotypes import bed, bgen, pgen, vcf
from gpuboruta.io.readers.genotypes.merging import genome_key, merge
from gpuboruta.io.readers.genotypes.pedigree import decode_cases
from gpuboruta.io.readers.genotypes.variants import GenotypeFile
from gpuboruta.io.tables.access import PathArgument, PathArguments, as_paths
from gpuboruta.io.tables.streams import FileColumns

SUFFIXES = {
    "plink": bed.SUFFIXES,
    "pgen": pgen.SUFFIXES,
    "vcf": vcf.SUFFIXES,
    "bgen": bgen.SUFFIXES,
}
FILESETS = ("plink", "pgen")  # the kinds that are three files with one prefix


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
    return _decoded(*open_genotypes("plink", path))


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
    return _decoded(*open_genotypes("pgen", path))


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
    return _decoded(*open_genotypes("vcf", path))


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
    return _decoded(*open_genotypes("bgen", path, sample_file))


def open_genotypes(
    kind: str, path: PathArguments, sample_file: PathArgument | None = None
) -> tuple[FileColumns, list[GenotypeFile]]:
    """The source, with cases still in PLINK's coding, and its files in the columns' order."""
    openers: dict[str, Callable[[PathArgument], GenotypeFile]] = {
        "plink": bed.open_bed,
        "pgen": pgen.open_pgen,
        "vcf": vcf.open_vcf,
        "bgen": partial(bgen.open_bgen, sample_file=sample_file),
    }
    parts = sorted(map(openers[kind], as_paths(path, at_least_one=True)), key=genome_key)
    return merge(parts), parts


def _decoded(source: FileColumns, parts: list[GenotypeFile]) -> FileColumns:
    for name in parts[0].phenotypes:
        source.samples[name] = decode_cases(source.samples[name])
    return source
