"""Going: for callers that have yet to change."""

from whytree.encode.features.regions import NEUTRAL_PHRASES

__all__ = ["NEUTRAL_PHRASES"]
