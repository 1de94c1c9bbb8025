"""A y that is a frame of two columns, which may be survival or two targets."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from gpuboruta.data.containers import frame_on_host, is_frame

MAX_CLASS_NUMBERS = 10  # Beside 0 and 1, so few values are a second label and no time.


def is_pair(y: Any) -> bool:
    return is_frame(y) and y.shape[1] == 2


def as_records(y: Any) -> np.ndarray:
    frame = nw.from_native(frame_on_host(y), eager_only=True)
    return np.rec.fromarrays([column.to_numpy() for column in frame.iter_columns()])


def refuse_possible_survival(y: Any) -> None:
    """As two targets, censored times would pass for times of events."""
    if not is_pair(y):
        return
    records = as_records(y)
    fields = records["f0"], records["f1"]
    if any(field.dtype.kind not in "biuf" for field in fields):
        return
    for event, time in (fields, fields[::-1]):
        is_time = (time >= 0).all() and len(np.unique(time)) > MAX_CLASS_NUMBERS
        if is_time and np.isin(event, (0, 1)).all():
            raise ValueError(
                "y has a column of 0 and 1 beside one that may be a time. If they are an event and "
                "its time, pass task='survival'. If they are two targets, pass task='regression'."
            )
