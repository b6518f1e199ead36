"""What a fitted model is, declares and returns, and how to fit it again."""
