"""Going: for callers that have yet to change."""

from whytree.encode.features.names import Tokens

__all__ = ["Tokens"]
