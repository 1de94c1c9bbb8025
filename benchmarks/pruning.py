"""Time pruning beside felimination, with the same XGBoost settings, folds and sizes.

Each selection is judged by one plain XGBoost model on fresh rows. `--save` updates only the cases
that were run. `--madelon` and `--engineered` run GPUBoruta and then elimination, and score rows
that neither saw.
"""

import argparse
import json
import time
import warnings
from itertools import product

import numpy as np
from sklearn.metrics import roc_auc_score, root_mean_squared_error
from sklearn.model_selection import KFold, StratifiedKFold, train_test_split
from sklearn.pipeline import make_pipeline
from xgboost import XGBClassifier, XGBRegressor

from benchmarks import engineered, harness, problems
from gpuboruta import ForwardSelectorCV, GPUBoruta, RecursiveEliminationCV
from gpuboruta.pruning.tree_training import tree_settings

INPUTS = {
    "wide": (problems.modules, 200, 1200),
    "tall": (problems.tall, 20_000, 50),
    "wider": (problems.modules, 200, 10_000),
    "taller": (problems.tall, 50_000, 200),
}
FRESH_ROWS = 10_000
JUDGE = {"max_depth": 4, "learning_rate": 0.1, "reg_lambda": 10, "min_child_weight": 3}
JUDGE |= {"max_bin": 64, "max_cat_to_onehot": 4, "enable_categorical": True, "n_jobs": 1}
# Coarser paths where felimination would otherwise take many minutes.
PATHS = {
    "gain": {"step": 0.2},
    "permutation": {"step": 0.5},
    "mrmr": {"step": 0.2, "max_features_to_select": 12},
}


def plain_trees(n_rows, **others):
    """Our trees without their stages. On many rows a fixed `gamma` is both faster and better."""
    gamma = min(n_rows / 10_000, 2.0) if n_rows >= 2500 else 0
    return XGBClassifier(**tree_settings(n_rows), gamma=gamma, n_jobs=1, **others)


def ours(method, n_rows, **shared):
    if method == "mrmr":
        return ForwardSelectorCV(importance_getter="mrmr", **shared)
    getter = "auto" if method == "gain" else method
    return RecursiveEliminationCV(importance_getter=getter, **shared)


def felimination(method, n_rows, **shared):
    from felimination.mrmr import MRMRCV
    from felimination.rfe import FeliminationRFECV, PermutationImportanceRFECV

    kind = {"gain": FeliminationRFECV, "permutation": PermutationImportanceRFECV, "mrmr": MRMRCV}
    trees = plain_trees(n_rows, importance_type="total_gain")
    return kind[method](trees, **shared)


SELECTORS = {"gpuboruta": ours, "felimination": felimination}


def run_one(name, input_name, method, seed):
    make, n, p = INPUTS[input_name]
    X, y, _ = make(seed, n + FRESH_ROWS, p)
    cv = StratifiedKFold(5, shuffle=True, random_state=seed)
    selector = SELECTORS[name](method, n, cv=cv, n_jobs=-1, random_state=seed, **PATHS[method])
    selector.fit(X[:60, :3], y[:60])  # Starts the workers and loads the libraries.
    start = time.perf_counter()
    selector.fit(X[:n], y[:n])
    seconds = time.perf_counter() - start
    kept = X[:, selector.support_]
    judge = plain_trees(n).fit(kept[:n], y[:n])
    return {
        "seconds": round(seconds, 2),
        "sizes": len(selector.cv_results_["n_features"]),
        "kept": kept.shape[1],
        "cv_score": round(float(max(selector.cv_results_["mean_test_score"])), 4),
        "fresh_accuracy": round(judge.score(kept[n:], y[n:]), 4),
        "fresh_auc": round(roc_auc_score(y[n:], judge.predict_proba(kept[n:])[:, 1]), 4),
    }


def madelon(seed):
    X, y, _ = problems.madelon()
    X, X_new, y, y_new = train_test_split(X, y, test_size=600, stratify=y, random_state=seed)
    steps = GPUBoruta(random_state=seed), RecursiveEliminationCV(random_state=seed)
    model = make_pipeline(*steps).fit(X, y)
    return {"kept": model[-1].n_features_, "fresh_accuracy": round(model.score(X_new, y_new), 4)}


def held_out_score(model, X, y):
    """RMSE of a quantity, or ROC AUC."""
    if y.dtype.kind == "f":
        return root_mean_squared_error(y, model.predict(X))
    return roc_auc_score(y, model.predict_proba(X)[:, 1])


def judged(X, y, train, test):
    """The held-out score of a model that owes nothing to the pruner's trees."""
    kind = XGBRegressor if y.dtype.kind == "f" else XGBClassifier
    model = kind(**JUDGE, n_estimators=150 if kind is XGBRegressor else 60)
    return held_out_score(model.fit(X.iloc[train], y[train]), X.iloc[test], y[test])


def behind_gpuboruta(X, y, seed, n_folds=5):
    """The first `n_folds` of five outer folds, with engineered columns and default settings."""
    X = engineered.add_engineered(X, seed)
    cv = (KFold if y.dtype.kind == "f" else StratifiedKFold)(5, shuffle=True, random_state=seed)
    kept, scores = [], []
    for train, test in list(cv.split(X, y))[:n_folds]:
        steps = GPUBoruta(random_state=seed), RecursiveEliminationCV(random_state=seed)
        model = make_pipeline(*steps).fit(X.iloc[train], y[train])
        names = model.get_feature_names_out()
        kept.append(len(names))
        own = held_out_score(model, X.iloc[test], y[test])
        scores.append([judged(X, y, train, test), judged(X[names], y, train, test), own])
    means = np.mean(scores, axis=0).round(4).tolist()
    return {"kept": kept} | dict(zip(("all_columns", "kept_columns", "pruner"), means, strict=True))


def cases(args):
    for seed in args.seeds:
        if args.madelon:
            yield f"madelon seed {seed}", madelon(seed)
            continue
        if args.engineered:
            for name, (X, y) in engineered.tables().items():
                yield f"engineered {name} seed {seed}", behind_gpuboruta(X, y, seed)
            continue
        for input_name, method, name in product(args.inputs, args.methods, args.selectors):
            outcome = run_one(name, input_name, method, seed)
            yield f"{input_name} {method} seed {seed} {name}", outcome


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for option, choices in (("inputs", INPUTS), ("methods", PATHS), ("selectors", SELECTORS)):
        parser.add_argument(f"--{option}", nargs="+", choices=choices, default=list(choices))
    parser.set_defaults(inputs=["wide", "tall"])
    parser.add_argument("--seeds", nargs="+", type=int, default=[0])
    parser.add_argument("--madelon", action="store_true", help="needs GPUBORUTA_DATA")
    parser.add_argument("--engineered", action="store_true", help="more tables with GPUBORUTA_DATA")
    parser.add_argument("--save", action="store_true", help="update results/pruning.json")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    saved = harness.RESULTS / "pruning.json"
    for case, outcome in cases(args):
        print(f"{case:40}", *(f"{key}={value}" for key, value in outcome.items()), flush=True)
        if args.save:
            earlier = json.loads(saved.read_text())["results"] if saved.exists() else {}
            results = dict(sorted((earlier | {case: outcome}).items()))
            harness.save("pruning", results, ["felimination"])


if __name__ == "__main__":
    main()
