"""Labels that are one and the same, however they were typed."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd

_SPACING = re.compile(r"\s+|(?<=[^\W\d_]{2})[-_](?=[^\W\d_]{2})")  # as in non-responder
_IDLE_ZEROS = re.compile(r"^0+(?=\d+$)|^(\d+[.,]\d*[1-9])0+$")  # as in 007 and 3.10
LONGEST_SYMBOL = 2  # letters, as an element's
MAX_DIGITS = 20  # as many as a 64-bit number has


class Variants(NamedTuple):
    merged: dict[str, str]  # each rarer spelling, and the commonest one
    in_doubt: list[str]  # spellings that differ in letter case or in zeros, which may be meant


def tidy(text: str) -> str:
    """Text without the differences that no reader can see."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).replace("\ufeff", "").replace("\u200b", "")
    return " ".join(text.split())


def tidy_all(words: np.ndarray) -> np.ndarray:
    """The same array if no word changes, which one look at all of them together shows."""
    joined = "\0".join(words.tolist())
    if tidy(joined) == joined and " \0" not in joined and "\0 " not in joined:
        return words
    return np.array([tidy(word) for word in words], object)


@lru_cache(maxsize=2**12)  # The columns of a wide table share their few labels.
def label_key(label: str) -> str:
    """The same text for labels that differ only in case, spacing, or zeros that lead or trail."""
    return _IDLE_ZEROS.sub(r"\1", _without_spacing(label).casefold())


def _without_spacing(label: str) -> str:
    return _SPACING.sub("", unicodedata.normalize("NFKC", label)).rstrip(".") or label


def find_variants(labels: Sequence[str], counts: np.ndarray) -> Variants:
    """The labels that are spellings of one another. `counts` has each label's number of rows."""
    alike = defaultdict(list)
    commonest_first = sorted(zip((-counts).tolist(), labels, strict=True))
    for count, label in commonest_first:
        if count:
            alike[label_key(label)].append(label)
    variants = Variants({}, [])
    has_words = any(len(key) > LONGEST_SYMBOL and key.isalpha() for key in alike)
    for key, spellings in alike.items():
        if len(spellings) == 1:
            continue
        is_symbol = len(key) <= LONGEST_SYMBOL and not has_words  # CO and Co, but not No by Yes
        may_matter = is_symbol or _case_may_matter(key, spellings)
        if may_matter and len(set(map(_without_spacing, spellings))) > 1:
            variants.in_doubt.extend(spellings)
        else:
            variants.merged.update(dict.fromkeys(spellings[1:], spellings[0]))
    return variants


def _case_may_matter(key: str, spellings: list[str]) -> bool:
    """Genotypes (AA, Aa, AaBb) differ by case on purpose; words (male, Male, MALE) do not."""
    is_word = len(set(filter(str.isalpha, key))) > 1
    usual = all(s in (s.lower(), s.upper(), s.title(), s.capitalize()) for s in spellings)
    return not (is_word and usual)


def natural_key(name: str) -> str:
    """A key that sorts the numbers in names by their value: part2 before part10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(MAX_DIGITS), name)


def as_text(values: pd.Series) -> np.ndarray:
    """Whole numbers lose their ".0", which a blank beside them may have caused."""
    codes, found = pd.factorize(values)
    words = [str(int(v)) if isinstance(v, float) and v.is_integer() else str(v) for v in found]
    return np.array([*map(tidy, words), ""], object)[codes]
