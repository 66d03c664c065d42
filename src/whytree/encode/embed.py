"""From pictures to their features, leaving out those that cannot be read."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from whytree.data.features import EMBEDDING, REGIONS
from whytree.data.image_set import ImageSet
from whytree.data.images import warn_about_partly_read
from whytree.encode.encoder import Encoded, Encoder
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
    names, sources = (EMBEDDING, *needs), images.sources or ()
    if ray_address is None:
        outcomes = encoder.stream_images(sources, names)
    else:
        from whytree.encode.cluster import stream_on_ray

        outcomes = stream_on_ray(encoder, sources, names, ray_address)
    outcomes = with_progress("Encoding images", outcomes, len(images))
    skipped, partly_read = 0, []
    for batch in images.batches(size):
        is_read, encoded = np.zeros(len(batch), dtype=bool), []
        for row, outcome in enumerate(islice(outcomes, len(batch))):
            if isinstance(outcome, Encoded):
                is_read[row] = True
                encoded.append(outcome)
                partly_read += [batch.ids[row]] * outcome.fingerprint.partly_read
            elif strict or len(images) == 1:  # A lone picture has nothing to go on with.
                raise outcome
            else:
                warn(f"{outcome} It was skipped.")
        skipped += len(batch) - len(encoded)
        if encoded:
            yield replace(
                batch.take(is_read),
                encoded=encoder.features(encoded, names),
                backbone=encoder.name,
                levels=encoder.preparation.levels,
                hashes=tuple(one.fingerprint.sha256 for one in encoded),
                skipped=batch.take(~is_read).ids,
            )
    next(outcomes, None)  # This ends the progress bar.
    warn_about_partly_read(partly_read)
    if skipped == len(images):
        raise WhytreeError(
            f"{images.origin}: holds no image that can be read. Check the path and the files."
        )
    if skipped:
        note(f"{images.origin}: skipped {skipped:,} unreadable file(s). --strict stops instead.")
