"""The text files beside binary genotypes: fields between spaces or tabs, with no quotes."""

import csv
import io
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd
import pyarrow as pa

from gpuboruta.errors import InputError, examples
from gpuboruta.io.tables.access import PathArgument, existing, no_rows, reading

_BIM = ["CHROM", "ID", "CM", "POS", "ALT", "REF"]
# PLINK 2 may compress its list of variants, and --make-bpgen writes PLINK 1's two lists.
_STAND_INS = {".pvar": (".pvar.zst", ".bim", ".bim.zst"), ".psam": (".fam",), ".bim": (".bim.zst",)}


def fileset(path: PathArgument, suffixes: Sequence[str]) -> list[Path]:
    """The files with these suffixes, from any one of them or from their prefix."""
    file = Path(path).expanduser()
    file = file.with_suffix("") if file.suffix == ".zst" else file
    if file.suffix.lower() in suffixes:
        members = [file.with_suffix(s.upper() if file.suffix.isupper() else s) for s in suffixes]
    else:
        members = [Path(f"{file}{suffix}") for suffix in suffixes]
    return [existing(_or_stand_in(member)) for member in members]


def _or_stand_in(path: Path) -> Path:
    others = map(path.with_suffix, _STAND_INS.get(path.suffix, ()))
    return next(filter(Path.exists, [path, *others]), path)


def _open(path: Path) -> IO[str]:
    return io.TextIOWrapper(pa.input_stream(str(path)), "utf-8-sig")


def _filled_lines(path: Path, n_skipped: int = 0) -> Iterator[tuple[int, list[str]]]:
    """Each one's number, counted from 1, and its fields."""
    with reading(path, "text", ValueError), _open(path) as text:
        lines = islice(enumerate(map(str.split, text), 1), n_skipped, None)
        yield from ((number, words) for number, words in lines if words)


def read_header(path: Path, starts: tuple[str, ...]) -> tuple[list[str] | None, int]:
    """PLINK 2's header without its mark, if there is one, and the lines above the first row."""
    for number, (first, *others) in _filled_lines(path):
        if first.startswith(starts):
            return [first.removeprefix("#"), *others], number
        if not first.startswith("#"):
            return None, number - 1
    return None, 0


def read_fields(
    path: Path, names: list[str] | None = None, n_skipped: int = 0, *, may_have_more: bool = False
) -> pd.DataFrame:
    """As text. With `may_have_more`, any fields after the named ones are not read."""
    if names and len(set(names)) < len(names):
        raise InputError(f"The header of {path.name} repeats a name. Rename or delete one.")
    with reading(path, "text", UnicodeError), _open(path) as text:
        try:
            fields = pd.read_csv(
                text,
                sep=r"\s+",
                header=None,
                skiprows=n_skipped,
                usecols=range(len(names)) if names and may_have_more else None,
                dtype=str,
                na_filter=False,
                quoting=csv.QUOTE_NONE,
            )
            fields.columns = names or fields.columns
        except ValueError:
            raise _wrong_width(path, names, n_skipped, may_have_more) from None
    if (fields.iloc[:, -1] == "").any():
        raise _wrong_width(path, names, n_skipped, may_have_more)
    return fields


def _wrong_width(
    path: Path, names: list[str] | None, n_skipped: int, may_have_more: bool
) -> InputError:
    """Names the first line that has too few fields, or too many."""
    for number, words in _filled_lines(path, n_skipped):
        names = names or words
        if len(words) < len(names) or (len(words) > len(names) and not may_have_more):
            return InputError(
                f"{path.name}, line {number} has {len(words)} field(s), for the columns "
                f"{examples(names, 6)}. Give it one for each, with no spaces inside, and NA for a "
                "blank."
            )
    return no_rows(path)


def first_width(path: Path, n_skipped: int = 0) -> int:
    """The number of fields in the first row."""
    return next((len(words) for _, words in _filled_lines(path, n_skipped)), 0)


def read_bim(path: Path, n_skipped: int = 0) -> pd.DataFrame:
    """With a .pvar file's names for the columns. PLINK lets the centimorgans be left out."""
    is_short = first_width(path, n_skipped) == len(_BIM) - 1
    names = [name for name in _BIM if not (is_short and name == "CM")]
    variants = read_fields(path, names, n_skipped)
    return variants.assign(POS=positions(variants["POS"], path))


def positions(words: pd.Series, path: Path) -> pd.Series:
    with reading(path, "a list of variants", ValueError):
        return words.astype(float).astype(np.int64)
