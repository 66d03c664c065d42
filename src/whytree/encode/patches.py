"""Going: for callers that have yet to change."""

from whytree.encode.networks.images import PATCH_RECIPE

__all__ = ["PATCH_RECIPE"]
