"""The training images that a language model gets to see."""

import base64
import io
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from whytree.data.images import ImageSource, UnreadableImageError, content_hash, prepare_image
from whytree.settings.sources import LlmSettings


class Picture(NamedTuple):
    source: ImageSource
    digest: str
    size: int
    """The most pixels that its longer side is sent with."""


def picture_batches(
    sources: Iterable[ImageSource], settings: LlmSettings
) -> list[tuple[Picture, ...]]:
    """A sample of one class's images, in a batch for each request."""
    sample = tuple(islice(_readable(sources, settings.image_size), settings.images_per_class))
    step = settings.images_per_prompt
    batches = [sample[start : start + step] for start in range(0, len(sample), step)]
    fewest = min(settings.min_images_per_prompt, step)
    return [batch for batch in batches if len(batch) >= fewest] or batches


def _readable(sources: Iterable[ImageSource], size: int) -> Iterator[Picture]:
    """In the order of their hashes: as good as random, and a new photo seldom changes the start."""
    by_digest = {}
    for source in sources:
        with suppress(UnreadableImageError):  # Encoding the images has reported these.
            by_digest[content_hash(source)] = source
    for digest in sorted(by_digest):
        with suppress(UnreadableImageError):
            prepare_image(by_digest[digest], at_least=1)
            yield Picture(by_digest[digest], digest, size)


def data_url(picture: Picture) -> str:
    """The pixels alone, upright and shrunk: no file name, place or other metadata goes along."""
    image = prepare_image(picture.source, at_least=picture.size)
    image.thumbnail((picture.size, picture.size))
    stream = io.BytesIO()
    image.save(stream, "JPEG", quality=90)
    return f"data:image/jpeg;base64,{base64.b64encode(stream.getvalue()).decode()}"
