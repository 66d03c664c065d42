"""The names of patch tokens, such as `tokens:OWNER/NAME@REVISION:layer=6:size=224`."""

import re
from dataclasses import dataclass, replace
from typing import Self

from whytree.data.features import TOKENS
from whytree.errors import WhytreeError

_NAME = re.compile(
    rf"{TOKENS}(?::(.+)@([^@]+))?:layer=([1-9]\d?):(?:size=([1-9]\d{{0,3}})|scale=(\d\.\d+))"
)


@dataclass(frozen=True)
class Tokens:
    """Every patch's token after some layers of an encoder. `str` gives its name."""

    backbone: str | None
    """None for the model's own encoder."""
    revision: str | None
    layer: int
    size: int | None = None
    """The picture is given about this area, squared."""
    scale: float | None = None
    """Or its own sides are multiplied by this."""

    @classmethod
    def named(cls, name: str) -> Self:
        if not (match := _NAME.fullmatch(name)):
            raise WhytreeError(f"This version of whytree knows no feature {name!r}. Upgrade it.")
        backbone, revision, layer, size, scale = match.groups()
        zoom = (int(size), None) if size else (None, float(scale))
        return cls(backbone, revision, int(layer), *zoom)

    def __str__(self) -> str:
        encoder = f":{self.backbone}@{self.revision}" if self.backbone else ""
        zoom = f"size={self.size}" if self.scale is None else f"scale={float(self.scale)}"
        return f"{TOKENS}{encoder}:layer={self.layer}:{zoom}"

    def at_scale(self, scale: float) -> Self:
        return replace(self, size=None, scale=scale)

    def grid(self, width: int, height: int, patch: int) -> tuple[int, int]:
        """How many rows and columns of patches a picture gets."""
        scale = self.size / (width * height) ** 0.5 if self.size else self.scale or 0
        return max(round(height * scale / patch), 1), max(round(width * scale / patch), 1)


USUAL_TOKENS = Tokens("facebook/dinov2-small", "ed25f3a31f01632728cabb09d1542f84ab7b0056", 6, 224)
"""From an encoder that is a quarter of the default's size, and made for pictures of any size."""
