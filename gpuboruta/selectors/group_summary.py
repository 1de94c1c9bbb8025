"""The table of a fit's feature groups."""

import numpy as np
import pandas as pd

from gpuboruta.boruta.group_selection import GroupSelection

TEST_NAMES = ("best member", "burden", "sum of squares")  # in the order of `GroupTest`


def group_names(decided: GroupSelection, feature_names: np.ndarray) -> np.ndarray:
    """A column that is in no group gives its own name."""
    groups = decided.groups
    alone = groups.members[groups.starts[len(groups.names) :]]
    return np.r_[np.fromiter(groups.names, object), feature_names[alone]]


def group_table(
    decided: GroupSelection,
    feature_names: np.ndarray,
    scores: np.ndarray,
    confirmed: np.ndarray,
    forced: np.ndarray,
    support: np.ndarray,
) -> pd.DataFrame:
    """The last four have an entry for each column. `top` may have taken back a confirmation."""
    groups, own = decided.groups, decided.selection
    is_forced = groups.count(forced) == groups.sizes
    is_confirmed = own.confirmed & (groups.count(confirmed | forced) == groups.sizes)
    masks = [is_forced, is_confirmed, own.confirmed | own.tentative]
    places = np.select(masks, [1, 0, 2], 3)
    best_first = np.lexsort((-scores[groups.members], groups.owners))
    table = {
        "group": group_names(decided, feature_names),
        "decision": np.array(["confirmed", "forced", "tentative", "rejected"])[places],
        "selected": (places < 3) & (groups.count(support) == groups.sizes),
        "n_features": groups.sizes,
        "hits": own.hits,
        "importance": own.importances,
        "pvalue": np.where(is_forced, np.nan, own.pvalues),
        "qvalue": np.where(is_forced, np.nan, own.qvalues),
        "test": np.array(TEST_NAMES)[decided.tests],
        "best_member": feature_names[groups.members[best_first[groups.starts]]],
    }
    order = np.lexsort((-own.scores, -own.importances, places))
    return pd.DataFrame(table).take(order).reset_index(drop=True)
