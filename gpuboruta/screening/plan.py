"""The searches that a fit makes, in order, with their shares of the error rate.

The shares of a plan add up to at most 1. docs/method.md describes the searches.
"""

from gpuboruta.backend.budget import Budget
from gpuboruta.screening.screen import Detail
from gpuboruta.screening.searches.alone import Alone
from gpuboruta.screening.searches.beside import BesidePredictors, Pass
from gpuboruta.screening.searches.deep_trees import DeepTrees
from gpuboruta.screening.searches.differences import Differences
from gpuboruta.screening.searches.exact_values import ExactValues
from gpuboruta.screening.searches.pairs import Pairs
from gpuboruta.screening.searches.unbinned import Unbinned
from gpuboruta.screening.state import Search

ALONE_SHARE = 0.5  # Most columns that matter show it alone.
# Small, as what only these find is rare. A share of 0.04 costs 3.2 of evidence.
PAIR_SHARE = DEEP_TREES_SHARE = 0.04


def usual_plan(searches_pairs: bool, budget: Budget) -> list[Search]:
    passes = (
        Pass(0.17, Detail.CODES, Detail.CODES, partner_share=0.08, effort=1),
        Pass(0.03, Detail.CURVE, Detail.CURVE, partner_share=0.015, effort=3 / 16),
        Pass(0.01, Detail.CURVE, Detail.CURVE, partner_share=0.005, effort=1 / 16),
    )
    return [
        Alone(ALONE_SHARE, spread_detail=Detail.CODES),
        Unbinned(0.03),
        ExactValues(0.03),
        Differences(0.03),
        ExactValues(0.01, is_beside_predictors=True),
        Differences(0.01, is_beside_predictors=True),
        *[Pairs(PAIR_SHARE)] * searches_pairs,
        BesidePredictors(passes),
        DeepTrees(DEEP_TREES_SHARE, budget),
    ]


def genotype_plan(searches_pairs: bool, budget: Budget) -> list[Search]:
    """Variants act by the allele, and linkage gives each near-copies, so fewer shapes are tried."""
    passes = (
        Pass(0.2, Detail.TREND, None, partner_share=0.08, effort=0),
        Pass(0.03, Detail.TREND, None, partner_share=0.015, effort=0),
        Pass(0.01, Detail.TREND, None, partner_share=0.005, effort=0),
    )
    return [
        Alone(ALONE_SHARE, spread_detail=Detail.TREND),
        ExactValues(0.03),
        *[Pairs(PAIR_SHARE)] * searches_pairs,
        BesidePredictors(passes),
        DeepTrees(DEEP_TREES_SHARE, budget),
    ]
