"""The scikit-learn estimators: parameters and fitted attributes."""
