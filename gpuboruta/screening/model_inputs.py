"""The columns that a model of many is given."""

import numpy as np

from gpuboruta.backend.arrays import Array, as_index
from gpuboruta.data.binning import bin_columns
from gpuboruta.data.coded_table import CodedTable
from gpuboruta.data.tiles import Tile
from gpuboruta.null.model import NullModel
from gpuboruta.screening.failed_calls import tree_codes


def model_codes(
    table: CodedTable,
    null: NullModel,
    columns: np.ndarray,
    rows: np.ndarray,
    rng: np.random.Generator,
) -> Array:
    """These columns x these rows, and then what the covariates predict of y.

    Without that, the trees would use the columns that stand in for the covariates.
    """
    device, tile = table.workers.device, table.take(columns)
    codes = tree_codes(Tile(tile.codes[:, as_index(rows, tile.codes)], tile.flags), rng)
    if null.covariates is None:
        return codes
    fitted = (null.values - null.design.residuals(null.values))[:, rows]
    return device.xp.concatenate([codes, device.put(bin_columns(fitted).codes)])
