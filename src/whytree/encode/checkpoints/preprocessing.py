"""From a picture to an encoder's input, as its checkpoint prescribes, without transformers."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
from PIL import Image

from whytree.arrays import Floats
from whytree.data.images import ImageSource, prepare
from whytree.data.preparation import CURRENT, Preparation

Box = tuple[float, float, float, float]

# A large JPEG is decoded at reduced size, but with this much to spare for the real resize.
DECODING_MARGIN = 2

# What each image processor of transformers assumes where its configuration is silent.
_SIGLIP = {"size": 224, "resample": 3, "image_mean": 0.5, "image_std": 0.5}
_CLIP = _SIGLIP | {
    "do_center_crop": True,
    "crop_size": 224,
    "image_mean": (0.48145466, 0.4578275, 0.40821073),
    "image_std": (0.26862954, 0.26130258, 0.27577711),
}
_BILINEAR = _SIGLIP | {"resample": 2}
_DEFAULTS: dict[str, Mapping[str, Any]] = {
    "vit": _BILINEAR,
    "siglip2": _BILINEAR,
    "siglip": _SIGLIP,
    "clip": _CLIP,
    "bit": _CLIP,
    "dinov2": _CLIP,
}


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
    def from_config(cls, config: Mapping[str, Any], model_type: str) -> Self:
        """Read an image processor's configuration, for a model of that type."""
        stated = config.get("image_processor_type") or config.get("feature_extractor_type") or ""
        kinds = (
            kind
            for name in (stated, model_type)
            for kind in _DEFAULTS
            if name.lower().startswith(kind)
        )
        config = {**_DEFAULTS[next(kinds)], **config}
        crop = _size(config["crop_size"]) if config.get("do_center_crop") else None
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
            resample=Image.Resampling(config["resample"]).name.lower(),
            rescale=config.get("rescale_factor", 1 / 255) if config.get("do_rescale", True) else 1,
            mean=_per_channel(config["image_mean"] if normalises else 0),
            std=_per_channel(config["image_std"] if normalises else 1),
        )

    @property
    def shape(self) -> tuple[int, int, int]:
        """Channels, height and width of the result."""
        height, width = self.crop or _size(self.resize)
        return 3, height, width

    @property
    def filter(self) -> Image.Resampling:
        return Image.Resampling[self.resample.upper()]

    def describe(self) -> dict[str, Any]:
        """The same values as they read back from JSON."""
        return {
            name: list(value) if isinstance(value, tuple) else value
            for name, value in asdict(self).items()
        }

    def __call__(self, source: ImageSource, preparation: Preparation = CURRENT) -> Floats:
        image = prepare(source, preparation, DECODING_MARGIN * max(_size(self.resize))).image
        _, height, width = self.shape
        # Resizing only what the crop keeps spares the memory that a long thin image would take.
        return self.pixels(image, (width, height), self.visible_box(*image.size))

    def pixels(self, image: Image.Image, size: tuple[int, int], box: Box) -> Floats:
        """That box of the image at that width and height, normalised: (3, height, width)."""
        image = image.resize(size, self.filter, box=box)
        pixels = np.asarray(image).transpose(2, 0, 1).astype(np.float32, order="C")
        pixels *= self.rescale
        pixels -= np.array(self.mean, dtype=np.float32)[:, None, None]
        pixels /= np.array(self.std, dtype=np.float32)[:, None, None]
        return pixels

    def visible_box(self, width: int, height: int) -> Box:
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
