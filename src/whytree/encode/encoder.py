"""A frozen encoder: images and phrases in, unit vectors out, nothing encoded twice."""

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict
from functools import cached_property, partial
from itertools import chain, islice
from typing import Any, Self, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from whytree.arrays import Floats
from whytree.data.images import ImageSource, UnreadableImageError, content_hash
from whytree.encode.cache import VectorCache, cache_folder, entry_name
from whytree.encode.checkpoint import DEFAULT_BACKBONE, Checkpoint, find_checkpoint, full_name
from whytree.encode.openvino_tower import openvino_tower
from whytree.encode.quantisation import CALIBRATION
from whytree.encode.runtime import Runtime, choose_runtime, is_native
from whytree.encode.streams import batched, threaded_map, usable_cores, with_progress
from whytree.encode.tokens import Tokenizer, canonical
from whytree.encode.tower import Side, Tower
from whytree.errors import WhytreeError, warn
from whytree.model.record import EncoderRecord
from whytree.settings.encoder import EncoderSettings

__all__ = ["DEFAULT_BACKBONE", "Encoder", "Outcome", "same_backbone"]

Outcome: TypeAlias = Floats | UnreadableImageError
Compute: TypeAlias = Callable[[Sequence[ImageSource]], Iterator[Outcome]]
Result = TypeVar("Result")

WINDOW = 1024
"""How many images are looked up in the cache at a time."""
_SAVED_TOGETHER = 16  # At most this much work is lost to an interruption.
_PREPARATION = 1  # Raise it when the same file would give other pixels: old vectors then lapse.


def same_backbone(first: str, second: str) -> bool:
    """Whether two names mean one encoder. The hub ignores letter case; a path may be relative."""
    names = full_name(first), full_name(second)
    return len({name if os.path.isabs(name) else name.casefold() for name in names}) == 1


