"""Finding words for what a model's concepts miss."""
