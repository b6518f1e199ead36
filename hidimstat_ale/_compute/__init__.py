"""From a model and data to results: plan, measure, add up, estimate, assemble."""
