"""Fitting: arrays in, a model out."""
