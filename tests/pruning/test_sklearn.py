"""scikit-learn's own checks."""

import pytest
from sklearn.linear_model import Ridge
from sklearn.utils import estimator_checks

from gpuboruta import ForwardSelectorCV, RecursiveEliminationCV

pytestmark = pytest.mark.usefixtures("few_trees")
QUICK = {"cv": 2, "step": 50, "n_jobs": 1}


@estimator_checks.parametrize_with_checks(
    [
        RecursiveEliminationCV(**QUICK),
        ForwardSelectorCV(**QUICK),
        ForwardSelectorCV(Ridge(), **QUICK),
    ]
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kind", [RecursiveEliminationCV, ForwardSelectorCV])
@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_dataframe_column_names_consistency,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
        estimator_checks.check_set_output_transform,
    ],
)
@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
def test_names_and_set_output(kind, check):
    check(kind.__name__, kind(**QUICK))
