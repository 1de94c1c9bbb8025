"""Turning a matrix that has a column for each sample."""

from collections.abc import Collection

import numpy as np

from gpuboruta.data.text.numbers import is_number
from gpuboruta.io.readers.formats import DataFile
from gpuboruta.io.readers.genotypes.exports import TRAW_ALLELES
from gpuboruta.io.samples.ids import Key
from gpuboruta.io.spreadsheet.totals import is_total
from gpuboruta.io.tables.file_table import FileTable
from gpuboruta.io.tables.loci import ALLELES, describe_features, is_annotation, is_locus

MAX_NAME_COLUMNS_TRIED = 6  # featureCounts and PLINK put six columns before the samples
N_SAMPLED_NAMES = 100  # enough to tell words from numbers


def transpose(data: DataFile, sheet_ids: Collection[str] | None) -> np.ndarray:
    """Give `data` a row for each sample. Returns all of its samples' IDs.

    The columns that the sheet does not list are never parsed, since they may be annotations.
    """
    table, names = data.table, data.table.names
    listed = [k for k, name in enumerate(names) if name in (sheet_ids or ())]
    listed = [k for k in listed if k not in table.unnamed]
    key = Key(table, (0,)) if sheet_ids is None else _feature_key(data, listed)
    others = set(range(len(names))) - {*listed, *table.unnamed}
    annotations = {names[k]: k for k in others if is_annotation(names[k]) or is_total(names[k])}
    others -= {*annotations.values(), *(key.columns if key and key.table is table else ())}
    samples = sorted({*listed, *others})
    feature_names = key.ids if key else np.char.mod("row_%d", np.arange(table.n_rows) + 1)
    parsed = np.array(samples if sheet_ids is None else listed, int)
    data.table = table.transposed(feature_names.astype(object), parsed)
    data.annotations, data.is_transposed = None, True
    data.has_variants = TRAW_ALLELES[0] in annotations
    data.features = describe_features(
        data.table.names, list(annotations), lambda name: table.text(annotations[name])
    )
    if data.has_variants:
        for label, name in zip(ALLELES, TRAW_ALLELES, strict=True):
            data.features[label] = table.text(annotations[name]) if name in annotations else None
    table.notes.add(
        f"{table.path.name} has a column for each sample, so it was transposed. The features are "
        f"named by {key.label if key else 'their row, as no column names them'}."
    )
    return np.array([names[k] for k in samples], object)


def _feature_key(data: DataFile, samples: list[int]) -> Key | None:
    """The features' names: the first column, unless that is a sample, a locus or a row number."""
    if data.annotations is None and 0 in samples:
        return _text_key(data.table, samples)
    first = Key(data.tables[0], (0,))
    if is_locus(first.name) or first.is_counter or (first.is_unnamed and first.is_numeric):
        return _text_key(data.table, samples) or first
    return first


def _text_key(table: FileTable, samples: list[int]) -> Key | None:
    """The first column, of those near either edge, that holds mostly distinct words."""
    rest = np.delete(np.arange(len(table.names)), samples).tolist()
    for k in dict.fromkeys(rest[:MAX_NAME_COLUMNS_TRIED] + rest[-MAX_NAME_COLUMNS_TRIED:]):
        key = Key(table, (k,))
        if not is_locus(key.name) and key.is_mostly_distinct:
            stride = table.n_rows // N_SAMPLED_NAMES + 1
            words = key.ids[::stride]
            if 2 * sum(map(is_number, words)) < len(words):
                return key
    return None
