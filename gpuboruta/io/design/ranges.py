"""Ranges of columns, such as PC1-PC10."""

import re
from collections.abc import Collection, Iterable

from gpuboruta.io.tables.file_table import FileTable

# Seven digits number more columns than any table has.
_NUMBERED = re.compile(r"(?P<stem>.*?)(?P<first>\d{1,7})-(?P=stem)(?P<last>\d{1,7})")


def expand_ranges(names: Iterable[str], tables: Collection[FileTable]) -> list[str]:
    """The names, with each range spelled out. A column's own name is never a range."""
    return list(dict.fromkeys(member for name in names for member in _members(name, tables)))


def _members(name: str, tables: Collection[FileTable]) -> list[str]:
    if "-" not in name or _is_column(name, tables):
        return [name]
    numbered = _by_number(name)
    if numbered and _is_column(numbered[0], tables):
        return numbered
    return _by_position(name, tables) or [name]


def _is_column(name: str, tables: Collection[FileTable]) -> bool:
    return any(table.find_any(name) is not None for table in tables)


def _by_number(name: str) -> list[str]:
    """PC1 to PC10, wherever they stand: a sorted header has PC10 before PC2."""
    if not (parts := _NUMBERED.fullmatch(name)):
        return []
    numbers = range(int(parts["first"]), int(parts["last"]) + 1)
    return [parts["stem"] + str(number).zfill(len(parts["first"])) for number in numbers]


def _by_position(name: str, tables: Collection[FileTable]) -> list[str]:
    """Two columns of one table and all between them, as PLINK reads a range."""
    for dash in re.finditer("-", name):
        ends = name[: dash.start()], name[dash.end() :]
        for table in tables:
            first, last = map(table.find_any, ends)
            if first is not None and last is not None and first < last:
                return table.names[first : last + 1]
    return []
