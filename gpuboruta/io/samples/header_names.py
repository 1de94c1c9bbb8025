"""Sample names for columns that featureCounts names by BAM paths, and PLINK by FID_IID."""

import re
from collections import Counter
from collections.abc import Collection

from gpuboruta.errors import InputError, examples
from gpuboruta.io.readers.genotypes.exports import TRAW_ALLELES
from gpuboruta.io.samples.ids import Key
from gpuboruta.io.tables.file_table import FileTable

_ALIGNMENTS = (".bam", ".sam", ".cram")
_NAME_END = re.compile(r"[._-]|Aligned")  # STAR adds "Aligned" straight after the name.


def name_sample_columns(table: FileTable, sheet_keys: list[Key]) -> None:
    """Rename such columns to the sheet's IDs, unless the sheet lists them as they are."""
    names, ids_in = [n for n in table.names if n.lower().endswith(_ALIGNMENTS)], _ids_in_path
    if TRAW_ALLELES[0] in table.names:
        names, ids_in = table.names, _ids_after_family
        sheet_keys = [key for key in sheet_keys if not key.is_counter]
    if not names or not sheet_keys or any(key.distinct.intersection(names) for key in sheet_keys):
        return
    by_key = [[(n, own) for n in names for own in ids_in(n, key.distinct)] for key in sheet_keys]
    matches = max(by_key, key=lambda pairs: len({own for _, own in pairs}))
    n_matches = Counter(word for pair in matches for word in pair)
    if doubtful := [pair for pair in matches if max(n_matches[word] for word in pair) > 1]:
        columns, ids = (examples(dict.fromkeys(words)) for words in zip(*doubtful, strict=True))
        raise InputError(
            f"The column(s) {columns} of {table.path.name} do not match the sample(s) {ids} one "
            "to one. Put the samples' names in the header, or the columns' names in the sheet."
        )
    if matches:
        table.rename(dict(matches))
        table.notes.add(
            f"Matched {len(matches):,} name(s) in the header of {table.path.name} to their "
            f"samples, such as {matches[0][0]!r} to {matches[0][1]!r}.",
            "matched",
        )


def _ids_in_path(name: str, ids: Collection[str]) -> list[str]:
    """The longest ID that starts the file's name, and the IDs that name its folders."""
    *folders, file = re.split(r"[/\\]", name)
    starts = [file, *(file[: end.start()] for end in _NAME_END.finditer(file))]
    longest = sorted((start for start in starts if start in ids), key=len)[-1:]
    named_folders = [folder for folder in folders if folder in ids]
    return list(dict.fromkeys([*longest, *named_folders]))


def _ids_after_family(name: str, ids: Collection[str]) -> list[str]:
    """The longest ID that ends the name."""
    endings = (name[underscore.end() :] for underscore in re.finditer("_", name))
    return [ending for ending in endings if ending in ids][:1]
