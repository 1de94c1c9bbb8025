"""The roles that a user gives to columns: the outcome, covariates, groups and weights."""

from dataclasses import dataclass

import pandas as pd

from gpuboruta.errors import InputError, option
from gpuboruta.io.design.columns import Column, Columns
from gpuboruta.io.design.outcomes import read_amount, read_event, read_outcome
from gpuboruta.io.tables.names import as_names, loose

OUTCOME_ROLES = ("target", "time", "event")


@dataclass(frozen=True)
class Roles:
    target: str | None
    time: str | None
    event: str | None
    covariates: list[str]
    groups: str | None
    weights: str | None

    def __post_init__(self) -> None:
        if (self.time is None) != (self.event is None):
            raise InputError(f"Survival needs both {option('time')} and {option('event')}.")
        if self.target is not None and self.time is not None:
            raise InputError(
                f"Name either a {option('target')}, or {option('time')} and {option('event')}."
            )

    def named(self) -> list[tuple[str, str]]:
        """Each role with a column's name, the outcome first."""
        return [
            (role, name)
            for role, names in vars(self).items()
            for name in dict.fromkeys(as_names(names))
        ]

    def taken(self, *, but: str = "") -> set[str]:
        """The loose names of the columns that have a role."""
        names = [name for role, name in self.named() if role != but]
        return {loose(part) for name in names for part in (name, name.partition("=")[0])}

    def read(self, columns: Columns) -> tuple[list[tuple[str, pd.Series]], list[Column]]:
        """Each role with its values, and the columns that they came from."""
        values = []
        used: dict[Column, str] = {}
        for role, name in self.named():
            if role in ("target", "event"):
                column, labels = columns.find_choice(name, role)
            else:
                column = columns.find(name, role)
            if used.get(column, "") in OUTCOME_ROLES:
                raise InputError(
                    f"{column.name!r} is in both {option(used[column])} and {option(role)}. An "
                    "outcome's column can have no other role."
                )
            columns.require_agreement(column)
            used[column] = role
            if role == "target":
                series = read_outcome(columns, column, labels, role)
            elif role == "event":
                series = read_event(columns, column, labels)
            elif role in ("time", "weights"):
                series = read_amount(columns, column, role)
            else:
                is_groups = role == "groups"
                series = columns.read(column, as_labels=is_groups, is_required=is_groups)
            if series.isna().all():
                raise InputError(
                    f"{option(role)}: {column.name!r} of {column.table.path.name} is missing for "
                    f"every sample. Name another, or add a sheet in {option('samples')}."
                )
            values.append((role, series.rename(column.name)))
        return values, list(used)
