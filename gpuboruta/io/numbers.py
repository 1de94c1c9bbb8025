"""Numbers as people write them: decimal marks, thousands, currency signs and blanks."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from gpuboruta.io.errors import InputError, option

BLANK_LABELS = frozenset(["", "na", "n/a", "#n/a", "#na", "<na>", "nan", "null", ".", "\\n"])
_BLANK_NUMBERS = BLANK_LABELS | {"none", "?", "-nan", "nat"}  # In a column of text, these stay.
_PLAIN = re.compile(r"\s*[-+]?(([0-9]+\.?[0-9]*|\.[0-9]+)(e[-+]?[0-9]+)?|inf|infinity)\s*", re.I)
_SIGNS = re.compile(r"\s?[$€£¥₹%]\s?")
_GROUPED = {
    ".": re.compile(r"[-+]?[1-9]\d{0,2}([, '\u2019]\d{3}|,\d\d(?=,))+(\.\d*)?"),
    ",": re.compile(r"[-+]?[1-9]\d{0,2}([. '\u2019]\d{3})+(,\d*)?"),
}
_LEDGER_MINUS = re.compile(r"\((.+)\)|(.+)-")
_PADDED = re.compile(r"\s*0\d+\s*")
_SWAP_MARKS = str.maketrans(".,", ",.")


def is_plain_number(word: str) -> bool:
    return bool(_PLAIN.fullmatch(word))


def is_padded(word: str) -> bool:
    """Whether a whole number starts with a zero, as codes do and quantities do not."""
    return bool(_PADDED.fullmatch(word))


def with_points(text: str, decimal: str | None) -> str:
    return text.translate(_SWAP_MARKS) if decimal == "," else text


def parse_number(word: str, decimal: str) -> float:
    """NaN for a word that is no number with this decimal mark."""
    if not word.isascii():
        word = unicodedata.normalize("NFKC", word).replace("\u2212", "-").replace("∞", "inf")
    word = _SIGNS.sub("", word).strip()
    if negative := _LEDGER_MINUS.fullmatch(word):
        word = "-" + (negative[1] or negative[2])
    if _GROUPED[decimal].fullmatch(word):
        word = re.sub(rf"[^-\d{decimal}]", "", word)
    word = with_points(word, decimal)
    return float(word) if is_plain_number(word) else np.nan


@dataclass(frozen=True)
class Spelling:
    """How one file writes its numbers and blanks."""

    na_values: frozenset[str] = frozenset()
    decimal: str | None = None  # as the user gave it
    usual_decimal: str | None = None  # as the file's other cells show it

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError(f"{option('decimal')} must be '.' or ','; got {self.decimal!r}.")

    @property
    def mark(self) -> str | None:
        return self.decimal or self.usual_decimal

    @property
    def na_numbers(self) -> list[float]:
        numbers = [parse_number(word, self.mark or ".") for word in self.na_values]
        return [number for number in numbers if not np.isnan(number)]

    def is_blank(self, word: str) -> bool:
        """Whether a cell of a number column is blank."""
        word = word.strip()
        return word in self.na_values or word.lower() in _BLANK_NUMBERS

    def is_plain(self, word: str) -> bool:
        return is_plain_number(with_points(word, self.mark))

    def learn(self, words: Iterable[str], separator: str) -> "Spelling":
        """With the decimal mark that these cells show, if they show one."""
        if self.usual_decimal:
            return self
        words = [word for word in words if "." in word or "," in word]
        step = len(words) // 2000 + 1
        point, comma = (
            np.array([parse_number(word, mark) for word in words[::step]]) for mark in ".,"
        )
        lead = np.isnan(comma).sum() - np.isnan(point).sum()
        if lead:
            return replace(self, usual_decimal="." if lead > 0 else ",")
        # With no other sign, 1.234 is in doubt only beside semicolons, and 1,234 beside no commas.
        has_commas = any("," in word and parse_number(word, ".") > 0 for word in words[::step])
        is_sure = separator == "," or (separator != ";" and not has_commas)
        return replace(self, usual_decimal="." if is_sure else None)


def narrow(columns: np.ndarray) -> np.ndarray:
    """float64 numbers in the smallest dtype that keeps each column's values apart."""
    if not columns.size:
        return columns
    with np.errstate(over="ignore", invalid="ignore"):
        small = columns.astype(np.int8)
        if np.array_equal(small[:1], columns[:1]) and np.array_equal(small, columns):
            return small
        for part in np.array_split(columns.T, columns.size // 2**20 + 1):
            ordered = np.sort(np.ascontiguousarray(part), axis=1)
            rounded = ordered.astype(np.float32)
            if ((rounded[:, 1:] == rounded[:, :-1]) & (ordered[:, 1:] != ordered[:, :-1])).any():
                return columns
        return columns.astype(np.float32)
