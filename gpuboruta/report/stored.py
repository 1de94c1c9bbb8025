"""Reading a result folder back, whichever version wrote it."""

import json
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from gpuboruta.io.counts.new_samples import Thinning
from gpuboruta.report.folder import FORMAT_VERSION, INDEX, PROGRAM, RECORD
from gpuboruta.report.spreadsheet import unguarded

ALLELES = ["effect_allele", "other_allele"]
WEIGHT = "library_weight"


class StoredResult(NamedTuple):
    selected: list[str]  # best first
    options: dict[str, Any]  # the command's
    alleles: pd.DataFrame  # `ALLELES` of the selected variants, by name
    thinning: Thinning | None  # of the counts that the selection saw


def read_result(folder: Path) -> StoredResult:
    record = _read_record(folder)
    selected = record["selected"]
    try:
        wanted = ("feature", WEIGHT, *ALLELES)
        table = pd.read_csv(
            folder / "features.csv", usecols=wanted.__contains__, dtype=str, na_filter=False
        )
    except (OSError, ValueError) as error:
        raise ValueError(
            f"{folder / 'features.csv'} cannot be read ({error}), and it holds any variants' "
            "counted alleles. Restore it, or select again."
        ) from error
    table = table.reindex(columns=wanted, fill_value="")
    thinning = None
    if facts := record.get("thinned"):
        genes = table[table[WEIGHT] != ""]
        if len(genes) != facts["n_features"]:
            raise ValueError(
                f"{folder / 'features.csv'} has lost the {WEIGHT} of some genes, by which new "
                "counts are thinned. Restore it, or select again."
            )
        weights = genes[WEIGHT].astype(float).set_axis(genes["feature"].map(unguarded))
        thinning = Thinning(facts["depth"], weights)
    table = table[table[ALLELES[0]] != ""].map(unguarded).set_index("feature")
    alleles = table.loc[table.index.isin(selected), ALLELES]
    return StoredResult(selected, record.get("options", {}), alleles, thinning)


def _read_record(folder: Path) -> dict[str, Any]:
    path = folder / RECORD
    if not path.is_file():
        is_index = (folder / INDEX).is_file()
        remedy = "one target's folder inside it" if is_index else "the --out of gpuboruta select"
        raise FileNotFoundError(f"{folder} holds no {RECORD}. Name {remedy}.")
    try:
        record = json.loads(path.read_bytes())
        is_ours = record["program"] == PROGRAM
        is_newer = record["format_version"] > FORMAT_VERSION
        is_ours = is_ours and (is_newer or isinstance(record["selected"], list))
        if not is_newer and (facts := record.get("thinned")):
            is_ours = is_ours and facts["depth"] > 0 and facts["n_features"] > 0
    except (ValueError, KeyError, TypeError):
        is_ours = False
    if not is_ours:
        raise ValueError(f"{path} is damaged, or is no record of {PROGRAM}. Select again.")
    if is_newer:
        raise ValueError(
            f"{path} has format version {record['format_version']}, and this {PROGRAM} reads up to "
            f"{FORMAT_VERSION}. Upgrade it."
        )
    return dict(record)
