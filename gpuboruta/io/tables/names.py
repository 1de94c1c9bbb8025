"""Column names: making them unique, and matching the ones that users type."""

import difflib
import re
from collections import Counter
from collections.abc import Iterable, Sequence

from gpuboruta.data.notes import Notes
from gpuboruta.data.text.labels import tidy
from gpuboruta.errors import examples

MAX_NAMES_SEARCHED = 100_000  # for a near miss, which takes about a second
_SAMPLE = re.compile(r"(sample|row|cell)?ids?|(sample|row|cell)names?|samples?|iid|barcodes?")
_COUNTER = re.compile(r"index|no|nr|num|number|row|obs|serial|(s|sl|sr|row|record)(no|nr|number)|")
_SUBJECT = re.compile(
    r"(patient|subject|participant|donor|person|individual|respondent|student|animal|mouse"
    r"|customer|client|user)(id|no|nr|number|code)?|(pat|pt|u?subj)id"
)
# As in patient_id, PassengerId and ID_code, and not in lipid or BID.
_WITH_ID = re.compile(r"([_ .-][Ii]|[a-z]I)[Dd]$|^[Ii][Dd][_ .-][A-Za-z]")


def as_names(names: str | Iterable[str | float] | None) -> list[str]:
    """One name or several, as a list of strings."""
    if names is None:
        return []
    if isinstance(names, str | int | float):
        return [str(names)]
    return [str(name) for name in names]


def loose(name: str) -> str:
    """A name's loose form, which ignores letter case, spaces and underscores."""
    return tidy(name).replace(" ", "").replace("_", "").casefold()


def _without_punctuation(name: str) -> str:
    return re.sub(r"[.#-]", "", loose(name))


def names_samples(name: str) -> bool:
    """Whether a column's name says that it identifies rows. A bare "name" is too often data."""
    return bool(_SAMPLE.fullmatch(_without_punctuation(name)))


def names_counter(name: str) -> bool:
    """Whether a column's name is that of a row number: No, index, or none at all."""
    return bool(_COUNTER.fullmatch(_without_punctuation(name)))


def names_subjects(name: str) -> bool:
    """Whether a column's name is that of a subject's ID, such as patient or donor_id."""
    return bool(_SUBJECT.fullmatch(_without_punctuation(name)))


def is_id_name(name: str) -> bool:
    """Whether a name says that the column identifies something: samples, subjects or others."""
    return names_samples(name) or names_subjects(name) or bool(_WITH_ID.search(name))


def unique_names(names: Sequence[str], notes: Notes) -> list[str]:
    """Repeats of NAME become NAME#2, NAME#3 and so on."""
    result, taken = list(names), set(names)
    if len(taken) == len(result):
        return result
    seen: Counter[str] = Counter()
    for k, name in enumerate(names):
        seen[name] += 1
        if seen[name] > 1:
            while (numbered := f"{name}#{seen[name]}") in taken:
                seen[name] += 1
            result[k] = numbered
    renamed = [new for new, old in zip(result, names, strict=True) if new != old]
    notes.add(f"{len(renamed):,} repeated name(s) were numbered: {examples(renamed)}.", "named")
    return result


def suggest(name: str, names: Sequence[str]) -> str:
    """A sentence with the nearest names, or else the first few."""
    spelling = {other.casefold(): other for other in names[:MAX_NAMES_SEARCHED]}
    if near := difflib.get_close_matches(name.casefold(), spelling):
        return f"Did you mean {' or '.join(repr(spelling[key]) for key in near)}?"
    return f"The names are {examples(names, 15)}."
