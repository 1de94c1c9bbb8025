"""From a data file and a sample sheet to everything that `fit` takes."""

import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from inspect import signature
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gpuboruta.data.notes import Note
from gpuboruta.data.sources import Cohort, ColumnSource
from gpuboruta.data.text.numbers import is_exact_integer
from gpuboruta.errors import InputError, InputWarning
from gpuboruta.io.counts.correction import correct_depth
from gpuboruta.io.design.request import Request
from gpuboruta.io.exclusions import Exclusion, account_for
from gpuboruta.io.loading import Loaded, Target, load_files
from gpuboruta.io.tables.access import PathArguments
from gpuboruta.io.tables.names import as_names
from gpuboruta.io.tables.streams import Features, subset


@dataclass(frozen=True, eq=False)
class Dataset:
    """The inputs of `fit`, row for row, and an account of how they were read.

    Attributes
    ----------
    X : DataFrame or FileColumns
        A frame for text and workbooks, with int8 or float32 where that keeps a column's values
        apart. The other formats stream from disk.
    y : Series or structured array
        The outcome; for survival, (event, time).
    labelled_y : Series or structured array
        `y` with words where the reader made 0 and 1 of it: "control" and "case" for PLINK's coding,
        and "not AD" and "AD" for "status=AD". The effects of a fit on it name their class so.
    covariates, groups, sample_weight : DataFrame, Series or None
        For the arguments of `fit` of the same names.
    sample_ids : list of str or None
        One for each row of X.
    features : DataFrame
        One row for each column of X: "feature", and its place and alleles where known. For thinned
        counts, "library_weight" is what one of its reads adds to a library's size.
    target : str
        The outcome's label.
    exclusions : dict
        For each cause of leaving out samples or columns, a "count" and "examples":
        "unmatched_in_data", "unmatched_in_sheet", "unlabelled", "ignored_columns" and "no_reads".
    notes : list of Note
        A sentence for each thing that was skipped, renamed or recoded.
    warnings : list of str
        What may have been misread or missed. Each is also issued as an `InputWarning`.
    files : list of Path
        Those that were read.

    Examples
    --------
    >>> from gpuboruta.io import load_dataset
    >>> d = load_dataset("study.bed", "hdl", samples="traits.tsv")
    >>> d.X.shape, len(d.y), d.sample_ids[:2]
    ((120, 40), 120, ['S0', 'S1'])
    """

    X: Features
    y: pd.Series | np.ndarray
    covariates: pd.DataFrame | None
    groups: pd.Series | None
    sample_weight: pd.Series | None
    sample_ids: list[str] | None
    features: pd.DataFrame  # "feature", and its place and alleles where known
    target: str
    exclusions: dict[str, Exclusion]
    notes: list[Note]
    files: list[Path]
    warnings: list[str] = field(default_factory=list)  # about what may have been misread or missed

    @property
    def labelled_y(self) -> pd.Series | np.ndarray:
        for note in self.notes:
            if note.facts.get("role") == "target":
                return pd.Series(self.y).map(dict(enumerate(note.facts["labels"])))
        return self.y


def load_dataset(
    path: PathArguments,
    target: str | None = None,
    *,
    samples: PathArguments | None = None,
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
    library_size: str = "auto",
    date_order: str | None = None,
) -> Dataset:
    """Read a data file, and join a sample sheet to it on the samples' IDs.

    A named column may be in the sheet, in `obs` or the .fam file, or in the data itself.
    In a list of columns, "PC1-PC10" is a range.

    Parameters
    ----------
    path : path or list of paths
        Text (CSV, TSV, compressed too), a workbook, Parquet, Feather, .h5ad, .npy, or 10x (a
        folder, .mtx or .h5); or genotypes (VCF, BCF, BGEN, .pgen, .bed), in one file or a list.
    target : str, optional
        The outcome's column, or "COLUMN=LABEL" for one class against the rest. By default, the
        phenotype of a .fam, .psam or .sample file that has just one.
    samples : path or list of paths, optional
        Sample sheets. Their columns are never features.
    time, event : str, optional
        The columns of a survival outcome. Unless events are 1 or true, say which value marks one:
        "status=dead".
    covariates : list of str, optional
        Columns for that argument of `fit`.
    groups, weights : str, optional
        The columns for `groups` and `sample_weight` in `fit`.
    id_column : str, optional
        The sample IDs' column in either file or both, if it is not found unaided.
    ignore : list of str, optional
        Columns to leave out. They are not parsed.
    categorical : list of str, optional
        Columns to read as labels, exactly as written.
    na_values : list of str, optional
        More spellings of a blank. They do not apply to a genotype, AnnData or 10x matrix.
    sheet : str, optional
        The sheet of a workbook. If the data is one, it is the data's sheet, and `samples` may be
        the same workbook with one other table.
    decimal : {".", ","}, optional
        The decimal mark, where the file leaves it in doubt.
    date_order : {"day-first", "month-first"}, optional
        Of dates such as 1/2/2015, in a column that does not show it.
    encoding, samples_encoding : str, optional
        Of the data and of the sample sheet, if not UTF-8.
    layer : str, optional
        The layer of an .h5ad file, or "raw", in place of X.
    header_line : int, optional
        The line of the data's header, counted from 1, in the first 1,000.
    unnamed_column : {"first", "last"}, optional
        The column without a name, where the data's header is one name short.
    orientation : {"samples-in-rows", "samples-in-columns"}, optional
        Of the data, where the IDs leave it in doubt.
    partial_join : bool, default=False
        Whether the sheet may leave out most of the data's samples.
    real_values : list, optional
        Numbers of the outcome, such as 999, that are not codes for a blank.
    task : str, default="auto"
        As `GPUBoruta` will have it. With "regression", PLINK's 0, 1 and 2 are scores.
    library_size : {"auto", "equalize", "covariate", "none"}, default="auto"
        "auto" thins what are plainly read counts to one depth, and asks where other values have
        a depth that follows y. "equalize" thins any table, and "covariate" adjusts for depth.

    Returns
    -------
    Dataset
        The inputs of `fit`, and notes on how they were read.

    Raises
    ------
    InputError
        If a file or an option is wrong, or a file can be read in two ways.

    Examples
    --------
    >>> from gpuboruta import GPUBoruta
    >>> from gpuboruta.io import load_dataset
    >>> d = load_dataset("study.vcf", "hdl", samples="traits.tsv", covariates=["age"])
    >>> selector = GPUBoruta(random_state=0).fit(d.X, d.y, covariates=d.covariates)
    >>> selector.summary()["feature"].iloc[0]
    'rs7'
    """
    loaded = load_files(Request(**locals()))
    if len(loaded.targets) > 1:
        raise InputError(f"{target!r} is a range of targets. Use load_each_target (--each-target).")
    return _dataset(loaded, loaded.targets[0])


