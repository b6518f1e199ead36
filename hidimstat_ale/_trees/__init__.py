"""Exact local effects of tree models from one traversal."""
