"""Telling what a column of text cells holds: numbers, dates or categories."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from gpuboruta.io.dates import DayOrMonthError, looks_like_date, parse_dates
from gpuboruta.io.errors import InputError, examples, option
from gpuboruta.io.labels import find_variants
from gpuboruta.io.names import tidy
from gpuboruta.io.numbers import Spelling, is_padded, parse_number

N_GLANCED = 200
_WITH_UNIT = re.compile(r"[-+]?[\d.,]+( [^\d\s]+|[a-zµ]{2,})")


class TextColumn:
    """Works on the column's distinct words, which are far fewer than its cells."""

    def __init__(
        self, cells: np.ndarray, name: str, spelling: Spelling, place: Callable[[int], str]
    ) -> None:
        codes, raw = pd.factorize(cells)
        tidied, self.words = pd.factorize(np.array([tidy(word) for word in raw], object))
        self.codes = tidied[codes]
        self.counts = np.bincount(self.codes)
        self.filled = np.array([not spelling.is_blank(word) for word in self.words])
        self.name, self.spelling, self.place = name, spelling, place

    def typed(self, notes: list[str]) -> Any:
        if (values := self._numbers(notes)) is not None or (values := self._dates()) is not None:
            return values[self.codes]
        has_repeats = 2 * len(self.words) <= len(self.codes)  # Else they are IDs or free text.
        merged = find_variants(list(self.words), self.counts).merged if has_repeats else {}
        if merged:
            notes.append(describe_merge(self.name, merged))
        return self.categories(merged)

    def categories(self, merged: dict[str, str]) -> pd.Categorical:
        blank = self.spelling.na_values | {""}
        labels = [None if word in blank else merged.get(word, word) for word in self.words]
        codes, levels = pd.factorize(np.array(labels, object), sort=True)
        return pd.Categorical.from_codes(codes[self.codes], levels, validate=False)

    def _glance(self, holds: Callable[[str], bool]) -> bool:
        """Whether enough of the words pass for it to be worth trying them all."""
        words = self.words[self.filled]
        passed = [holds(word) for word in words[:: len(words) // N_GLANCED + 1]]
        return any(passed) and (len(words) < N_GLANCED or 4 * sum(passed) > len(passed))

    def _numbers(self, notes: list[str]) -> np.ndarray | None:
        if not self.filled.any():
            is_blank = len(set(self.words) - self.spelling.na_values - {""}) < 2
            return np.full(len(self.words), np.nan) if is_blank else None
        unit = self._unit()

        def parse(word: str, mark: str) -> float:
            return parse_number(word.removesuffix(unit), mark)

        if not self._glance(lambda word: any(parse(word, mark) >= -np.inf for mark in ".,")):
            return None
        values = self._best_reading(parse)
        is_number = ~np.isnan(values)
        is_whole = bool((values[is_number] == np.floor(values[is_number])).all())
        if not is_number.any():
            return None
        if is_whole and self._is_padded(is_number):
            notes.append(f"Read {self.name!r} as labels, since its numbers have leading zeros.")
            return None
        if (stray := self.filled & ~is_number).any():
            if self._is_mostly(is_number, may_be_codes=is_whole):
                raise self._stray_error(stray, "numbers")
            return None
        return np.where(np.isin(values, self.spelling.na_numbers), np.nan, values)

    def _is_padded(self, is_number: np.ndarray) -> bool:
        """Whether these are codes: padded with zeros to one width, or mostly padded."""
        words = self.words[is_number]
        n_padded = sum(map(is_padded, words))
        return 2 * n_padded > len(words) or (n_padded > 0 and len(set(map(len, words))) == 1)

    def _unit(self) -> str:
        """The " kg" of a column in which every cell reads like "12 kg"."""
        words = self.words[self.filled]
        first = _WITH_UNIT.fullmatch(words[0])
        return first[1] if first and all(word.endswith(first[1]) for word in words) else ""

    def _best_reading(self, parse: Callable[[str, str], float]) -> np.ndarray:
        """The words' values with whichever decimal mark makes numbers of more cells."""
        has_marks = any("." in word or "," in word for word in self.words)
        marks = self.spelling.decimal or (".," if has_marks else ".")
        readings = {
            mark: np.where(self.filled, [parse(word, mark) for word in self.words], np.nan)
            for mark in marks
        }
        n_read = {mark: self.counts[~np.isnan(values)].sum() for mark, values in readings.items()}
        if len(marks) == 1 or n_read["."] != n_read[","]:
            return readings[max(n_read, key=n_read.__getitem__)]
        differ = np.flatnonzero(abs(readings["."] - readings[","]) > 0)
        if self.spelling.mark is None and len(differ):
            raise InputError(
                f"{self._cite(differ[0])}, whose mark may stand for decimals or for thousands. "
                f"Name the file's decimal mark with {option('decimal')}: '.' or ','."
            )
        return readings[self.spelling.mark or "."]

    def _is_mostly(self, parsed: np.ndarray, *, may_be_codes: bool) -> bool:
        """Whether the words that did not parse are strays, as against a category's own labels."""
        others = self.words[self.filled & ~parsed]
        share = self.counts[parsed].sum() / self.counts[self.filled].sum()
        if share >= 0.9 or (len(others) < 3 and parsed.sum() > len(others)):
            return True
        # Codes such as tickets mix letters with digits, in many different ways.
        n_codes = sum(word[0].isalnum() and any(map(str.isdigit, word)) for word in others)
        if may_be_codes and n_codes >= 3:
            return False
        lead = parsed.sum() - len(others) * (1 if share >= 0.5 else 3)
        return bool(lead > 0 or (lead == 0 and not may_be_codes))

    def _dates(self) -> np.ndarray | None:
        if not self._glance(looks_like_date):
            return None
        shaped = self.filled & [looks_like_date(word) for word in self.words]
        if not self._is_mostly(shaped, may_be_codes=False):
            return None
        try:
            dates = parse_dates(list(np.where(self.filled, self.words, "")))
        except DayOrMonthError as doubt:
            raise InputError(
                f"{self._cite(doubt.position)}, and its dates do not settle whether the day or "
                "the month comes first. Write them as YYYY-MM-DD, or name the column in "
                f"{option('categorical')} or {option('ignore')}."
            ) from None
        stray = self.filled & np.isnat(dates)
        if not stray.any():
            return dates
        if self._is_mostly(~np.isnat(dates), may_be_codes=False):
            raise self._stray_error(stray, "dates")
        return None

    def _cite(self, word: int) -> str:
        row = int(np.argmax(self.codes == word))
        return f"{self.place(row)}: column {self.name!r} holds {self.words[word][:60]!r}"

    def _stray_error(self, stray: np.ndarray, kind: str) -> InputError:
        first, *others = np.flatnonzero(stray).tolist()
        also = f" (and {examples(self.words[others], 3)})" if others else ""
        return InputError(
            f"{self._cite(first)}{also} among {kind}. Correct it, or delete the line if it is not "
            f"data. If it means a blank, list it in {option('na_values')}; if the column holds "
            f"labels, name it in {option('categorical')}."
        )


def describe_merge(column: str, merged: dict[str, str]) -> str:
    return f"In {column!r}, read {examples(merged)} as {examples(merged.values())}."
