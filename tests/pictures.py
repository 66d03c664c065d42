"""Small pictures and files made in code, and ways to measure their readers."""

import io
import tracemalloc

import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageOps

# Edits after which a picture is still a copy of its original.
VIEWS = {
    "smaller": lambda image: image.resize((image.width // 2, image.height // 2)),
    "cropped": lambda image: ImageOps.crop(image, min(image.size) // 25),
    "flipped": ImageOps.mirror,
    "turned": lambda image: image.rotate(4, Image.Resampling.BILINEAR),
    "brighter": lambda image: ImageEnhance.Brightness(image).enhance(1.15),
}


def scene(seed=0, size=(48, 32)):
    """A smooth picture with no symmetry, so that a wrong turn or colour shows."""
    corners = np.random.default_rng(seed).integers(30, 226, (3, 4, 3), dtype=np.uint8)
    return Image.fromarray(corners).resize(size, Image.Resampling.BICUBIC)


def shape(kind, seed=0):
    """A red disc, green square or blue triangle, which a real encoder tells apart."""
    rng = np.random.default_rng(seed)
    image = Image.new("RGB", (96, 72), tuple(rng.integers(215, 256, 3).tolist()))
    x, y, radius = *rng.integers(30, 44, 2).tolist(), int(rng.integers(16, 27))
    sides, colour = {"disc": (60, "red"), "square": (4, "green"), "triangle": (3, "blue")}[kind]
    ImageDraw.Draw(image).regular_polygon((x, y, radius), sides, fill=colour)
    return image


def encoded(image, image_format="PNG", **options):
    stream = io.BytesIO()
    image.save(stream, image_format, **options)
    return stream.getvalue()


def put(path, content=None):
    """Write a file, by default a tiny PNG, making its folders."""
    path.parent.mkdir(parents=True, exist_ok=True)
    content = encoded(scene(size=(4, 4))) if content is None else content
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def plant(root, *paths):
    """Put a tiny picture at each path under the root."""
    for path in paths:
        put(root / path)
    return root


def peak_memory(action):
    """The most bytes that Python and NumPy held at once for the action."""
    tracemalloc.start()
    try:
        action()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
