"""Study designs crossed in pairs, each on normal, count and skewed columns.

A fault in one adjustment can hide until it meets another. Each study gives X, y, the number of
leading true columns, and the arguments of `fit`.
"""

from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.signal import lfilter

FEATURES = ("groups", "covariates", "weights", "survival", "order")
N_ROWS, N_COLUMNS, N_TRUE, N_GROUPS = 1200, 80, 4, 40
MEMORY = 0.97


def study(features, kind, rng):
    latent = rng.normal(size=(N_ROWS, N_COLUMNS))
    nuisance, design = np.zeros(N_ROWS), {}

    def confounded():
        """A random half of the null columns."""
        return (np.arange(N_COLUMNS) >= N_TRUE) & (rng.random(N_COLUMNS) < 0.5)

    if "groups" in features:
        groups = rng.choice(N_GROUPS, N_ROWS, p=rng.dirichlet([3] * N_GROUPS))
        design["groups"] = groups = np.sort(groups) if rng.random() < 0.5 else groups
        latent += rng.normal(size=(N_GROUPS, N_COLUMNS))[groups] * confounded()
        nuisance += rng.normal(size=N_GROUPS)[groups]
    if "covariates" in features:
        age, batch = rng.uniform(-1, 1, N_ROWS), rng.integers(4, size=N_ROWS)
        if "groups" in features:
            age = age[design["groups"]]
        design["covariates"] = pd.DataFrame({"age": age, "batch": batch.astype(str)})
        effect = 1.5 * age**2 + age + 0.5 * batch - 1.25
        latent += effect[:, None] * confounded()
        nuisance += effect
    if "weights" in features:
        log_weight = rng.normal(0, 0.7, N_ROWS)
        design["sample_weight"] = np.exp(log_weight)
        latent += log_weight[:, None] * confounded()
    if "order" in features:
        innovations = rng.normal(0, (1 - MEMORY**2) ** 0.5, (N_ROWS, 1 + N_COLUMNS))
        drifts = lfilter([1], [1, -MEMORY], innovations, axis=0)
        latent += 1.5 * drifts[:, 1:] * confounded()
        nuisance += drifts[:, 0]

    y = 0.4 * latent[:, :N_TRUE].sum(axis=1) + nuisance
    if "survival" in features:
        death, follow_up = rng.exponential(np.exp(-y)), rng.exponential(2 * np.exp(latent[:, -1]))
        y = np.rec.fromarrays([death <= follow_up, np.minimum(death, follow_up)])
    else:
        y = rng.normal(y)
    if kind == "counts":
        return rng.poisson(np.exp(np.minimum(0.7 * latent, 8))), y, N_TRUE, design
    return np.exp(latent) if kind == "skewed" else latent, y, N_TRUE, design


CROSSED = {
    f"{first} x {second}, {kind}": partial(study, (first, second), kind)
    for first, second in combinations(FEATURES, 2)
    for kind in ("normal", "counts", "skewed")
}
