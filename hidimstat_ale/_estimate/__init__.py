"""The estimator: NumPy in, NumPy out.

grid (no rows) -> rows placed on it -> their local effects -> sums -> curve or surface
"""
