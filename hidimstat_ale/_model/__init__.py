"""What a fitted model is, declares and returns."""
