"""Confirmed variants, clumped into loci by their distance and their linkage."""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from gpuboruta.backend.arrays import chunks
from gpuboruta.data.containers import Table
from gpuboruta.data.genome import chromosome_key, is_placed
from gpuboruta.report.correlation import BLOCK, MAX_FEATURES, unit_ranks

NEAR = 250_000  # base pairs: PLINK's window for clumping (Purcell et al., 2007)
# Linkage reaches megabases in crosses and breeds. Past this it is likelier to be ancestry.
FARTHEST_LINKAGE = 10_000_000
MIN_R_SQUARED = 0.1  # the usual bound for calling two lead variants independent
MIN_CHI_SQUARE = 20  # r squared times the samples, so that few samples link nothing by chance
N_REPRESENTATIVES = 16  # the best variants of a stretch, which stand for it
# Of the lead's row in features.csv.
LEAD_COLUMNS = (
    *("pvalue", "qvalue", "effect", "effect_se"),
    *("effect_allele", "other_allele", "effect_allele_frequency", "effect_measure"),
    *("direction", "why_no_effect"),
)


def number_loci(X: Table, variants: pd.DataFrame, rows: np.ndarray) -> pd.Series:
    """Each variant's locus, counted from 1 in the order of their best variants.

    `variants` are indexed by their column of X, best first, and have a chromosome and a position.
    """
    placed = is_placed(variants["chromosome"], variants["position"])
    codes, _ = pd.factorize(variants["chromosome"].map(chromosome_key))
    chromosome = np.where(placed, codes, -1)
    position = np.where(placed, variants["position"].astype(float), np.nan)
    locus = _merge_neighbours(np.arange(len(variants)), chromosome, position)
    rank_in_stretch = pd.Series(locus).groupby(locus).cumcount().to_numpy()
    leaders = np.flatnonzero(rank_in_stretch < N_REPRESENTATIVES)[:MAX_FEATURES]
    ranks = unit_ranks(X, variants.index.to_numpy()[leaders], rows)
    first, second = _linked_pairs(ranks, chromosome[leaders], position[leaders])
    locus = _merge_pairs(locus, leaders[first], leaders[second])
    locus = _merge_neighbours(locus, chromosome, position)
    return pd.Series(pd.factorize(locus)[0] + 1, variants.index, "Int64")


def describe_loci(variants: pd.DataFrame) -> pd.DataFrame:
    """One row a locus, from the rows of the confirmed variants, best first."""
    placed = is_placed(variants["chromosome"], variants["position"])
    leads = variants.assign(position=variants["position"].astype("Int64").where(placed))
    leads = leads.drop_duplicates("locus").set_index("locus").sort_index()
    on_map = variants[placed].drop_duplicates("locus").set_index("locus")
    positions = variants[placed].groupby("locus")["position"]
    table = {
        "lead": leads["feature"],
        "chromosome": on_map["chromosome"].combine_first(leads["chromosome"]),
        "position": leads["position"],
        "start": positions.min().astype("Int64"),
        "end": positions.max().astype("Int64"),
        "n_variants": variants.groupby("locus").size(),
    }
    described = pd.DataFrame(table, leads.index).join(leads.filter(LEAD_COLUMNS))
    return described.reset_index()


def _merge_neighbours(
    locus: np.ndarray, chromosome: np.ndarray, position: np.ndarray
) -> np.ndarray:
    """Each variant's locus, once loci whose intervals overlap or are NEAR are one.

    The arrays have one entry a variant. `chromosome` is a code, and -1 if it has no place.
    """
    placed = np.flatnonzero(chromosome >= 0)
    order = placed[np.lexsort((position[placed], chromosome[placed]))]
    ends = pd.Series(position[order]).groupby(locus[order]).transform("max")
    reach = ends.groupby(chromosome[order]).cummax().to_numpy()
    before, after = order[:-1], order[1:]
    is_near = (chromosome[before] == chromosome[after]) & (position[after] <= reach[:-1] + NEAR)
    return _merge_pairs(locus, before[is_near], after[is_near])


def _linked_pairs(
    ranks: np.ndarray, chromosome: np.ndarray, position: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Pairs in linkage disequilibrium, by r squared (Hill and Robertson, 1968) of their ranks.

    `ranks` is variants x samples. A variant with no place is paired only with the one that is
    most like it, so that it joins no two loci.
    """
    least = max(MIN_R_SQUARED, MIN_CHI_SQUARE / ranks.shape[1])
    placed, numbers = chromosome >= 0, np.arange(len(ranks))
    pairs = [np.empty((0, 2), int)]
    for part in chunks(len(ranks), BLOCK):
        r_squared = (ranks[part] @ ranks.T) ** 2
        is_close = np.abs(position[part, None] - position) <= FARTHEST_LINKAGE
        is_linked = (r_squared >= least) & is_close & (chromosome[part, None] == chromosome)
        pairs.append(np.argwhere(is_linked) + np.array([part.start, 0]))
        # An unplaced variant may follow a placed one, or a better unplaced one.
        may_lead = placed | (numbers < numbers[part, None])
        r_squared *= ~placed[part, None] & may_lead
        closest = np.c_[numbers[part], r_squared.argmax(axis=1)]
        pairs.append(closest[r_squared.max(axis=1) >= least])
    first, second = np.vstack(pairs).T
    return first, second


def _merge_pairs(locus: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Each variant's locus once those of each pair of variants are one."""
    edges = locus[first], locus[second]
    graph = sparse.coo_array((np.ones(len(first)), edges), shape=(len(locus), len(locus)))
    _, component = connected_components(graph, directed=False)
    return component[locus]
