"""The null model: what y would look like if no column mattered, given how the rows are related.

Arrays here have the rows of X on their last axis.
"""
