"""Devices, workers and trees: the only place that imports CuPy or Dask, or trains XGBoost."""
