"""What is known of an image file before it is decoded."""

from typing import NamedTuple

from whytree import limits

TOO_LARGE = f"it has more than the limit of {limits.MAX_PIXELS:,} pixels; scale it down"


class Header(NamedTuple):
    pixels: int = 0
    plain: bool = True
    """Whether the picture is simply the first frame, in 8 bits."""
    left_out: bool = False
    """Whether the file holds further frames, pages or channels."""
    has_alpha: bool = False
    patient: str | None = None


def check_size(width: int, height: int) -> None:
    """Refuse an image that is empty or past the pixel limit."""
    if width * height > limits.MAX_PIXELS:
        raise ValueError(TOO_LARGE)
    if not width * height:
        raise ValueError("it has no pixels")
