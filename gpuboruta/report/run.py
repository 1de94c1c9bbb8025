"""One run of the command: what went in, what came out, and its record."""

import hashlib
import json
import platform
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from math import isfinite
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gpuboruta import __version__
from gpuboruta.io import Dataset
from gpuboruta.plotting import inflation_factor
from gpuboruta.report.correlation import correlated_groups
from gpuboruta.report.folder import FORMAT_VERSION, PROGRAM
from gpuboruta.report.loci import describe_loci, number_loci
from gpuboruta.selectors.boruta import GPUBoruta
from gpuboruta.selectors.notices import Notices
from gpuboruta.selectors.pruning import RecursiveEliminationCV
from gpuboruta.selectors.validation import Validation

SUBSAMPLE = 0.8  # The share of the rows or groups in each of --stability's fits.
LIBRARIES = ("xgboost", "numpy", "scipy", "pandas", "scikit-learn", "cupy", "distributed")


@dataclass
class Run:
    dataset: Dataset
    selector: GPUBoruta  # fitted, with an integer seed
    options: dict[str, Any] = field(default_factory=dict)  # the command's, defaults included
    command: list[str] = field(default_factory=list)
    inputs: list[dict[str, str | int]] = field(default_factory=list)  # each file's fingerprint
    # Fitted on the selector's columns, and after them any covariates.
    pruner: RecursiveEliminationCV | None = None
    stability: np.ndarray | None = None
    notes: list[str] = field(default_factory=list)
    timings: dict[str, float] = field(default_factory=dict)
    validation: Validation | None = None
    index: str | None = None  # the page in the folder above, which lists several targets

    @cached_property
    def rows(self) -> np.ndarray:
        """The rows of X that counted."""
        weight = self.dataset.sample_weight
        return np.arange(self.dataset.X.shape[0]) if weight is None else np.flatnonzero(weight)

    @cached_property
    def chosen(self) -> np.ndarray:
        """The mask of the final selection: the selector's, less any features that were pruned."""
        chosen = self.selector.support_.copy()
        if self.pruner is not None:
            chosen[self.selector.support_] = self.pruner.support_[: self.selector.n_features_]
        return chosen

    @cached_property
    def _summary(self) -> pd.DataFrame:
        return self.selector.summary()

    @cached_property
    def table(self) -> pd.DataFrame:
        """One row a feature, best first, indexed by its column of X."""
        summary = self._summary
        table = summary.loc[:, :"qvalue"].copy()
        order = table.index.to_numpy()
        is_confirmed = (table["decision"] == "confirmed").to_numpy()
        table["score"] = self.selector.scores_[order].astype(float).round(5)
        table = table.join(correlated_groups(self.dataset.X, order[is_confirmed], self.rows))
        for name in ("feature", "chromosome", "position"):
            if name in self.dataset.features:
                table[name] = self.dataset.features[name].array.take(order)
        if self.options.get("prune") or "selected" in summary:
            table["selected"] = self.chosen[order]
        if self.stability is not None:
            table["stability"] = self.stability[order]
        # Newer columns come last, so that a script may count on the places of the others.
        table = table.join(summary.drop(columns=table.columns, errors="ignore"))
        for name in ("effect_allele", "other_allele", "library_weight"):  # `fit` may not know them.
            if name in self.dataset.features:
                table[name] = self.dataset.features[name].array.take(order)
        if self.pruner is not None and "stand_in" in table:
            kept = table["feature"][table["selected"]]
            table["stand_in"] = table["stand_in"].where(table["stand_in"].isin(kept))
        if self.has_loci:
            variants = _by_pvalue(table[is_confirmed])
            table["locus"] = number_loci(self.dataset.X, variants, self.rows)
        if self.validation is not None:
            table["fold_frequency"] = self.validation.frequencies.to_numpy()[order]
        return table

    @cached_property
    def feature_groups(self) -> pd.DataFrame | None:
        """One row a group, best first."""
        return None if self.selector.feature_groups is None else self.selector.group_summary()

    @property
    def is_ordered_together(self) -> bool:
        """Whether the selected features are listed by what each adds."""
        return "stand_in" in self._summary

    @property
    def notices(self) -> Notices:
        return self.selector.notices_

    @property
    def order(self) -> str:
        """That of the features, in words."""
        by_decision = "by decision, and then by importance"
        if self.is_ordered_together:
            return f"with the selected first, by what each adds, and the others {by_decision}"
        return by_decision

    @property
    def has_loci(self) -> bool:
        """Whether the features are variants on a map."""
        has_variants = "effect_allele_frequency" in self._summary
        return has_variants and "position" in self.dataset.features

    @cached_property
    def loci(self) -> pd.DataFrame | None:
        if not self.has_loci:
            return None
        return describe_loci(_by_pvalue(self.table[self.table["locus"].notna()]))

    @cached_property
    def selected(self) -> list[str]:
        return self.table["feature"][self.chosen[self.table.index]].tolist()

    @cached_property
    def counts(self) -> dict[str, int]:
        selector = self.selector
        return {
            "samples": len(self.rows),
            "features": selector.n_features_in_,
            "confirmed": int(selector.confirmed_.sum()),
            "tentative": int(selector.support_weak_.sum()),
            "rejected": int((selector.ranking_ > 2).sum()),
            "selected": int(self.chosen.sum()),
        }

    @property
    def forced(self) -> list[str]:
        """The names of the features that were to be kept in any case."""
        columns = self._summary.index[self._summary["decision"] == "forced"].sort_values()
        return self.dataset.features["feature"].take(columns).tolist()

    @cached_property
    def outcome(self) -> dict[str, Any]:
        """What y was taken to be: each class's count, or the range, with any events' count."""
        task, y = self.selector.task_, self.dataset.y
        if task == "classification":
            y = self.dataset.labelled_y
        values = pd.Series(y["time"] if task == "survival" else y).iloc[self.rows]
        if task == "classification":
            counts = values.astype(str).value_counts()
            return {"classes": dict(zip(counts.index, counts.tolist(), strict=True))}
        if values.dtype.kind == "O":  # Numbers that were read as labels.
            values = values.astype(float)
        ends = values.agg(["min", "max"]).tolist()
        # JSON has no dates and no infinity.
        ends = [end if isinstance(end, Real) and isfinite(end) else str(end) for end in ends]
        if task == "survival":
            return {"range": ends, "events": int(y["event"][self.rows].sum())}
        return {"range": ends}

    @cached_property
    def versions(self) -> dict[str, str]:
        loaded = {name: sys.modules.get(name.replace("scikit-", "sk")) for name in LIBRARIES}
        used = {name: module.__version__ for name, module in loaded.items() if module}
        return {PROGRAM: __version__, "python": platform.python_version(), **used}

    def record(self, warnings: list[str], files: list[str]) -> str:
        """The text of run.json."""
        selector = self.selector
        record = {
            "program": PROGRAM,
            "format_version": FORMAT_VERSION,
            "finished": datetime.now(UTC).isoformat(timespec="seconds"),
            "command": self.command,
            "inputs": self.inputs,
            "files": files,
            "target": self.dataset.target,
            "task": selector.task_,
            "outcome": self.outcome,
            "exclusions": self.dataset.exclusions,
            "thinned": next((n.facts for n in self.dataset.notes if n.kind == "thinned"), None),
            "options": self.options,
            "parameters": selector.get_params(deep=False),
            "seed": selector.random_state,
            "device": selector.device_,
            "dependence": selector.dependence_,
            "rounds": selector.n_iter_,
            "counts": self.counts | ({} if self.loci is None else {"loci": len(self.loci)}),
            "inflation": round(inflation_factor(selector), 3),
            "selected": self.selected,
            "validation": self.validation and _validation_record(self.validation, self.chosen),
            "notes": self.notes,
            "warnings": warnings,
            "versions": self.versions,
            "timings": self.timings,
        }
        return json.dumps(record, indent=1, default=str) + "\n"


def _validation_record(validation: Validation, chosen: np.ndarray) -> dict[str, Any]:
    """JSON has no NaN, so it becomes null."""
    scores, by_fold = (
        table.astype(object).where(np.isfinite(table), None)
        for table in (validation.scores, validation.fold_scores)
    )
    return {
        "metric": validation.metric,
        "scores": scores.to_dict("index"),
        "fold_scores": by_fold.to_dict("list"),
        "frequencies": validation.frequencies[chosen].to_dict(),
    }


def _by_pvalue(table: pd.DataFrame) -> pd.DataFrame:
    """The score breaks the ties of p-values that are too small for a float."""
    return table.sort_values(["pvalue", "score"], ascending=[True, False], kind="stable")


@contextmanager
def timed(timings: dict[str, float], stage: str) -> Iterator[None]:
    start = time.perf_counter()
    yield
    timings[stage] = round(time.perf_counter() - start, 3)


def fingerprint(path: Path) -> dict[str, str | int]:
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    return {"path": str(path), "bytes": path.stat().st_size, "sha256": digest}
