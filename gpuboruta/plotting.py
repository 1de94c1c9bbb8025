"""Matplotlib plots of fitted selectors."""
