"""Checking y and the other inputs that have one entry a row, and telling what y is."""

from itertools import pairwise
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from scipy import sparse

from gpuboruta.backend.arrays import to_host
from gpuboruta.data.containers import Table, collected, is_dask, is_frame
from gpuboruta.data.survival_frames import as_records, is_pair, refuse_possible_survival

TASKS = ("auto", "classification", "regression", "survival")
MAX_CLASSES = 10_000  # Each costs the screen a product with every column and shadow.
MAX_AMBIGUOUS_VALUES = 100  # Up to this many whole numbers are read both ways.
MAX_CLASS_NUMBERS = 1000  # And up to this many, if they are as dense and as full as class IDs.
FULL_CLASS = 10  # rows


class Outcome(NamedTuple):
    task: str
    values: np.ndarray  # class numbers, quantities or survival times
    event: np.ndarray | None = None
    # Whole numbers may be labels or counts. Where `task` is a guess, this is the other reading.
    alternative: "Outcome | None" = None


def check_aligned(X: Table, other: Any, name: str) -> None:
    """Refuse an input whose rows are not X's."""
    shape = other.shape if hasattr(other, "shape") else np.asarray(other, dtype=object).shape
    if shape[:1] != X.shape[:1]:
        raise ValueError(
            f"Found inconsistent numbers of samples: X has {X.shape[0]} rows and {name} has "
            f"{shape[0] if shape else 'no rows'}. Give {name} one entry for each row of X."
        )
    check_indexes(X=X, **{name: other})


def check_indexes(**inputs: Any) -> None:
    """Refuse pandas inputs of one length whose indexes differ."""
    indexes = {k: v.index for k, v in inputs.items() if isinstance(v, pd.Series | pd.DataFrame)}
    for (first, index), (name, other) in pairwise(indexes.items()):
        if len(index) == len(other) and not index.equals(other):
            by_position = f"pass {name}.to_numpy() if the rows already match by position."
            if is_reordered(index, other):
                raise ValueError(
                    f"{first} and {name} have the same index in a different order. Align them "
                    f"with {name}.loc[{first}.index], or {by_position}"
                )
            raise ValueError(
                f"{first} and {name} have different indexes. Join them on the samples' IDs, or "
                + by_position
            )


def is_reordered(index: pd.Index, other: pd.Index) -> bool:
    return bool(index.isin(other).all() and other.isin(index).all())


def as_vector(X: Table, values: Any, name: str) -> np.ndarray:
    """One complete host array with an entry for each row of X."""
    values = collected(values)
    check_aligned(X, values, name)
    if is_frame(values) or nw.dependencies.is_into_series(values):
        values = nw.from_native(values, allow_series=True).to_numpy()
    elif isinstance(values, np.ma.MaskedArray):
        values = np.array(values.tolist(), dtype=object)  # Masked entries become None.
    elif isinstance(values, list | tuple) and np.asarray(values).dtype.kind == "U":
        values = np.array(values, dtype=object)  # Or a NaN among labels would become "nan".
    vector = np.asarray(to_host(values.compute() if is_dask(values) else values))
    if vector.ndim == 2 and vector.shape[1] == 1:
        vector = vector[:, 0]
    if vector.ndim != 1:
        raise ValueError(f"{name} must be one column; got shape {vector.shape}. Pass a 1d array.")
    fields = [vector[field] for field in vector.dtype.names or ()] or [vector]
    if n_blank := int(np.any([_is_blank(field) for field in fields], axis=0).sum()):
        raise ValueError(
            f"{name} has {n_blank} blank (NaN) value(s) in {len(vector)} rows. Drop those rows "
            f"from X and {name}."
        )
    return vector


def as_labels(X: Table, y: Any, task: str) -> np.ndarray:
    """y as a checked vector. Survival may come as a frame of event and time."""
    check_aligned(X, y, "y")
    return as_vector(X, as_records(y) if task == "survival" and is_pair(y) else y, "y")


def split_targets(y: Any, task: str) -> list[Any]:
    """The columns of a y that holds several targets, or else y alone."""
    if task == "auto":
        refuse_possible_survival(y)
    if sparse.issparse(y):
        y = y.toarray()
    elif isinstance(y, list | tuple) and np.ndim(np.asarray(y, dtype=object)) == 2:
        y = pd.DataFrame(y)
    shape: tuple[int, ...] = getattr(y, "shape", ())
    if task == "survival" or len(shape) != 2 or shape[1] < 2:
        return [y]
    if isinstance(y, pd.DataFrame):
        return [column for _, column in y.items()]
    if is_frame(y):
        return [column.to_native() for column in nw.from_native(y).iter_columns()]
    return list(to_host(y.compute() if is_dask(y) else y).T)


def _is_blank(values: np.ndarray) -> np.ndarray:
    blank = pd.isna(values)
    if values.dtype.kind in "OU":
        blank[~blank] = values[~blank] == ""
    return blank


