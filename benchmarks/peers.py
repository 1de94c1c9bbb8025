"""One adapter for each selector, set up as its own README shows, on all cores.

An adapter takes X and y and returns a function that runs the fit and gives the selected mask,
so that imports and conversions stay out of the timing. Peers are optional installs.
"""

import os
import sys

import numpy as np
import pandas as pd


class Unsupported(Exception):
    """The selector cannot do this kind of problem."""


def _is_quantity(y):
    return y.dtype.kind == "f"


def _numbers(X):
    """What a user must do for a peer that takes complete float arrays only."""
    if isinstance(X, pd.DataFrame):
        X = X.apply(lambda c: c.factorize()[0] if c.dtype.kind == "O" else pd.to_numeric(c))
        return X.fillna(0).to_numpy(np.float32)
    return X


def _forest(y):
    from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

    if _is_quantity(y):
        # The classifier's column sampling: the regressor's default would take hours.
        return RandomForestRegressor(n_jobs=-1, max_depth=5, max_features="sqrt")
    return RandomForestClassifier(n_jobs=-1, max_depth=5, class_weight="balanced")


def _support(selector, X, y):
    return lambda: selector.fit(X, y).support_


def gpuboruta(X, y, **params):
    from gpuboruta import GPUBoruta

    return _support(GPUBoruta(device="cpu", random_state=0, **params), X, y)


def gpuboruta_classic(X, y):
    return gpuboruta(X, y, rule="classic")


def baseline(X, y):
    """Another checkout of gpuboruta, in the folder that GPUBORUTA_BASELINE names."""
    sys.path.insert(0, os.environ["GPUBORUTA_BASELINE"])
    return gpuboruta(X, y)


def greedyboruta(X, y):
    from greedyboruta import GreedyBorutaPy

    selector = GreedyBorutaPy(_forest(y), n_estimators="auto", n_jobs=-1, random_state=0)
    return _support(selector, _numbers(X), y)


def borutapy(X, y):
    from boruta import BorutaPy

    return _support(BorutaPy(_forest(y), n_estimators="auto", random_state=0), _numbers(X), y)


def bankai(X, y, greedy=True):
    from bankai_boruta import BankaiBoruta

    if _is_quantity(y):
        raise Unsupported
    return _support(BankaiBoruta(greedy=greedy, random_state=0), _numbers(X), y)


def bankai_classic(X, y):
    return bankai(X, y, greedy=False)


def boruta_fru(X, y):
    from boruta_fru import Boruta

    frame = pd.DataFrame(_numbers(X), dtype=float).rename(columns=str)
    target = pd.Series(y) if _is_quantity(y) else pd.Series(y.astype(str), dtype="category")

    def run():
        selector = Boruta(seed=0)
        selector.fit(frame, target)
        return np.asarray(selector.final_decision()) == "Confirmed"

    return run


# Each selector's adapter and the distribution that holds it.
SELECTORS = {
    "gpuboruta": (gpuboruta, "gpuboruta"),
    "gpuboruta-classic": (gpuboruta_classic, "gpuboruta"),
    "baseline": (baseline, "gpuboruta"),
    "greedyboruta": (greedyboruta, "greedyboruta"),
    "bankai": (bankai, "bankai-boruta"),
    "bankai-classic": (bankai_classic, "bankai-boruta"),
    "borutapy": (borutapy, "Boruta"),
    "boruta-fru": (boruta_fru, "boruta-fru"),
}
