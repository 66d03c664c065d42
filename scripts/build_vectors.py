"""Remake the text vectors that ship with the package. Those that it has are not encoded again.

Run one of:

    python scripts/build_vectors.py           # the built-in vocabulary's
    python scripts/build_vectors.py random    # the random phrases'
"""

import sys
from collections.abc import Collection
from pathlib import Path

import numpy as np

from whytree.concepts import random_phrases, shipped
from whytree.concepts.builtin import builtin_source
from whytree.concepts.captions import all_captions
from whytree.concepts.groups import thing_captions
from whytree.data.preparation import FIRST
from whytree.encode.encoder import Encoder
from whytree.encode.features.regions import NEUTRAL_PHRASES
from whytree.files import replacing


def vocabulary_texts() -> set[str]:
    """All that the vocabulary, the naming of nodes and heat maps would otherwise have to encode."""
    texts = {*builtin_source().texts, *thing_captions().values(), *NEUTRAL_PHRASES}
    for question in builtin_source().questions:
        texts.update(question.answers, all_captions(question))
    return texts


def ship(wanted: Collection[str], known: Path, target: Path) -> None:
    """Write exactly these texts, as each preparation spells them, reusing the `known` file's."""
    encoder, earlier = Encoder(), Encoder(preparation=FIRST)
    texts = sorted({*wanted, *map(encoder.spelling, wanted)})
    vectors = shipped.text_vectors(texts, encoder, known)
    joined = [row for row, text in enumerate(texts) if encoder.spelling(text) != text]
    vectors[joined] = shipped.text_vectors([texts[row] for row in joined], earlier, known)
    with replacing(target) as draft:
        np.savez_compressed(
            draft,
            backbone=encoder.name,
            revision=encoder.checkpoint.revision,
            logit_scale=encoder.logit_scale,
            texts=texts,
            vectors=vectors.astype(np.float16),
        )


if __name__ == "__main__":
    if sys.argv[1:] == ["random"]:
        texts, path = set(random_phrases.pooled_phrases()), random_phrases.SHIPPED
    else:
        texts, path = vocabulary_texts(), shipped.SHIPPED
    ship(texts, path, path)
    print(f"Wrote {path}")
