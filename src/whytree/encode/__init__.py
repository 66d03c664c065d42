"""Encoders, their runtimes, and the cache."""
