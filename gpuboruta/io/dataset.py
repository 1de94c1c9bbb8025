"""From a data file and a sample sheet to everything that `fit` takes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gpuboruta.io import joins, plink
from gpuboruta.io.columns import Column, Columns
from gpuboruta.io.errors import N_EXAMPLES, InputError, PathArgument, examples, option
from gpuboruta.io.formats import DataFile, Opener
from gpuboruta.io.names import as_names, loose
from gpuboruta.io.numbers import Spelling
from gpuboruta.io.roles import Roles
from gpuboruta.io.samples import Samples, joined_samples, open_sheet, own_samples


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
) -> Dataset:
    """Read a data file, and join a sample sheet to it on the samples' IDs.

    A named column may be in the sheet, in `obs` or the .fam file, or in the data itself.

    Parameters
    ----------
    path : text (CSV, TSV, compressed too), .xlsx, .parquet, .h5ad, .npy or PLINK .bed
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
    encoding : of text files, if not UTF-8
    layer : the layer of an .h5ad file, or "raw", in place of X
    """
    opener = Opener(Spelling(frozenset(as_names(na_values)), decimal), sheet, encoding)
    data = opener.open(path, layer)
    if is_default := target is None and time is None and event is None:
        target = _default_target(data)
    roles = Roles(target, time, event, as_names(covariates), groups, weights)
    sheet_file = None if samples is None else open_sheet(opener, samples, data)
    files = [data, sheet_file] if sheet_file else [data]
    if sheet is not None and all(file.kind != "excel" for file in files):
        raise InputError(
            f"{option('sheet')} names a sheet of an Excel workbook, and no file is one. A file "
            f"that describes the samples goes in {option('samples')}."
        )
    found = _find_samples(data, sheet_file, id_column, roles, as_names(ignore))
    plink_coded = [key.table for file in files if (key := joins.family_key(file))]
    columns = Columns(found.rows, opener.notes, plink_coded)
    if id_column is not None and not (found.key and not found.key.columns):
        columns.find(id_column, "id_column")
    columns.categorical = {columns.find(name, "categorical") for name in as_names(categorical)}
    ignored = [columns.find(name, "ignore") for name in as_names(ignore)]

    values, used = roles.read(columns)
    if is_default and sheet_file:
        _require_use(sheet_file, used)
    required = [series for role, series in values if role != "covariates"]
    kept = _complete_rows(required)
    X, features = _features(data, found, kept, columns, used, ignored)
    ids = found.ids if found.ids is not None else np.char.mod("row %d", np.arange(len(kept)) + 1)
    excluded = {
        "unmatched_in_data": found.only_in_data,
        "unmatched_in_sheet": found.only_in_sheet,
        "unlabelled": ids[~kept],
        "ignored_columns": [column.name for column in ignored],
    }
    opener.notes += _describe_exclusions(excluded, required)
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
        notes=list(dict.fromkeys(opener.notes)),
        files=list(dict.fromkeys(path for file in files for path in file.files)),
    )


def _default_target(data: DataFile) -> str:
    if data.kind != "plink":
        raise InputError(
            f"Name the outcome's column in {option('target')}. {data.files[0].name} has "
            f"{examples(data.tables[0].names, 15)}."
        )
    return plink.PHENOTYPE


def _require_use(sheet: DataFile, used: list[Column]) -> None:
    """A sheet that gives no column was most likely meant to give the outcome."""
    key = joins.family_key(sheet)
    names = sheet.table.names[len(key.columns) if key else 1 :]
    if names and all(column.table not in sheet.tables for column in used):
        raise InputError(
            f"Name the outcome in {option('target')}: {sheet.files[0].name} has "
            f"{examples(names, 15)}, and the .fam file has {plink.PHENOTYPE!r}."
        )


def _label(target: str, column: Column) -> str:
    return column.name if loose(target) == loose(column.name) else target


def _find_samples(
    data: DataFile, sheet: DataFile | None, id_column: str | None, roles: Roles, ignore: list[str]
) -> Samples:
    named = roles.named()
    if sheet is not None:
        taken = {loose(name.partition("=")[0]) for role, name in named if role != "groups"}
        return joined_samples(data, sheet, id_column, taken)
    taken = {loose(name.partition("=")[0]) for name in (*ignore, *(name for _, name in named))}
    return own_samples(data, id_column, named[0][1], taken)


def _complete_rows(required: list[pd.Series]) -> np.ndarray:
    kept = np.all([series.notna() for series in required], axis=0)
    if not kept.any():
        names = examples(series.name for series in required)
        raise InputError(f"No sample has a value in each of {names}. Check these columns.")
    return kept


def _features(
    data: DataFile,
    found: Samples,
    kept: np.ndarray,
    columns: Columns,
    used: list[Column],
    ignored: list[Column],
) -> tuple[Any, pd.DataFrame]:
    table = data.table
    left_out = set(table.unnamed)
    if found.key and found.key.table is table:
        left_out.update(found.key.columns)
        if table.names[2:4] == plink.PARENTS:
            left_out.update((2, 3))
    if left_out:
        names = [table.names[k] for k in sorted(left_out)]
        columns.notes.append(f"Took {examples(names)} for sample IDs, not for features.")

    def in_data(column: Column) -> int | None:
        """A column of the sheet may be in the data too. A gene in another case is not the same."""
        if column.table is table:
            return column.position
        is_matrix = data.features is not None and data.kind != "parquet"
        return table.find(column.name, exact=True) if is_matrix else table.find_any(column.name)

    for column in used:
        if column.table is not table and in_data(column) is not None:
            columns.notes.append(
                f"Took {column.name!r} from {column.table.path.name}, and left the feature of "
                "that name out."
            )
    left_out.update(k for column in (*used, *ignored) if (k := in_data(column)) is not None)
    positions = np.delete(np.arange(len(table.names)), list(left_out))
    if not len(positions):
        raise InputError(
            f"{table.path.name} has no column left to select from. Check that it is the data file, "
            f"and that {option('ignore')} leaves some."
        )
    labelled = {k for column in columns.categorical if (k := in_data(column)) is not None}
    X = table.features(found.rows[table][kept], positions, labelled)
    names = list(X.columns if isinstance(X, pd.DataFrame) else X.names)
    known = pd.DataFrame() if data.features is None else data.features.take(positions)
    return X, known.reset_index(drop=True).assign(feature=names)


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
