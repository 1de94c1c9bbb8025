"""One outcome with its covariates, groups and weights, and the samples and columns left for it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gpuboruta.data.notes import Notes
from gpuboruta.data.text.numbers import parse_number
from gpuboruta.errors import InputError, examples, option
from gpuboruta.io.design.blanks import labelled_rows
from gpuboruta.io.design.columns import Column, Columns
from gpuboruta.io.design.features import FeatureColumns, choose_features, find_id_columns
from gpuboruta.io.design.inputs import Inputs
from gpuboruta.io.design.replicates import Label, describe_unit, sheet_labels
from gpuboruta.io.design.roles import Roles
from gpuboruta.io.design.sex import find_sex
from gpuboruta.io.design.subjects import find_subjects
from gpuboruta.io.readers.formats import DataFile
from gpuboruta.io.samples.ids import family_key
from gpuboruta.io.tables.file_table import FileTable
from gpuboruta.io.tables.names import loose


@dataclass
class Design:
    """It refers to no table, so that a text file's cells can go before the fit."""

    target: str  # the outcome's label
    values: list[tuple[str, pd.Series]]  # each role, with a value for each labelled sample
    is_labelled: np.ndarray  # for each joined sample, whether it has all that a fit requires
    with_blanks: list[str]  # the columns that cost samples
    labels: list[Label]  # that may be the unit of replication
    features: FeatureColumns
    ignored: list[str]
    notes: Notes
    warnings: list[str]

    def with_role(self, *roles: str) -> list[pd.Series]:
        return [series for role, series in self.values if role in roles]


def read_design(inputs: Inputs, roles: Roles) -> Design:
    """One outcome's design. The request's other targets are ignored."""
    request, data = inputs.request, inputs.data
    taken = request.taken()
    with _own_notes(inputs.notes) as notes:
        columns = _columns(inputs)
        ignored = [columns.find(name, "ignore") for name in request.ignore]
        values, used = roles.read(columns)
        targets = [columns.find_choice(name, "target")[0] for name in request.target]
        ignored += [column for column in dict.fromkeys(targets) if column not in used + ignored]
        if inputs.has_default_target:
            _require_use(inputs, used)
        kept = labelled_rows(values)
        with_blanks = [str(s.name) for role, s in values if role != "covariates" and s.hasnans]
        values = [(role, series[kept].reset_index(drop=True)) for role, series in values]
        for role, column, series in _implied_roles(data, columns, values, kept, taken):
            columns.require_agreement(column)
            values.append((role, series))
            used.append(column)
        labels = []
        if "groups" not in dict(values) and not data.has_variants:  # Kinship serves for genotypes.
            labels = sheet_labels(columns, data.table, values[0][1], kept, used + ignored)
        id_columns = find_id_columns(data, inputs.samples, taken | _meant_as_features(columns))
        features = choose_features(data, columns, id_columns, used, ignored)
    return Design(
        target=roles.label(used[0]),
        values=values,
        is_labelled=kept,
        with_blanks=with_blanks,
        labels=labels,
        features=features,
        ignored=[column.name for column in ignored],
        notes=notes,
        warnings=[*columns.warnings, *_about_unused_sheets(inputs, used + ignored)],
    )


@contextmanager
def _own_notes(shared: Notes) -> Iterator[Notes]:
    """Moves the notes that are made meanwhile to a list of their own, as they are one target's."""
    start, own = len(shared), Notes()
    yield own
    own += shared[start:]
    del shared[start:]


def _columns(inputs: Inputs) -> Columns:
    request = inputs.request
    columns = Columns(inputs.samples.rows, inputs.notes, _plink_coded(inputs), task=request.task)
    columns.sheets = [sheet.table for sheet in inputs.sheets]
    if request.id_column is not None and not inputs.data.is_transposed:
        columns.find(request.id_column, "id_column")
    columns.categorical = {columns.find(name, "categorical") for name in request.categorical}
    columns.real_values = [parse_number(word, ".") for word in request.real_values]
    return columns


def _plink_coded(inputs: Inputs) -> list[FileTable]:
    """The tables in PLINK's coding. A column called IID says so only beside PLINK's other signs."""
    keys = [key for file in (inputs.data, *inputs.sheets) if (key := family_key(file))]
    is_plink = inputs.data.has_variants or any(len(key.columns) == 2 for key in keys)
    return [key.table for key in keys] if is_plink else []


def _unused_sheets(inputs: Inputs, used: list[Column]) -> Iterator[tuple[DataFile, list[str]]]:
    """The sheets that have more than IDs but give no column, each with those columns' names."""
    for sheet in inputs.sheets:
        key = family_key(sheet)
        n_id_columns = len(key.columns) if key else 1
        names = sheet.table.names[n_id_columns:]
        if names and all(column.table not in sheet.tables for column in used):
            yield sheet, names


def _require_use(inputs: Inputs, used: list[Column]) -> None:
    """A sheet that gives no column was most likely meant to give the outcome."""
    for sheet, names in _unused_sheets(inputs, used):
        raise InputError(
            f"Name the outcome in {option('target')}: {sheet.name} has {examples(names, 15)}, "
            f"and the {used[0].table.path.suffix} file has {used[0].name!r}."
        )


def _about_unused_sheets(inputs: Inputs, used: list[Column]) -> list[str]:
    return [
        f"No column of {sheet.name} has a role, so nothing is adjusted for {examples(names)}. "
        f"Name the ones that matter in {option('covariates')}."
        for sheet, names in _unused_sheets(inputs, used)
        if sheet.files[0] not in inputs.data.files  # A .sample file may be there to name samples.
    ]


def _implied_roles(
    data: DataFile,
    columns: Columns,
    values: list[tuple[str, pd.Series]],
    kept: np.ndarray,
    taken: set[str],
) -> list[tuple[str, Column, pd.Series]]:
    """The roles that a safe analysis needs, and that the user has not given."""
    by_role, implied = dict(values), []
    covariates = [series for role, series in values if role == "covariates"]
    if sex := find_sex(data, columns, by_role.get("target"), covariates, kept, taken):
        implied.append(("covariates", *sex))
    if "groups" not in by_role and not (data.is_matrix or data.is_transposed):
        rows, (_, outcome) = columns.rows[data.table][kept], values[0]
        if found := find_subjects(data.table, rows, outcome, taken | _meant_as_features(columns)):
            column, label = found
            columns.notes.append(describe_unit(label))
            implied.append(("groups", column, label.groups))
    return implied


def _meant_as_features(columns: Columns) -> set[str]:
    """The loose names in `categorical`, which are never taken for IDs."""
    return {loose(column.name) for column in columns.categorical}
