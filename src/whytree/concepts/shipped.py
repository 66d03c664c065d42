"""Text vectors that come with the package, so that a first fit need not wait minutes for them.

`scripts/build_vectors.py` remakes them.
"""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from whytree.arrays import Floats, unit_rows
from whytree.encode.checkpoints.tokenizer import canonical
from whytree.encode.encoder import Encoder, same_backbone

SHIPPED = Path(__file__).with_name("vectors.npz")


class _Table(NamedTuple):
    backbone: str
    revision: str
    rows: dict[str, int]
    vectors: Floats
    logit_scale: float

    def made_by(self, encoder: Encoder) -> bool:
        # The settings are asked, not the checkpoint: a fit on embeddings needs no download.
        same_revision = encoder.settings.revision in (None, self.revision)
        return same_revision and same_backbone(encoder.name, self.backbone)


def text_vectors(texts: Sequence[str], encoder: Encoder, path: Path = SHIPPED) -> Floats:
    """Unit vectors of the texts: the shipped ones where they serve, and the rest encoded."""
    table = _read(path)
    if not table.made_by(encoder):
        return encoder.encode_texts(texts)
    texts = [encoder.spelling(canonical(text)) for text in texts]
    vectors = table.vectors[[table.rows.get(text, 0) for text in texts]]
    if missing := [row for row, text in enumerate(texts) if text not in table.rows]:
        vectors[missing] = encoder.encode_texts([texts[row] for row in missing])
    return vectors


def logit_scale(encoder: Encoder) -> float:
    """What the encoder multiplies a cosine by. The default encoder need not be downloaded."""
    table = _read(SHIPPED)
    return table.logit_scale if table.made_by(encoder) else encoder.logit_scale


@cache
def _read(path: Path) -> _Table:
    with np.load(path) as file:
        rows = {text: row for row, text in enumerate(file["texts"].tolist())}
        vectors, scale = unit_rows(file["vectors"]), float(file.get("logit_scale", np.nan))
        return _Table(str(file["backbone"]), str(file["revision"]), rows, vectors, scale)
