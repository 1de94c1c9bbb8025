"""What a reader did to its input, for a person to read and for a program to tell apart."""

from typing import Any, Literal, Self, TypeAlias

Kind: TypeAlias = Literal["skipped", "named", "read", "matched", "role", "thinned", "depth"]


class Note(str):
    """A sentence on how a file was read. A program uses its attributes, never its words.

    Attributes
    ----------
    kind : str
        "skipped" rows, columns or variants; "named" columns; "read" values or a layout; "matched"
        samples; a column's "role"; counts that were "thinned"; or anything else on "depth".
    facts : dict
        For "thinned": `n_features`, the `smallest` and `largest` library, the common `depth`, and
        the share of the reads that were `kept`. For a column that was "read" as 0 and 1: its
        `role`, and the `labels` of those two.

    Examples
    --------
    >>> from gpuboruta.io import load_dataset
    >>> note = load_dataset("study.bed", "hdl", samples="traits.tsv").notes[0]
    >>> note.kind, note[:19]
    ('matched', 'Matched 120 samples')
    """

    kind: Kind
    facts: dict[str, Any]

    def __new__(cls, text: str, kind: Kind = "read", **facts: Any) -> Self:
        note = super().__new__(cls, text)
        note.kind, note.facts = kind, facts
        return note


class Notes(list[Note]):
    def add(self, text: str, kind: Kind = "read", **facts: Any) -> None:
        self.append(Note(text, kind, **facts))
