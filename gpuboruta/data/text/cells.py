"""Telling what a column of text cells holds: numbers, dates or categories."""

import re
from collections.abc import Callable
from functools import cached_property, lru_cache

import numpy as np
import pandas as pd
import pyarrow as pa

from gpuboruta.data.notes import Note, Notes
from gpuboruta.data.text.categories import MAX_LABELS, Labels
from gpuboruta.data.text.dates import (
    CenturyError,
    DayOrMonthError,
    clock_hours,
    looks_like_date,
    parse_dates,
    parse_iso_dates,
)
from gpuboruta.data.text.labels import find_variants, label_key, tidy, tidy_all
from gpuboruta.data.text.numbers import (
    PADDED,
    SIGN,
    THOUSANDS,
    WHOLE,
    Spelling,
    is_number,
    parse_number,
    plain_numbers,
)
from gpuboruta.data.text.origin import Origin
from gpuboruta.errors import InputError, examples

N_SAMPLED_WORDS = 200  # words; a kind that is rare among so many is not the column's
MAX_NUMBERED_LEVELS = 40  # above the chromosomes of people, livestock and dogs
CLEAR_SHARE = 0.9  # of a column's cells: with this many numbers, the rest are strays
MIN_ODD_WORDS = 3  # distinct words among numbers. One or two are typos or codes for a blank.
# As in 5g, 37.5°C and 24 kg/m2.
_WITH_UNIT = re.compile(r"[-+]?[\d.,]+( ?[^\d\s.,+-][^\d\s]*[23]?(?: [^\d\s]+)*)")
_MAY_BE_NUMBER = re.compile(r"\d|inf|∞", re.IGNORECASE)
_WHOLE = re.compile(r"-?\d+")
_is_padded = re.compile(PADDED).match
_is_code = re.compile(r"[^\W\d].*\d|\d+[-/]\d").match  # as in C536379, K1A 0B1 and 12345-6789
# The levels that stand beside small whole numbers: 3+, 2-, <1, 5-9, 4 or more, 3a, and chromosomes.
_LEVEL = re.compile(
    r"[<>≤≥]=? ?\d+|\d+ ?([-+]|[-\u2013] ?\d+|(or |and )?(more|over|plus|less)|[a-c])"
    r"|[xyzwm]|xy|mt",
    re.IGNORECASE,
)


def _by_row(row: int) -> str:
    return f"Row {row + 1}"


