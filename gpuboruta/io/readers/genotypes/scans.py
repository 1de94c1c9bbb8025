"""Formats that are slow to decode, or only sequential: one pass copies them to temporary files."""

import tempfile
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from gpuboruta.data.notes import Notes
from gpuboruta.io.readers.genotypes.pedigree import knows_sex
from gpuboruta.io.readers.genotypes.ploidy import PloidyOfX
from gpuboruta.io.readers.genotypes.variants import GenotypeFile, VariantList
from gpuboruta.io.tables.by_columns import writing_copy
from gpuboruta.io.tables.streams import once_a_part

# Dosages take 16 bits. This many steps to an allele keep four decimals exactly.
UNITS_PER_ALLELE = 30_000
MISSING_DOSAGE = np.iinfo(np.uint16).max


class _Rows:
    """A matrix in a temporary file, written row by row."""

    def __init__(self, dtype: type, width: int) -> None:
        self._dtype, self._width, self.n_rows = dtype, width, 0
        self.file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self.file.raw.close)  # unflushed, as the disk may be full

    def append(self, row: np.ndarray) -> int:
        self.file.write(row.astype(self._dtype).data)
        self.n_rows += 1
        return self.n_rows - 1

    def take(self, rows: np.ndarray) -> np.ndarray:
        if not len(rows):
            return np.empty((0, self._width), self._dtype)
        # Mapped anew for each use, so that the pages read so far do not count as our memory.
        matrix = np.memmap(self.file, self._dtype, "r", shape=(self.n_rows, self._width))
        return np.asarray(matrix).take(rows, axis=0)


class Scan:
    """What one pass finds. Hard calls take a byte each, and dosages two."""

    def __init__(self, path: Path, ids: list[str]) -> None:
        self.path, self.ids = path, ids
        self.variants, self.ploidy = VariantList(), PloidyOfX(len(ids))
        with writing_copy(path):
            self._calls, self._dosages = _Rows(np.int8, len(ids)), _Rows(np.uint16, len(ids))
        # For each column, whether it has dosages, and its row there. `finish` makes the array.
        self._appended: list[tuple[bool, int]] = []
        self._places = np.empty((0, 2), np.int64)

    def append(self, counts: np.ndarray) -> None:
        """One column: whole numbers that are negative if missing, or floats with NaN."""
        has_dosages = False
        if counts.dtype.kind == "f":
            is_missing = np.isnan(counts)
            known = np.where(is_missing, 0, counts.clip(0, 2))
            steps = np.rint(known * UNITS_PER_ALLELE).astype(np.uint16)
            whole = steps // UNITS_PER_ALLELE
            has_dosages = not np.array_equal(whole * UNITS_PER_ALLELE, steps)
            counts = steps if has_dosages else whole.astype(np.int8)
            counts[is_missing] = MISSING_DOSAGE if has_dosages else -1
        with writing_copy(self.path):
            row = (self._dosages if has_dosages else self._calls).append(counts)
        self._appended.append((has_dosages, row))

    def finish(self) -> "Scan":
        with writing_copy(self.path):
            self._calls.file.flush()
            self._dosages.file.flush()
        self._places = np.array(self._appended, np.int64).reshape(-1, 2)
        self._appended = []
        return self

    @property
    def has_dosages(self) -> bool:
        return self._dosages.n_rows > 0

    def read(self, columns: np.ndarray) -> np.ndarray:
        """Samples x columns, as int8 unless the file has dosages."""
        has_dosages, rows = self._places[columns, 0] == 1, self._places[columns, 1]
        if not self.has_dosages:
            return self._calls.take(rows).T
        values = np.empty((len(columns), len(self.ids)), np.float32)
        values[~has_dosages] = self._calls.take(rows[~has_dosages])
        steps = self._dosages.take(rows[has_dosages])
        values[has_dosages] = np.where(
            steps == MISSING_DOSAGE, np.nan, steps / np.float32(UNITS_PER_ALLELE)
        )
        return values.T


Scanner = Callable[[Path], Scan]


@dataclass
class _ScanReader:
    """It is pickled without the copy, which another process then makes for itself, once."""

    path: Path
    scanner: Scanner
    scan: Scan | None = None

    def __reduce__(self) -> tuple:
        return type(self), (self.path, self.scanner)

    def __call__(self, columns: np.ndarray) -> np.ndarray:
        return (self.scan or _scan_again(self.path, self.scanner)).read(columns)


@once_a_part
def _scan_again(path: Path, scanner: Scanner) -> Scan:
    return scanner(path)


def scanned_file(scan: Scan, scanner: Scanner, samples: pd.DataFrame) -> GenotypeFile:
    """`scanner` is the function that made the scan."""
    notes = Notes()
    if not knows_sex(samples) and (sex := scan.ploidy.sex()) is not None:
        samples = samples.assign(sex=sex)
        notes.add(f"Took the samples whose calls on X are haploid in {scan.path.name} for males.")
    return GenotypeFile(
        files=[scan.path],
        samples=samples,
        variants=scan.variants.frame(),
        reader=_ScanReader(scan.path, scanner, scan),
        has_dosages=scan.has_dosages,
        skipped=scan.variants.skipped,
        n_multiallelic=scan.variants.n_multiallelic,
        notes=notes,
    )
