"""The lists of samples that come with genotypes (.fam, .psam, .sample), and PLINK's codes."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from gpuboruta.data.text.numbers import as_floats
from gpuboruta.errors import InputError
from gpuboruta.io.readers.genotypes.fields import first_width, read_fields, read_header

SUFFIXES = (".fam", ".psam", ".sample")
MALE, FEMALE = "1", "2"  # PLINK's codes
MISSING_PHENOTYPE = -9  # PLINK's default code
RAW_COLUMNS = ["FID", "IID", "PAT", "MAT", "SEX", "PHENOTYPE"]  # as --recode A writes the .fam
_FAM = ["FID", "IID", "father", "mother", "sex", "phenotype"]
_PSAM_NAMES = {"PAT": "father", "MAT": "mother", "SEX": "sex"}
_NO_PHENOTYPES = ("FID", "IID", "SID", *_PSAM_NAMES.values())
_SEX_WORDS = {"m": MALE, "male": MALE, "f": FEMALE, "female": FEMALE}
_NO_VALUE = ("na", "nan", "-9", ".")
# The second line of a .sample file: an ID, a discrete or continuous covariate, or a phenotype.
_SAMPLE_TYPES, _PHENOTYPE_TYPES = {"0", "D", "C", "B", "P"}, {"B", "P"}


class Pedigree(NamedTuple):
    samples: pd.DataFrame  # with missing codes as NaN, and cases and controls as written
    phenotypes: Sequence[str]


def read_pedigree(path: Path) -> Pedigree:
    readers = {".fam": read_fam, ".psam": read_psam, ".sample": read_sample_file}
    return readers[path.suffix.lower()](path)


def read_fam(path: Path) -> Pedigree:
    """Further phenotypes are numbered, as PLINK's --mpheno counts them."""
    n_phenotypes = first_width(path) - len(_FAM) + 1
    further = [f"phenotype{k}" for k in range(2, n_phenotypes + 1)]
    samples = read_fields(path, [*_FAM, *further])
    if samples["IID"].iloc[0].upper() == "IID":
        raise InputError(f"{path.name} has a header, which would count as a sample. Delete it.")
    return _decoded(samples, [_FAM[-1], *further])


def read_psam(path: Path) -> Pedigree:
    header, n_lines = read_header(path, ("#FID", "#IID"))
    if header is None:
        try:
            return read_fam(path)
        except InputError as error:
            raise InputError(
                f"{path.name} has no header that starts with #FID or #IID, so it must be laid out "
                f"as a .fam file. {error}"
            ) from None
    names = [_PSAM_NAMES.get(name.upper(), name) for name in header]
    if "IID" not in names:
        raise InputError(f"{path.name} has no column IID. Put tabs or spaces between its fields.")
    samples = read_fields(path, names, n_lines)
    phenotypes = [name for name in names if name not in _NO_PHENOTYPES]
    samples[phenotypes] = samples[phenotypes].replace("NONE", "NA")  # a missing category
    return _decoded(samples, phenotypes)


def read_sample_file(path: Path) -> Pedigree:
    """Oxford's format: a header, a line of types, and then the samples in the genotypes' order."""
    lines = read_fields(path)
    header = lines.iloc[0].tolist()
    types = lines.iloc[1].tolist() if len(lines) > 1 else []
    if len(lines) < 3 or not set(types) <= _SAMPLE_TYPES or len(set(header)) < len(header):
        raise InputError(
            f"{path.name} is no .sample file, which has a header of distinct names, a line of "
            "types such as '0 0 0 D B', and then the samples. Export it again."
        )
    has_two_ids = types[1:2] == ["0"] and header[1].lower() != "missing"
    ids = ["FID", "IID"] if has_two_ids else ["IID"]
    others = ["sex" if name.lower() == "sex" else name for name in header[len(ids) :]]
    names = [*ids, *others]
    samples = lines[2:].set_axis(names, axis=1).reset_index(drop=True)
    typed = dict(zip(names[len(ids) :], types[len(ids) :], strict=True))
    decoded = _decoded(samples, [name for name in typed if name != "sex"]).samples
    discrete = [name for name, kind in typed.items() if kind == "D" and name != "sex"]
    for name in discrete:
        decoded[name] = samples[name].mask(samples[name] == "NA").astype("category")
    return Pedigree(decoded, [name for name, kind in typed.items() if kind in _PHENOTYPE_TYPES])


def _decoded(samples: pd.DataFrame, phenotypes: Sequence[str]) -> Pedigree:
    samples = samples.assign(**{name: _phenotype(samples[name]) for name in phenotypes})
    if "sex" in samples:
        words = samples["sex"].str.lower().replace(_SEX_WORDS)
        samples["sex"] = words.mask(words.isin(["0", *_NO_VALUE]))
    return Pedigree(samples, phenotypes)


def _phenotype(words: pd.Series) -> pd.Series:
    """Text stays text, for `load_dataset` to tell labels from strays."""
    words = words.where(~words.str.lower().isin(_NO_VALUE))
    numbers = pd.Series(as_floats(words), words.index)
    if (numbers.isna() & words.notna()).any():
        return words
    numbers = numbers.where(numbers != MISSING_PHENOTYPE)
    # Zeros alone mean that the file has no phenotype.
    return numbers if numbers.any() else numbers * np.nan


def knows_sex(samples: pd.DataFrame) -> bool:
    return "sex" in samples and bool(samples["sex"].notna().any())


def is_case_control(values: pd.Series) -> bool:
    """Whether these are PLINK's 1 for a control and 2 for a case, with 0 for neither."""
    return values.dtype.kind in "iuf" and {2} <= set(values.dropna().unique()) <= {0, 1, 2}


def decode_cases(values: pd.Series) -> pd.Series:
    """1 for a case, 0 for a control and NaN for neither, if the values are in PLINK's coding."""
    return values.where(values != 0) - 1 if is_case_control(values) else values
