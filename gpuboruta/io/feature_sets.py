"""Files that put features into groups: two columns, GMT gene sets, or BED regions."""

import csv
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from gpuboruta.data.genome import chromosome_key, is_placed
from gpuboruta.errors import InputError, examples
from gpuboruta.io.spreadsheet.unpacking import DECOMPRESSORS, text_blocks
from gpuboruta.io.tables.access import PathArgument, existing
from gpuboruta.io.tables.options import FileOptions

Line = tuple[int, str]  # its number, and its text
Pairs = Iterator[tuple[str, str]]  # a group, and a feature


def read_feature_groups(path: PathArgument, features: pd.DataFrame) -> dict[str, list[str]]:
    """The groups that a file makes of a data set's features, for `feature_groups`.

    Parameters
    ----------
    path : path
        UTF-8 text, compressed or not. A .gmt file has a line for each set: its name, a description
        and its members. A .bed file has regions: chromosome, start, end and a name, which several
        may share. Any other file has two columns: a feature, and its group.
    features : DataFrame
        As in `Dataset.features`: "feature", and for regions "chromosome" and "position".

    Returns
    -------
    dict
        The features of each group that has any. Names that the data lacks are passed over.

    Examples
    --------
    >>> from pathlib import Path
    >>> from gpuboruta.io import read_feature_groups, read_plink
    >>> _ = Path("genes.bed").write_text("chr1 500 3000 APOE")
    >>> read_feature_groups("genes.bed", read_plink("study.bed").features)
    {'APOE': ['rs0', 'rs1', 'rs2']}
    """
    file = existing(path)
    is_compressed = file.suffix.lower() in DECOMPRESSORS
    suffix = (Path(file.stem) if is_compressed else file).suffix.lower()
    text = "".join(text_blocks(file, FileOptions())).removeprefix("\ufeff")
    lines = [(k, line) for k, line in enumerate(text.split("\n"), 1) if line.strip()]
    if suffix == ".bed":
        pairs = _in_regions(file, lines, features)
    else:
        pairs = _gene_sets(file, lines) if suffix == ".gmt" else _two_columns(file, lines)
    names, groups = set(features["feature"]), defaultdict(list)
    for group, feature in dict.fromkeys(pairs):
        if feature in names:
            groups[group].append(feature)
    if not groups:
        raise InputError(
            f"{file.name} puts none of the data's features, such as "
            f"{examples(features['feature'], 3)}, in a group. Check that it uses the same names or "
            "genome build, and that in a file of two columns the feature comes first."
        )
    return dict(groups)


def _two_columns(file: Path, lines: list[Line]) -> Pairs:
    """A header names no feature, and so needs no care."""
    delimiter = next((mark for mark in "\t,;" if all(mark in line for _, line in lines)), " ")
    for number, line in lines:
        spaced = line.strip() if delimiter == " " else line
        (cells,) = csv.reader([spaced], delimiter=delimiter, skipinitialspace=True)
        if len(cells) != 2:
            raise _bad_line(file, number, "two columns, a feature and its group")
        if group := cells[1].strip():
            yield group, cells[0].strip()


def _gene_sets(file: Path, lines: list[Line]) -> Pairs:
    for number, line in lines:
        if "\t" not in line:
            raise _bad_line(file, number, "a name, a description and members, with tabs between")
        name, _, *members = (cell.strip() for cell in line.split("\t"))
        yield from ((name, member) for member in members)


def _in_regions(file: Path, lines: list[Line], features: pd.DataFrame) -> Pairs:
    """BED counts from 0 and leaves out the end, and the features' positions count from 1."""
    if not {"chromosome", "position"} <= set(features):
        raise InputError(
            f"{file.name} holds regions, and the data has no chromosomes and positions. Name the "
            "features in a file of two columns: a feature, and its group."
        )
    placed = features[is_placed(features["chromosome"], features["position"])]
    placed = placed.sort_values("position", kind="stable")
    keys = {label: chromosome_key(label) for label in placed["chromosome"].unique()}
    by_chromosome = {
        key: (own["position"].to_numpy(np.int64), own["feature"].to_numpy())
        for key, own in placed.groupby(placed["chromosome"].astype(object).map(keys))
    }
    for name, chromosome, start, end in _regions(file, lines):
        if (key := chromosome_key(chromosome)) in by_chromosome:
            positions, names = by_chromosome[key]
            first, last = np.searchsorted(positions, [start, end], side="right")
            yield from ((name, feature) for feature in names[first:last])


def _regions(file: Path, lines: Iterable[Line]) -> Iterator[tuple[str, str, int, int]]:
    for number, line in lines:
        cells = [cell.strip() for cell in line.split("\t" if "\t" in line else None)]
        if line.startswith("#") or line.split()[0] in ("track", "browser"):
            continue
        if len(cells) < 3 or not (cells[1].isdecimal() and cells[2].isdecimal()):
            raise _bad_line(file, number, "a chromosome, a start and an end")
        chromosome, start, end = cells[0], int(cells[1]), int(cells[2])
        if end < start:
            raise _bad_line(file, number, "an end that is not before its start")
        is_named = len(cells) > 3 and cells[3] not in ("", ".")
        yield cells[3] if is_named else f"{chromosome}:{start + 1}-{end}", chromosome, start, end


def _bad_line(file: Path, number: int, expected: str) -> InputError:
    return InputError(f"{file.name}, line {number}: expected {expected}. Mend or delete the line.")
