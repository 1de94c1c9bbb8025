"""Study designs crossed in pairs, each on normal, count, skewed and rare columns.

A fault in one adjustment can hide until it meets another. Each study gives X, y, the number of
leading true columns, and the arguments of `fit`.
"""

from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.signal import lfilter

FEATURES = ("groups", "unequal groups", "covariates", "sites", "weights", "survival", "order")
ALTERNATIVES = [("groups", "unequal groups"), ("covariates", "sites")]
KINDS = ("normal", "counts", "skewed", "rare")
N_ROWS, N_COLUMNS, N_TRUE, N_GROUPS = 1200, 80, 4, 40
MEMORY = 0.97


def study(features, kind, rng):
    latent = rng.normal(size=(N_ROWS, N_COLUMNS))
    nuisance, design = np.zeros(N_ROWS), {}

    def confounded():
        """A random half of the null columns."""
        return (np.arange(N_COLUMNS) >= N_TRUE) & (rng.random(N_COLUMNS) < 0.5)

    if "groups" in features or "unequal groups" in features:
        shares = rng.dirichlet([3 if "groups" in features else 0.5] * N_GROUPS)
        groups = rng.choice(N_GROUPS, N_ROWS, p=shares)
        design["groups"] = groups = np.sort(groups) if rng.random() < 0.5 else groups
        latent += rng.normal(size=(N_GROUPS, N_COLUMNS))[groups] * confounded()
        nuisance += rng.normal(size=N_GROUPS)[groups]
    if "covariates" in features:
        age, batch = rng.uniform(-1, 1, N_ROWS), rng.integers(4, size=N_ROWS)
        if "groups" in design:
            age = age[design["groups"]]
        design["covariates"] = pd.DataFrame({"age": age, "batch": batch.astype(str)})
        effect = 1.5 * age**2 + age + 0.5 * batch - 1.25
        latent += effect[:, None] * confounded()
        nuisance += effect
    if "sites" in features:  # They move every column and y at once.
        site = rng.integers(6, size=N_ROWS)
        design["covariates"] = pd.DataFrame({"site": site.astype(str)})
        latent += (site[:, None] - 2.5) * (0.2 if kind == "rare" else 1)
        nuisance += (site - 2.5) * (0.2 if "survival" in features else 1)
    if "weights" in features:
        log_weight = rng.normal(0, 0.7, N_ROWS)
        design["sample_weight"] = np.exp(log_weight)
        latent += log_weight[:, None] * confounded()
    if "order" in features:
        innovations = rng.normal(0, (1 - MEMORY**2) ** 0.5, (N_ROWS, 1 + N_COLUMNS))
        drifts = lfilter([1], [1, -MEMORY], innovations, axis=0)
        latent += 1.5 * drifts[:, 1:] * confounded()
        nuisance += drifts[:, 0]

    flags = latent > np.quantile(latent, 0.98, axis=0)
    causes = 2 * flags if kind == "rare" else 0.4 * latent
    y = causes[:, :N_TRUE].sum(axis=1) + nuisance
    if "survival" in features:
        death, follow_up = rng.exponential(np.exp(-y)), rng.exponential(2 * np.exp(latent[:, -1]))
        y = np.rec.fromarrays([death <= follow_up, np.minimum(death, follow_up)])
    else:
        y = rng.normal(y)
    if kind == "rare":
        return flags.astype(float), y, N_TRUE, design
    if kind == "counts":
        return rng.poisson(np.exp(np.minimum(0.7 * latent, 8))), y, N_TRUE, design
    return np.exp(latent) if kind == "skewed" else latent, y, N_TRUE, design


CROSSED = {
    f"{first} x {second}, {kind}": partial(study, (first, second), kind)
    for first, second in combinations(FEATURES, 2)
    if (first, second) not in ALTERNATIVES
    for kind in KINDS
}
