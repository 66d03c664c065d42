"""From a picture to an encoder's input, as its checkpoint prescribes, without transformers."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
from PIL import Image

from whytree.arrays import Floats
from whytree.data.images import ImageSource, prepare_image

# A large JPEG is decoded at reduced size, but with this much to spare for the real resize.
_DECODING_MARGIN = 2


@dataclass(frozen=True)
class Preprocessing:
    """Resize, crop the centre, multiply by `rescale`, subtract `mean`, divide by `std`."""

    resize: tuple[int, int] | int
    """Height and width, or the length of the shorter side."""
    crop: tuple[int, int] | None
    resample: str
    rescale: float
    mean: tuple[float, ...]
    std: tuple[float, ...]

    @classmethod
    def from_config(cls, config: Mapping[str, Any], *, crops: bool) -> Self:
        """Read an image processor's configuration. `crops` is what its family usually does."""
        crop = _size(config["crop_size"]) if config.get("do_center_crop", crops) else None
        size = config["size"]
        if isinstance(size, int):
            resize = size if crop else (size, size)
        else:
            resize = int(size["shortest_edge"]) if "shortest_edge" in size else _size(size)
        if isinstance(resize, int) and crop is None:
            raise ValueError("it gives images of varying size")
        if crop and np.any(np.greater(crop, resize)):
            raise ValueError("it crops to more than it resizes to")
        normalises = config.get("do_normalize", True)
        return cls(
            resize=resize,
            crop=crop,
            resample=Image.Resampling(config.get("resample", 3)).name.lower(),
            rescale=config.get("rescale_factor", 1 / 255) if config.get("do_rescale", True) else 1,
            mean=_per_channel(config["image_mean"] if normalises else 0),
            std=_per_channel(config["image_std"] if normalises else 1),
        )

    @property
    def shape(self) -> tuple[int, int, int]:
        """Channels, height and width of the result."""
        height, width = self.crop or _size(self.resize)
        return 3, height, width

    def describe(self) -> dict[str, Any]:
        """The same values as they read back from JSON."""
        return {
            name: list(value) if isinstance(value, tuple) else value
            for name, value in asdict(self).items()
        }

    def __call__(self, source: ImageSource) -> Floats:
        image = prepare_image(source, at_least=_DECODING_MARGIN * max(_size(self.resize)))
        _, height, width = self.shape
        # Resizing only what the crop keeps spares the memory that a long thin image would take.
        resample = Image.Resampling[self.resample.upper()]
        image = image.resize((width, height), resample, box=self.visible_box(*image.size))
        pixels = np.asarray(image).transpose(2, 0, 1).astype(np.float32, order="C")
        pixels *= self.rescale
        pixels -= np.array(self.mean, dtype=np.float32)[:, None, None]
        pixels /= np.array(self.std, dtype=np.float32)[:, None, None]
        return pixels

    def visible_box(self, width: int, height: int) -> tuple[float, float, float, float]:
        """Left, top, right and bottom of the part of a picture that the encoder sees."""
        if isinstance(self.resize, int):
            short = min(width, height)
            full_height, full_width = self.resize * height // short, self.resize * width // short
        else:
            full_height, full_width = self.resize
        _, kept_height, kept_width = self.shape
        left, top = (full_width - kept_width) // 2, (full_height - kept_height) // 2
        return (
            left * width / full_width,
            top * height / full_height,
            (left + kept_width) * width / full_width,
            (top + kept_height) * height / full_height,
        )


def _size(size: int | tuple[int, int] | Mapping[str, int]) -> tuple[int, int]:
    if isinstance(size, Mapping):
        return int(size["height"]), int(size["width"])
    return size if isinstance(size, tuple) else (int(size), int(size))


def _per_channel(values: Any) -> tuple[float, ...]:
    channels = np.broadcast_to(np.asarray(values, dtype=float), 3)
    if not np.isfinite(channels).all():
        raise ValueError(f"{values} should be numbers")
    return tuple(channels.tolist())
