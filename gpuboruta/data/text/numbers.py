"""Numbers as people write them: decimal marks, thousands, currency signs and blanks."""

import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpuboruta.data.text.dates import DATE_ORDERS
from gpuboruta.errors import check_choice

ArrowCells: TypeAlias = pa.Array | pa.ChunkedArray  # of strings

# As R, Excel, pandas, SQL, SAS and MySQL write a blank, in lower case.
BLANK_LABELS = frozenset(["", "na", "n/a", "#n/a", "#na", "<na>", "nan", "null", ".", "\\n"])
BLANK_NUMBERS = BLANK_LABELS | {"none", "?", "-nan", "nat"}  # In a column of text, these stay.
N_MARKED_WORDS = 2000  # A sample of this many shows a file's decimal mark, in milliseconds.
LARGEST_EXACT_INTEGER = 2**53  # of a float64
SIGN = re.compile(r"\s?([$€£¥₹%])\s?")
PADDED = r"^\s*0\d+\s*$"  # Codes start with a zero, and quantities do not.
WHOLE, THOUSANDS = r"^-?[1-9]\d{0,2}$", r"^-?[1-9]\d{0,2}\.\d{3}$"  # 950 and 1.234
_PLAIN = r"(?i)^\s*[-+]?(([0-9]+\.?[0-9]*|\.[0-9]+)(e[-+]?[0-9]+)?|inf|infinity)\s*$"
_is_plain = re.compile(_PLAIN).match
# Numbers with separators of thousands (or of lakhs), for each decimal mark.
_GROUPED = {
    ".": re.compile(r"[-+]?[1-9]\d{0,2}([, '\u2019]\d{3}|,\d\d(?=,))+(\.\d*)?"),
    ",": re.compile(r"[-+]?[1-9]\d{0,2}([. '\u2019]\d{3})+(,\d*)?"),
}
_LEDGER_MINUS = re.compile(r"\((.+)\)|(.*[.,].+)-")  # (3.5) and 3.5-, but not the grade 2-
_LEDGER_ZERO = re.compile("[$€£¥₹] ?-|- ?€")  # as Excel's accounting format shows it
_SWAP_MARKS = str.maketrans(".,", ",.")


def parse_number(word: str, decimal: str) -> float:
    """NaN for a word that is no number with this decimal mark."""
    if not word.isascii():
        word = unicodedata.normalize("NFKC", word).replace("\u2212", "-").replace("∞", "inf")
    if _LEDGER_ZERO.fullmatch(word):
        return 0.0
    word = SIGN.sub("", word).strip()
    if negative := _LEDGER_MINUS.fullmatch(word):
        word = "-" + (negative[1] or negative[2])
    if _GROUPED[decimal].fullmatch(word):
        word = re.sub(rf"[^-\d{decimal}]", "", word)
    if decimal == ",":
        word = word.translate(_SWAP_MARKS)
    return float(word) if _is_plain(word) else np.nan


def is_exact_integer(numbers: np.ndarray) -> np.ndarray:
    """Which floats can become integers with nothing lost. A NaN cannot."""
    return (numbers == np.floor(numbers)) & (abs(numbers) <= LARGEST_EXACT_INTEGER)


def is_number(word: str) -> bool:
    """With either decimal mark."""
    return any(not np.isnan(parse_number(word, mark)) for mark in ".,")


