"""Reading a column as a target, an event, a time or a weight."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from gpuboruta.data.text.cells import describe_merge
from gpuboruta.data.text.labels import as_text, find_variants, label_key
from gpuboruta.data.text.numbers import as_floats
from gpuboruta.errors import InputError, examples, option
from gpuboruta.io.design.columns import Column, Columns
from gpuboruta.io.readers.genotypes.pedigree import decode_cases, is_case_control

# What surveys and statistics packages write for "missing": 9, -99, 999.9, 98, 777, 8888.
_MISSING_CODE = re.compile(r"-?(9+(\.9+)?|9+[78]|77+|88+)")


MAX_CODES = 3  # A questionnaire has one each for refused, unknown and not applicable.


def read_outcome(columns: Columns, column: Column, labels: list[str], role: str) -> pd.Series:
    """A target or an event. With `labels`, 1 for those and 0 for the rest."""
    values = columns.read(column, as_labels=bool(labels), named=labels, is_required=True)
    if labels:
        return _one_against_rest(
            columns, _without_unknown(columns, column, values, labels), labels, role
        )
    if isinstance(values.dtype, pd.CategoricalDtype):
        return values if column in columns.categorical else _merge_classes(columns, values)
    is_status = role == "event" or columns.task != "regression"
    if is_status and column.table in columns.plink_coded and is_case_control(values):
        columns.notes.add(
            f"Read {column.name!r} in PLINK's coding: 2 is a case, 1 a control and 0 missing.",
            role=role,
            labels=("control", "case"),
        )
        if n_zeros := (values == 0).sum():
            columns.warnings.append(
                f"Left out {n_zeros:,} sample(s) with 0 in {column.name!r}, which PLINK takes for "
                f"missing. If it is a score, set {option('task')} to regression; if it is a class, "
                f"name the column in {option('categorical')}."
            )
        return decode_cases(values)
    if role == "target":
        _refuse_missing_codes(columns, column, values)
    return values


def _refuse_missing_codes(
    columns: Columns, column: Column, values: pd.Series, labels: Collection[str] = ()
) -> None:
    """A code lies far outside the other values, or is negative where they are not."""
    if values.dtype.kind != "f":
        return
    distinct = np.unique(values[np.isfinite(values)])
    ends = {*distinct[:MAX_CODES].tolist(), *distinct[-MAX_CODES:].tolist()}
    suspects = [value for value in sorted(ends) if _MISSING_CODE.fullmatch(_spelled(value))]
    rest = np.setdiff1d(distinct, suspects)
    if not suspects or len(rest) < 2:
        return
    low, high = rest[0], rest[-1]
    last_digits = pd.Series([_spelled(value)[-1] for value in rest.tolist()])
    far = max(high - low, abs(high) / 4)  # 97 is no code beside temperatures of 100 and 101.
    codes = [
        value
        for value in suspects
        if max(low - value, value - high) > far or value < 0 <= low
        if (last_digits == _spelled(value)[-1]).mean() <= 0.5  # 999 is a price beside 199 and 299.
        if value not in columns.real_values and _spelled(value) not in labels
    ]
    if codes:
        is_code, words = values.isin(codes), " and ".join(map(_spelled, codes))
        low, *_, high = np.setdiff1d(distinct, codes)
        raise InputError(
            f"{columns.place(column, int(np.argmax(is_code)))}: {column.name!r} holds {words} in "
            f"{is_code.sum():,} sample(s), and otherwise {low:g} to {high:g}. If that is a code "
            f"for a blank, list it in {option('na_values')}; if not, in {option('real_values')}."
        )


def _as_numbers(values: pd.Series) -> pd.Series:
    """NaN for a label that is no number."""
    return pd.Series(as_floats(as_text(values)))


def _spelled(number: float) -> str:
    return repr(number).removesuffix(".0")


def _without_unknown(
    columns: Columns, column: Column, values: pd.Series, labels: list[str]
) -> pd.Series:
    """A missing code is not one of "the rest". Nor is PLINK's 0, unless it is called a class."""
    numbers = _as_numbers(values)
    if column in columns.categorical or numbers.count() < values.count():
        return values
    _refuse_missing_codes(columns, column, numbers, labels)
    is_coded = column.table in columns.plink_coded and "0" not in labels
    if not is_coded or not is_case_control(numbers) or numbers.all():
        return values
    columns.notes.add(f"Read 0 in {column.name!r} as missing, as PLINK does.")
    return values.where(numbers != 0).cat.remove_unused_categories()


