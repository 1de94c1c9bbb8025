"""Dates as people write them."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

_TIME = r"(?P<time>,?[ T]\d{1,2}:\d\d.*)?"
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY, _YEAR = r"\d{1,2}(st|nd|rd|th|\.)?", r"(\d{4}|\d\d)"
_YEAR_FIRST = re.compile(rf"\d{{4}}([-/.])\d{{1,2}}\1\d{{1,2}}{_TIME}|(19|20)\d\d-(0\d|1[0-2])")
# A dotted date with a short year needs two digits in each part, or 1.2.10 would be one.
_YEAR_LAST = re.compile(
    r"(?!(\d\.\d+|\d+\.\d)\.\d\d$)"
    rf"(?P<first>\d{{1,2}})(?P<gap>[-/.])(?P<second>\d{{1,2}})(?P=gap)(?P<year>{_YEAR}){_TIME}"
)
_MONTH_NAMED = re.compile(
    rf"([a-z]+,? )?({_DAY}[- /]?{_MONTH},?[- /]?{_YEAR}|{_MONTH}[- ]{_DAY},?[- ]{_YEAR}"
    rf"|{_MONTH}[- ]\d{{4}}){_TIME}",
    re.IGNORECASE,
)


FIRST_SHORT_YEAR = 69  # POSIX reads 69 as 1969, and 68 as 2068.


class DayOrMonthError(ValueError):
    """Nothing in a column of dates tells whether the day or the month comes first."""

    def __init__(self, position: int) -> None:
        self.position = position


def looks_like_date(word: str) -> bool:
    return any(form.fullmatch(word) for form in (_YEAR_FIRST, _YEAR_LAST, _MONTH_NAMED))


def parse_iso_dates(words: np.ndarray) -> np.ndarray | None:
    """In bulk, if all are ISO dates with no zone. A long table has a time stamp for each row."""
    try:
        dates = pc.cast(pa.array(words, pa.string()), pa.timestamp("us"))
    except pa.ArrowInvalid:
        return None
    return dates.to_numpy(zero_copy_only=False)


def parse_dates(words: Sequence[str]) -> np.ndarray:
    """UTC times; NaT for a word that is no date."""
    texts = pd.Series([word if looks_like_date(word) else None for word in words], dtype=object)
    year_last = {k: match for k, word in enumerate(words) if (match := _YEAR_LAST.fullmatch(word))}
    if year_last:
        day, month = ("first", "second") if _is_day_first(year_last) else ("second", "first")
        texts.iloc[list(year_last)] = [
            f"{_full_year(match['year'])}-{match[month]:0>2}-{match[day]:0>2}{match['time'] or ''}"
            for match in year_last.values()
        ]
    dates = np.full(len(words), np.datetime64("NaT", "us"))
    for form in ("ISO8601", "mixed"):  # The first is far quicker.
        rest = np.isnat(dates) & texts.notna().to_numpy()
        parsed = pd.to_datetime(texts[rest], format=form, errors="coerce", utc=True)
        dates[rest] = parsed.dt.tz_localize(None).to_numpy("datetime64[us]")
    return dates


def _is_day_first(matches: dict[int, re.Match[str]]) -> bool:
    """Whether a number above 12 shows the day first. `matches` are keyed by their words' places."""
    pairs = {k: (int(match["first"]), int(match["second"])) for k, match in matches.items()}
    day_first = [k for k, (first, second) in pairs.items() if first > 12 >= second]
    month_first = [k for k, (first, second) in pairs.items() if second > 12 >= first]
    if day_first and month_first:
        minority = min(day_first, month_first, key=len)
        raise DayOrMonthError(minority[0])
    in_doubt = [k for k, pair in pairs.items() if pair[0] != pair[1] and max(pair) <= 12]
    if in_doubt and not (day_first or month_first):
        raise DayOrMonthError(in_doubt[0])
    return bool(day_first)


def _full_year(year: str) -> str:
    if len(year) == 4:
        return year
    century = "19" if int(year) >= FIRST_SHORT_YEAR else "20"
    return century + year
