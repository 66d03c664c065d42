"""Going: for callers that have yet to change."""

SMALL_BACKBONE = "facebook/dinov2-small"
