"""From many features to a few: paths of subsets, ranked and scored inside fixed folds."""
