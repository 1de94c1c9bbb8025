"""Tables with the columns that a Kaggle competitor would add, most of which are redundant."""

import numpy as np
import pandas as pd
from sklearn import datasets

from benchmarks import problems

N_BINS = 10
MAX_DRAWS = 50  # for each column wanted: a narrow table runs out of new combinations


def _binned(values):
    return pd.qcut(values, N_BINS, labels=False, duplicates="drop")


def _labels(values):
    """A blank is a level too."""
    return values.astype(str).where(values.notna(), "blank")


# What each recipe takes, "n" for a number and "c" for a category, and what it makes of them.
RECIPES = {
    "ratio": ("nn", lambda a, b: a / b.where(b != 0)),
    "product": ("nn", lambda a, b: a * b),
    "sum": ("nn", lambda a, b: a + b),
    "difference": ("nn", lambda a, b: a - b),
    "log": ("n", lambda a: np.sign(a) * np.log1p(a.abs())),
    "bin": ("n", _binned),
    "mean": ("nc", lambda a, by: a.groupby(by).transform("mean")),
    "count": ("c", lambda a: a.groupby(a).transform("size")),
    "cross": ("cc", lambda a, b: (a + " & " + b).astype("category")),
}


def add_engineered(X, seed, n_engineered=100, n_noise=50):
    """X beside columns made from its own, never from y, and columns named noise_0, noise_1, ...

    A table with fewer than two categories is grouped by the deciles of its numbers.
    """
    rng = np.random.default_rng(seed)
    numbers = X.select_dtypes("number").astype(float)
    categories = X.drop(columns=numbers.columns)
    if categories.shape[1] < 2:
        categories = categories.join(numbers.apply(_binned).add_suffix("_decile"))
    pools = {"n": numbers, "c": categories.apply(_labels)}
    added = {}
    for _ in range(MAX_DRAWS * n_engineered):
        if len(added) == n_engineered:
            break
        recipe = str(rng.choice(list(RECIPES)))
        kinds, make = RECIPES[recipe]
        if any(pools[kind].empty for kind in kinds):
            continue
        inputs = [pools[kind].iloc[:, rng.integers(pools[kind].shape[1])] for kind in kinds]
        names = [str(column.name) for column in inputs]
        if len(set(names)) == len(names):
            added["_".join([recipe, *names])] = make(*inputs)
    for k in range(n_noise):
        is_count = k % 3 == 2
        added[f"noise_{k}"] = rng.poisson(3, len(X)) if is_count else rng.normal(size=len(X))
    return pd.concat([X, pd.DataFrame(added, index=X.index)], axis=1)


def _typed(X):
    """Text as categories, which every boosting library takes."""
    return X.astype(dict.fromkeys(X.select_dtypes(exclude="number").columns, "category"))


def telco():
    X = pd.read_csv(problems.data_folder() / "telco.csv", na_values=" ")
    y = X.pop("Churn") == "Yes"
    return _typed(X.drop(columns="customerID")), y.to_numpy(int)


def credit():
    X = pd.read_csv(problems.data_folder() / "credit.csv")
    y = X.pop("Status") == "bad"
    return _typed(X), y.to_numpy(int)


def cancer():
    X, y = datasets.load_breast_cancer(return_X_y=True, as_frame=True)
    return X.rename(columns=lambda name: name.replace(" ", "_")), y.to_numpy()


def diabetes():
    X, y = datasets.load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    return X, y.to_numpy(float)


def friedman():
    X, y, _ = problems.friedman(n=3000, p=10)
    return pd.DataFrame(X).add_prefix("x"), y


def effects():
    """Twenty columns with effects of every size and shape on a class, and five with none."""
    X, y, _ = problems.tall(n=8000, p=25)
    return pd.DataFrame(X).add_prefix("x"), y


def houses():
    """Log prices from sizes, ages and categories, with an interaction and blanks."""
    n_rows, rng = 4000, np.random.default_rng(0)
    district, style = rng.integers(25, size=n_rows), rng.integers(4, size=n_rows)
    area, age = rng.lognormal(4.6, 0.4, n_rows), rng.integers(100, size=n_rows)
    plot = area * rng.lognormal(1, 0.6, n_rows)
    quality, has_garage = rng.integers(1, 11, size=n_rows), rng.integers(2, size=n_rows)
    log_price = 0.7 * np.log(area) + 0.1 * np.log(plot) + 0.05 * quality + 0.06 * has_garage
    log_price += rng.normal(0, 0.2, 25)[district] - 0.004 * age * (style > 0)
    columns = {
        "area": area,
        "plot": np.where(rng.random(n_rows) < 0.1, np.nan, plot),
        "rooms": 1 + rng.poisson(area / 30),
        "age": age,
        "quality": quality,
        "has_garage": has_garage,
        "month": rng.integers(1, 13, size=n_rows),
        "district": [f"district {k}" for k in district],
        "style": np.array(["period", "terrace", "flat", "detached"])[style],
        "agent": rng.choice(list("abcdef"), n_rows),
    }
    return _typed(pd.DataFrame(columns)), rng.normal(log_price, 0.12)


def tables():
    """Each name's (X, y), with nothing added yet. y is 0 or 1 for a class, and else a float."""
    makers = [telco, credit] if problems.data_folder() else []
    makers += [cancer, effects, diabetes, friedman, houses]
    return {make.__name__: make() for make in makers}
