"""Opening the data and its sample sheets, and finding the samples that they share."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from gpuboruta.data.notes import Notes
from gpuboruta.errors import InputError, examples, option
from gpuboruta.io.design.request import Request
from gpuboruta.io.readers.formats import DataFile, open_data
from gpuboruta.io.samples.matching import Samples, check_orientation, joined_samples, own_samples
from gpuboruta.io.samples.sheets import open_sheet
from gpuboruta.io.tables.access import as_paths


class Inputs(NamedTuple):
    request: Request  # with a target, and with its ranges spelled out
    data: DataFile
    sheets: list[DataFile]
    samples: Samples
    notes: Notes  # The files' tables add to this list whenever they are read.
    has_default_target: bool

    @property
    def files(self) -> list[Path]:
        opened = (self.data, *self.sheets)
        return list(dict.fromkeys(path for file in opened for path in file.files))


def open_inputs(request: Request) -> Inputs:
    notes = Notes()
    options = request.file_options
    sheet_paths = as_paths(request.samples)
    data = open_data(request.path, options, notes, request.layer, sheet_paths)
    if is_default := not request.target and request.time is None:
        request = replace(request, target=[_default_target(data)])
    sheets = [open_sheet(path, request.samples_encoding, data, options) for path in sheet_paths]
    files = [*sheets, data]
    if request.sheet is not None and all(file.kind != "workbook" for file in files):
        raise InputError(
            f"{option('sheet')} names a sheet of an Excel workbook, and no file is one. A file "
            f"that describes the samples goes in {option('samples')}."
        )
    tables = [table for file in files for table in file.tables]
    samples = _find_samples(data, sheets, request.spelled_out(tables))
    # Again, as a matrix that was transposed has only now got its genes for columns.
    return Inputs(request.spelled_out(samples.rows), data, sheets, samples, notes, is_default)


def _default_target(data: DataFile) -> str:
    """A lone phenotype; or of a .fam file's several the first, as in PLINK."""
    if len(data.phenotypes) != 1 and "phenotype" not in data.phenotypes[:1]:
        raise InputError(
            f"Name the outcome's column in {option('target')}. {data.name} has "
            f"{examples(data.tables[0].names, 15)}."
        )
    return data.phenotypes[0]


def _find_samples(data: DataFile, sheets: list[DataFile], request: Request) -> Samples:
    options = request.sample_options
    check_orientation(data, options)
    if sheets:
        return joined_samples(data, sheets, options, request.with_roles(but="groups"))
    _, outcome = request.roles()[0].named[0]
    return own_samples(data, options, outcome, request.taken())
