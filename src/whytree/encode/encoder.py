"""A frozen encoder: images and phrases in, unit vectors out, nothing encoded twice."""

import hashlib
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeAlias, TypeVar

import numpy as np

from whytree.arrays import Floats, unit_rows
from whytree.data.features import EMBEDDING, Features
from whytree.data.images import (
    Fingerprint,
    ImageSource,
    UnreadableImageError,
    common_levels,
    fingerprint,
    value_ranges,
)
from whytree.data.preparation import CURRENT, Preparation, Range
from whytree.encode.cache import VectorCache, entry_name
from whytree.encode.checkpoint import (
    DEFAULT_BACKBONE,
    SMALL_BACKBONE,
    SMALL_REVISION,
    Checkpoint,
    find_checkpoint,
    full_name,
)
from whytree.encode.colour import pack_colours
from whytree.encode.features import feature, passes, tokens_of
from whytree.encode.loading import TEXTS, load_tower
from whytree.encode.preprocessing import FILTERS
from whytree.encode.quantisation import CALIBRATION, CALIBRATION_WITH_MERGING
from whytree.encode.runtime import Runtime, choose_runtime, is_native
from whytree.encode.streams import batched, threaded_map, usable_cores, with_progress
from whytree.encode.tiles import Tokens, read_picture, stream_tokens
from whytree.encode.tokens import Tokenizer, canonical, parted
from whytree.encode.tower import Outputs, Tower
from whytree.errors import WhytreeError, note, warn
from whytree.files import cache_folder
from whytree.model.places import LOCAL
from whytree.model.record import EncoderRecord
from whytree.model.subject import COLOURS
from whytree.settings.encoder import EncoderSettings

__all__ = ["DEFAULT_BACKBONE", "Encoder", "Outcome", "same_backbone"]


class Encoded(NamedTuple):
    """An image that has been through the encoder, now or in an earlier run."""

    fingerprint: Fingerprint
    outputs: Outputs


class Job(NamedTuple):
    """An image, and the features that the cache lacks of it."""

    source: ImageSource
    names: tuple[str, ...]


Outcome: TypeAlias = Encoded | UnreadableImageError
Computed: TypeAlias = Iterator[Outputs | UnreadableImageError]
Compute: TypeAlias = Callable[[Sequence[Job]], Computed]
Result = TypeVar("Result")

WINDOW = 1024
"""How many images are looked up in the cache at a time."""
_SAVED_TOGETHER = 16  # At most this much work is lost to an interruption.


def same_backbone(first: str, second: str) -> bool:
    """Whether two names mean one encoder. The hub ignores letter case; a path may be relative."""
    names = full_name(first), full_name(second)
    return len({name if os.path.isabs(name) else name.casefold() for name in names}) == 1


