"""Boruta itself: shadows, trees, hits and decisions. `rounds.py` has the loop."""
