"""The steps that review a whole model, each a function of the results before it."""