class Encoder:
    """Cheap to make: a network is loaded only when the cache lacks something."""

    def __init__(
        self,
        settings: EncoderSettings | None = None,
        resample: str | None = None,
        preparation: Preparation = CURRENT,
    ) -> None:
        """`resample` and `preparation` are those that a model was fitted with, if there is one."""
        self.resample, self.preparation = resample, preparation
        self.settings = settings or EncoderSettings()
        self.name = full_name(self.settings.backbone or DEFAULT_BACKBONE)
        self._towers: dict[tuple[str, ...], Tower] = {}
        self._second_checkpoint = cache(find_checkpoint)
        self._loading = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.settings, self.resample, self.preparation)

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
        by_content = record.name == LOCAL or (record.revision or "").startswith("sha256:")
        if not (same_backbone(chosen, record.name) or (by_content and os.path.isdir(chosen))):
            raise WhytreeError(
                f"This model was fitted with the encoder {record.name}, not {chosen}. "
                "Leave the backbone unset, or fit the model again."
            )
        changes: dict[str, Any] = {"backbone": chosen}
        changes["revision"] = record.revision or settings.revision
        if settings.precision == "auto" and is_native(record.precision, settings):
            changes["precision"] = record.precision
        is_int8 = changes.get("precision", settings.precision) == "int8"
        if is_int8 and record.calibration == CALIBRATION_WITH_MERGING:
            changes["merge_tokens"] = True
        return cls(
            settings.model_copy(update=changes),
            record.preprocessing.get("resample"),
            record.preparation,
        )

    def with_levels(self, levels: tuple[Range, ...]) -> Self:
        """The same encoder, with that black and white for deep pictures."""
        if levels == self.preparation.levels:
            return self
        return type(self)(self.settings, self.resample, replace(self.preparation, levels=levels))

    def ranged_on(self, sources: Iterable[ImageSource]) -> Self:
        """The same encoder, with one black and white for all the deep pictures among these."""
        ranges = chain.from_iterable(threaded_map(value_ranges, sources, usable_cores()))
        levels = common_levels(ranges)
        if self.settings.levels:
            levels = tuple((kind, *self.settings.levels) for kind, _, _ in levels)
        for kind, black, white in levels:
            note(
                f"Pictures of deep {kind} are read with {black:g} as black and {white:g} as white."
            )
        return self.with_levels(levels)

    @cached_property
    def checkpoint(self) -> Checkpoint:
        checkpoint = find_checkpoint(self.name, self.settings.revision)
        if self.resample not in FILTERS:
            return checkpoint
        preprocessing = replace(checkpoint.preprocessing, resample=str(self.resample))
        return replace(checkpoint, preprocessing=preprocessing)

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

    @property
    def logit_scale(self) -> float:
        """What the encoder multiplied cosines by in training: the inverse of its temperature."""
        return self.checkpoint.logit_scale

    def record(self) -> EncoderRecord:
        """What a model file keeps, to encode new images as the training images were."""
        return EncoderRecord(
            name=self.name,
            revision=self.checkpoint.revision,
            preprocessing=self.checkpoint.preprocessing.describe(),
            precision=self.runtime.precision,
            calibration=self._calibration,
            preparation=self.preparation,
        )

    def token_name(
        self,
        layer: int,
        *,
        size: int | None = None,
        scale: float | None = None,
        backbone: str | None = None,
    ) -> str:
        """The name of every patch's token after that many layers of this encoder or of another.

        Give `size` for pictures of about that area squared, or `scale` to multiply their own sides.
        """
        revision = None
        if backbone:
            backbone = full_name(backbone)
            is_small = backbone == SMALL_BACKBONE
            revision = SMALL_REVISION if is_small else find_checkpoint(backbone, None).revision
        return str(Tokens(backbone, revision, layer, size, scale))

    def checkpoint_for(self, name: str) -> Checkpoint:
        """The encoder that gives a feature."""
        tokens = None if name in TEXTS else tokens_of(name)
        if not (tokens and tokens.backbone):
            return self.checkpoint
        return self._second_checkpoint(full_name(tokens.backbone), tokens.revision)

    def preprocess(self, source: ImageSource, name: str = EMBEDDING) -> Floats:
        """The input of the network that gives a feature: float32, (3, height, width)."""
        checkpoint = self.checkpoint_for(name)
        if tokens := tokens_of(name):
            picture = read_picture(tokens, checkpoint, self.preparation, source)
            return picture.pixels(checkpoint, *map(range, picture.header[2:]))
        return checkpoint.preprocessing(source, self.preparation)

    def encode_images(self, sources: Iterable[ImageSource]) -> Floats:
        """Unit vectors, (images, width)."""
        return self.encode(sources).vectors

    def encode(
        self, sources: Iterable[ImageSource], names: Sequence[str] = (EMBEDDING,)
    ) -> Features:
        """The named features of the images, all of which must be readable."""
        sources, encoded = list(sources), []
        outcomes = self.stream_images(sources, names)
        for outcome in with_progress("Encoding images", outcomes, len(sources)):
            if isinstance(outcome, UnreadableImageError):
                raise outcome
            encoded.append(outcome)
        return self.features(encoded, names)

    def features(self, encoded: Sequence[Encoded], names: Sequence[str]) -> Features:
        """Gather what `stream_images` gave. Without the embedding, the vectors have no columns."""
        named = {
            name: feature(name).stack(
                [one.outputs[name] for one in encoded], self.checkpoint_for(name)
            )
            for name in names
        }
        return Features(named.pop(EMBEDDING, np.empty((len(encoded), 0), np.float32)), named)

    def stream_images(
        self,
        sources: Iterable[ImageSource],
        names: Sequence[str] = (EMBEDDING,),
        compute: Compute | None = None,
        window: int = WINDOW,
    ) -> Iterator[Outcome]:
        """Yield each image's features, or why it has none. `compute` gets what the cache lacks."""
        caches = {name: self._image_cache(name) for name in names}
        for some in batched(sources, window):
            yield from self._through_cache(some, caches, compute or self.compute_images)

    def compute_images(self, jobs: Sequence[Job]) -> Computed:
        """Encode in this process, decoding the next images while the networks run."""
        plans = [passes(job.names) for job in jobs]
        sources: dict[tuple[str, ...], list[ImageSource]] = {}
        for job, plan in zip(jobs, plans, strict=True):
            for names in plan:
                sources.setdefault(names, []).append(job.source)
        streams = {names: self._one_pass(some, names) for names, some in sources.items()}
        for plan in plans:
            results: list[Any] = [next(streams[names]) for names in plan]
            failures = (one for one in results if isinstance(one, UnreadableImageError))
            yield next(failures, None) or {
                name: feature(name).pack(value) for one in results for name, value in one.items()
            }

    def spelling(self, text: str) -> str:
        """The text with the spaces that this encoder needs to keep its words apart."""
        needs_spaces = self.preparation.version > 1 and self.checkpoint.drops_punctuation
        return parted(text) if needs_spaces else text

    def encode_texts(self, texts: Iterable[str]) -> Floats:
        """Unit vectors, (texts, width). Letter case and spacing make no difference."""
        if not self.reads_text:
            raise WhytreeError(
                f"{self.name}: encodes images only, so it cannot score phrases. "
                f"Use a CLIP or SigLIP encoder, such as {DEFAULT_BACKBONE}."
            )
        texts = list(texts)
        keys = [
            hashlib.sha256(canonical(self.spelling(text)).encode()).hexdigest() for text in texts
        ]
        by_key = dict(zip(keys, texts, strict=True))
        known = self._text_cache.get([*keys, *map(_cut_marker, keys)])
        if missing := {key: text for key, text in by_key.items() if key not in known}:
            known |= self._compute_texts(missing)
        for key, text in by_key.items():
            if _cut_marker(key) in known:
                shown = text if len(text) <= 60 else f"{text[:60]}..."
                warn(f"The phrase {shown!r} is too long for the encoder, which read its start.")
        return np.array([known[key] for key in keys], dtype=np.float32).reshape(-1, self.width)

    @property
    def _calibration(self) -> str | None:
        is_int8 = self.runtime.precision == "int8"
        if not self.settings.merge_tokens:
            return CALIBRATION if is_int8 else None
        if not (is_int8 and self.checkpoint.family == "siglip"):
            raise WhytreeError("encoder.merge_tokens needs precision int8 and a SigLIP encoder.")
        return CALIBRATION_WITH_MERGING

    def _one_pass(self, sources: Sequence[ImageSource], names: tuple[str, ...]) -> Computed:
        checkpoint, tower = self.checkpoint_for(names[0]), partial(self._tower, names)
        if not (tokens := tokens_of(names[0])):
            decode = partial(
                _or_failure, partial(checkpoint.preprocessing, preparation=self.preparation)
            )
            return Tower.lazily(tower, threaded_map(decode, sources, usable_cores()))
        read = partial(_or_failure, partial(read_picture, tokens, checkpoint, self.preparation))
        # At their own scale pictures may be huge, so they are decoded one at a time.
        pictures = (
            threaded_map(read, sources, usable_cores()) if tokens.size else map(read, sources)
        )
        grids: Iterator[Any]
        if names[0].startswith(COLOURS):
            patch = checkpoint.patch_size
            grids = (p if isinstance(p, Exception) else pack_colours(p, patch) for p in pictures)
        else:
            grids = stream_tokens(pictures, checkpoint, tower)
        return ({names[0]: one} if isinstance(one, np.ndarray) else one for one in grids)

    def _through_cache(
        self, sources: list[ImageSource], caches: dict[str, VectorCache], compute: Compute
    ) -> Iterator[Outcome]:
        identify = partial(_or_failure, partial(fingerprint, preparation=self.preparation))
        prints = list(threaded_map(identify, sources, usable_cores()))
        keys = {
            row: one.cache_key for row, one in enumerate(prints) if isinstance(one, Fingerprint)
        }
        known = {name: store.get(keys.values()) for name, store in caches.items()}
        groups, jobs = passes(caches), {}
        for row, key in keys.items():
            lacking = [some for some in groups if any(key not in known[name] for name in some)]
            if lacking:
                jobs[row] = Job(sources[row], sum(lacking, ()))
        computed = zip(jobs, compute(list(jobs.values())), strict=True)
        together = 1 if any(map(tokens_of, caches)) else _SAVED_TOGETHER * usable_cores()
        ready: dict[int, Any] = {}
        for row, image in enumerate(prints):
            if row in jobs and row not in ready:
                ready = dict(islice(computed, together))
                new = {keys[at]: one for at, one in ready.items() if isinstance(one, dict)}
                fresh = {
                    name: store.keep({k: new[k][name] for k in new if k not in known[name]})
                    for name, store in caches.items()
                }
            if isinstance(image, UnreadableImageError):
                yield image
            elif isinstance(ready.get(row), UnreadableImageError):
                yield ready[row]
            else:
                key = image.cache_key
                found = {
                    name: (known if key in known[name] else fresh)[name][key] for name in caches
                }
                yield Encoded(image, found)

    def _compute_texts(self, texts: dict[str, str]) -> dict[str, Floats]:
        phrases = {key: canonical(self.spelling(text)) for key, text in texts.items()}
        cut = [key for key, phrase in phrases.items() if self._tokenizer.cuts(phrase)]
        results: dict[str, Floats] = {_cut_marker(key): np.empty(0) for key in cut}
        self._text_cache.put(results)
        rows: Iterator[Any] = self._tower(TEXTS).stream(map(self._tokenizer, phrases.values()))
        vectors = (
            unit_rows(row[EMBEDDING])
            for row in with_progress("Encoding phrases", rows, len(phrases))
        )
        for batch in batched(zip(phrases, vectors, strict=True), 4 * _SAVED_TOGETHER):
            self._text_cache.put(dict(batch))
            results.update(batch)
        return results

    @cached_property
    def _tokenizer(self) -> Tokenizer:
        return Tokenizer(self.checkpoint)

    def _runtime_for(self, name: str) -> Runtime:
        """int8 is calibrated on whole pictures, and leaves phrases and tokens alone."""
        return self.runtime.unquantised() if name in TEXTS or tokens_of(name) else self.runtime

    def _tower(self, names: tuple[str, ...]) -> Tower:
        with self._loading:
            if names not in self._towers:
                # A network that gives more is slower by a little, but a second would be as large.
                wider = (tower for its, tower in self._towers.items() if set(names) < set(its))
                self._towers[names] = next(wider, None) or self._load_tower(names)
            return self._towers[names]

    def _load_tower(self, names: tuple[str, ...]) -> Tower:
        checkpoint, runtime = self.checkpoint_for(names[0]), self._runtime_for(names[0])
        is_auto = self.settings.device == "auto"
        return load_tower(checkpoint, names, runtime, self._calibration, may_leave_gpu=is_auto)

    def _image_cache(self, name: str) -> VectorCache:
        checkpoint, kind, tokens = self.checkpoint_for(name), feature(name), tokens_of(name)
        identity: dict[str, Any] = {
            **self._runtime_for(name).identity(),
            "name": None,
            "revision": checkpoint.revision,
            "preprocessing": checkpoint.preprocessing.describe(),
            "calibration": None if tokens else self._calibration,
            "preparation": 1,  # A later one changes the keys of the pictures that it affects.
        }
        if recipe := str(replace(tokens, backbone=None)) if tokens else kind.recipe:
            identity["recipe"] = recipe
        path = self._cache_path(f"{checkpoint.label}-{kind.file}", identity)
        return kind.cache(path, kind.dtype)

    @cached_property
    def _text_cache(self) -> VectorCache:
        identity = {"revision": self.checkpoint.revision, **self.runtime.unquantised().identity()}
        return VectorCache(self._cache_path(f"{self.checkpoint.label}-texts", identity))

    def _cache_path(self, label: str, identity: dict[str, Any]) -> Path | None:
        path = cache_folder() / "vectors" / f"{entry_name(label, identity)}.sqlite"
        return path if self.settings.cache else None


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
