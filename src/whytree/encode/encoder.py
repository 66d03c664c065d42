"""A frozen encoder: images and phrases in, features out, nothing encoded twice."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

from PIL import Image

from whytree.arrays import Floats
from whytree.data.decoding.depth import common_levels
from whytree.data.features import EMBEDDING, Features
from whytree.data.images import ImageSource, UnreadableImageError, value_ranges
from whytree.data.preparation import CURRENT, Preparation, Range
from whytree.encode.checkpoints.checkpoint import Checkpoint
from whytree.encode.checkpoints.finding import (
    DEFAULT_BACKBONE,
    find_checkpoint,
    full_name,
    same_backbone,
)
from whytree.encode.checkpoints.tokenizer import parted
from whytree.encode.features.base import Pass
from whytree.encode.features.colours import PatchColours
from whytree.encode.features.names import USUAL_TOKENS, Tokens
from whytree.encode.features.phrases import PhraseEncoder
from whytree.encode.features.tokens import PatchTokens
from whytree.encode.features.whole import WHOLE_FEATURES, WholePicture
from whytree.encode.pipeline import gathered, stream_features
from whytree.encode.runtimes.choice import Runtime, choose_runtime, is_native
from whytree.encode.runtimes.quantisation import CALIBRATION_WITH_MERGING
from whytree.encode.runtimes.runner import Runner
from whytree.encode.streams import threaded_map, usable_cores, with_progress
from whytree.errors import WhytreeError, note
from whytree.model.card import EncoderRecord
from whytree.model.redaction import LOCAL
from whytree.model.subject import COLOURS
from whytree.settings.encoder import EncoderSettings

__all__ = ["DEFAULT_BACKBONE", "Encoder", "same_backbone"]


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
        self._runners: dict[object, Runner] = {}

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
        resample = record.preprocessing.get("resample")
        return cls(settings.model_copy(update=changes), resample, record.preparation)

    def with_levels(self, levels: tuple[Range, ...]) -> Self:
        """The same encoder, with that black and white for deep pictures."""
        if levels == self.preparation.levels:
            return self
        return type(self)(self.settings, self.resample, replace(self.preparation, levels=levels))

    def ranged_on(self, sources: Iterable[ImageSource]) -> Self:
        """The same encoder, with one black and white for all the deep pictures among these."""
        of_each = threaded_map(value_ranges, sources, usable_cores())
        levels = common_levels([one for ranges in of_each for one in ranges])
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
        if self.resample in {one.name.lower() for one in Image.Resampling}:
            checkpoint.preprocessing = replace(checkpoint.preprocessing, resample=self.resample)
        return checkpoint

    @cached_property
    def runtime(self) -> Runtime:
        runtime = choose_runtime(self.settings)
        is_int8 = runtime.precision == "int8"
        if self.settings.merge_tokens and not (is_int8 and self.checkpoint.family == "siglip"):
            raise WhytreeError("encoder.merge_tokens needs precision int8 and a SigLIP encoder.")
        return runtime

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

    @property
    def usual_tokens(self) -> Tokens:
        """An encoder in a folder lends its own middle layer, so that nothing is downloaded."""
        if not os.path.isabs(self.name):
            return USUAL_TOKENS
        depth = self.checkpoint.config("images")["num_hidden_layers"]
        return Tokens(None, None, max(depth // 2, 1), USUAL_TOKENS.size)

    def record(self) -> EncoderRecord:
        """What a model file keeps, to encode new images as the training images were."""
        return EncoderRecord(
            name=self.name,
            revision=self.checkpoint.revision,
            preprocessing=self.checkpoint.preprocessing.describe(),
            precision=self.runtime.precision,
            calibration=self.runtime.calibration,
            preparation=self.preparation,
        )

    def passes(self, names: Iterable[str]) -> list[Pass]:
        """What gives the named features. Those of the whole picture share one pass."""
        names, found = list(dict.fromkeys(names)), list[Pass]()
        if whole := tuple(name for name in names if name in WHOLE_FEATURES):
            found.append(WholePicture(whole, self._runner(self.runtime), self.preparation))
        for name in (name for name in names if name not in whole):
            tokens = Tokens.named(name.removeprefix(COLOURS))
            runner = self._runner(self.runtime.unquantised(), tokens.backbone, tokens.revision)
            kind = PatchColours if name.startswith(COLOURS) else PatchTokens
            found.append(kind((name,), runner, self.preparation, tokens))
        return found

    def encode(
        self, sources: Iterable[ImageSource], names: Sequence[str] = (EMBEDDING,)
    ) -> Features:
        """The named features of the images, all of which must be readable."""
        sources, passes, encoded = list(sources), self.passes(names), []
        for one in with_progress("Encoding images", stream_features(passes, sources), len(sources)):
            if isinstance(one, UnreadableImageError):
                raise one
            encoded.append(one)
        return gathered(passes, encoded)

    def encode_images(self, sources: Iterable[ImageSource]) -> Floats:
        """Unit vectors, (images, width)."""
        return self.encode(sources).vectors

    def spelling(self, text: str) -> str:
        """The text with the spaces that this encoder needs to keep its words apart."""
        needs_spaces = self.preparation.version > 1 and self.checkpoint.drops_punctuation
        return parted(text) if needs_spaces else text

    def encode_texts(self, texts: Iterable[str]) -> Floats:
        """Unit vectors, (texts, width). Letter case and spacing make no difference."""
        return self._phrases.encode([self.spelling(text) for text in texts])

    @cached_property
    def _phrases(self) -> PhraseEncoder:
        if not self.reads_text:
            raise WhytreeError(
                f"{self.name}: encodes images only, so it cannot score phrases. "
                f"Use a CLIP or SigLIP encoder, such as {DEFAULT_BACKBONE}."
            )
        return PhraseEncoder(self._runner(self.runtime.unquantised()))

    def _runner(
        self, runtime: Runtime, backbone: str | None = None, revision: str | None = None
    ) -> Runner:
        """Of this encoder's own checkpoint, or of another that lends its tokens."""
        if (key := (runtime, backbone, revision)) not in self._runners:
            found = find_checkpoint(full_name(backbone), revision) if backbone else self.checkpoint
            self._runners.setdefault(key, Runner(found, runtime, uses_cache=self.settings.cache))
        return self._runners[key]
