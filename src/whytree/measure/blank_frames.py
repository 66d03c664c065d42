"""What a camera gives when it fails: a black, grey or white frame, or noise."""

from pathlib import Path

import numpy as np
from PIL import Image

from whytree.arrays import Floats
from whytree.encode.encoder import DEFAULT_BACKBONE, Encoder, same_backbone

_SHIPPED = Path(__file__).with_suffix(".npy")
"""The default encoder's vectors of `blank_frames()`, in float16."""
_LEAST_LIKENESS = 0.2
"""The mean cosine to those is 0.45 or more for its own photos, and about 0 for other encoders'."""


def blank_frames() -> list[Image.Image]:
    shape = (224, 224, 3)
    frames = [np.full(shape, level) for level in (0, 128, 255)]
    frames.append(np.random.default_rng(0).integers(256, size=shape))
    return [Image.fromarray(frame.astype(np.uint8)) for frame in frames]


def blank_vectors(backbone: str, width: int, encoder: Encoder | None) -> Floats | None:
    """Pass the encoder only if it has encoded the images: it is not worth loading for these."""
    if backbone and same_backbone(backbone, DEFAULT_BACKBONE):
        shipped: Floats = np.load(_SHIPPED).astype(np.float32)
        return shipped if shipped.shape[1] == width else None
    return None if encoder is None else encoder.encode_images(blank_frames())


def likely_backbone(vectors: Floats) -> str:
    """The default encoder's name if it made these, since all its vectors share a direction."""
    blanks = blank_vectors(DEFAULT_BACKBONE, vectors.shape[1], None)
    is_alike = blanks is not None and vectors.mean(axis=0) @ blanks.mean(axis=0) > _LEAST_LIKENESS
    return DEFAULT_BACKBONE if is_alike else ""
