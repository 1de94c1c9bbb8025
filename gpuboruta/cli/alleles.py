"""Making a new cohort's variants count the alleles that the selection counted."""

import numpy as np
import pandas as pd

from gpuboruta.errors import examples
from gpuboruta.report.stored import ALLELES

# On the other strand, these variants read as if their alleles were swapped.
PALINDROMES = ({"A", "T"}, {"C", "G"})


def aligned(
    values: pd.DataFrame, found: pd.DataFrame, wanted: pd.DataFrame, same_strand: bool
) -> tuple[pd.DataFrame, list[str]]:
    """The values with swapped variants turned, and notes. Both tables of alleles go by name."""
    found = found.reindex(index=wanted.index, columns=ALLELES)
    is_known = found.notna().all(axis=1).to_numpy()
    ours, theirs = (
        np.char.upper(table[is_known].to_numpy(str)).reshape(-1, 2) for table in (wanted, found)
    )
    names, is_same = wanted.index[is_known], (ours == theirs).all(axis=1)
    is_swapped = (ours == theirs[:, ::-1]).all(axis=1) & ~is_same
    if len(other := np.flatnonzero(~is_same & ~is_swapped)):
        first = other[0]
        raise ValueError(
            f"{len(other):,} variant(s) have other alleles than in the selection: "
            f"{examples(names[other])}. The first had {'/'.join(ours[first])}, and now has "
            f"{'/'.join(theirs[first])}. Bring both files to one reference and strand."
        )
    is_palindrome = np.array([set(pair) in PALINDROMES for pair in ours.tolist()], bool)
    if not same_strand and len(doubtful := names[is_swapped & is_palindrome]):
        raise ValueError(
            f"{len(doubtful):,} A/T or C/G variant(s) have their alleles swapped, or else are on "
            f"the other strand: {examples(doubtful)}. If both files are on one strand, pass "
            "--same-strand, and they will be turned."
        )
    notes = []
    if len(turned := names[is_swapped]):
        values = values.copy()
        values[turned] = 2 - values[turned]
        notes.append(
            f"Turned {len(turned):,} variant(s) to count the same allele as in the selection: "
            f"{examples(turned)}."
        )
    if len(unknown := wanted.index[~is_known]):
        notes.append(
            f"Warning: the new data does not give the alleles of {len(unknown):,} variant(s): "
            f"{examples(unknown)}. Check that it counts the effect_allele of features.csv."
        )
    return values, notes
