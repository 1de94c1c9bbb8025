"""A table as CSV, in which users' text stays text. Arrow joins the cells, and spells most."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from gpuboruta.backend.arrays import chunks

BATCH_ROWS = 2**16  # Their cells take some megabytes.
# Apostrophes in front count too, so that taking one off always gives the name back.
FORMULA = re.compile(r"['\s]*[=+\-@＝＋－＠\t\r\n]")  # noqa: RUF001
# Semicolons and tabs too, or a spreadsheet that splits on them would find a formula inside a name.
NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')
PLAIN_TEXT = r'^[A-Za-z0-9][^",;\t\r\n]*$'  # which neither of those matches
# Between these, Arrow and Python spell a fraction alike: its shortest digits, with no exponent.
PLAIN_FRACTIONS = 1e-4, 1e9
TEXT = pa.large_string()


def as_csv(table: pd.DataFrame) -> str:
    """Each distinct value is spelled once, which is many times faster than `to_csv`."""
    lines = [",".join(map(_guarded, table.columns))]
    blank = '""' if table.shape[1] == 1 else ""  # Readers skip an empty line.
    for rows in chunks(len(table), BATCH_ROWS):
        columns = [_cells(values) for _, values in table.iloc[rows].items()]
        joined = pc.binary_join_element_wise(
            *columns, pa.scalar(",", TEXT), null_handling="replace", null_replacement=blank
        )
        lines.append("\n".join(joined.to_pylist()))
    return "\n".join([*lines, ""])


def _cells(values: pd.Series) -> pa.Array:
    codes, distinct = pd.factorize(values)
    spell = _numbers if pd.api.types.is_numeric_dtype(values) else _texts
    return spell(distinct.to_numpy()).take(pa.array(codes, mask=codes < 0))


def _numbers(values: np.ndarray) -> pa.Array:
    """As Python spells them."""
    if values.dtype.kind in "iu":
        return pa.array(values).cast(TEXT)
    if values.dtype.kind != "f":
        return pa.array(map(str, values.tolist()), TEXT)
    values, (least, most) = values.astype(float), PLAIN_FRACTIONS
    is_plain = (np.abs(values) >= least) & (np.abs(values) < most) & (values != values.round())
    others = pa.array(map(str, values[~is_plain].tolist()), TEXT)
    return pc.replace_with_mask(pa.array(values).cast(TEXT), pa.array(~is_plain), others)


def _texts(values: np.ndarray) -> pa.Array:
    try:
        texts = pa.array(values, TEXT)
    except UnicodeEncodeError:  # Half of a surrogate pair has no UTF-8.
        texts = pa.array([text.encode(errors="replace") for text in values], TEXT)
    is_special = pc.invert(pc.match_substring_regex(texts, PLAIN_TEXT))
    guarded = pa.array(map(_guarded, texts.filter(is_special).to_pylist()), TEXT)
    return pc.replace_with_mask(texts, is_special, guarded)


def unguarded(cell: str) -> str:
    """The text that `as_csv` was given, from what a CSV reader makes of its cell."""
    return cell.removeprefix("'") if FORMULA.match(cell) else cell


def _guarded(text: str) -> str:
    if FORMULA.match(text):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if NEEDS_QUOTES.search(text) else text
