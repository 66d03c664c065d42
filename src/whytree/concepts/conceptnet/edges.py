"""Which of ConceptNet's edges describe a thing, wherever they were read from."""

import math
from typing import TypeAlias

Link: TypeAlias = tuple[str, float]
"""A term such as `four_legs`, and the weight of the edge that leads to it."""

# The relations that post-hoc CBMs use, and the end of each where the described thing stands.
DESCRIBED_END = {
    "/r/HasA": "start",
    "/r/MadeOf": "start",
    "/r/HasProperty": "start",
    "/r/IsA": "start",
    "/r/PartOf": "end",
}
MALFORMED = (ValueError, LookupError, TypeError, AttributeError, RecursionError)
"""What taking an edge out of the wrong JSON may raise."""


def described(relation: str, start: str, end: str, weight: float) -> tuple[str, Link] | None:
    """The term that an edge describes, and its link; None for an edge of no use."""
    uris = (start, end) if DESCRIBED_END[relation] == "start" else (end, start)
    # Kinds with the default weight of 1 are mostly noise.
    lightest = 1 if relation == "/r/IsA" else 0
    if not (lightest < weight < math.inf and all(uri.startswith("/c/en/") for uri in uris)):
        return None
    subject, other = (uri.split("/")[3] for uri in uris)  # without suffixes such as /n/wn/animal
    article, _, rest = other.partition("_")
    return subject, (rest if rest and article in ("a", "an", "the") else other, weight)