@dataclass(frozen=True)
class Spelling:
    """How one file writes its numbers, dates and blanks."""

    na_values: frozenset[str] = frozenset()
    decimal: str | None = None  # as the user gave it
    usual_decimal: str | None = None  # as the file's other cells show it
    date_order: str | None = None  # as the user gave it

    def __post_init__(self) -> None:
        check_choice("decimal", self.decimal, (".", ","))
        check_choice("date_order", self.date_order, DATE_ORDERS)

    @property
    def mark(self) -> str | None:
        return self.decimal or self.usual_decimal

    @cached_property
    def na_numbers(self) -> list[float]:
        numbers = [parse_number(word, self.mark or ".") for word in self.na_values]
        return [number for number in numbers if not np.isnan(number)]

    @cached_property
    def blanks(self) -> pa.Array:
        """The usual ways to type each blank, for look-ups in bulk. `is_blank` knows them all."""
        typed = {case(word) for word in BLANK_NUMBERS for case in (str, str.upper, str.title)}
        return pa.array([*typed, "NaN", *self.na_values], pa.string())

    def is_blank(self, word: str) -> bool:
        """Whether a tidy cell of a number column is blank."""
        return word in self.na_values or word.lower() in BLANK_NUMBERS

    def learn(self, words: Iterable[str], separator: str = "", *, has_mixed: bool) -> "Spelling":
        """With the decimal mark that these cells show, if they show one.

        `has_mixed` says that a column holds 950 beside 1.234, as if the point marked thousands.
        """
        if self.usual_decimal:
            return self
        marked = [word for word in words if "." in word or "," in word]
        stride = len(marked) // N_MARKED_WORDS + 1
        marked = marked[::stride]
        point = np.array([parse_number(word, ".") for word in marked])
        comma = np.array([parse_number(word, ",") for word in marked])
        more_with_point = np.isnan(comma).sum() - np.isnan(point).sum()
        if more_with_point:
            return replace(self, usual_decimal="." if more_with_point > 0 else ",")
        # With no other sign, 1,234 is in doubt, and so is 1.234 between semicolons.
        numbers = (word for word, value in zip(marked, point, strict=True) if not np.isnan(value))
        has_commas = any("," in word for word in numbers)
        is_sure = separator == "," or not (separator == ";" or has_commas or has_mixed)
        return replace(self, usual_decimal="." if is_sure else None)


def plain_numbers(
    cells: ArrowCells, spelling: Spelling, *, expect_blanks: bool = True
) -> tuple[np.ndarray, np.ndarray]:
    """Arrow strings as floats, in bulk, and a mask of those that are not plain numbers or blanks.

    Whatever is masked needs `parse_number`, which takes a hundred times as long.
    """
    no_others = np.zeros(len(cells), bool)
    if not expect_blanks:
        with suppress(pa.ArrowInvalid):
            return _floats(_with_points(cells, spelling), spelling), no_others
    numbers = np.full(len(cells), np.nan)
    with suppress(pa.ArrowInvalid):
        is_filled = pc.invert(pc.is_in(cells, spelling.blanks))
        filled = _with_points(cells.filter(is_filled), spelling)
        numbers[np.asarray(is_filled)] = _floats(filled, spelling)
        return numbers, no_others
    cells = pc.utf8_trim_whitespace(cells)
    is_filled = ~np.asarray(pc.is_in(cells, spelling.blanks))
    cells = _with_points(cells, spelling)
    is_plain = is_filled & np.asarray(pc.match_substring_regex(cells, _PLAIN))
    unsigned = pc.utf8_ltrim(cells.filter(pa.array(is_plain)), "+")
    numbers[is_plain] = _floats(unsigned, spelling)
    return numbers, is_filled & ~is_plain


def as_floats(words: Iterable[object]) -> np.ndarray:
    """Words that a program wrote, with a decimal point. NaN for any that is no plain number."""
    cells = pa.array([word if isinstance(word, str) else "" for word in words], pa.string())
    numbers, _ = plain_numbers(cells, Spelling(decimal="."))
    return numbers.copy()  # Arrow's own memory is read-only.


def _with_points(cells: ArrowCells, spelling: Spelling) -> ArrowCells:
    """A point that is not known to mark decimals must not pass for a decimal point."""
    if spelling.mark == ".":
        return cells
    # One byte stands for another, so the cells keep their places, and need no parsing.
    chunks = cells.chunks if isinstance(cells, pa.ChunkedArray) else [cells]
    cells = pa.concat_arrays(chunks or [pa.array([], pa.string())])
    _, offsets, text = cells.buffers()
    marks = bytes.maketrans(b".,", b"_." if spelling.mark == "," else b"__")
    translated = pa.py_buffer(bytes(text).translate(marks))
    return pa.StringArray.from_buffers(len(cells), offsets, translated)


def _floats(cells: ArrowCells, spelling: Spelling) -> np.ndarray:
    numbers = pc.cast(cells, pa.float64()).to_numpy(zero_copy_only=False)
    if spelling.na_numbers:
        return np.where(np.isin(numbers, spelling.na_numbers), np.nan, numbers)
    return numbers