def as_weights(X: Table, sample_weight: Any) -> np.ndarray:
    weights = as_vector(X, sample_weight, "sample_weight").astype(float)
    if n_bad := int((~np.isfinite(weights) | (weights < 0)).sum()):
        raise ValueError(
            f"sample_weight has {n_bad} negative or infinite value(s). Use finite weights of 0 "
            "or more; 0 leaves a row out."
        )
    if not weights.any():
        raise ValueError("sample_weight is zero for every row. Give some rows a positive weight.")
    return weights


def as_outcome(y: np.ndarray, task: str = "auto", *, labelled: bool = False) -> Outcome:
    """Read a checked vector as classes, a quantity or survival. `labelled` marks a category."""
    if y.dtype.names or task == "survival":
        return _survival(y, task)
    if y.dtype == object:
        y = pd.Series(y).infer_objects().to_numpy()
    if y.dtype == object and pd.api.types.infer_dtype(y) in ("mixed-integer-float", "decimal"):
        y = y.astype(float)
    if y.dtype == object and pd.api.types.infer_dtype(y) in ("date", "datetime"):
        y = pd.to_datetime(y, utc=True).tz_localize(None).to_numpy()
    if y.dtype.kind in "mM":
        y = y.astype(np.int64).astype(float)
    if y.dtype.kind == "f" and (n_infinite := np.isinf(y).sum()):
        raise ValueError(
            f"y has {n_infinite} value(s) at infinity. Drop those rows from X and y, or clip y."
        )
    numeric = y.dtype.kind in "biuf"
    classes, labels = pd.factorize(y)
    if len(labels) < 2:
        raise ValueError(
            f"y has only one class or value ({labels.tolist()[0]!r}), so no column can tell its "
            "rows apart. Check that the right rows and target were passed."
        )
    is_ambiguous = False
    if task == "auto":
        is_quantity = numeric and not labelled and not _looks_like_classes(classes, labels)
        task = "regression" if is_quantity else "classification"
        is_ambiguous = numeric and not labelled and _may_be_either(classes, labels)
    if task == "regression":
        if not numeric:
            raise ValueError(f"task='regression' needs numbers in y; got {labels[0]!r}.")
        alternative = Outcome("classification", classes) if is_ambiguous else None
        return Outcome(task, y, alternative=alternative)
    has_fractions = y.dtype.kind == "f" and (labels % 1).any()
    if len(labels) > max(2 if has_fractions else 10, len(y) // 2):
        raise ValueError(
            f"y has {len(labels)} classes in {len(y)} rows, too few rows for each. If it is a "
            "continuous quantity, pass it as numbers with task='regression'."
        )
    if len(labels) > MAX_CLASSES:
        raise ValueError(
            f"y has {len(labels):,} classes, and the limit is {MAX_CLASSES:,}. Merge the rare "
            "ones, or if it is a quantity, pass it as numbers with task='regression'."
        )
    return Outcome(task, classes, alternative=Outcome("regression", y) if is_ambiguous else None)


def is_labelled(y: Any) -> bool:
    return isinstance(getattr(y, "dtype", None), pd.CategoricalDtype)


def _looks_like_classes(classes: np.ndarray, labels: np.ndarray) -> bool:
    """Whether numbers are labels: a few whole ones, or integers that count well-filled classes."""
    count = len(labels)
    if count == 2:
        return True
    if (labels != np.floor(labels)).any() or count > len(classes) / 3:
        return False
    counted = labels.min() in (0, 1) and labels.max() - labels.min() == count - 1
    if count <= (10 if counted else 5):
        return True
    if labels.dtype.kind == "f" or not counted or count > 100:
        return False
    # A count thins out to single rows at its largest values, and labels do not.
    return bool(np.bincount(classes).min() > 2 or (labels[classes] > 0.75 * count).mean() > 0.05)


def _may_be_either(classes: np.ndarray, labels: np.ndarray) -> bool:
    """Whether numbers could name classes as well as count something."""
    count = len(labels)
    if count == 2 or count > len(classes) / 3 or (labels != np.floor(labels)).any():
        return False
    if count <= MAX_AMBIGUOUS_VALUES:
        return True
    is_dense = float(labels.max()) - float(labels.min()) < 2 * count
    is_full = np.median(np.bincount(classes)) >= FULL_CLASS
    return bool(count <= MAX_CLASS_NUMBERS and is_dense and is_full)


def _survival(y: np.ndarray, task: str) -> Outcome:
    fields = [y[name] for name in y.dtype.names or ()]
    if task not in ("auto", "survival") or len(fields) != 2:
        raise ValueError(
            "Survival needs task='auto' or 'survival' and a structured y with two fields, such "
            f"as np.rec.fromarrays([event, time]); got task={task!r} and dtype {y.dtype}."
        )
    time_first = fields[1].dtype == bool or not np.isin(fields[0], (0, 1)).all()
    event, time = fields[::-1] if time_first else fields
    if not np.isin(event, (0, 1)).all():
        raise ValueError("The event field of y must be true or 1 for an event, else false or 0.")
    time = time.astype(float)
    if not (np.isfinite(time) & (time >= 0)).all():
        raise ValueError("Survival times must be finite and not negative. Drop or mend the others.")
    if not event.any():
        raise ValueError("y has no events: every row is censored. True or 1 must mark an event.")
    return Outcome("survival", time, event.astype(bool))
