"""From the files that a user names to embeddings: the work of `whytree embed`."""

import os
import warnings
from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np

from whytree.data.concept_files import read_concept_file
from whytree.data.dataset import Example
from whytree.data.embeddings import Embeddings, is_embedding_file
from whytree.data.reading import iter_inputs
from whytree.encode.embed import embed_stream
from whytree.encode.encoder import Encoder, same_backbone
from whytree.errors import WhytreeError, logger, note
from whytree.files import PathLike


def embed_paths(
    encoder: Encoder,
    paths: Sequence[PathLike],
    *,
    strict: bool = False,
    ray_address: str | None = None,
) -> Iterator[Embeddings]:
    """Batches in input order. Embedding files pass through, which is a way to join them."""
    skipped = 0
    for are_encoded, run in groupby(paths, is_embedding_file):
        some = list(run)
        if are_encoded:
            yield from (_as_it_is(encoder, path) for path in some)
            continue
        items = iter_inputs(some, keeping_labels=True)
        examples = (item for item in items if isinstance(item, Example))
        total = count_images(some)
        for batch in embed_stream(
            encoder, examples, strict=strict, total=total, ray_address=ray_address
        ):
            skipped += len(batch.skipped)
            yield batch
    if skipped:
        note(f"Skipped {skipped:,} unreadable file(s). --strict stops instead.")


def count_images(paths: Sequence[PathLike]) -> int | None:
    """List the inputs once beforehand, silently, so that progress can tell the time left."""
    if not all(os.path.isdir(path) or os.path.isfile(path) for path in paths):
        return None  # A pipe can be read only once.
    was_disabled, logger.disabled = logger.disabled, True
    try:
        with warnings.catch_warnings(action="ignore"):
            return sum(1 for _ in iter_inputs(p for p in paths if not is_embedding_file(p)))
    finally:
        logger.disabled = was_disabled


def embed_concept_file(encoder: Encoder, path: PathLike) -> Embeddings:
    """The phrases of a concept file as they are written, each with its class if it has one."""
    phrases, owners = zip(*read_concept_file(path), strict=True)
    classes = tuple(sorted({owner for owner in owners if owner is not None}))
    index = {name: number for number, name in enumerate(classes)}
    labels = np.array([index.get(owner, -1) for owner in owners])
    vectors = encoder.encode_texts(phrases)
    return Embeddings(vectors, labels, classes, phrases, encoder.name, kind="texts")


def _as_it_is(encoder: Encoder, path: PathLike) -> Embeddings:
    (embeddings,) = (item for item in iter_inputs([path]) if isinstance(item, Embeddings))
    if encoder.settings.backbone and not same_backbone(embeddings.backbone, encoder.name):
        raise WhytreeError(
            f"{path}: holds another encoder's vectors, which cannot be turned into those of "
            f"{encoder.name}. Give the images themselves."
        )
    return embeddings
