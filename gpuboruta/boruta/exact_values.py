"""Categories and marked values: columns whose exact values matter, and which 16 codes blur."""

from functools import partial

import numpy as np

from gpuboruta.backend.arrays import Array, chunks, namespace
from gpuboruta.backend.workers import task_device
from gpuboruta.boruta.evidence import Derived
from gpuboruta.boruta.screen import screen_derived
from gpuboruta.data.coded_table import CodedTable
from gpuboruta.data.encoding import OrderedEncoder
from gpuboruta.data.tiles import ColumnFlag
from gpuboruta.null.model import Response
from gpuboruta.stats.polynomials import centred

MAX_TESTED_NUMBERS = 2000  # See `columns_to_test`.
ROWS_PER_BUCKET = 4  # A value in fewer rows can show nothing, so more buckets would not help.
MAX_BUCKETS = 2**18  # Their sums in each fold then take 8 MB a column.
MAX_ENCODED_OUTPUTS = 8  # as many as one target has main outputs
GOLDEN_RATIO = (5**0.5 - 1) / 2  # Its multiples spread consecutive numbers evenly (Knuth).
LARGEST_VALUE = 1e12  # Past this, float64 keeps too few digits of the multiple's fraction.
BATCH_SHARE = 4  # A batch holds this many times fewer columns than a tile, as it takes more memory.


def columns_to_test(table: CodedTable, is_included: np.ndarray) -> np.ndarray:
    """Categories with many levels, and numbers with repeats.

    Not the numbers of a table that is wider than tall or has thousands of such: those are counts of
    genes or words, and the test would double the time.
    """
    is_tested = table.has(ColumnFlag.REPEATS) & is_included
    n_numbers = (table.has(ColumnFlag.REPEATS) & ~table.has(ColumnFlag.CATEGORY)).sum()
    if table.n_rows < table.n_columns or n_numbers > MAX_TESTED_NUMBERS or table.holds_counts:
        is_tested &= table.has(ColumnFlag.CATEGORY)
    return np.flatnonzero(is_tested)


def search_exact_values(
    table: CodedTable, columns: np.ndarray, response: Response, folds: np.ndarray, threshold: float
) -> list[Derived]:
    """Test each column's target encoding. Those past `threshold` may become predictors."""
    batches = [columns[part] for part in chunks(len(columns), table.width // BATCH_SHARE)]
    task = partial(_test_batch, table, response, folds, threshold)
    return [tests for batch in table.workers.map(task, batches) for tests in batch]


def _test_batch(
    table: CodedTable, response: Response, folds: np.ndarray, threshold: float, columns: np.ndarray
) -> list[Derived]:
    device = task_device()
    encoder = _value_encoder(table.values(columns, device).numbers, device.put(folds))
    outputs = response.target[:MAX_ENCODED_OUTPUTS]
    log_tries = np.log(len(outputs))
    found = []
    for number, output in enumerate(outputs):
        encoded = centred(encoder.encode(device.put(output)))
        screened = screen_derived(response, encoded, number)
        found.append(Derived.of(columns, encoded, screened, log_tries, threshold))
    return found


def _value_encoder(numbers: Array, folds: Array) -> OrderedEncoder:
    """An encoder whose levels are hashes of the `numbers`, columns x rows, which spares a sort."""
    xp = namespace(numbers)
    n_buckets = min(numbers.shape[1] // ROWS_PER_BUCKET, MAX_BUCKETS)
    bounded = xp.nan_to_num(numbers.astype(float), nan=LARGEST_VALUE)
    multiples = xp.clip(bounded, -LARGEST_VALUE, LARGEST_VALUE) * GOLDEN_RATIO
    buckets = ((multiples - xp.floor(multiples)) * (n_buckets - 1)).astype(xp.intp)
    return OrderedEncoder(buckets, n_buckets, folds)
