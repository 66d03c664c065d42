"""Ways to look at a model and its explanations."""
