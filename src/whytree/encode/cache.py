"""Going: for callers that have yet to change."""

from whytree.data.cache import cannot_keep, entry_name

__all__ = ["cannot_keep", "entry_name"]
