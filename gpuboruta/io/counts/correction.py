"""Bringing raw counts to one depth.

Counts that are only scaled still tell a deep library from a shallow one, by their zeros and by
their Poisson noise. Counts that are thinned to one depth do not.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from gpuboruta.data.sources import declares
from gpuboruta.errors import InputError, option
from gpuboruta.io.counts.sizes import Survey, library_sizes, looks_like_estimates, survey
from gpuboruta.io.counts.thinning import thinned
from gpuboruta.io.options import check_choice
from gpuboruta.io.streams import FileColumns

LIBRARY_SIZES = ("auto", "equalize", "none")
SHORTFALL = "log_depth_shortfall"
# Of the lower quartile: the common depth is no lower, so one failed library cannot ruin the rest.
LEAST_DEPTH = 0.5


@dataclass
class Corrected:
    X: Any
    has_reads: np.ndarray  # False only for the samples that a correction found empty
    shortfall: np.ndarray  # the log of the factor by which each sample was scaled up
    notes: list[str] = field(default_factory=list)

    @property
    def n_short(self) -> int:
        return int(np.count_nonzero(self.shortfall))


def correct_depth(X: Any, library_size: str, *, may_hold_counts: bool) -> Corrected:
    """X is a frame or a `FileColumns`. Raw counts are marked as such, corrected or not."""
    unchanged = Corrected(X, np.ones(X.shape[0], bool), np.zeros(X.shape[0]))
    if (found := _find_counts(X, library_size, may_hold_counts)) is None:
        if library_size == "auto" and may_hold_counts and looks_like_estimates(X):
            unchanged.notes.append(
                "The values have fractions, so they were not corrected for library size, though "
                "their totals differ. If they are estimated counts, as RSEM and Salmon give, set "
                f"{option('library_size')} to equalize."
            )
        return unchanged
    _mark(X)
    if library_size == "none":
        return unchanged
    sizes = library_sizes(X, found)
    has_reads = sizes > 0
    depth = max(sizes[has_reads].min(), LEAST_DEPTH * np.quantile(sizes[has_reads], 0.25))
    shares = depth / np.where(has_reads, sizes, depth)
    corrected = Corrected(thinned(X, shares), has_reads, np.log(np.maximum(shares, 1)))
    _mark(corrected.X)
    corrected.notes = _describe(found, sizes[has_reads], depth, corrected.n_short)
    return corrected


def with_one_depth(
    source: FileColumns, library_size: str, *, may_hold_counts: bool = True
) -> FileColumns:
    """For a reader, which keeps every row and has no covariates: `samples` gets the shortfall."""
    check_choice("library_size", library_size, LIBRARY_SIZES)
    corrected = correct_depth(source, library_size, may_hold_counts=may_hold_counts)
    source = corrected.X
    source.notes += corrected.notes
    if corrected.n_short:
        source.samples = source.samples.assign(**{SHORTFALL: corrected.shortfall})
        source.notes.append(f"Pass samples[[{SHORTFALL!r}]] to fit as covariates.")
    if n_empty := np.count_nonzero(~corrected.has_reads):
        source.samples = source.samples.assign(has_reads=corrected.has_reads)
        source.notes.append(
            f"{n_empty:,} sample(s) have no reads. Leave them out with subset(samples.has_reads)."
        )
    return source


def _find_counts(X: Any, library_size: str, may_hold_counts: bool) -> Survey | None:
    has_genotypes = declares(X, "holds_genotypes")
    if library_size != "equalize":
        if has_genotypes or not may_hold_counts:
            return None
        found = survey(X, allow_fractions=False)
        return found if found and found.looks_like_counts else None
    found = None if has_genotypes else survey(X, allow_fractions=True)
    if found is None or not found.reads.any():
        held = (
            "genotypes" if has_genotypes else "no reads" if found else "negative or infinite values"
        )
        raise InputError(
            f"{option('library_size')} 'equalize' needs read counts, but the data holds {held}. "
            f"Leave the option out, or name the columns that are no genes in {option('ignore')}."
        )
    return found


def _mark(X: Any) -> None:
    if isinstance(X, pd.DataFrame):
        X.attrs["holds_counts"] = True
    else:
        X.holds_counts = True


def _describe(found: Survey, sizes: np.ndarray, depth: float, n_short: int) -> list[str]:
    kept = np.minimum(sizes, depth).sum() / sizes.sum()
    rounded = ", once rounded," * found.has_fractions
    notes = [
        f"Took {found.n_genes:,} features{rounded} for raw counts, in libraries of "
        f"{sizes.min():,.0f} to {sizes.max():,.0f} reads, and thinned them to {depth:,.0f}, which "
        f"keeps {kept:.0%} of the reads. To use the values as they are, set "
        f"{option('library_size')} to none."
    ]
    if n_short:
        notes.append(f"{n_short:,} sample(s) have fewer reads than that, and were scaled up.")
    return notes
