"""Reading the files once, and checking the data against each target's design."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from gpuboruta.data.depth import MIN_COLUMNS, PROBED_COLUMNS, PROBED_ROWS, probed
from gpuboruta.data.notes import Notes
from gpuboruta.io.counts.correction import DepthPlan, plan_depth
from gpuboruta.io.counts.detection import Source
from gpuboruta.io.counts.traits import find_traits
from gpuboruta.io.design.assembly import Design, read_design
from gpuboruta.io.design.features import FeatureColumns, read_features
from gpuboruta.io.design.inputs import open_inputs
from gpuboruta.io.design.replicates import choose_unit, describe_unit
from gpuboruta.io.design.request import Request
from gpuboruta.io.design.roles import OUTCOME_ROLES
from gpuboruta.io.readers.formats import DataFile
from gpuboruta.io.samples.matching import Samples
from gpuboruta.io.spreadsheet.grid import releasing_cells
from gpuboruta.io.tables.blocks import column_names, probe
from gpuboruta.io.tables.streams import Features, subset


class Target(NamedTuple):
    design: Design
    rows: np.ndarray  # a mask of X's
    columns: np.ndarray  # likewise
    depth: DepthPlan


@dataclass(frozen=True)
class Loaded:
    """One read of the files, which serves every target."""

    X: Features
    features: pd.DataFrame
    samples: Samples
    targets: list[Target]
    notes: Notes
    files: list[Path]


@releasing_cells()
def load_files(request: Request) -> Loaded:
    inputs = open_inputs(request)
    data, samples = inputs.data, inputs.samples
    designs = [read_design(inputs, roles) for roles in inputs.request.roles()]
    is_read = np.any([design.is_labelled for design in designs], axis=0)
    if data.has_variants and data.is_matrix:  # Rows on disk cost nothing, and a cohort has all.
        is_read[:] = True
    positions = np.unique(np.concatenate([design.features.positions for design in designs]))
    chosen = FeatureColumns(positions, designs[0].features.labelled)
    X, features = read_features(data, samples.rows[data.table][is_read], chosen)
    targets = []
    for design in designs:
        rows, columns = design.is_labelled[is_read], np.isin(positions, design.features.positions)
        target = Target(design, rows, columns, DepthPlan(request.library_size))
        targets.append(_examined(X, target, data))
    samples = replace(samples, rows={}, key=None)  # They would keep a text file's cells alive.
    return Loaded(X, features, samples, targets, inputs.notes, inputs.files)


def _examined(X: Features, target: Target, data: DataFile) -> Target:
    """With what a probe of the features shows: the unit of replication, and the part of depth."""
    design, library_size = target.design, target.depth.action
    rows, columns = np.flatnonzero(target.rows), np.flatnonzero(target.columns)
    sampled = probed(len(rows), PROBED_ROWS)
    values = np.empty((len(sampled), 0))
    if design.labels or (len(columns) >= MIN_COLUMNS and not data.has_variants):
        values = probe(X, rows[sampled], columns[probed(len(columns), PROBED_COLUMNS)])
    outcome, covariates = design.with_role(*OUTCOME_ROLES), design.with_role("covariates")
    if unit := choose_unit(design.labels, sampled, values, outcome[0], covariates):
        design.values.append(("groups", unit.groups))
        design.notes.append(describe_unit(unit))
    outcome, covariates = ([s.take(sampled) for s in series] for series in (outcome, covariates))
    source = Source.MATRIX if data.is_transposed else Source.TABLE
    if data.kind in ("h5ad", "10x"):
        source = Source.ASSAY
    names = np.array(column_names(X), object)[columns].tolist()
    depth = plan_depth(values, names, library_size, source, outcome, covariates)
    if depth.action == "auto" and source is Source.TABLE:
        own = subset(X, target.rows, target.columns)
        depth = depth._replace(traits=find_traits(own, sampled, values, outcome))
    return target._replace(depth=depth)
