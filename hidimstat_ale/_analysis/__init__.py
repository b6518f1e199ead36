"""Lead checked inputs through grids, engines and estimates to results."""
