"""Learning parts from token grids and class labels."""
