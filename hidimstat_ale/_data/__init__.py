"""Read and check what the user passes: tables, columns, features and options."""
