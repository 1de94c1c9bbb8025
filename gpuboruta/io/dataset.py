"""From a data file and a sample sheet to everything that `fit` takes."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gpuboruta.data.text.numbers import Spelling, parse_number
from gpuboruta.errors import N_EXAMPLES, InputError, InputWarning, examples, option
from gpuboruta.io import plink
from gpuboruta.io.access import PathArgument
from gpuboruta.io.columns import Column, Columns
from gpuboruta.io.features import find_id_columns, read_features
from gpuboruta.io.formats import DataFile, open_file
from gpuboruta.io.grid import releasing_cells
from gpuboruta.io.ids import family_key
from gpuboruta.io.names import as_names, loose
from gpuboruta.io.options import FileOptions, check_choice
from gpuboruta.io.roles import Roles
from gpuboruta.io.samples import (
    SampleOptions,
    Samples,
    check_orientation,
    joined_samples,
    open_sheet,
    own_samples,
)
from gpuboruta.io.sex import find_sex
from gpuboruta.io.subjects import find_subjects
from gpuboruta.io.tables import FileTable


@dataclass(frozen=True, eq=False)
class Dataset:
    """The inputs of `fit`, row for row, and an account of how they were read."""

    X: Any  # a DataFrame, or a `FileColumns` that streams from the file
    y: Any  # a Series, or a structured array of (event, time)
    covariates: pd.DataFrame | None
    groups: pd.Series | None
    sample_weight: pd.Series | None
    sample_ids: list[str] | None
    features: pd.DataFrame  # "feature", and "chromosome" and "position" where known
    target: str
    exclusions: dict[str, Any]  # for each cause, {"count": ..., "examples": [...]}
    notes: list[str]
    files: list[Path]
    warnings: list[str] = field(default_factory=list)  # about samples that may be wrongly left out


@releasing_cells()
def load_dataset(
    path: PathArgument,
    target: str | None = None,
    *,
    samples: PathArgument | None = None,
    time: str | None = None,
    event: str | None = None,
    covariates: Iterable[str] = (),
    groups: str | None = None,
    weights: str | None = None,
    id_column: str | None = None,
    ignore: Iterable[str] = (),
    categorical: Iterable[str] = (),
    na_values: Iterable[str] = (),
    sheet: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    layer: str | None = None,
    samples_encoding: str | None = None,
    header_line: int | None = None,
    unnamed_column: str | None = None,
    orientation: str | None = None,
    partial_join: bool = False,
    real_values: Iterable[str | float] = (),
    task: str = "auto",
) -> Dataset:
    """Read a data file, and join a sample sheet to it on the samples' IDs.

    A named column may be in the sheet, in `obs` or the .fam file, or in the data itself.

    Parameters
    ----------
    path : text (CSV, TSV, compressed too), a workbook, Parquet, .h5ad, .npy or PLINK .bed
    target : the outcome's column, or "COLUMN=LABEL" for one class against the rest.
        For PLINK files, the .fam file's phenotype by default.
    samples : a sample sheet. Its columns are never features.
    time, event : the columns of a survival outcome. Unless events are 1 or true, say which value
        marks one: "status=dead".
    covariates, groups, weights : columns for the arguments of `fit`
    id_column : the sample IDs' column in either file or both, if it is not found unaided
    ignore : columns to leave out
    categorical : columns to read as labels, exactly as written
    na_values : more spellings of a blank
    sheet : the sheet of an Excel workbook
    decimal : "." or ",", where the file leaves it in doubt
    encoding, samples_encoding : of the data and of the sample sheet, if not UTF-8
    layer : the layer of an .h5ad file, or "raw", in place of X
    header_line : the line of the data's header, counted from 1
    unnamed_column : "first" or "last", where the data's header is one name short
    orientation : "samples-in-rows" or "samples-in-columns"
    partial_join : whether the sheet may leave out most of the data's samples
    real_values : numbers of the outcome, such as 999, that are not codes for a blank
    task : as `GPUBoruta` will have it. With "regression", PLINK's 0, 1 and 2 are scores.
    """
    check_choice("task", task, ("auto", "classification", "regression", "survival"))
    spelling = Spelling(frozenset(as_names(na_values)), decimal)
    file_options = FileOptions(spelling, encoding, sheet, header_line, unnamed_column)
    sample_options = SampleOptions(id_column, orientation, partial_join)
    notes: list[str] = []
    data = open_file(path, file_options, notes, layer)
    if is_default := target is None and time is None and event is None:
        target = _default_target(data)
    roles = Roles(target, time, event, as_names(covariates), groups, weights)
    sheet_file = (
        None if samples is None else open_sheet(samples, samples_encoding, data, file_options)
    )
    files = [data, sheet_file] if sheet_file else [data]
    if sheet is not None and all(file.kind != "workbook" for file in files):
        raise InputError(
            f"{option('sheet')} names a sheet of an Excel workbook, and no file is one. A file "
            f"that describes the samples goes in {option('samples')}."
        )
    taken = roles.taken() | set(map(loose, as_names(ignore)))
    found = _find_samples(data, sheet_file, sample_options, roles, taken)

    columns = Columns(found.rows, notes, _plink_coded(files), task=task)
    if id_column is not None and not data.is_transposed:
        columns.find(id_column, "id_column")
    columns.categorical = {columns.find(name, "categorical") for name in as_names(categorical)}
    columns.real_values = [parse_number(word, ".") for word in as_names(real_values)]
    ignored = [columns.find(name, "ignore") for name in as_names(ignore)]
    values, used = roles.read(columns)
    if is_default and sheet_file:
        _require_use(sheet_file, used)
    required = [series for role, series in values if role != "covariates"]
    kept = _complete_rows(required)
    for role, column, series in _implied_roles(data, columns, values, kept, taken):
        values.append((role, series))
        used.append(column)

    id_columns = find_id_columns(data, found, taken | {loose(c.name) for c in columns.categorical})
    X, features = read_features(
        data, found.rows[data.table][kept], columns, id_columns, used, ignored
    )
    ids = found.ids if found.ids is not None else np.arange(len(kept)) + 1
    excluded = {
        "unmatched_in_data": found.only_in_data,
        "unmatched_in_sheet": found.only_in_sheet,
        "unlabelled": [f"row {k}" for k in ids[~kept]] if found.ids is None else ids[~kept],
        "ignored_columns": [column.name for column in ignored],
    }
    notes += _describe_exclusions(excluded, required)
    for message in columns.warnings:
        warnings.warn(message, InputWarning, stacklevel=3)
    values = [(role, _kept(series, kept)) for role, series in values]
    by_role = dict(values)
    adjusters = [series for role, series in values if role == "covariates"]
    return Dataset(
        X=X,
        y=_outcome(by_role),
        covariates=pd.concat(adjusters, axis=1) if adjusters else None,
        groups=by_role.get("groups"),
        sample_weight=by_role.get("weights"),
        sample_ids=None if found.ids is None else found.ids[kept].tolist(),
        features=features,
        target=f"{time}, {event}" if target is None else _label(target, used[0]),
        exclusions={
            cause: {"count": len(names), "examples": list(map(str, names[:N_EXAMPLES]))}
            for cause, names in excluded.items()
        },
        notes=list(dict.fromkeys(notes)),
        files=list(dict.fromkeys(path for file in files for path in file.files)),
        warnings=columns.warnings,
    )


def _default_target(data: DataFile) -> str:
    if data.kind != "plink":
        raise InputError(
            f"Name the outcome's column in {option('target')}. {data.name} has "
            f"{examples(data.tables[0].names, 15)}."
        )
    return plink.PHENOTYPE


def _require_use(sheet: DataFile, used: list[Column]) -> None:
    """A sheet that gives no column was most likely meant to give the outcome."""
    key = family_key(sheet)
    names = sheet.table.names[len(key.columns) if key else 1 :]
    if names and all(column.table not in sheet.tables for column in used):
        raise InputError(
            f"Name the outcome in {option('target')}: {sheet.name} has "
            f"{examples(names, 15)}, and the .fam file has {plink.PHENOTYPE!r}."
        )


def _label(target: str, column: Column) -> str:
    return column.name if loose(target) == loose(column.name) else target


def _find_samples(
    data: DataFile, sheet: DataFile | None, options: SampleOptions, roles: Roles, taken: set[str]
) -> Samples:
    check_orientation(data, options)
    if sheet is not None:
        return joined_samples(data, sheet, options, roles.taken(but="groups"))
    _, outcome = roles.named()[0]
    return own_samples(data, options, outcome, taken)


def _plink_coded(files: list[DataFile]) -> list[FileTable]:
    """The tables in PLINK's coding. A column called IID says so only beside PLINK's other signs."""
    keys = [key for file in files if (key := family_key(file))]
    is_plink = files[0].has_variants or any(len(key.columns) == 2 for key in keys)
    return [key.table for key in keys] if is_plink else []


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
    if "groups" not in by_role:
        _, outcome = values[0]
        meant_as_features = {loose(column.name) for column in columns.categorical}
        if subjects := find_subjects(data, columns, outcome, kept, taken | meant_as_features):
            implied.append(("groups", *subjects))
    return implied


def _complete_rows(required: list[pd.Series]) -> np.ndarray:
    kept = np.all([series.notna() for series in required], axis=0)
    if not kept.any():
        names = examples(series.name for series in required)
        raise InputError(f"No sample has a value in each of {names}. Check these columns.")
    return kept


def _kept(series: pd.Series, kept: np.ndarray) -> pd.Series:
    series = series[kept].reset_index(drop=True)
    if isinstance(series.dtype, pd.CategoricalDtype):
        return series.cat.remove_unused_categories()
    is_whole = series.dtype.kind == "f" and ((series % 1 == 0) & (series.abs() <= 2**53)).all()
    return series.astype(np.int64) if is_whole else series


def _outcome(values: dict[str, pd.Series]) -> Any:
    if "target" in values:
        return values["target"]
    y = np.empty(len(values["time"]), [("event", bool), ("time", float)])
    y["event"], y["time"] = values["event"], values["time"]
    return y


def _describe_exclusions(
    excluded: dict[str, Sequence[str]], required: list[pd.Series]
) -> list[str]:
    blank = " or ".join(repr(series.name) for series in required if series.isna().any())
    causes = {
        "unmatched_in_data": "of the data that the sheet does not list",
        "unmatched_in_sheet": "of the sheet that the data does not hold",
        "unlabelled": f"with a blank in {blank}",
    }
    return [
        f"Left out {len(excluded[cause]):,} sample(s) {text}: {examples(excluded[cause])}."
        for cause, text in causes.items()
        if len(excluded[cause])
    ]
