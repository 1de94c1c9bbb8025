"""What each format's reader gives: one file's samples and variants, and a way to their values."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from gpuboruta.data.notes import Note
from gpuboruta.errors import InputError
from gpuboruta.io.tables.loci import ALLELES
from gpuboruta.io.tables.streams import Reader

FIELDS = ["feature", "chromosome", "position", *ALLELES]
NAMELESS = (".", "")  # as VCF and BGEN write no ID
# A dot says that no filter was applied. Minimac marks typed variants here, which failed nothing.
NO_FAILURES = frozenset({"PASS", ".", "GENOTYPED", "GENOTYPED_ONLY"})
NO_ALLELE = (".", "<NON_REF>", "<*>")  # A gVCF's placeholders stand for any allele not seen.
# Why a variant is skipped, as the note words it.
NO_ALT, FILTERED = "with no ALT allele", "that failed a FILTER"
SET_ASIDE = "with a negative position, as PLINK does"
POLYPLOID, NO_GENOTYPES = "with a ploidy above 2", "with no GT, DS or GP field"


@dataclass
class GenotypeFile:
    files: list[Path]  # the genotypes first, and the list of samples last
    samples: pd.DataFrame  # "IID", with "FID", "sex" and phenotypes where the format has them
    variants: pd.DataFrame  # FIELDS, and "is_nameless", for each column
    reader: Reader  # int8 calls, or float32 dosages. A missing one is negative or NaN.
    has_dosages: bool = False
    skipped: Counter[str] = field(default_factory=Counter)
    n_multiallelic: int = 0
    phenotypes: Sequence[str] = ()  # of the columns of `samples`
    notes: Sequence[Note] = ()

    @property
    def name(self) -> str:
        return self.files[0].name


class VariantList:
    """Gathers the columns of a file's variants: one for each allele but the first."""

    def __init__(self) -> None:
        self.skipped: Counter[str] = Counter()
        self.n_multiallelic = 0
        self._rows: list[tuple[str, str, int, str, str, str]] = []

    def counted_alleles(self, alleles: Sequence[str], filters: Sequence[str] = ()) -> list[int]:
        """The alleles that get a column, by number. A variant with none is counted as skipped."""
        counted = [k for k in range(1, len(alleles)) if alleles[k] not in NO_ALLELE]
        if counted and ("PASS" in filters or NO_FAILURES.issuperset(filters)):
            return counted
        self.skipped[FILTERED if counted else NO_ALT] += 1
        return []

    def add(
        self, name: str, chromosome: str, position: int, alleles: Sequence[str], counted: list[int]
    ) -> None:
        is_multiallelic = len(counted) > 1
        self.n_multiallelic += is_multiallelic
        for k in counted:
            suffix = f"_{alleles[k]}" if is_multiallelic else ""
            self._rows.append((name, chromosome, position, alleles[k], alleles[0], suffix))

    def frame(self) -> pd.DataFrame:
        variants = with_names(pd.DataFrame(self._rows, columns=[*FIELDS, "suffix"]))
        variants["feature"] += variants.pop("suffix")
        return variants


def with_names(variants: pd.DataFrame) -> pd.DataFrame:
    """A variant with no ID is named chromosome:position, and marked in "is_nameless"."""
    is_nameless = variants["feature"].isin(NAMELESS)
    nameless = variants[is_nameless]
    places = nameless["chromosome"].astype(str) + ":" + nameless["position"].astype(str)
    names = variants["feature"].mask(is_nameless, places)
    return variants.assign(feature=names, is_nameless=is_nameless)


def no_samples(path: Path) -> InputError:
    return InputError(f"{path.name} lists variants, but no samples. Use a file with genotypes.")
