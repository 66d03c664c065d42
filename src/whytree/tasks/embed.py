"""Encoding images or phrases once, into an embedding file."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from whytree.concepts.files.reading import read_concept_file
from whytree.data.embeddings import EncodedPhrases, write_image_embeddings, write_phrase_embeddings
from whytree.data.image_set import ImageSet
from whytree.data.reading import read_inputs
from whytree.encode.embed import encode_in_batches
from whytree.encode.encoder import Encoder, same_backbone
from whytree.errors import WhytreeError
from whytree.files import PathLike, check_writable
from whytree.settings import Settings


def embed(
    inputs: Sequence[PathLike],
    output: PathLike,
    settings: Settings,
    *,
    texts: PathLike | None = None,
    ray_address: str | None = None,
) -> int:
    """Encode images, or the phrases of the concept file `texts`, and return how many."""
    if bool(inputs) == (texts is not None):
        raise WhytreeError("Give either images to encode, or phrases with --texts FILE.")
    if texts and ray_address:
        raise WhytreeError("--ray is for images. Leave it out: phrases are encoded here.")
    check_writable(output, [*inputs, texts], "embedding file")
    encoder = Encoder(settings.encoder)
    if texts is None:
        return write_image_embeddings(output, _batches(encoder, inputs, settings, ray_address))
    source = read_concept_file(texts)
    vectors = encoder.encode_texts(source.texts)
    phrases = EncodedPhrases(source.texts, vectors, source.labels, source.classes, encoder.name)
    return write_phrase_embeddings(output, phrases)


def _batches(
    encoder: Encoder, inputs: Sequence[PathLike], settings: Settings, ray_address: str | None
) -> Iterator[ImageSet]:
    """Embedding files pass through, which is a way to join them."""
    sets = list(
        read_inputs(inputs, labelled=True, groups=settings.groups, multilabel=settings.multilabel)
    )
    if levels := next((images.levels for images in sets if images.levels), ()):
        encoder = encoder.with_levels(levels)
    else:
        encoder = encoder.ranged_on(source for images in sets for source in images.sources or ())
    levels = encoder.preparation.levels
    for images in sets:
        images.check_levels(levels)
        is_foreign = images.sources is None and not same_backbone(images.backbone, encoder.name)
        if is_foreign and encoder.settings.backbone:
            raise WhytreeError(
                f"{images.origin}: holds another encoder's vectors, which cannot be turned into "
                f"those of {encoder.name}. Give the images themselves."
            )
        batches = encode_in_batches(
            encoder, images, strict=settings.strict, ray_address=ray_address
        )
        yield from (replace(batch, levels=levels) for batch in batches)
