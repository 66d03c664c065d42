"""Until its last caller has moved."""

from whytree.web.serve import serving_app

__all__ = ["serving_app"]
