"""Crops of the training pictures that show each part. A model holds none unless asked to."""

import hashlib
import io
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from whytree.data.cache import VectorCache
from whytree.data.image_set import ImageSet
from whytree.data.images import UnreadableImageError, content_hash, prepare
from whytree.files import cache_folder
from whytree.model.kinds.parts import Exemplar, Parts
from whytree.model.model import Model
from whytree.settings import Settings
from whytree.views.pictures import Galleries, cropped

_SIDE = 128
_DECODED_SIDE = 1024


def galleries(model: Model, data: ImageSet | None = None, *, cache: bool = True) -> Galleries:
    """Each part's crops, as far as the model, the cache and the data have them."""
    found = _crops(model, data, cache)
    shown = {
        name: [found[key].tobytes() for key in map(_key, own) if key in found]
        for name, own in _exemplars(model).items()
    }
    return {name: crops for name, crops in shown.items() if crops}


def with_crops(model: Model, training: ImageSet, settings: Settings) -> Model:
    """A new model's crops go into the cache, and into the model only if the settings say so."""
    if not (settings.encoder.cache or settings.parts.keep_crops):
        return model
    found = _crops(model, training, settings.encoder.cache)
    return replace(model, crops=found) if settings.parts.keep_crops else model


def without_spare_crops(model: Model) -> Model:
    """A part may have been struck for what its crops show, so they go with it."""
    return replace(model, crops=_crops(model, None, cache=False)) if model.crops else model


def _crops(model: Model, data: ImageSet | None, cache: bool) -> dict[str, NDArray[np.uint8]]:
    store = VectorCache(cache_folder() / "crops.sqlite" if cache else None, "u1")
    wanted = {_key(one): one for own in _exemplars(model).values() for one in own}
    found = {key: model.crops[key] for key in wanted if key in model.crops}
    if len(found) < len(wanted):
        found |= store.get(wanted.keys() - found.keys())
    if data is not None and (missing := [wanted[key] for key in wanted if key not in found]):
        found |= store.keep(dict(_cut(missing, data, model)))
    return found


def _cut(exemplars: list[Exemplar], data: ImageSet, model: Model) -> Iterator[tuple[str, Any]]:
    for row, source in enumerate(data.sources or ()):
        with suppress(UnreadableImageError):
            content = data.hashes[row] if data.hashes else content_hash(source)
            if own := [one for one in exemplars if one.key == content]:
                picture, size, _ = prepare(source, model.encoder.preparation, _DECODED_SIDE)
                yield from ((_key(one), _as_webp(cropped(picture, one.box, size))) for one in own)


def _as_webp(crop: Image.Image) -> NDArray[np.uint8]:
    crop.thumbnail((_SIDE, _SIDE), Image.Resampling.LANCZOS)
    stream = io.BytesIO()
    crop.save(stream, "WEBP", quality=85)
    return np.frombuffer(stream.getvalue(), np.uint8)


def _exemplars(model: Model) -> dict[str, tuple[Exemplar, ...]]:
    return {
        name: support.exemplars
        for block in model.bank.blocks
        if isinstance(block, Parts)
        for name, support in zip(block.names, block.support, strict=True)
    }


def _key(exemplar: Exemplar) -> str:
    return hashlib.sha256(f"{exemplar.key} {list(map(int, exemplar.box))}".encode()).hexdigest()
