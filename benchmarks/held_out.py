"""Does a boosted model score as well on the confirmed columns as on all? On rows held out of both.

Real tables get engineered columns and noise added, as a competitor's would have.
"""

import argparse
import warnings

import numpy as np
import pandas as pd
import xgboost
from sklearn import datasets
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.model_selection import KFold

from benchmarks import harness, needed, problems
from gpuboruta import GPUBoruta

N_ENGINEERED, N_NOISE = 60, 40
N_TRIED_BACK = 5  # the columns left out that a model on all of them leans on most


def engineered(X, rng):
    """X with sums, differences, ratios and group means of random columns, and with noise."""
    numbers, labels = X.select_dtypes("number").columns, X.select_dtypes("category").columns
    added = {}
    for k in range(N_ENGINEERED):
        a, b = (X[name] for name in rng.choice(numbers, 2, replace=False))
        made = [a + b, a - b, a * b, a / (b.abs() + 1)]
        if len(labels):
            made.append(a - a.groupby(X[rng.choice(labels)], observed=True).transform("mean"))
        added[f"made {k}"] = made[rng.integers(len(made))]
    added |= {f"noise {k}": rng.normal(size=len(X)) for k in range(N_NOISE)}
    return pd.concat([X, pd.DataFrame(added, index=X.index)], axis=1)


def tables(rng):
    for load in (datasets.load_diabetes, datasets.load_breast_cancer):
        X, y = load(return_X_y=True, as_frame=True)
        yield load.__name__.removeprefix("load_"), engineered(X, rng), y.to_numpy()
    files = {
        "telco": ("Churn", ["customerID"]),
        "credit": ("Status", []),
        "titanic": ("Survived", ["PassengerId", "Name", "Ticket", "Cabin"]),
        "bike_day": ("cnt", ["casual", "registered", "instant", "dteday"]),
    }
    for name, (target, dropped) in files.items() if problems.data_folder() else ():
        frame = pd.read_csv(problems.data_folder() / f"{name}.csv", na_values=" ")
        y, X = frame[target], frame.drop(columns=[target, *dropped])
        X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
        yield name, engineered(X, rng), pd.factorize(y)[0] if y.nunique() == 2 else y.to_numpy()
    for make in (needed.baseline, needed.chain_of_baselines, needed.checkerboard):
        X, y, _ = make(rng)
        yield make.__name__, pd.DataFrame(X).add_prefix("c"), y


def fit_and_score(X, y, train, test):
    """AUC or R2 on the `test` rows, and the model."""
    is_binary = len(np.unique(y)) == 2
    kind = xgboost.XGBClassifier if is_binary else xgboost.XGBRegressor
    settings = {"n_estimators": 150, "learning_rate": 0.05, "max_depth": 4, "max_bin": 64}
    model = kind(**settings, enable_categorical=True, importance_type="total_gain")
    model.fit(X.iloc[train], y[train])
    if is_binary:
        return roc_auc_score(y[test], model.predict_proba(X.iloc[test])[:, 1]), model
    return r2_score(y[test], model.predict(X.iloc[test])), model


def compare(X, y, n_folds=4):
    """Means over folds: columns confirmed; scores on all, on those, and with the best put back."""
    found = []
    for fold, split in enumerate(KFold(n_folds, shuffle=True, random_state=0).split(X)):
        train = split[0]
        confirmed = GPUBoruta(random_state=fold).fit(X.iloc[train], y[train]).support_
        on_all, model = fit_and_score(X, y, *split)
        topped_up = confirmed.copy()
        topped_up[np.argsort(model.feature_importances_ * ~confirmed)[-N_TRIED_BACK:]] = True
        others = [fit_and_score(X.loc[:, mask], y, *split)[0] for mask in (confirmed, topped_up)]
        found.append([confirmed.sum(), on_all, *others])
    names = ("confirmed", "on_all", "on_confirmed", "with_five_put_back")
    return {"columns": X.shape[1]} | dict(zip(names, np.mean(found, axis=0).round(4), strict=True))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--save", action="store_true", help="write results/held_out.json")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    results = {}
    for name, X, y in tables(np.random.default_rng(0)):
        results[name] = compare(X, y)
        print(
            f"{name:20}",
            *(f"{key} {value:<8g}" for key, value in results[name].items()),
            flush=True,
        )
    if args.save:
        harness.save("held_out", results)


if __name__ == "__main__":
    main()
