"""The columns of `summary()` that say what a feature does, beside whether it matters."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from gpuboruta.data.containers import Table, header_if_lazy, is_frame
from gpuboruta.data.sources import ColumnSource
from gpuboruta.effects.describe import Effects
from gpuboruta.method import Result
from gpuboruta.needed.search import Needed

ALONE, WITH_OTHERS, BY_BLANKS = "alone", "with others", "by its blanks"
HIGHER, LOWER = "higher", "lower"
SEPARATOR = " | "  # between names, which often hold commas


@dataclass(frozen=True)
class Details:
    effects: Effects
    partners: dict[int, tuple[int, ...]] | None  # of columns that matter only with others
    frequencies: np.ndarray | None  # of each variant's effect allele
    alleles: tuple[pd.Categorical, pd.Categorical] | None  # the effect allele, and the other

    @classmethod
    def of(cls, result: Result, X: Table) -> Self:
        alleles = X.alleles() if isinstance(X, ColumnSource) else None
        compact = alleles and (pd.Categorical(alleles[0]), pd.Categorical(alleles[1]))
        return cls(result.effects, result.partners, result.frequencies, compact)

    def table(self, names: np.ndarray) -> pd.DataFrame:
        """One row a feature, in the order of X's columns."""
        effects, partners = self.effects, self.partners or {}
        has_partners = np.isin(effects.columns, list(partners))
        # An estimator does not say how a column matters, unless its effect shows.
        is_alone = ~np.isnan(effects.effects) | (self.partners is not None)
        matters = np.full(len(effects.columns), None, object)
        matters[is_alone] = ALONE
        matters[effects.is_in_blanks] = BY_BLANKS
        matters[has_partners] = WITH_OTHERS
        described = pd.DataFrame(
            {
                "effect": effects.effects,
                "effect_se": effects.errors,
                "effect_measure": effects.measures,
                "marks": effects.marks,
                "matters": matters,
                "partners": [_joined(names, partners.get(j, ())) for j in effects.columns.tolist()],
            },
            index=effects.columns,
            dtype=object,
        ).astype({"effect": float, "effect_se": float})
        # What such a column shows alone is chance, and not its effect.
        described.loc[has_partners, ["effect", "effect_se", "effect_measure", "marks"]] = np.nan
        described = described.where(described.notna(), np.nan)  # in place of None
        table = described.reindex(range(len(names)))
        if not described["marks"].count():
            del table["marks"]
        if self.alleles is not None:
            table["effect_allele"], table["other_allele"] = map(np.asarray, self.alleles)
        if self.frequencies is not None:
            table["effect_allele_frequency"] = self.frequencies
        return table.join(self._directions(has_partners))

    def _directions(self, has_partners: np.ndarray) -> pd.DataFrame:
        effects = self.effects
        signs = pd.Series(effects.signs * ~has_partners, effects.columns)
        reasons = np.where(has_partners, "it matters only with others", effects.reasons)
        table = pd.DataFrame({"direction": signs.map({1: HIGHER, -1: LOWER})}, dtype=object)
        if pd.notna(effects.levels).any():
            table["effect_level"] = pd.Series(effects.levels, effects.columns, object)
        table["why_no_effect"] = pd.Series(reasons, effects.columns, object)
        return table.where(table.notna(), np.nan)


def _joined(names: np.ndarray, columns: tuple[int, ...]) -> str | None:
    return SEPARATOR.join(str(names[j]) for j in columns) or None


def stand_in_names(needed: Needed, forced: np.ndarray, names: np.ndarray) -> np.ndarray:
    """For each feature that is left out, the name of the selected one that is most like it."""
    stand_ins = np.full(len(names), np.nan, object)
    for column, other in needed.stand_ins(forced).items():
        stand_ins[column] = names[other]
    return stand_ins


def target_names(y: Any) -> list[str]:
    """Those of a table of targets, or else y0, y1 and so on."""
    y = header_if_lazy(y)
    if is_frame(y):
        return [str(name) for name in getattr(y, "column_names", y.columns)]
    shape = getattr(y, "shape", None) or np.shape(np.asarray(y, dtype=object))
    count = shape[1] if len(shape) == 2 else 1
    return [f"y{k}" for k in range(count)]
