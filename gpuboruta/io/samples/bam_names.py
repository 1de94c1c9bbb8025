"""Sample names for the columns that featureCounts names by their BAM files' paths."""

import re
from collections import Counter
from collections.abc import Collection

from gpuboruta.errors import InputError, examples
from gpuboruta.io.samples.ids import Key
from gpuboruta.io.tables.file_table import FileTable

_ALIGNMENTS = (".bam", ".sam", ".cram")
_NAME_END = re.compile(r"[._-]|Aligned")  # STAR adds "Aligned" straight after the name.


def name_bam_columns(table: FileTable, sheet_keys: list[Key]) -> None:
    """Rename such columns to the sheet's IDs, unless the sheet lists the paths themselves."""
    paths = [name for name in table.names if name.lower().endswith(_ALIGNMENTS)]
    if not paths or not sheet_keys or any(key.distinct.intersection(paths) for key in sheet_keys):
        return
    by_key = [{path: _ids_in(path, key.distinct) for path in paths} for key in sheet_keys]
    found = max(by_key, key=_n_samples)
    _require_one_to_one(table, found)
    renamed = {path: ids[0] for path, ids in found.items() if ids}
    if renamed:
        table.rename(renamed)
        path, name = next(iter(renamed.items()))
        table.notes.add(
            f"Matched {len(renamed):,} file name(s) in the header of {table.path.name} to their "
            f"samples, such as {path!r} to {name!r}.",
            "matched",
        )


def _n_samples(found: dict[str, list[str]]) -> int:
    return len({name for names in found.values() for name in names})


def _ids_in(path: str, ids: Collection[str]) -> list[str]:
    """The longest ID that starts the file's name, and the IDs that name its folders."""
    *folders, file = re.split(r"[/\\]", path)
    starts = [file, *(file[: end.start()] for end in _NAME_END.finditer(file))]
    longest = sorted((start for start in starts if start in ids), key=len)[-1:]
    named_folders = [folder for folder in folders if folder in ids]
    return list(dict.fromkeys([*longest, *named_folders]))


def _require_one_to_one(table: FileTable, found: dict[str, list[str]]) -> None:
    remedy = "Put the samples' names in the header, or the files' paths in the sheet."
    n_files = Counter(name for ids in found.values() for name in ids)
    for path, ids in found.items():
        if len(ids) > 1:
            raise InputError(
                f"The column {path!r} of {table.path.name} may be any of the samples "
                f"{examples(ids)}. {remedy}"
            )
        if ids and n_files[ids[0]] > 1:
            candidates = [other for other, names in found.items() if ids[0] in names]
            raise InputError(
                f"The sample {ids[0]!r} may be any of the columns {examples(candidates)} of "
                f"{table.path.name}. {remedy}"
            )
