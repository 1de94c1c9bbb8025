"""PLINK 1 binary genotypes, and PLINK's codes for phenotypes."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gpuboruta.errors import InputError
from gpuboruta.io.access import PathArgument, existing, library, reading
from gpuboruta.io.streams import FileColumns, once_a_process

SUFFIXES = (".bed", ".bim", ".fam")
PHENOTYPE = "phenotype"
RAW_COLUMNS = ["FID", "IID", "PAT", "MAT", "SEX", "PHENOTYPE"]  # as --recode A writes the .fam
_FAM = ["FID", "IID", "father", "mother", "sex", PHENOTYPE]
_BIM = ["chromosome", "feature", "centimorgans", "position", "allele_1", "allele_2"]
_MAGIC = b"\x6c\x1b\x01"
# The four calls in each possible byte, lowest bits first, packed as one number. -1 is missing.
_CALLS = np.array([2, -1, 1, 0], np.int8)[np.arange(256)[:, None] >> [0, 2, 4, 6] & 3].view(
    np.int32
)[:, 0]
N_PADDINGS = 2000  # variants whose last byte is checked; a sample differs in many of them


def plink_files(path: PathArgument) -> list[Path]:
    """The .bed, .bim and .fam files, from any one of them or from their prefix."""
    file = Path(path)
    if file.suffix.lower() not in SUFFIXES:
        return [existing(f"{file}{suffix}") for suffix in SUFFIXES]
    return [existing(file.with_suffix(s.upper() if file.suffix.isupper() else s)) for s in SUFFIXES]


def read_plink(path: PathArgument) -> FileColumns:
    """Counts of each variant's first allele, with NaN for a missing call.

    `samples` holds the .fam file, with PLINK's missing codes as NaN and 1 for a case.
    """
    source = open_plink(path)
    source.samples[PHENOTYPE] = decode_cases(source.samples[PHENOTYPE])
    return source


def open_plink(path: PathArgument) -> FileColumns:
    """As `read_plink`, with cases and controls still in PLINK's coding."""
    bed, bim, fam = plink_files(path)
    samples, variants = _read_fields(fam, _FAM), _read_fields(bim, _BIM)
    shape = len(samples), len(variants)
    if samples["IID"].iloc[0].upper() == "IID":
        raise InputError(f"{fam.name} has a header, which would count as a sample. Delete it.")
    _check_bed(bed, *shape)
    _check_padding(bed, fam, *shape)
    samples["sex"] = samples["sex"].where(~samples["sex"].isin(["0", "-9", "NA"]))
    samples[PHENOTYPE] = _phenotype(samples[PHENOTYPE])
    nameless = variants[variants["feature"] == "."]
    variants.loc[nameless.index, "feature"] = nameless["chromosome"] + ":" + nameless["position"]
    with reading(bim, "a list of variants", ValueError):
        variants["position"] = variants["position"].astype(float).astype(np.int64)
    features = variants[["feature", "chromosome", "position"]]
    source = FileColumns(partial(_read_variants, bed, shape), samples, features)
    source.holds_genotypes = True
    source.calls_reader = partial(_read_calls, bed, shape)
    if len(nameless):
        source.notes.append(
            f"{len(nameless):,} variant(s) with no ID are named chromosome:position."
        )
    _open_bed(bed, shape)
    return source


def _read_fields(path: Path, names: list[str]) -> pd.DataFrame:
    with reading(path, f"a PLINK file of {len(names)} columns", ValueError):
        fields = pd.read_csv(path, sep=r"\s+", header=None, dtype=str, na_filter=False, quoting=3)
        fields.columns = names
    if len(short := np.flatnonzero(fields[names[-1]] == "")):
        raise InputError(
            f"{path.name}, line {short[0] + 1} has fewer than {len(names)} fields. Fill them in."
        )
    return fields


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


def _phenotype(words: pd.Series) -> pd.Series:
    """Text stays text, for `load_dataset` to tell labels from strays."""
    words = words.where(~words.str.lower().isin(["na", "nan", "-9", "."]))
    numbers = pd.to_numeric(words, errors="coerce")
    if (numbers.isna() & words.notna()).any():
        return words
    numbers = numbers.where(numbers != -9)
    # Zeros alone mean that the file has no phenotype.
    return numbers if numbers.any() else numbers * np.nan


def is_case_control(values: pd.Series) -> bool:
    """Whether these are PLINK's 1 for a control and 2 for a case, with 0 for neither."""
    return values.dtype.kind in "iuf" and {2} <= set(values.dropna().unique()) <= {0, 1, 2}


def decode_cases(values: pd.Series) -> pd.Series:
    return values.where(values != 0) - 1 if is_case_control(values) else values


@once_a_process
def _open_bed(path: Path, shape: tuple[int, int]) -> Any:
    bed_reader = library("bed_reader", "bed-reader", "PLINK files")
    return bed_reader.open_bed(path, *shape, num_threads=1)


def _read_variants(path: Path, shape: tuple[int, int], columns: np.ndarray) -> np.ndarray:
    return _open_bed(path, shape).read(np.s_[:, columns], dtype="float32")


def _read_calls(path: Path, shape: tuple[int, int], columns: np.ndarray) -> np.ndarray:
    """By a table of bytes, which takes a fifth of bed-reader's time, and frees the GIL."""
    n_samples, n_variants = shape
    packed = np.memmap(path, np.uint8, "r", len(_MAGIC), (n_variants, (n_samples + 3) // 4))
    return _CALLS.take(packed.take(columns, axis=0)).view(np.int8)[:, :n_samples].T
