"""The roles that a user gives to columns: the outcome, covariates, groups and weights."""

from dataclasses import dataclass

import pandas as pd

from gpuboruta.errors import InputError, option
from gpuboruta.io.design.columns import Column, Columns
from gpuboruta.io.design.outcomes import read_amount, read_event, read_outcome
from gpuboruta.io.tables.names import loose

OUTCOME_ROLES = ("target", "time", "event")


@dataclass(frozen=True)
class Roles:
    named: list[tuple[str, str]]  # each role with a column's name, the outcome first

    def taken(self, *, but: str = "") -> set[str]:
        """The loose names of the columns that have a role."""
        names = [name for role, name in self.named if role != but]
        return {loose(part) for name in names for part in (name, name.partition("=")[0])}

    def label(self, first: Column) -> str:
        """The outcome's, given its first column."""
        typed = [name for role, name in self.named if role in OUTCOME_ROLES]
        return first.name if list(map(loose, typed)) == [loose(first.name)] else ", ".join(typed)

    def read(self, columns: Columns) -> tuple[list[tuple[str, pd.Series]], list[Column]]:
        """Each role with its values, and the columns that they came from."""
        values = []
        used: dict[Column, str] = {}
        for role, name in self.named:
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
