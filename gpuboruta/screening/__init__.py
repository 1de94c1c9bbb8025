"""The screens: score tests that nominate columns and shadows for the trees, and give the p-values.

`plan.py` lists the searches, and `run.py` runs them.
"""
