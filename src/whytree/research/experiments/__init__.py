"""Grids of runs from a YAML file, fitted through the public estimator; tables and figures out."""
