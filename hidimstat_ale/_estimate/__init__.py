"""The estimator itself: NumPy in, NumPy out."""
