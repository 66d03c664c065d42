"""How each of the papers' data sets lies on disk."""
