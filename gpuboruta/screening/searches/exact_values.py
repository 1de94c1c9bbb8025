"""Categories and marked values: columns whose exact values matter, and which 16 codes blur."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from math import log

import numpy as np

from gpuboruta.backend.arrays import Array, chunks, namespace
from gpuboruta.data.coded_table import CodedTable
from gpuboruta.data.encoding import N_FOLDS, OrderedEncoder
from gpuboruta.data.tiles import ColumnFlag
from gpuboruta.null.model import Response
from gpuboruta.screening.evidence import Test, Tested
from gpuboruta.screening.screen import screen_derived
from gpuboruta.screening.state import State, test_of_made_up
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


@dataclass(frozen=True)
class ExactValues:
    """Tests each column's target encoding."""

    share: float
    is_beside_predictors: bool = False

    def run(self, state: State) -> Iterator[list[Tested]]:
        if self.is_beside_predictors and not state.is_dominated():
            return
        table, is_slow = state.table, state.evidence.is_autocorrelated
        is_undecided = ~state.evidence.is_significant
        # A significant category is encoded too at first, to make a better predictor than its codes.
        is_undecided |= table.has(ColumnFlag.CATEGORY) & (not self.is_beside_predictors)
        test = test_of_made_up(state.null_given_predictors)
        # In random folds, a slow column's values would only tell the time, and so a slow y.
        for is_included, rng in ((~is_slow, state.rng), (is_slow, None)):
            columns = columns_to_test(table, is_undecided & is_included)
            if not len(columns):
                continue
            folds = table.workers.device.put(state.null.folds(N_FOLDS, rng))
            task = partial(self._test_batch, table, test, test.response(), folds)
            batches = [columns[part] for part in chunks(len(columns), table.width // BATCH_SHARE)]
            yield [tested for batch in table.workers.map(task, batches) for tested in batch]

    def _test_batch(
        self, table: CodedTable, test: Test, response: Response, folds: Array, columns: np.ndarray
    ) -> list[Tested]:
        encoder = _value_encoder(table, columns, folds)
        outputs, found = response.target[:MAX_ENCODED_OUTPUTS], []
        for number, output in enumerate(outputs):
            encoded = centred(encoder.encode(table.workers.device.put(output)))
            screened = screen_derived(response, encoded, number)
            build = partial(_encoded, table, columns, folds, output)
            found.append(Tested(test, columns, screened, log(self.share / len(outputs)), build))
        return found


def _encoded(
    table: CodedTable, columns: np.ndarray, folds: Array, output: np.ndarray, positions: np.ndarray
) -> Array:
    encoder = _value_encoder(table, columns[positions], folds)
    return centred(encoder.encode(table.workers.device.put(output)))


def _value_encoder(table: CodedTable, columns: np.ndarray, folds: Array) -> OrderedEncoder:
    """An encoder whose levels are hashes of the columns' numbers, which spares a sort."""
    numbers = table.values(columns, table.workers.device).numbers
    xp = namespace(numbers)
    n_buckets = min(numbers.shape[1] // ROWS_PER_BUCKET, MAX_BUCKETS)
    bounded = xp.nan_to_num(numbers.astype(float), nan=LARGEST_VALUE)
    multiples = xp.clip(bounded, -LARGEST_VALUE, LARGEST_VALUE) * GOLDEN_RATIO
    buckets = ((multiples - xp.floor(multiples)) * (n_buckets - 1)).astype(xp.intp)
    return OrderedEncoder(buckets, n_buckets, folds)
