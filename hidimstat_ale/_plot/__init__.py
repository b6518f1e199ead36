"""The only code that imports matplotlib or seaborn. It is loaded on first use."""
