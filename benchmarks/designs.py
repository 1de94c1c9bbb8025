"""Studies that fool a naive fit. Each gives X, y, the number of leading true columns, and the
arguments of `fit` that set it right."""

import numpy as np
import pandas as pd


def batch_effect(rng):
    batch = rng.integers(4, size=400)
    X = rng.normal(size=(400, 200))
    X[:, 3:23] += rng.normal(size=(4, 20))[batch] + batch[:, None]
    y = rng.logistic(batch - 1.5 + 1.2 * X[:, :3].sum(axis=1)) > 0
    return X, y, 3, {"covariates": pd.Series(batch).map("batch {}".format)}


def curved_age_effect(rng):
    age = rng.uniform(20, 80, 1000)
    curve = ((age - 50) / 15) ** 2
    X = (rng.random((1000, 200)) < 0.3).astype(float)
    X[:, 3:40] = rng.random((1000, 37)) < 0.1 + 0.15 * curve[:, None]
    X[:, 40:60] = rng.normal(curve[:, None], size=(1000, 20))
    return X, rng.normal(2 * curve + X[:, :3].sum(axis=1)), 3, {"covariates": age}


def stepped_covariates(rng):
    doses = rng.random((2000, 3))
    X = rng.normal(size=(2000, 60))
    X[:, 3:33] = rng.random((2000, 30)) < np.where(doses > 0.57, 0.9, 0.05).repeat(10, axis=1)
    y = rng.normal((doses > 0.57) @ [4, 3, 2] + 0.3 * X[:, :3].sum(axis=1))
    return X, y, 3, {"covariates": doses}


def batch_changes_spread(rng):
    batch = rng.random(1000) < 0.2
    X = (rng.random((1000, 200)) < 0.3).astype(float)
    X[:, 3:100] = rng.random((1000, 97)) < np.where(batch, 0.4, 0.02)[:, None]
    y = rng.normal(3 * batch + X[:, :3].sum(axis=1), np.where(batch, 5, 1))
    return X, y, 3, {"covariates": batch}


def interacting_covariates(rng):
    age, male = rng.uniform(-1, 1, 1500), rng.random(1500) < 0.5
    risk = np.where(male, age, -age)
    X = rng.normal(size=(1500, 100))
    X[:, 3:30] += risk[:, None]
    y = rng.normal(2 * risk + 0.4 * X[:, :3].sum(axis=1))
    return X, y, 3, {"covariates": pd.DataFrame({"age": age, "male": male})}


def ancestry(rng):
    components = rng.normal(size=(300, 10))
    X = rng.binomial(2, 1 / (1 + np.exp(components @ rng.normal(0, 0.3, (10, 1000)))))
    y = rng.normal(components[:, :3].sum(axis=1) + X[:, :3].sum(axis=1))
    return X, y, 3, {"covariates": components}


def logistic_covariates(rng):
    covariates = rng.normal(size=(2000, 5))
    index = covariates.sum(axis=1)
    X = rng.logistic(index[:, None] - 2, size=(2000, 60)) > 0
    X[:, :3] = rng.random((2000, 3)) < 0.5
    y = rng.logistic(1.5 * index - 4 + 1.5 * X[:, :3].sum(axis=1)) > 0
    return X, y, 3, {"covariates": covariates}


def bent_covariates(rng):
    covariates = rng.normal(size=(2000, 4))
    gap = abs(covariates[:, 0] - covariates[:, 1])
    X = rng.normal(size=(2000, 60))
    X[:, 3:40] = rng.logistic(2 * gap[:, None] - 3, size=(2000, 37)) > 0
    return X, rng.normal(2 * gap + 0.3 * X[:, :3].sum(axis=1)), 3, {"covariates": covariates}


