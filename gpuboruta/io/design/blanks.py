"""Leaving out the samples that lack an outcome, a group or a weight, unless that follows y."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from gpuboruta.errors import InputError, examples

NEARLY_ALL = 0.9  # of a class. A registry has a date of death for a few of the living, too.
SIGNIFICANCE = 0.001  # A class of one or two samples can be lost by chance.


def labelled_rows(values: Sequence[tuple[str, pd.Series]]) -> np.ndarray:
    """Which samples have all that a fit requires. `values` has each role with its column."""
    required = [series for role, series in values if role != "covariates"]
    kept = np.all([series.notna() for series in required], axis=0)
    if not kept.any():
        names = examples(series.name for series in required)
        raise InputError(f"No sample has a value in each of {names}. Check these columns.")
    by_role = dict(values)
    if not kept.all():
        classes = by_role["target"] if "target" in by_role else by_role["event"]
        for series in required:
            _require_every_class(classes, series, is_event="event" in by_role)
        if "event" in by_role:
            _require_censored(classes, by_role["time"], kept)
    return kept


def _require_every_class(classes: pd.Series, column: pd.Series, *, is_event: bool) -> None:
    is_blank = column.isna()[classes.notna()]
    by_class = is_blank.groupby(classes, observed=True).agg(["sum", "size"])
    lost = by_class[by_class["sum"] >= NEARLY_ALL * by_class["size"]]
    if lost.empty:
        return
    from scipy.stats import hypergeom  # slow to load, and seldom needed

    label = lost["sum"].idxmax()
    n_lost, size = lost.loc[label]
    pvalue = len(by_class) * hypergeom.sf(n_lost - 1, len(is_blank), is_blank.sum(), size)
    if pvalue >= SIGNIFICANCE and len(by_class) - len(lost) > 1:
        return
    which = f"samples with {classes.name!r} = {examples([label])}"
    remedy = "Fill it in for them, or delete their rows if they are not part of the study."
    if is_event and not label:
        which = "censored samples"
        remedy = "Give them the time of their last follow-up, in the same column."
    raise InputError(
        f"{column.name!r} is blank for {n_lost:,} of the {size:,} {which}, so leaving out the "
        f"samples with blanks would take them from the comparison. {remedy}"
    )


def _require_censored(event: pd.Series, time: pd.Series, kept: np.ndarray) -> None:
    """Where only the events are marked, the blanks are the censored."""
    if event[kept].all() and (n_lost := (event.isna() & time.notna()).sum()):
        raise InputError(
            f"{event.name!r} is blank in {n_lost:,} sample(s) with a time, and marks an event in "
            "all others, so leaving them out would leave no censored sample. Give the censored a "
            "value, such as 0, or delete the rows whose status is unknown."
        )