def load_each_target(
    path: PathArguments, targets: Iterable[str], **options: Any
) -> Iterator[Dataset]:
    """A `Dataset` for each target, from one read of the files.

    Each is what `load_dataset` gives with these `options`, and with the other targets ignored.
    Every name and outcome is checked before this returns. Streamed genotypes share one `cohort`,
    so that their kinship is computed once.

    Parameters
    ----------
    path : path or list of paths
        As in `load_dataset`.
    targets : list of str
        Each as `load_dataset` takes one, or a range such as "trait1-trait10".
    **options
        Those of `load_dataset`.

    Returns
    -------
    iterator of Dataset
        In the order of `targets`, each with the samples that have its outcome.

    Examples
    --------
    >>> from gpuboruta.io import load_each_target
    >>> [d.target for d in load_each_target("study.vcf", ["hdl", "ldl"], samples="traits.tsv")]
    ['hdl', 'ldl']
    """
    if not (names := as_names(targets)):
        raise InputError("targets is empty. Name at least one outcome's column.")
    arguments = signature(load_dataset).bind(path, names, **options)
    arguments.apply_defaults()
    loaded = load_files(Request(**arguments.arguments))
    return (_with_cohort(loaded, target) for target in loaded.targets)


def _dataset(loaded: Loaded, target: Target) -> Dataset:
    """One target's samples and features, with any counts corrected among just those samples."""
    design, samples = target.design, loaded.samples
    corrected = correct_depth(subset(loaded.X, target.rows, target.columns), target.depth)
    has_reads, is_empty = corrected.has_reads, np.zeros_like(design.is_labelled)
    is_empty[design.is_labelled] = ~has_reads
    exclusions, on_samples = account_for(samples, design, is_empty)
    for message in design.warnings:
        warnings.warn(message, InputWarning, stacklevel=3)
    values = [(role, _kept(series, has_reads)) for role, series in design.values]
    by_role = dict(values)
    covariates = [series for role, series in values if role == "covariates"]
    covariates += [pd.Series(v[has_reads], name=name) for name, v in corrected.covariates.items()]
    kept = design.is_labelled & ~is_empty
    features = loaded.features[target.columns].reset_index(drop=True)
    if corrected.weights is not None:
        features["library_weight"] = features["feature"].map(corrected.weights)
    return Dataset(
        X=corrected.X if has_reads.all() else subset(corrected.X, has_reads),
        y=_outcome(by_role),
        covariates=pd.concat(covariates, axis=1) if covariates else None,
        groups=by_role.get("groups"),
        sample_weight=by_role.get("weights"),
        sample_ids=None if samples.ids is None else samples.ids[kept].tolist(),
        features=features,
        target=design.target,
        exclusions=exclusions,
        notes=list(dict.fromkeys([*loaded.notes, *design.notes, *on_samples, *corrected.notes])),
        files=loaded.files,
        warnings=design.warnings,
    )


def _with_cohort(loaded: Loaded, target: Target) -> Dataset:
    dataset = _dataset(loaded, target)
    if isinstance(dataset.X, ColumnSource) and dataset.X.holds_genotypes:
        dataset.X.cohort = Cohort(loaded.X, np.flatnonzero(target.rows))
    return dataset


def _kept(series: pd.Series, kept: np.ndarray) -> pd.Series:
    """The kept samples' values, without unused levels, and as integers if all are whole."""
    series = series[kept].reset_index(drop=True)
    if isinstance(series.dtype, pd.CategoricalDtype):
        return series.cat.remove_unused_categories()
    is_whole = series.dtype.kind == "f" and is_exact_integer(series.to_numpy()).all()
    return series.astype(np.int64) if is_whole else series


def _outcome(values: dict[str, pd.Series]) -> pd.Series | np.ndarray:
    if "target" in values:
        return values["target"]
    y = np.empty(len(values["time"]), [("event", bool), ("time", float)])
    y["event"], y["time"] = values["event"], values["time"]
    return y