def _merge_classes(columns: Columns, values: pd.Series) -> pd.Series:
    """With one spelling for each class, as in male and Male."""
    counts = values.value_counts(sort=False)
    variants = find_variants(list(map(str, counts.index)), counts.to_numpy())
    if variants.in_doubt:
        raise InputError(
            f"The classes {examples(variants.in_doubt)} of {values.name!r} differ only in "
            "letter case or in zeros. Spell them alike, or name the column in "
            f"{option('categorical')} to keep them apart."
        )
    if not variants.merged:
        return values
    columns.notes.append(describe_merge(str(values.name), variants.merged))
    return values.astype(object).replace(variants.merged).astype("category")


def _one_against_rest(
    columns: Columns, values: pd.Series, labels: list[str], role: str
) -> pd.Series:
    """1 for these labels, 0 for the others, and NaN for a blank."""
    found = list(values.cat.categories)
    words = list(map(str, found))
    apart = set(find_variants(words, np.ones(len(words), int)).in_doubt)  # as AA and Aa are

    def match_key(word: str) -> str | tuple[str]:
        return (word,) if word in apart else label_key(word).removesuffix(".0")

    keys, wanted = list(map(match_key, words)), list(map(match_key, labels))
    for label, key in zip(labels, wanted, strict=True):
        if key not in keys:
            raise InputError(
                f"{option(role)}: {values.name!r} has no value {label!r}. It holds "
                f"{examples(found, 15)}."
            )
    ones = [word for word, key in zip(found, keys, strict=True) if key in wanted]
    zeros = [word for word, key in zip(found, keys, strict=True) if key not in wanted]
    chosen = " or ".join(map(str, ones))
    columns.notes.add(
        f"In {values.name!r}, read {examples(ones)} as 1 and {examples(zeros) or 'none'} as 0.",
        role=role,
        labels=(f"not {chosen}", chosen),
    )
    return values.isin(ones).astype(float).where(values.notna())


def read_event(columns: Columns, column: Column, labels: list[str]) -> pd.Series:
    values = read_outcome(columns, column, labels, "event")
    words = pd.Series(as_text(values), name=column.name)
    codes = words.str.lower().map({"1": 1.0, "true": 1.0, "0": 0.0, "false": 0.0})
    if (codes.isna() & values.notna()).any():
        found = sorted(set(words) - {""})
        choices = " or ".join(f"'{column.name}={word}'" for word in found[:3])
        raise InputError(
            f"{option('event')}: {column.name!r} holds {examples(found)}, not just 0 and 1. "
            f"Say which marks the event, as in {choices}; the rest then count as censored."
        )
    return codes


def read_amount(columns: Columns, column: Column, role: str) -> pd.Series:
    """Times or weights."""
    values = numbers = columns.read(column)
    if values.dtype.kind != "f":
        numbers = _as_numbers(values)
    is_valid = numbers.between(0, np.inf, "left")
    if len(bad := np.flatnonzero(values.notna() & ~is_valid)):
        raise InputError(
            f"{columns.place(column, bad[0])}: {column.name!r} holds {str(values[bad[0]])!r}, but "
            f"{option(role)} needs finite numbers of 0 or more. Correct it, or list it in "
            f"{option('na_values')} to leave such samples out."
        )
    _refuse_missing_codes(columns, column, numbers)
    return numbers