class TextColumn:
    """Works on the column's distinct words, which are far fewer than its cells."""

    def __init__(
        self,
        codes: np.ndarray,
        words: np.ndarray,
        name: str,
        origin: Origin,
        place: Callable[[int], str] = _by_row,
    ) -> None:
        """`codes` gives each row's position in `words`. `place` says where a row is."""
        self.codes, self.words = codes, tidy_all(words)
        if self.words is not words:
            merged, self.words = pd.factorize(self.words)
            self.codes = merged[codes]
        self.name, self.origin, self.place = name, origin, place

    @classmethod
    def of(
        cls,
        codes: np.ndarray,
        found: np.ndarray,
        name: str,
        origin: Origin,
        place: Callable[[int], str] = _by_row,
    ) -> "TextColumn":
        """From what `pd.factorize` makes of any objects. A missing value is an empty cell."""
        words = list(map(str, found.tolist()))
        if codes.min(initial=0) < 0:
            words.append("")
        if len(set(words)) < len(words):  # as 1 and "1" are, or None and ""
            merged, distinct = pd.factorize(np.array(words, object))
            return cls(merged[codes], distinct, name, origin, place)
        return cls(codes % max(len(words), 1), np.array(words, object), name, origin, place)

    @cached_property
    def counts(self) -> np.ndarray:
        return np.bincount(self.codes, minlength=len(self.words))

    @cached_property
    def filled(self) -> np.ndarray:
        """Which words would not be blanks among numbers."""
        return ~np.fromiter(map(self.origin.spelling.is_blank, self.words), bool, len(self.words))

    def typed(self, notes: Notes) -> np.ndarray | Labels:
        """Floats, times or labels. `notes` gets a sentence for what a user might not expect."""
        filled_words = self.words[self.filled]
        stride = len(filled_words) // N_SAMPLED_WORDS + 1
        sampled = filled_words[::stride]
        if not len(sampled):
            if len(set(self.words) - self.origin.spelling.na_values - {""}) < 2:
                return np.full(len(self.codes), np.nan)
        elif _MAY_BE_NUMBER.search(" ".join(sampled)) and not self._is_stored_whole():
            values = self._numbers(sampled, notes)
            if values is None:
                values = self._hours(sampled)
            if values is None:
                values = self._dates(sampled)
            if values is not None:
                return values[self.codes]
            is_distinct = 2 * len(filled_words) > self.counts[self.filled].sum()
            if is_distinct and 2 * sum(word[0].isdigit() for word in sampled) > len(sampled):
                notes.add(
                    f"Read {self.name!r} as labels ({examples(sampled, 2)}), which seldom repeat "
                    "and so can tell little. If they are quantities, write them as plain numbers."
                )
        has_repeats = len(self.words) <= min(len(self.codes) / 2, MAX_LABELS)
        merged = find_variants(self.words.tolist(), self.counts).merged if has_repeats else {}
        if merged:
            notes.append(describe_merge(self.name, merged))
        return self.labels(merged)

    def labels(self, merged: dict[str, str] | None = None) -> Labels:
        """The words as they are written, but for those that `merged` respells."""
        blank, merged = self.origin.spelling.na_values | {""}, merged or {}
        if not merged and blank.isdisjoint(self.words):
            return Labels(self.codes, self.words)
        labels = [None if word in blank else merged.get(word, word) for word in self.words]
        codes, levels = pd.factorize(np.array(labels, object))
        return Labels(codes[self.codes], levels)

    def _is_stored_whole(self) -> bool:
        """Whether a format with types stores just whole numbers as text, which are then codes."""
        return self.origin.has_types and all(not w or _WHOLE.fullmatch(w) for w in self.words)

    def _numbers(self, sampled: np.ndarray, notes: Notes) -> np.ndarray | None:
        """A float for each word, or None if the column is not one of numbers."""
        unit = self._unit()
        if not _is_worth_trying([is_number(word.removesuffix(unit)) for word in sampled]):
            return None
        values = self._parse_with_best_mark([word.removesuffix(unit) for word in self.words])
        parsed = ~np.isnan(values)
        if not parsed.any():
            return None
        is_whole = bool((values[parsed] == np.floor(values[parsed])).all())
        if is_whole and self._is_padded(parsed):
            notes.add(f"Read {self.name!r} as labels, since its numbers have leading zeros.")
            return None
        if (stray := self.filled & ~parsed).any():
            if not self._is_mostly(parsed, may_be_codes=is_whole):
                return None
            if is_whole and (self._are_levels(stray) or self._are_stored_codes(stray)):
                levels = examples(self.words[stray])
                notes.add(f"Read {self.name!r} as labels, since it holds {levels}.")
                return None
            self._refuse_strays(stray, "numbers")
        if twins := self._twins(values):
            notes.add(f"Read {self.name!r} as labels, since it holds both of {examples(twins)}.")
            return None
        values = np.where(np.isin(values, self.origin.spelling.na_numbers), np.nan, values)
        self._require_one_scale(values)
        return values

    def _twins(self, values: np.ndarray) -> list[str]:
        """Among a few levels, two that recur and differ in a last zero, as 3.1 and 3.10."""
        if not self._has_few_levels:
            return []
        recurring = set(self.words[(self.counts > 1) & (values > np.floor(values))])
        pairs = ([word, f"{word}0"] for word in sorted(recurring) if f"{word}0" in recurring)
        return next(pairs, [])

    def _is_padded(self, parsed: np.ndarray) -> bool:
        """Whether these are codes: padded with zeros to one width, or mostly padded."""
        words = self.words[parsed]
        n_padded = sum(_is_padded(word) is not None for word in words)
        has_one_width = n_padded > 0 and len(set(map(len, words))) == 1
        return has_one_width or 2 * n_padded > len(words)

    @property
    def _has_few_levels(self) -> bool:
        return bool(self.filled.sum() <= MAX_NUMBERED_LEVELS)

    def _are_levels(self, stray: np.ndarray) -> bool:
        """Whether the other words are levels such as 3+ or X, beside a few numbers."""
        return self._has_few_levels and all(map(_LEVEL.fullmatch, self.words[stray]))

    def _are_stored_codes(self, stray: np.ndarray) -> bool:
        """Grades from K to 8, or invoices with a C536379; but not ages with an "unknown"."""
        if not self.origin.has_types or self.origin.strays_are_blank:
            return False
        return self._has_few_levels or all(map(_is_code, self.words[stray]))

    def _unit(self) -> str:
        """The " kg" of a column in which every cell reads like "12 kg"."""
        words = self.words[self.filled]
        first = _WITH_UNIT.fullmatch(words[0])
        # The e5 of 1e5 is no unit, and a lone word such as "2. North" shows none.
        if not first or is_number(words[0]) or len(words) == 1:
            return ""
        return first[1] if all(word.endswith(first[1]) for word in words) else ""

    def _parse_with_best_mark(self, words: list[str]) -> np.ndarray:
        """The words' values with the file's decimal mark, or else with the one that they show."""
        spelling, text = self.origin.spelling, "\n".join(words)
        if "." not in text and "," not in text:
            return self._parse_with_mark(words, ".")
        if self.origin.has_types:  # Only this column can show the mark.
            has_mixed = all(re.search(f"(?m){form}", text) for form in (WHOLE, THOUSANDS))
            spelling = spelling.learn(words, has_mixed=has_mixed)
        usual, remedies = spelling.mark, self.origin.remedies
        first = self._parse_with_mark(words, usual or ".")
        if usual and not np.isnan(first[self.filled]).any():
            return first
        second = self._parse_with_mark(words, "." if usual == "," else ",")
        n_more_parsed = self.counts[np.isnan(second)].sum() - self.counts[np.isnan(first)].sum()
        differ = np.flatnonzero((first < second) | (first > second))
        if not n_more_parsed and usual is None and len(differ):
            raise InputError(
                f"{self._locate(differ[0])}, whose mark may stand for decimals or for thousands. "
                f"{remedies.decimal}."
            )
        if n_more_parsed >= 0:
            return first
        if usual and not np.isnan(second[self.filled]).any():
            raise InputError(
                f"{self._locate(int(np.argmax(self.filled & np.isnan(first))))}, but the decimal "
                f"mark is taken to be {usual!r}. Write all numbers with one mark. "
                f"{remedies.decimal}. If the column holds labels, {remedies.labels}."
            )
        return first if usual else second

    def _parse_with_mark(self, words: list[str], mark: str) -> np.ndarray:
        """NaN for a word that is blank, or no number with this decimal mark."""
        values, todo = np.full(len(words), np.nan), self.filled
        if len(words) > N_SAMPLED_WORDS:  # For fewer, the call into Arrow costs more than it saves.
            bulk, is_other = plain_numbers(pa.array(words), Spelling(decimal=mark))
            values, todo = np.where(self.filled, bulk, np.nan), self.filled & is_other
        values[todo] = [parse_number(words[k], mark) for k in np.flatnonzero(todo)]
        return values

    def _require_one_scale(self, values: np.ndarray) -> None:
        """A sign is dropped without scaling, so 87% must not meet 0.63, nor $5 meet €5."""
        if not SIGN.search(" ".join(self.words)):
            return
        first_with: dict[str, int] = {}
        for k in np.flatnonzero(abs(values) > 0).tolist():  # Zero is the same on any scale.
            first_with.setdefault("".join(SIGN.findall(self.words[k])), k)
        if "%" not in first_with:  # People write a currency in some cells only.
            first_with.pop("", None)
        if len(first_with) > 1:
            one, other, *_ = first_with.values()
            raise InputError(
                f"{self._locate(other)} beside {self.words[one]!r}, which may be on another scale. "
                "Write the whole column in one unit. If it holds labels, "
                f"{self.origin.remedies.labels}."
            )

    def _is_mostly(self, parsed: np.ndarray, *, may_be_codes: bool) -> bool:
        """Whether the words that did not parse are strays, as against a category's own labels."""
        others = self.words[self.filled & ~parsed]
        share = self.counts[parsed].sum() / self.counts[self.filled].sum()
        if share >= CLEAR_SHARE or (len(others) < MIN_ODD_WORDS and parsed.sum() > len(others)):
            return True
        # Codes such as tickets mix letters with digits, in many different ways.
        n_codes = sum(word[0].isalnum() and any(map(str.isdigit, word)) for word in others)
        if may_be_codes and n_codes >= MIN_ODD_WORDS:
            return False
        # Words that fill most of the cells must be outnumbered three to one, as distinct words.
        ratio = 1 if share >= 0.5 else 3
        margin = parsed.sum() - ratio * len(others)
        return bool(margin > 0 or (margin == 0 and not may_be_codes))

    def _hours(self, sampled: np.ndarray) -> np.ndarray | None:
        """A float for each word, or None if the column is not one of clock times."""
        if not _is_worth_trying([clock_hours(word) >= 0 for word in sampled]):
            return None
        hours = np.where(self.filled, list(map(clock_hours, self.words)), np.nan)
        if (stray := self.filled & np.isnan(hours)).any():
            if not self._is_mostly(~np.isnan(hours), may_be_codes=True):
                return None
            self._refuse_strays(stray, "times")
        return hours

    def _dates(self, sampled: np.ndarray) -> np.ndarray | None:
        """A time for each word, or None if the column is not one of dates."""
        if not _is_worth_trying(list(map(looks_like_date, sampled))):
            return None
        dates = parse_iso_dates(np.where(self.filled, self.words, np.array(None)))
        if dates is not None:
            return dates
        shaped = self.filled & [looks_like_date(word) for word in self.words]
        if not self._is_mostly(shaped, may_be_codes=False):
            return None
        remedies = self.origin.remedies
        try:
            dates = parse_dates(
                np.where(self.filled, self.words, "").tolist(), self.origin.spelling.date_order
            )
        except DayOrMonthError as doubt:
            raise InputError(
                f"{self._locate(doubt.position)}, and its dates do not settle whether the day or "
                f"the month comes first. {remedies.date_order}. If the column holds labels, "
                f"{remedies.labels}."
            ) from None
        except CenturyError as doubt:
            raise InputError(
                f"{self._locate(doubt.position)}, and its two-digit years fill a whole century, so "
                "nothing tells which of them come first. Write them with four digits."
            ) from None
        if (stray := self.filled & np.isnat(dates)).any():
            if not self._is_mostly(~np.isnat(dates), may_be_codes=False):
                return None
            self._refuse_strays(stray, "dates")
        return dates

    def _locate(self, word: int) -> str:
        """The start of a message: where a word first stands, and what it is."""
        row = int(np.argmax(self.codes == word))
        return f"{self.place(row)}: column {self.name!r} holds {examples([self.words[word]])}"

    def _refuse_strays(self, stray: np.ndarray, kind: str) -> None:
        if self.origin.strays_are_blank:
            return
        first, *others = np.flatnonzero(stray).tolist()
        also = f" (and {examples(self.words[others], 3)})" if others else ""
        remedies = self.origin.remedies
        raise InputError(
            f"{self._locate(first)}{also} among {kind}. Correct it, or delete the row if it is not "
            f"data. If it means a blank, {remedies.blank}; if the column holds labels, "
            f"{remedies.labels}."
        )


@lru_cache(maxsize=2**12)
def are_plain_labels(cells: tuple[object, ...]) -> bool:
    """Whether a column with just these cells is a category as it stands, whatever their counts.

    The thousands of columns of a wide table have the same few labels, and need no `TextColumn`.
    """
    words = [cell for cell in cells if isinstance(cell, str)]
    if not words or len(words) < len(cells) or len(set(map(label_key, words))) < len(words):
        return False
    may_be_values = (is_number, looks_like_date, _WITH_UNIT.fullmatch, Spelling().is_blank)
    return not any(word != tidy(word) or test(word) for word in words for test in may_be_values)


def _is_worth_trying(passed: list[bool]) -> bool:
    """Whether enough of the sampled words are of a kind for it to be worth parsing them all."""
    if len(passed) < N_SAMPLED_WORDS / 2:  # These are all of the column's words.
        return any(passed)
    return sum(passed) > len(passed) / 4


def describe_merge(column: str, merged: dict[str, str]) -> Note:
    return Note(f"In {column!r}, read {examples(merged)} as {examples(merged.values())}.")
