"""From image sets to their features, leaving out the pictures that cannot be read."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from whytree.data.features import EMBEDDING, REGIONS
from whytree.data.grids import TokenGrids
from whytree.data.image_set import ImageSet
from whytree.encode.cluster import stream_on_ray
from whytree.encode.encoder import Encoder
from whytree.encode.features.names import Tokens
from whytree.encode.pipeline import Encoded, gathered, stream_features
from whytree.encode.streams import with_progress
from whytree.errors import WhytreeError, note, warn
from whytree.names import listed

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
    (encoded,) = encode_in_batches(encoder, images, needs, strict=strict, size=len(images))
    return encoded


def encode_in_batches(
    encoder: Encoder,
    images: ImageSet,
    needs: Sequence[str] = (),
    *,
    strict: bool = False,
    ray_address: str | None = None,
    size: int | None = None,
) -> Iterator[ImageSet]:
    """The same in order, a batch at a time, so that the features never fill the memory."""
    if images.sources is None:
        yield from images.batches(_EMBEDDINGS_AT_A_TIME)
        return
    passes = encoder.passes((EMBEDDING, *needs))
    if ray_address is None:
        outcomes = stream_features(passes, images.sources)
    else:
        outcomes = stream_on_ray(encoder, passes, images.sources, ray_address)
    outcomes = with_progress("Encoding images", outcomes, len(images))
    size = size or (_BATCH_SIZE_WITH_REGIONS if REGIONS in needs else _BATCH_SIZE)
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
                encoded=gathered(passes, encoded),
                backbone=encoder.name,
                levels=encoder.preparation.levels,
                hashes=tuple(one.fingerprint.sha256 for one in encoded),
                skipped=batch.take(~is_read).ids,
            )
    next(outcomes, None)  # This ends the progress bar.
    if count := len(partly_read):
        subject = "1 file holds" if count == 1 else f"{count:,} files hold"
        warn(
            f"{subject} more pages, frames or channels than were used: {listed(partly_read)}. "
            "Only the first picture of each was read. If the rest matter, save each file as one "
            "RGB image."
        )
    if skipped == len(images):
        raise WhytreeError(
            f"{images.origin}: holds no image that can be read. Check the path and the files."
        )
    if skipped:
        note(f"{images.origin}: skipped {skipped:,} unreadable file(s). --strict stops instead.")


def token_grids(encoder: Encoder, images: ImageSet, tokens: Tokens) -> TokenGrids:
    """Of encoded images, which may have them already. They stay in memory if they are few."""
    name, named = str(tokens), images.features.named
    if name not in named:
        named = encoder.encode(images.sources or (), [name]).named
    grids: TokenGrids = named[name]
    areas = grids.sizes.prod(axis=1) if tokens.scale else np.ones(len(grids))
    return grids.held(areas.sum() / areas[0])
