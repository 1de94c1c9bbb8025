"""Reading the files once, for any number of targets."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from gpuboruta.io.design.assembly import Design, read_design
from gpuboruta.io.design.features import FeatureColumns, read_features
from gpuboruta.io.design.inputs import open_inputs
from gpuboruta.io.design.request import Request
from gpuboruta.io.samples.matching import Samples
from gpuboruta.io.spreadsheet.grid import releasing_cells
from gpuboruta.io.tables.streams import Features


@dataclass(frozen=True)
class Loaded:
    """One read of the files, which serves every target."""

    X: Features
    features: pd.DataFrame
    is_read: np.ndarray  # for each joined sample, whether it is a row of X
    positions: np.ndarray  # of X's columns in the data's table
    samples: Samples
    designs: list[Design]
    notes: list[str]
    files: list[Path]
    library_size: str
    is_assay: bool  # whether its kind of file is made for genes


@releasing_cells()
def load_files(request: Request) -> Loaded:
    inputs = open_inputs(request)
    data, samples = inputs.data, inputs.samples
    designs = [read_design(inputs, roles) for roles in inputs.request.roles()]
    is_read = np.any([design.is_labelled for design in designs], axis=0)
    if data.has_variants and data.is_matrix:  # Rows on disk cost nothing, and a cohort has all.
        is_read[:] = True
    by_target = [design.features.positions for design in designs]
    positions = np.unique(np.concatenate(by_target))
    chosen = FeatureColumns(positions, designs[0].features.labelled)
    X, features = read_features(data, samples.rows[data.table][is_read], chosen)
    samples = replace(samples, rows={}, key=None)  # They would keep a text file's cells alive.
    return Loaded(
        X=X,
        features=features,
        is_read=is_read,
        positions=positions,
        samples=samples,
        designs=designs,
        notes=inputs.notes,
        files=inputs.files,
        library_size=request.library_size,
        is_assay=data.is_transposed or data.kind in ("h5ad", "10x"),
    )
