"""What the selected columns do: the size and sign of an effect, and the class that one marks.

This runs on the host, for few columns. Arrays have the rows of X on their last axis.
"""
