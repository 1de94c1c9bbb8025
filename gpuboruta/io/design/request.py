"""What a user asks of `load_dataset`, in the forms that its steps take."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from typing import Self

from gpuboruta.data.text.numbers import Spelling
from gpuboruta.errors import InputError, check_choice, option
from gpuboruta.io.counts.correction import LIBRARY_SIZES
from gpuboruta.io.design.ranges import expand_ranges
from gpuboruta.io.design.roles import Roles
from gpuboruta.io.samples.matching import SampleOptions
from gpuboruta.io.tables.access import PathArguments
from gpuboruta.io.tables.file_table import FileTable
from gpuboruta.io.tables.names import as_names, loose
from gpuboruta.io.tables.options import FileOptions

_MAY_HOLD_RANGES = ("target", "covariates", "ignore", "categorical")


@dataclass
class Request:
    """The arguments of `load_dataset`, with any number of targets."""

    path: PathArguments
    target: list[str]
    samples: PathArguments | None
    time: str | None
    event: str | None
    covariates: list[str]
    groups: str | None
    weights: str | None
    id_column: str | None
    ignore: list[str]
    categorical: list[str]
    na_values: Iterable[str]
    sheet: str | None
    decimal: str | None
    encoding: str | None
    layer: str | None
    samples_encoding: str | None
    header_line: int | None
    unnamed_column: str | None
    orientation: str | None
    partial_join: bool
    real_values: list[str]
    date_order: str | None
    task: str
    library_size: str

    def __post_init__(self) -> None:
        for name in (*_MAY_HOLD_RANGES, "na_values", "real_values"):
            setattr(self, name, as_names(getattr(self, name)))
        check_choice("task", self.task, ("auto", "classification", "regression", "survival"))
        check_choice("library_size", self.library_size, LIBRARY_SIZES)
        if (self.time is None) != (self.event is None):
            raise InputError(f"Survival needs both {option('time')} and {option('event')}.")
        if self.target and self.time is not None:
            raise InputError(
                f"Name either a {option('target')}, or {option('time')} and {option('event')}."
            )
        spelling = Spelling(frozenset(self.na_values), self.decimal, date_order=self.date_order)
        self.file_options = FileOptions(
            spelling, self.encoding, self.sheet, self.header_line, self.unnamed_column
        )
        self.sample_options = SampleOptions(self.id_column, self.orientation, self.partial_join)

    def spelled_out(self, tables: Collection[FileTable]) -> Self:
        """With the names of these tables' columns in place of ranges."""
        lists = {name: expand_ranges(getattr(self, name), tables) for name in _MAY_HOLD_RANGES}
        return replace(self, **lists)  # type: ignore[arg-type]

    def roles(self) -> list[Roles]:
        """One set for each outcome."""
        roles = ("time", "event", "covariates", "groups", "weights")
        others = [(role, name) for role in roles for name in as_names(getattr(self, role))]
        return [Roles([("target", name), *others]) for name in self.target] or [Roles(others)]

    def with_roles(self, *, but: str = "") -> set[str]:
        """The loose names of the columns that have a role for any outcome."""
        return {name for roles in self.roles() for name in roles.taken(but=but)}

    def taken(self) -> set[str]:
        """The loose names of the columns that have a role, or are ignored."""
        return self.with_roles() | set(map(loose, self.ignore))
