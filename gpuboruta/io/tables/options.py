"""The options that say how one text file or workbook is to be read."""

from dataclasses import dataclass, field
from numbers import Integral

from gpuboruta.data.text.numbers import Spelling
from gpuboruta.errors import InputError, check_choice, option


@dataclass(frozen=True)
class FileOptions:
    spelling: Spelling = field(default_factory=Spelling)
    encoding: str | None = None
    sheet: str | None = None
    header_line: int | None = None
    unnamed_column: str | None = None
    is_sample_sheet: bool = False
    skipped_sheet: str = ""  # the data's, where the samples are in the same workbook
    names: tuple[str, ...] = ()  # for a file without a header

    def __post_init__(self) -> None:
        check_choice("unnamed_column", self.unnamed_column, ("first", "last"))
        line = self.header_line
        if line is not None and not (isinstance(line, Integral) and line >= 1):
            raise InputError(f"{option('header_line')} counts lines from 1; got {line!r}.")

    @property
    def encoding_option(self) -> str:
        return option("samples_encoding" if self.is_sample_sheet else "encoding")

    def or_use(self, name: str, value: str) -> str:
        """The end of a remedy that names an option which only the data file has."""
        return "." if self.is_sample_sheet else f", or set {option(name)} to {value}."
