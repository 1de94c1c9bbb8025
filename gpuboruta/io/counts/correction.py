"""Bringing raw counts to one depth.

Counts that are only scaled still tell a deep library from a shallow one, by their zeros and by
their Poisson noise. Counts that are thinned to one depth do not.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from gpuboruta.data.sources import declares
from gpuboruta.errors import InputError, examples, option
from gpuboruta.io.counts.blocks import column_names
from gpuboruta.io.counts.detection import Detection, detect_counts, follows_outcome
from gpuboruta.io.counts.names import sample_traits
from gpuboruta.io.counts.sizes import CountSummary, library_sizes, summarize_counts
from gpuboruta.io.counts.thinning import thinned
from gpuboruta.io.tables.options import check_choice
from gpuboruta.io.tables.streams import Features, FileColumns

LIBRARY_SIZES = ("auto", "equalize", "none")
SHORTFALL = "log_depth_shortfall"
# Of the lower quartile: the common depth is no lower, so one failed library cannot ruin the rest.
MIN_DEPTH = 0.5


@dataclass
class Corrected:
    X: Features
    has_reads: np.ndarray  # False only for the samples that a correction found empty
    shortfall: np.ndarray  # the log of the factor by which each sample was scaled up
    notes: list[str] = field(default_factory=list)
    doubtful_sizes: np.ndarray | None = None  # of the samples, if uncorrected values may be counts

    @property
    def n_short(self) -> int:
        return int(np.count_nonzero(self.shortfall))


def correct_depth(X: Features, library_size: str, *, is_assay: bool) -> Corrected:
    """Plain counts are marked as such, corrected or not. See `detect_counts` for `is_assay`."""
    unchanged = Corrected(X, np.ones(X.shape[0], bool), np.zeros(X.shape[0]))
    if (detection := _find_counts(X, library_size, is_assay)) is None:
        return unchanged
    found = detection.summary
    if not detection.is_plain:
        if library_size == "none":
            return unchanged
        unchanged.doubtful_sizes = found.sizes
        if is_assay and found.has_fractions:
            unchanged.notes.append(
                "The values have fractions, so they were not corrected for library size, though "
                f"their totals differ. {_remedy()}"
            )
        return unchanged
    _mark(X)
    if library_size == "none":
        return unchanged
    sizes = library_sizes(X, found)
    has_reads = sizes > 0
    lower_quartile = np.quantile(sizes[has_reads], 0.25)
    depth = max(sizes[has_reads].min(), MIN_DEPTH * lower_quartile)
    shares = depth / np.where(has_reads, sizes, depth)
    shortfall = np.log(np.maximum(shares, 1))
    # Thinning would put depth into a column such as age, and so get it confirmed.
    spared = sample_traits(column_names(X)) if library_size == "auto" and not is_assay else []
    corrected = Corrected(thinned(X, shares, spared), has_reads, shortfall)
    _mark(corrected.X)
    corrected.notes = _describe(found, sizes[has_reads], depth, corrected.n_short)
    if not is_assay:
        but = f" but {examples(spared)}" if spared else ""
        corrected.notes.append(
            f"Every column of numbers{but} was thinned. Name any that is no gene in "
            f"{option('ignore')} or {option('covariates')}."
        )
    return corrected


def with_one_depth(source: FileColumns, library_size: str, *, is_assay: bool = True) -> FileColumns:
    """For a reader, which keeps every row and has no covariates: `samples` gets the shortfall."""
    check_choice("library_size", library_size, LIBRARY_SIZES)
    corrected = correct_depth(source, library_size, is_assay=is_assay)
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


def about_uncorrected_depth(corrected: Corrected, outcome: Iterable[pd.Series]) -> list[str]:
    """A warning, if the table may hold counts whose totals follow a column of the outcome."""
    sizes = corrected.doubtful_sizes
    if sizes is None or not any(follows_outcome(sizes, column) for column in outcome):
        return []
    return [
        "The samples' totals follow the outcome, and many features rise with them, so depth alone "
        f"may get features confirmed. {_remedy()} If not, set it to none."
    ]


def _remedy() -> str:
    return f"If they are read counts, raw or estimated, set {option('library_size')} to equalize."


def _find_counts(X: Features, library_size: str, is_assay: bool) -> Detection | None:
    has_genotypes = declares(X, "holds_genotypes")
    if library_size != "equalize":
        return None if has_genotypes else detect_counts(X, is_assay=is_assay)
    found = None if has_genotypes else summarize_counts(X, allow_fractions=True)
    if found is None or not found.reads.any():
        if has_genotypes:
            held = "genotypes"
        elif found is None:
            held = "negative or infinite values"
        else:
            held = "no reads"
        raise InputError(
            f"{option('library_size')} 'equalize' needs read counts, but the data holds {held}. "
            f"Leave the option out, or name the columns that are no genes in {option('ignore')}."
        )
    return Detection(found, is_plain=True)


def _mark(X: Features) -> None:
    if isinstance(X, pd.DataFrame):
        X.attrs["holds_counts"] = True
    else:
        X.holds_counts = True


def _describe(found: CountSummary, sizes: np.ndarray, depth: float, n_short: int) -> list[str]:
    kept = np.minimum(sizes, depth).sum() / sizes.sum()
    rounded = ", once rounded," if found.has_fractions else ""
    notes = [
        f"Took {found.n_genes:,} features{rounded} for raw counts, in libraries of "
        f"{sizes.min():,.0f} to {sizes.max():,.0f} reads, and thinned them to {depth:,.0f}, which "
        f"keeps {kept:.0%} of the reads. To use the values as they are, set "
        f"{option('library_size')} to none."
    ]
    if n_short:
        notes.append(f"{n_short:,} sample(s) have fewer reads than that, and were scaled up.")
    return notes
