"""From pictures to their features, leaving out those that cannot be read."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from whytree.data.features import EMBEDDING, REGIONS
from whytree.data.image_set import ImageSet
from whytree.data.images import UnreadableImageError, warn_about_partly_read
from whytree.encode.encoder import Encoded, Encoder, Outcome
from whytree.encode.streams import with_progress
from whytree.errors import WhytreeError, note, warn

_BATCH_SIZE = 256
_BATCH_SIZE_WITH_REGIONS = 16
_EMBEDDINGS_AT_A_TIME = 4096


def encode(
    encoder: Encoder, images: ImageSet, needs: Sequence[str] = (), *, strict: bool = False
) -> ImageSet:
    """The images with their embeddings, and with the features that `needs` names.

    An unreadable picture is warned about and listed in `skipped`; with `strict` it stops the work.
    """
    if images.sources is None:
        return images
    (encoded,) = _encoded(encoder, images, needs, strict, None, len(images))
    return encoded


def encode_in_batches(
    encoder: Encoder,
    images: ImageSet,
    needs: Sequence[str] = (),
    *,
    strict: bool = False,
    ray_address: str | None = None,
) -> Iterator[ImageSet]:
    """The same in order, a batch at a time, so that the features never fill the memory."""
    if images.sources is None:
        return images.batches(_EMBEDDINGS_AT_A_TIME)
    size = _BATCH_SIZE_WITH_REGIONS if REGIONS in needs else _BATCH_SIZE
    return _encoded(encoder, images, needs, strict, ray_address, size)


def _encoded(
    encoder: Encoder,
    images: ImageSet,
    needs: Sequence[str],
    strict: bool,
    ray_address: str | None,
    size: int,
) -> Iterator[ImageSet]:
    # A lone picture has nothing to go on with, so its own fault is the error.
    strict = strict or len(images) == 1
    outcomes, skipped = _outcomes(encoder, images, needs, strict, ray_address), 0
    for batch in images.batches(size):
        encoded = _with_features(encoder, batch, list(islice(outcomes, len(batch))), needs)
        skipped += len(encoded.skipped)
        if len(encoded):
            yield encoded
    next(outcomes, None)  # This ends the progress bar.
    if skipped == len(images):
        raise WhytreeError(
            f"{images.origin}: holds no image that can be read. Check the path and the files."
        )
    if skipped:
        note(f"{images.origin}: skipped {skipped:,} unreadable file(s). --strict stops instead.")


def _outcomes(
    encoder: Encoder, images: ImageSet, needs: Sequence[str], strict: bool, ray_address: str | None
) -> Iterator[Outcome]:
    names = (EMBEDDING, *needs)
    if ray_address is None:
        outcomes = encoder.stream_images(images.sources or (), names)
    else:
        from whytree.encode.cluster import stream_on_ray

        outcomes = stream_on_ray(encoder, images.sources or (), names, ray_address)
    outcomes = with_progress("Encoding images", outcomes, len(images))
    partly_read = []
    for name, outcome in zip(images.ids, outcomes, strict=True):
        if isinstance(outcome, UnreadableImageError):
            if strict:
                raise outcome
            warn(f"{outcome} It was skipped.")
        elif outcome.fingerprint.partly_read:
            partly_read.append(name)
        yield outcome
    warn_about_partly_read(partly_read)


def _with_features(
    encoder: Encoder, images: ImageSet, outcomes: Sequence[Outcome], needs: Sequence[str]
) -> ImageSet:
    is_read = np.array([isinstance(one, Encoded) for one in outcomes], dtype=bool)
    encoded = [one for one in outcomes if isinstance(one, Encoded)]
    return replace(
        images.take(is_read),
        encoded=encoder.features(encoded, (EMBEDDING, *needs)),
        backbone=encoder.name,
        levels=encoder.preparation.levels,
        hashes=tuple(one.fingerprint.sha256 for one in encoded),
        skipped=images.take(~is_read).ids,
    )
