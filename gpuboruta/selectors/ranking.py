"""The order in which a fitted `GPUBoruta` lists its features, and their ranks."""

import numpy as np

from gpuboruta.needed.search import Needed

# The values of `ranking_`, as in BorutaPy. The rejected count up from the last.
SELECTED, TENTATIVE, BEST_REJECTED = 1, 2, 3


def ranks(
    selected: np.ndarray, is_in_doubt: np.ndarray, importances: np.ndarray, scores: np.ndarray
) -> np.ndarray:
    """`ranking_`. A feature `is_in_doubt` if it is tentative, or confirmed but not needed."""
    ranking = np.select([selected, is_in_doubt], [SELECTED, TENTATIVE], BEST_REJECTED)
    by_importance = np.lexsort((-scores, -importances))
    rejected = by_importance[ranking[by_importance] == BEST_REJECTED]
    ranking[rejected] += np.arange(len(rejected))
    return ranking


def best_first(
    ranking: np.ndarray,
    confirmed: np.ndarray,
    needed: Needed | None,
    importances: np.ndarray,
    scores: np.ndarray,
) -> np.ndarray:
    """Column positions by rank. Within one: the needed in order, the confirmed, and the rest."""
    precedence = np.where(confirmed, 0, 1)
    if needed is not None:
        kept = needed.order[: needed.count]
        precedence[kept] = np.arange(-len(kept), 0)
    return np.lexsort((-scores, -importances, precedence, ranking))
