"""The only code that evaluates a model."""
