"""Where a column of text came from, which decides how it is read and what an error advises."""

from dataclasses import dataclass, field
from typing import NamedTuple

from gpuboruta.data.text.numbers import Spelling
from gpuboruta.errors import option


class Remedies(NamedTuple):
    """How a user settles each doubt, which depends on where the column came from."""

    blank: str
    labels: str
    decimal: str
    date_order: str


FILE_REMEDIES = Remedies(
    blank=f"list it in {option('na_values')}",
    labels=f"name it in {option('categorical')}",
    decimal=f"Name the file's decimal mark with {option('decimal')}: '.' or ','",
    date_order=f"Set {option('date_order')} to day-first or month-first",
)
FRAME_REMEDIES = Remedies(
    blank="replace it with NaN",
    labels="give it a category dtype",
    decimal="Convert the column to numbers",
    date_order="Write them as YYYY-MM-DD",
)


@dataclass(frozen=True)
class Origin:
    """What is known of the file or the frame that a column is in."""

    spelling: Spelling = field(default_factory=Spelling)
    remedies: Remedies = FILE_REMEDIES
    # It could have stored numbers, so bare whole numbers that it stores as text are codes.
    has_types: bool = False
    # For a column that is known to hold numbers or dates, as at a prediction.
    strays_are_blank: bool = False
