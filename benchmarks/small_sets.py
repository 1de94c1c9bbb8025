"""keep="needed" beside what Kagglers use, on tables with engineered columns: size, score and time.

usage: python -m benchmarks.small_sets [--methods ...] [--tables ...] [--folds 4] [--repeats 2]
Each method selects on the training rows. One LightGBM model, stopped early on a fifth of those
rows, then scores its columns on the held-out rows. powershap pins a shap that NumPy 2 breaks:
pip install powershap && pip install --upgrade shap
"""

import argparse
import time
import warnings

import lightgbm
import numpy as np
from sklearn.metrics import roc_auc_score, root_mean_squared_error
from sklearn.model_selection import KFold, RepeatedKFold

from benchmarks import engineered, harness
from gpuboruta import GPUBoruta

N_TOP = 25
N_NULL_FITS = 20


def is_class(y):
    return y.dtype.kind != "f"


def model_for(y, **params):
    kind = lightgbm.LGBMClassifier if is_class(y) else lightgbm.LGBMRegressor
    return kind(verbose=-1, importance_type="gain", random_state=0, **params)


def small_model(X, y):
    return model_for(y, n_estimators=60, num_leaves=15).fit(X, y)


def needed(X, y):
    return GPUBoruta(keep="needed", random_state=0).fit(X, y).support_


def relevant(X, y):
    return GPUBoruta(random_state=0).fit(X, y).support_


def null_importances(X, y):
    """Columns whose gain beats that of 95% of the fits on a shuffled y (Altmann et al., 2010)."""
    rng = np.random.default_rng(0)
    nulls = [small_model(X, rng.permutation(y)).feature_importances_ for _ in range(N_NULL_FITS)]
    return small_model(X, y).feature_importances_ > np.percentile(nulls, 95, axis=0)


def top_by_shap(X, y):
    sizes = np.abs(small_model(X, y).predict(X, pred_contrib=True)[:, :-1]).mean(axis=0)
    return sizes >= np.sort(sizes)[-N_TOP]


def powershap(X, y):
    from powershap import PowerShap

    categories = X.select_dtypes("category")
    numbers = X.assign(**{name: values.cat.codes for name, values in categories.items()})
    numbers = numbers.fillna(numbers.median())
    model = model_for(y, n_estimators=60, num_leaves=15)
    return PowerShap(model, show_progress=False).fit(numbers, y).get_support()


def everything(X, y):
    return np.ones(X.shape[1], bool)


METHODS = {
    method.__name__: method
    for method in (everything, relevant, needed, null_importances, top_by_shap, powershap)
}


def held_out_score(X, y, train, test):
    """ROC AUC or RMSE, of the mean of three models that each stop early on their own fifth."""
    predictions = []
    for fitted, stopping in list(KFold(5, shuffle=True, random_state=0).split(train))[:3]:
        model = model_for(y, n_estimators=1000, num_leaves=12, colsample_bytree=0.7, max_bin=63)
        model.fit(
            X.iloc[train[fitted]],
            y[train[fitted]],
            eval_set=[(X.iloc[train[stopping]], y[train[stopping]])],
            callbacks=[lightgbm.early_stopping(15, verbose=False)],
        )
        rows = X.iloc[test]
        predictions.append(model.predict_proba(rows)[:, 1] if is_class(y) else model.predict(rows))
    metric = roc_auc_score if is_class(y) else root_mean_squared_error
    return metric(y[test], np.mean(predictions, axis=0))


def compare(X, y, methods, folds):
    runs = {name: [] for name in methods}
    for seed, (train, test) in enumerate(folds.split(X)):
        wide = engineered.add_engineered(X, seed)
        for name in methods:
            start = time.perf_counter()
            is_kept = METHODS[name](wide.iloc[train], y[train])
            seconds = time.perf_counter() - start
            score = (
                held_out_score(wide.loc[:, is_kept], y, train, test) if is_kept.any() else np.nan
            )
            runs[name].append((is_kept.sum(), score, seconds))
    keys = ("columns", "auc" if is_class(y) else "rmse", "seconds")
    return {
        name: dict(zip(keys, np.mean(found, axis=0).round(4).tolist(), strict=True))
        for name, found in runs.items()
    }


def main():
    tables, parser = engineered.tables(), argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--tables", nargs="+", choices=tables, default=list(tables))
    parser.add_argument("--folds", type=int, default=4)
    parser.add_argument("--repeats", type=int, default=2)
    args, results = parser.parse_args(), {}
    warnings.simplefilter("ignore")
    folds = RepeatedKFold(n_splits=args.folds, n_repeats=args.repeats, random_state=0)
    for name in args.tables:
        results[name] = compare(*tables[name], args.methods, folds)
        print(name, results[name], flush=True)
    harness.save("small_sets", results, ["lightgbm", "powershap"])


if __name__ == "__main__":
    main()
