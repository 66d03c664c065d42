"""Going: for callers that have yet to change."""

from whytree.encode.checkpoints.tokenizer import canonical

__all__ = ["canonical"]
