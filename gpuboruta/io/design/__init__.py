"""The columns' roles: outcome, covariates, groups and weights, given or implied."""
