"""`gpuboruta demo`: real measurements, hidden among noise."""

from argparse import Namespace

import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer

from gpuboruta.cli.analysis import Analysis
from gpuboruta.io import Dataset, Note
from gpuboruta.report.folder import check_folder

N_NOISE = 1000  # far more than the real columns, and few enough for a quick run
NOISE = "noise "  # the start of their names


def load_demo() -> tuple[pd.DataFrame, pd.Series]:
    """The Wisconsin breast cancer data that scikit-learn ships, with columns of noise mixed in."""
    data, rng = load_breast_cancer(as_frame=True), np.random.default_rng(0)
    noise = pd.DataFrame(rng.normal(size=(len(data.target), N_NOISE))).add_prefix(NOISE)
    X = data.data.join(noise).sample(frac=1, axis=1, random_state=rng)
    return X, pd.Series(data.target_names[data.target], name="diagnosis")


def run(args: Namespace) -> int:
    if args.out is not None:
        check_folder(args.out, args.overwrite)
    X, y = load_demo()
    is_noise = X.columns.str.startswith(NOISE)
    about = (
        f"{(~is_noise).sum()} real measurements of {len(X)} breast tumours (Wolberg, Street and "
        f"Mangasarian, 1995), mixed with {N_NOISE:,} columns of noise."
    )
    dataset = Dataset(
        X=X,
        y=y,
        covariates=None,
        groups=None,
        sample_weight=None,
        sample_ids=None,
        features=pd.DataFrame({"feature": X.columns}),
        target="diagnosis",
        exclusions={},
        notes=[Note(about)],
        files=[],
    )
    analysis = Analysis(args)
    result = analysis.select(dataset)
    analysis.finish(result)
    confirmed = result.selector.support_
    print(
        f"\nConfirmed: {confirmed[~is_noise].sum()} of the {(~is_noise).sum()} real measurements, "
        f"and {confirmed[is_noise].sum()} of the {N_NOISE:,} noise columns. On average, up to "
        f"{result.selector.fdr:.0%} of the confirmed may be false."
    )
    return 0