def drifting_visits(rng):
    walks = rng.normal(size=(40, 20, 61)).cumsum(axis=1).reshape(800, 61)
    X = walks[:, :60]
    return X, walks[:, 60] + X[:, :2].sum(axis=1), 2, {"groups": np.arange(800) // 20}


def paired_samples_of_cells(rng):
    """Each donor gives a control and a treated sample, always in that order, of 20 cells each."""
    sample = np.arange(1200) // 20
    X = rng.normal(rng.normal(size=(60, 60))[sample])
    X[:, :2] += 2 * (sample % 2)[:, None]
    return X, sample % 2, 2, {"groups": sample // 2}


def label_per_subject(rng):
    subject = np.repeat(np.arange(30), 10)
    y = (np.arange(30) % 2)[subject]
    X = rng.normal(size=(300, 60))
    X[:, 2:30] = rng.normal(size=(30, 28))[subject]
    X[:, :2] += 3 * y[:, None]
    return X, y, 2, {"groups": subject}


def unequal_families(rng):
    family = rng.permutation(np.repeat(np.arange(60), rng.geometric(1 / 15, 60)))
    X = rng.normal(size=(len(family), 100))
    X[:, 3:50] = 0.3 * X[:, 3:50] + rng.normal(size=(60, 47))[family]
    y = rng.normal(1.5 * rng.normal(size=60)[family] + 0.5 * X[:, :3].sum(axis=1))
    return X, y, 3, {"groups": family}


def cells_of_donors(rng):
    donor = np.repeat(np.arange(24), rng.integers(20, 200, 24))
    y = (np.arange(24) % 2)[donor]
    X = rng.normal(rng.normal(0, 0.3, (24, 100))[donor])
    X[:, :3] += y[:, None]
    return X, y, 3, {"groups": [f"donor {k}" for k in donor]}


def groups_and_covariates(rng):
    X, y, n_true, design = unequal_families(rng)
    dose = rng.normal(size=len(y))
    X[:, 50:70] += dose[:, None]
    return X, y + 2 * dose, n_true, design | {"covariates": dose}


def biased_sample(rng):
    X = rng.normal(size=(4000, 60))
    X[:, 3:13] = X[:, 3:4] + 0.5 * X[:, 3:13]
    y = rng.normal(0.5 * X[:, :3].sum(axis=1))
    chance = np.where(X[:, 3] * y > 0, 0.8, 0.2)
    drawn = rng.random(4000) < chance
    return X[drawn], y[drawn], 3, {"sample_weight": 1 / chance[drawn]}


def oversampled_stratum(rng):
    X = rng.normal(size=(1500, 60))
    rare = rng.random(1500) < 0.1
    X[:, 3:30] = rare[:, None] ^ (rng.random((1500, 27)) < 0.05)
    return X, rng.normal(0.5 * X[:, :3].sum(axis=1)), 3, {"sample_weight": np.where(rare, 10, 1)}


def heavy_rows(rng):
    X, log_weight = rng.normal(size=(2000, 60)), rng.normal(size=2000)
    X[:, 3:30] += 2 * log_weight[:, None]
    return X, rng.normal(0.5 * X[:, :3].sum(axis=1)), 3, {"sample_weight": np.exp(log_weight)}


def censored(rng):
    """Ten columns follow the length of follow-up, and so the observed time, but not the risk."""
    X = rng.normal(size=(600, 100))
    X[:, 3:13] = X[:, 3:4] + 0.5 * X[:, 3:13]
    death = rng.exponential(np.exp(-0.6 * X[:, :3].sum(axis=1)))
    follow_up = rng.exponential(np.exp(1.5 * X[:, 3]))
    y = np.rec.fromarrays([death <= follow_up, np.minimum(death, follow_up)], names="event,time")
    return X, y, 3, {}


def censored_with_covariates(rng):
    covariates = rng.normal(size=(3000, 3))
    index = covariates.sum(axis=1)
    X = rng.normal(size=(3000, 60))
    X[:, 3:40] = rng.logistic(index[:, None] - 2, size=(3000, 37)) > 0
    death = rng.exponential(np.exp(-index - 0.3 * X[:, :3].sum(axis=1)))
    follow_up = rng.exponential(2, 3000)
    y = np.rec.fromarrays([death <= follow_up, np.minimum(death, follow_up)], names="event,time")
    return X, y, 3, {"covariates": covariates}


def two_dozen_samples(rng):
    X, y = rng.normal(size=(24, 2000)), rng.permutation(24) < 12
    X[:, :10] += 6 * y[:, None]
    return X, y, 10, {"covariates": rng.integers(2, size=24)}


def five_cases(rng):
    X, y = rng.normal(size=(1000, 200)), rng.permutation(1000) < 5
    X[:, :10] += 5 * y[:, None]
    return X, y, 10, {"sample_weight": rng.uniform(0.9, 1.1, 1000)}


def few_case_donors(rng):
    donor = np.arange(900) // 30
    y = (rng.permutation(30) < 4)[donor]
    X = rng.normal(rng.normal(size=(30, 200))[donor])
    X[:, :4] += 8 * y[:, None]
    return X, y, 4, {"groups": donor}


def panel_by_date(rng):
    walks = rng.normal(size=(100, 8, 41)).cumsum(axis=0).reshape(800, 41) / 5
    X = np.c_[rng.normal(size=(800, 3)), walks[:, 1:]]
    return X, X[:, :3].sum(axis=1) + walks[:, 0], 3, {"groups": np.arange(800) % 8}


def crossing_hazards(rng):
    arm, X = rng.integers(2, size=600), rng.normal(size=(600, 100))
    death = np.where(arm, rng.weibull(4, 600), rng.weibull(0.5, 600) / 3)
    death *= np.exp(-0.4 * X[:, :3].sum(axis=1))
    X[:, 3:] += 2 * arm[:, None]
    follow_up = rng.exponential(3, 600)
    y = np.rec.fromarrays([death <= follow_up, np.minimum(death, follow_up)], names="event,time")
    return X, y, 3, {"covariates": arm}


DESIGNS = [value for name, value in list(globals().items()) if callable(value) and name[0] != "_"]
_HARMLESS = (oversampled_stratum, heavy_rows, two_dozen_samples, five_cases)
FOOL_A_NAIVE_FIT = [design for design in DESIGNS if design not in _HARMLESS]
