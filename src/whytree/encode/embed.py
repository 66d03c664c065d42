"""From examples to embeddings, leaving out the images that cannot be read."""

from collections.abc import Iterable, Iterator, Sequence, Sized
from itertools import tee

import numpy as np

from whytree.data.dataset import Example
from whytree.data.embeddings import Embeddings
from whytree.data.images import UnreadableImageError
from whytree.encode.encoder import Encoder, Outcome
from whytree.encode.streams import batched, with_progress
from whytree.errors import warn

_BATCH_SIZE = 256


def embed_stream(
    encoder: Encoder,
    examples: Iterable[Example],
    *,
    strict: bool = False,
    total: int | None = None,
    ray_address: str | None = None,
) -> Iterator[Embeddings]:
    """Yield batches in input order, in memory that does not grow with the input.

    Each batch lists its own classes. An unreadable image is warned about and listed in
    `skipped`; with `strict` it stops the work.
    """
    for batch in batched(_encoded(encoder, examples, strict, total, ray_address), _BATCH_SIZE):
        yield _collect(encoder, batch)


def embed_examples(
    encoder: Encoder, examples: Iterable[Example], *, strict: bool = False
) -> Embeddings:
    """All the examples at once, with their classes sorted by name."""
    return _collect(encoder, list(_encoded(encoder, examples, strict, None, None)))


def _encoded(
    encoder: Encoder,
    examples: Iterable[Example],
    strict: bool,
    total: int | None,
    ray_address: str | None,
) -> Iterator[tuple[Example, Outcome]]:
    if total is None and isinstance(examples, Sized):
        total = len(examples)
    ahead, behind = tee(examples)
    sources = (example.source for example in ahead)
    if ray_address is None:
        outcomes = encoder.stream_images(sources)
    else:
        from whytree.encode.cluster import stream_on_ray

        outcomes = stream_on_ray(encoder, sources, ray_address)
    outcomes = with_progress("Encoding images", outcomes, total)
    for example, outcome in zip(behind, outcomes, strict=True):
        if isinstance(outcome, UnreadableImageError):
            if strict:
                raise outcome
            warn(f"{outcome} It was skipped.")
        yield example, outcome


def _collect(encoder: Encoder, results: Sequence[tuple[Example, Outcome]]) -> Embeddings:
    vectors = [outcome for _, outcome in results if isinstance(outcome, np.ndarray)]
    kept = [example for example, outcome in results if isinstance(outcome, np.ndarray)]
    classes = tuple(sorted({example.label for example in kept if example.label is not None}))
    index: dict[str | None, int] = {name: number for number, name in enumerate(classes)}
    return Embeddings(
        vectors=np.array(vectors, dtype=np.float32).reshape(-1, encoder.width),
        labels=np.array([index.get(example.label, -1) for example in kept], dtype=np.int64),
        classes=classes,
        names=tuple(example.id for example in kept),
        backbone=encoder.name,
        skipped=tuple(one.id for one, outcome in results if isinstance(outcome, Exception)),
    )
