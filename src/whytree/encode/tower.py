"""Going: for callers that have yet to change."""


class Tower:
    _outputs = None
