"""Keeping depth from passing for signal: by thinning, by a covariate, or by asking.

Counts that are only scaled still tell a deep library from a shallow one, by their zeros and by
their Poisson noise. Counts that are thinned to one depth do not.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from gpuboruta.data.depth import (
    PROBED_COLUMNS,
    PROBED_ROWS,
    depth_follows_outcome,
    possible_counts,
    probed,
)
from gpuboruta.data.notes import Notes
from gpuboruta.data.sources import declares
from gpuboruta.errors import InputError, check_choice, examples, option
from gpuboruta.io.counts.detection import Source, are_plain_reads
from gpuboruta.io.counts.sizes import Libraries, measure_libraries, shares_for
from gpuboruta.io.counts.thinning import thinned
from gpuboruta.io.tables.blocks import column_names, number_blocks, probe, stored
from gpuboruta.io.tables.streams import Features, FileColumns, subset

LIBRARY_SIZES = ("auto", "equalize", "covariate", "none")
SHORTFALL = "log_depth_shortfall"
# Of the lower quartile: the common depth is no lower, so one failed library cannot ruin the rest.
MIN_DEPTH = 0.5
SAME_TOTALS = 1.01  # of the largest to the smallest, as in CPM that was rounded to whole numbers


class DepthPlan(NamedTuple):
    action: str = "none"  # one of LIBRARY_SIZES. "auto" thins unless that proves needless.
    holds_counts: bool = False
    traits: Sequence[str] = ()  # the columns that thinning spares


@dataclass
class Corrected:
    X: Features
    has_reads: np.ndarray  # False only for the samples that a correction found empty
    covariates: dict[str, np.ndarray] = field(default_factory=dict)
    notes: Notes = field(default_factory=Notes)
    weights: pd.Series | None = None  # of the genes, in a library that was thinned


def plan_depth(
    values: np.ndarray,
    names: Sequence[str],
    library_size: str,
    source: Source,
    outcome: Sequence[pd.Series] = (),
    covariates: Sequence[pd.Series] = (),
) -> DepthPlan:
    """From a probe of X with its rows' outcome and covariates, and all of X's names."""
    counts = possible_counts(values)
    is_plain = counts is not None and are_plain_reads(counts, source, names)
    if is_plain or library_size != "auto":
        return DepthPlan(library_size, holds_counts=is_plain)
    if counts is None or not depth_follows_outcome(counts, outcome, covariates):
        return DepthPlan()
    if source is Source.ASSAY:
        return DepthPlan("covariate")
    raise InputError(
        f"Most features rise and fall together, and their total follows {outcome[0].name!r}. That "
        "may be sequencing depth, which would get them all confirmed, or the very signal, as when "
        f"some shops sell more of everything. Set {option('library_size')}: to none if it is "
        "signal; to equalize if all columns of numbers are raw read counts; or to covariate, which "
        "adjusts for depth and changes no value."
    )


def correct_depth(X: Features, plan: DepthPlan) -> Corrected:
    """Plain counts are marked as such, corrected or not."""
    corrected = Corrected(X, np.ones(X.shape[0], bool))
    if plan.action == "covariate":
        corrected.covariates = _depth_covariates(X)
        text = (
            f"Adjusted for depth, as {examples(corrected.covariates)}. To do without, set "
            f"{option('library_size')} to none."
        )
        corrected.notes.add(text, "depth")
    elif plan.action != "none":
        if (libraries := _libraries(X, plan)) is None:
            return corrected
        corrected = _equalized(X, libraries, plan.traits)
    if plan.holds_counts or plan.action == "equalize":
        _mark(corrected.X)
    return corrected


def with_one_depth(X: FileColumns, library_size: str) -> FileColumns:
    """For a reader, which keeps every row and knows no y. `samples` gets any covariates."""
    check_choice("library_size", library_size, LIBRARY_SIZES)
    values = probe(X, *map(probed, X.shape, (PROBED_ROWS, PROBED_COLUMNS)))
    corrected = correct_depth(X, plan_depth(values, column_names(X), library_size, Source.ASSAY))
    X = corrected.X
    X.notes.extend(corrected.notes)
    if names := list(corrected.covariates):
        X.samples = X.samples.assign(**corrected.covariates)
        X.notes.add(f"Pass samples[{names}] to fit as covariates.", "depth")
    if n_empty := np.count_nonzero(~corrected.has_reads):
        X.samples = X.samples.assign(has_reads=corrected.has_reads)
        text = f"{n_empty:,} sample(s) have no reads. Leave them out: subset(samples.has_reads)."
        X.notes.add(text, "depth")
    return X


def _depth_covariates(X: Features) -> dict[str, np.ndarray]:
    totals, n_detected = np.zeros((2, X.shape[0]))
    for block in number_blocks(X):
        stored(block)[~(np.isfinite(stored(block)) & (stored(block) > 0))] = 0
        totals += block @ np.ones(block.shape[1])
        n_detected += (block > 0) @ np.ones(block.shape[1])
    measures = {"log_total": totals, "log_n_detected": n_detected}
    varying = {k: np.log1p(v) for k, v in measures.items() if v.max() > SAME_TOTALS * v.min()}
    if not varying:
        raise InputError(
            f"{option('library_size')} 'covariate' has nothing to adjust for: all samples have the "
            "same total and count of non-zeros. Leave the option out."
        )
    return varying


def _libraries(X: Features, plan: DepthPlan) -> Libraries | None:
    is_gene = ~pd.Index(column_names(X)).isin(plan.traits)
    genes = subset(X, np.ones(X.shape[0], bool), is_gene)
    libraries = None if declares(X, "holds_genotypes") else measure_libraries(genes)
    if plan.action == "auto":
        is_needed = libraries and libraries.totals.max() > SAME_TOTALS * libraries.totals.min()
        return libraries if is_needed else None
    if libraries is None:
        raise InputError(
            f"{option('library_size')} 'equalize' needs read counts, but the data holds genotypes, "
            "negative or infinite values, or no reads. Leave the option out, or name the columns "
            f"that are no genes in {option('ignore')}."
        )
    return libraries


def _equalized(X: Features, libraries: Libraries, traits: Sequence[str]) -> Corrected:
    has_reads = libraries.sizes > 0
    sizes = libraries.sizes[has_reads]
    depth = max(sizes.min(), MIN_DEPTH * np.quantile(sizes, 0.25))
    shares = shares_for(depth, libraries.sizes)
    corrected = Corrected(thinned(X, shares, set(traits)), has_reads, weights=libraries.weights)
    n_genes = len(libraries.weights)
    kept = np.minimum(sizes, depth).sum() / sizes.sum()
    text = (
        f"Took {n_genes:,} features for raw counts, in libraries of {sizes.min():,.0f} "
        f"to {sizes.max():,.0f} reads, and thinned them to {depth:,.0f}, which keeps {kept:.0%} of "
        f"the reads. To use the values as they are, set {option('library_size')} to none."
    )
    facts = {"smallest": sizes.min(), "largest": sizes.max(), "depth": depth, "kept": kept}
    corrected.notes.add(text, "thinned", n_features=n_genes, **facts)
    if traits:
        text = f"Left {len(traits):,} column(s) as they are, unlike reads: {examples(traits)}."
        corrected.notes.add(text, "depth")
    if n_short := np.count_nonzero(shares > 1):
        corrected.covariates[SHORTFALL] = np.log(np.maximum(shares, 1))
        text = f"Scaled up {n_short:,} sample(s) with fewer reads, and adjusted for {SHORTFALL!r}."
        corrected.notes.add(text, "depth")
    return corrected


def _mark(X: Features) -> None:
    if isinstance(X, pd.DataFrame):
        X.attrs["holds_counts"] = True
    else:
        X.holds_counts = True
