"""From a model and data to curves and surfaces. Start at ``pipeline``."""
