"""Opening a sample sheet, with PLINK's names for the columns of one that has no header."""

from dataclasses import replace

from gpuboruta.data.text.numbers import BLANK_NUMBERS, is_number
from gpuboruta.io.readers.formats import DataFile, open_file
from gpuboruta.io.samples.ids import Key, family_key, family_spellings
from gpuboruta.io.tables.access import PathArgument, existing
from gpuboruta.io.tables.file_table import FileTable
from gpuboruta.io.tables.options import FileOptions


def open_sheet(
    path: PathArgument, encoding: str | None, data: DataFile, of_data: FileOptions
) -> DataFile:
    options = FileOptions(of_data.spelling, encoding, of_data.sheet, is_sample_sheet=True)
    if data.kind == "workbook":  # The named sheet was the data's.
        is_same = existing(path, may_be_folder=True) == data.files[0]
        skipped = of_data.sheet if is_same else None
        options = replace(options, sheet=None, skipped_sheet=skipped or "")
    notes = data.table.notes
    sheet = open_file(path, options, notes)
    if sheet.kind == "text" and (stem := _headerless_stem(sheet.table, family_key(data))):
        numbered = [f"{stem}{k}" for k in range(1, len(sheet.table.names) - 1)]
        sheet = open_file(path, replace(options, names=("FID", "IID", *numbered)), notes)
        notes.add(
            f"{sheet.name} has no header, so its columns are FID, IID, {stem}1 and so on.", "named"
        )
    return sheet


def _headerless_stem(table: FileTable, family: Key | None) -> str | None:
    """What PLINK calls the columns after FID and IID, if this file of its has no header."""
    if ".eigenvec" in table.path.suffixes:
        return "PC" if is_number(table.names[-1]) else None
    return "PHENO" if family and _lacks_header(table, family) else None


def _lacks_header(table: FileTable, family: Key) -> bool:
    """PLINK's own phenotype files need none, and may start with a sample that the data lacks."""
    ids, values = table.names[:2], table.names[2:]
    if not family.distinct.isdisjoint([" ".join(ids), "_".join(ids)]):
        return True
    if not values or "IID" in {name.upper().lstrip("#") for name in ids}:
        return False
    if not all(is_number(word) or word.lower() in BLANK_NUMBERS for word in values):
        return False
    keys = family_spellings(Key(table, (0, 1)), len(family.columns))
    return any(not key.distinct.isdisjoint(family.distinct) for key in keys)
