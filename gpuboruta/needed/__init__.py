"""From all the confirmed columns to the few that a model needs beside each other.

Stepwise regression on smooth curves orders them, and boosted trees add what curves cannot follow.
"""
