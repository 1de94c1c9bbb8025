"""Dates as people write them."""

import re
from collections.abc import Sequence
from datetime import date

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
    rf"([a-z]+,? )?({_DAY}[- /]?{_MONTH},?[- /]?|{_MONTH}[- ]{_DAY},?[- ]|{_MONTH}[- ](?=\d{{4}}))"
    rf"(?P<year>{_YEAR}){_TIME}",
    re.IGNORECASE,
)
_CLOCK = re.compile(r"(\d{1,3}):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?(?: ?([ap])\.?m\.?)?", re.I)
DAY_FIRST, MONTH_FIRST = DATE_ORDERS = ("day-first", "month-first")
MOST_YEARS_AHEAD = 20  # of the last two-digit year, as a loan's end may be
MIN_UNUSED_YEARS = 10  # of a century: the gap that shows where two-digit years start


class DoubtfulDateError(ValueError):
    """A column of dates can be read in two ways. `position` is that of a word that shows it."""

    def __init__(self, position: int) -> None:
        self.position = position


class DayOrMonthError(DoubtfulDateError):
    """Nothing tells whether the day or the month comes first."""


class CenturyError(DoubtfulDateError):
    """Two-digit years fill a whole century, so nothing tells which of them come first."""


def clock_hours(word: str) -> float:
    """14:30 and 2:30 pm are 14.5. NaN for a word that is no time of day or duration."""
    if not (clock := _CLOCK.fullmatch(word)):
        return np.nan
    hours, minutes, seconds = (float(part or 0) for part in clock.groups()[:3])
    if clock[4]:
        hours = hours % 12 + 12 * (clock[4] in "pP")
    return hours + minutes / 60 + seconds / 3600


def looks_like_date(word: str) -> bool:
    return any(form.fullmatch(word) for form in (_YEAR_FIRST, _YEAR_LAST, _MONTH_NAMED))


def parse_iso_dates(words: np.ndarray) -> np.ndarray | None:
    """In bulk, if all are ISO dates with no zone. A long table has a time stamp for each row."""
    try:
        dates = pc.cast(pa.array(words, pa.string()), pa.timestamp("us"))
    except pa.ArrowInvalid:
        return None
    return dates.to_numpy(zero_copy_only=False)


def parse_dates(words: Sequence[str], order: str | None) -> np.ndarray:
    """UTC times; NaT for a word that is no date. `order` serves where the dates show none."""
    words = _with_centuries(words)
    texts = pd.Series([word if looks_like_date(word) else None for word in words], dtype=object)
    year_last = {k: match for k, word in enumerate(words) if (match := _YEAR_LAST.fullmatch(word))}
    if year_last:
        is_day_first = _is_day_first(year_last, order)
        day, month = ("first", "second") if is_day_first else ("second", "first")
        texts.iloc[list(year_last)] = [
            f"{match['year']}-{match[month]:0>2}-{match[day]:0>2}{match['time'] or ''}"
            for match in year_last.values()
        ]
    dates = np.full(len(words), np.datetime64("NaT", "us"))
    for form in ("ISO8601", "mixed"):  # The first is far quicker.
        rest = np.isnat(dates) & texts.notna().to_numpy()
        parsed = pd.to_datetime(texts[rest], format=form, errors="coerce", utc=True)
        dates[rest] = parsed.dt.tz_localize(None).to_numpy("datetime64[us]")
    return dates


def _is_day_first(matches: dict[int, re.Match[str]], order: str | None) -> bool:
    """Whether a number above 12 shows the day first. `matches` are keyed by their words' places."""
    pairs = {k: (int(match["first"]), int(match["second"])) for k, match in matches.items()}
    day_first = [k for k, (first, second) in pairs.items() if first > 12 >= second]
    month_first = [k for k, (first, second) in pairs.items() if second > 12 >= first]
    if day_first and month_first:
        minority = min(day_first, month_first, key=len)
        raise DayOrMonthError(minority[0])
    in_doubt = [k for k, pair in pairs.items() if pair[0] != pair[1] and max(pair) <= 12]
    if day_first or month_first:
        return bool(day_first)
    if in_doubt and order is None:
        raise DayOrMonthError(in_doubt[0])
    return order == DAY_FIRST


def _with_centuries(words: Sequence[str]) -> list[str]:
    """Two-digit years in full. They run on from the longest gap among them: 98, 99, 00, 01."""
    matches = (_YEAR_LAST.fullmatch(word) or _MONTH_NAMED.fullmatch(word) for word in words)
    short = {k: match for k, match in enumerate(matches) if match and len(match["year"]) == 2}
    spelled = list(words)
    if not short:
        return spelled
    years = np.unique([int(match["year"]) for match in short.values()])
    gaps = np.diff(years, append=years[0] + 100)
    if gaps.max() <= MIN_UNUSED_YEARS:
        raise CenturyError(min(short))
    horizon = date.today().year + MOST_YEARS_AHEAD
    last = horizon - (horizon - years[gaps.argmax()]) % 100
    for k, match in short.items():
        year = last - (last - int(match["year"])) % 100
        spelled[k] = f"{words[k][: match.start('year')]}{year}{words[k][match.end('year') :]}"
    return spelled
