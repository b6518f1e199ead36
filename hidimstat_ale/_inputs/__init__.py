"""Read and check what the user passes: data, features, model and options."""