class Encoder:
    """Cheap to make: a network is loaded only when the cache lacks something."""

    def __init__(self, settings: EncoderSettings | None = None) -> None:
        self.settings = settings or EncoderSettings()
        self.name = full_name(self.settings.backbone or DEFAULT_BACKBONE)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.settings,)

    @classmethod
    def for_record(cls, record: EncoderRecord, settings: EncoderSettings) -> Self:
        """The encoder that a model was fitted with, in the same precision where that runs well.

        `settings.backbone` may name the new place of a folder, whose content must be the same.
        """
        if not record.name:
            raise WhytreeError(
                "This model was fitted on plain vectors and has no encoder. Give it vectors too."
            )
        chosen = settings.backbone or record.name
        by_content = (record.revision or "").startswith("sha256:")
        if not (same_backbone(chosen, record.name) or (by_content and os.path.isdir(chosen))):
            raise WhytreeError(
                f"This model was fitted with the encoder {record.name}, not {chosen}. "
                "Leave the backbone unset, or fit the model again."
            )
        changes = {"backbone": chosen, "revision": record.revision or settings.revision}
        if settings.precision == "auto" and is_native(record.precision, settings):
            changes["precision"] = record.precision
        return cls(settings.model_copy(update=changes))

    @cached_property
    def checkpoint(self) -> Checkpoint:
        wanted = self.settings.revision
        checkpoint = find_checkpoint(self.name, wanted)
        if os.path.isabs(self.name) and wanted not in (None, checkpoint.revision):
            raise WhytreeError(
                f"{self.name}: its content is not that of revision {wanted}, so the encoder has "
                "changed. Restore its files, or fit the model again."
            )
        return checkpoint

    @cached_property
    def runtime(self) -> Runtime:
        return choose_runtime(self.settings)

    @property
    def width(self) -> int:
        """The length of a vector."""
        return self.checkpoint.width

    @property
    def reads_text(self) -> bool:
        """False for an encoder of images only."""
        return self.checkpoint.family != "images"

    def record(self) -> EncoderRecord:
        """What a model file keeps, to encode new images as the training images were."""
        return EncoderRecord(
            name=self.name,
            revision=self.checkpoint.revision,
            preprocessing=self.checkpoint.preprocessing.describe(),
            precision=self.runtime.precision,
            calibration=CALIBRATION if self.runtime.precision == "int8" else None,
        )

    def preprocess(self, source: ImageSource) -> Floats:
        """The network's input for an image: float32, (3, height, width)."""
        return self.checkpoint.preprocessing(source)

    def encode_images(self, sources: Iterable[ImageSource], *, cache: bool = True) -> Floats:
        """Unit vectors, (images, width). `cache=False` suits images that will not come again."""
        sources = list(sources)
        vectors = np.empty((len(sources), self.width), dtype=np.float32)
        outcomes = self.stream_images(sources) if cache else self.compute_images(sources)
        for row, outcome in enumerate(with_progress("Encoding images", outcomes, len(sources))):
            if isinstance(outcome, UnreadableImageError):
                raise outcome
            vectors[row] = outcome
        return vectors

    def stream_images(
        self, sources: Iterable[ImageSource], compute: Compute | None = None, window: int = WINDOW
    ) -> Iterator[Outcome]:
        """Yield each image's vector, or why it has none. `compute` gets those not in the cache."""
        for some in batched(sources, window):
            yield from self._through_cache(some, compute or self.compute_images)

    def compute_images(self, sources: Sequence[ImageSource]) -> Iterator[Outcome]:
        """Encode in this process, decoding the next images while the network runs."""
        decode = partial(_or_failure, self.checkpoint.preprocessing)
        decoded = threaded_map(decode, sources, usable_cores())
        for first in decoded:
            if isinstance(first, UnreadableImageError):
                yield first  # Damaged files alone are no reason to load the network.
            else:
                yield from self._image_tower.stream(chain([first], decoded))

    def encode_texts(self, texts: Iterable[str]) -> Floats:
        """Unit vectors, (texts, width). Letter case and spacing make no difference."""
        if not self.reads_text:
            raise WhytreeError(
                f"{self.name}: encodes images only, so it cannot score phrases. "
                f"Use a CLIP or SigLIP encoder, such as {DEFAULT_BACKBONE}."
            )
        texts = list(texts)
        keys = [hashlib.sha256(canonical(text).encode()).hexdigest() for text in texts]
        by_key = dict(zip(keys, texts, strict=True))
        known = self._text_cache.get([*keys, *map(_cut_marker, keys)])
        if missing := {key: text for key, text in by_key.items() if key not in known}:
            known |= self._compute_texts(missing)
        for key, text in by_key.items():
            if _cut_marker(key) in known:
                shown = text if len(text) <= 60 else f"{text[:60]}..."
                warn(f"The phrase {shown!r} is too long for the encoder, which read its start.")
        return np.array([known[key] for key in keys], dtype=np.float32).reshape(-1, self.width)

    def _through_cache(self, sources: list[ImageSource], compute: Compute) -> Iterator[Outcome]:
        if not self.settings.cache:
            yield from compute(sources)
            return
        keys = list(threaded_map(partial(_or_failure, content_hash), sources, usable_cores()))
        known = self._image_cache.get(key for key in keys if isinstance(key, str))
        missing = {
            row: key for row, key in enumerate(keys) if isinstance(key, str) and key not in known
        }
        computed = zip(missing, compute([sources[row] for row in missing]), strict=True)
        ready: dict[int, Outcome] = {}
        for row, key in enumerate(keys):
            if row not in missing:
                yield known[key] if isinstance(key, str) else key
                continue
            if row not in ready:
                ready = dict(islice(computed, _SAVED_TOGETHER * usable_cores()))
                self._image_cache.put(
                    {missing[at]: new for at, new in ready.items() if isinstance(new, np.ndarray)}
                )
            yield ready[row]

    def _compute_texts(self, texts: dict[str, str]) -> dict[str, Floats]:
        phrases = {key: canonical(text) for key, text in texts.items()}
        cut = [key for key, phrase in phrases.items() if self._tokenizer.cuts(phrase)]
        results: dict[str, Floats] = {_cut_marker(key): np.empty(0) for key in cut}
        self._text_cache.put(results)
        vectors: Iterator[Any] = self._text_tower.stream(map(self._tokenizer, phrases.values()))
        vectors = with_progress("Encoding phrases", vectors, len(phrases))
        for batch in batched(zip(phrases, vectors, strict=True), 4 * _SAVED_TOGETHER):
            self._text_cache.put(dict(batch))
            results.update(batch)
        return results

    @cached_property
    def _tokenizer(self) -> Tokenizer:
        return Tokenizer(self.checkpoint)

    @cached_property
    def _image_tower(self) -> Tower:
        example = np.zeros(self.checkpoint.preprocessing.shape, dtype=np.float32)
        return self._load_tower("images", self.runtime, example)

    @cached_property
    def _text_tower(self) -> Tower:
        return self._load_tower("texts", self.runtime.unquantised(), self._tokenizer("a photo"))

    def _load_tower(self, side: Side, runtime: Runtime, example: NDArray[Any]) -> Tower:
        if runtime.engine == "openvino":
            return openvino_tower(self.checkpoint, side, runtime, example)
        from whytree.encode.networks import torch_tower

        return torch_tower(self.checkpoint, side, runtime)

    @cached_property
    def _image_cache(self) -> VectorCache:
        identity = asdict(self.record()) | {"name": None, "preparation": _PREPARATION}
        return self._open_cache("images", identity | asdict(self.runtime))

    @cached_property
    def _text_cache(self) -> VectorCache:
        identity = {"revision": self.checkpoint.revision, **asdict(self.runtime.unquantised())}
        return self._open_cache("texts", identity)

    def _open_cache(self, side: Side, identity: dict[str, Any]) -> VectorCache:
        name = entry_name(f"{self.checkpoint.label}-{side}", identity)
        path = cache_folder() / "vectors" / f"{name}.sqlite"
        return VectorCache(path if self.settings.cache else None)


def _or_failure(
    read: Callable[[ImageSource], Result], source: ImageSource
) -> Result | UnreadableImageError:
    try:
        return read(source)
    except UnreadableImageError as error:
        # A new one, as the traceback of the old would keep the half-decoded picture alive.
        return UnreadableImageError(str(error))


def _cut_marker(key: str) -> str:
    """The key of an empty entry that lets a cached phrase be warned about again."""
    return f"cut:{key}"
