"""A model that is ready for use: with the user's settings, and its encoder loaded once."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, Self

from whytree.data.image_set import ImageSet
from whytree.data.reading import read_images
from whytree.encode.embed import encode, encode_in_batches
from whytree.encode.encoder import Encoder, same_backbone
from whytree.errors import WhytreeError
from whytree.files import PathLike
from whytree.model.decoding import Decoding
from whytree.model.edits import class_aliases
from whytree.model.file import load_model
from whytree.model.model import Model
from whytree.model.redaction import public_name
from whytree.settings import Settings
from whytree.settings.parsing import updated
from whytree.tasks.config import settings_of


class FittedModel:
    """`settings` holds only what the user has set."""

    def __init__(
        self,
        model: Model,
        settings: Settings | None = None,
        *,
        encoder: Encoder | None = None,
        path: PathLike | None = None,
    ) -> None:
        self.model, self.settings, self.path = model, settings or Settings(), path
        self.loaded_encoder = encoder

    @classmethod
    def open(cls, path: PathLike, settings: Settings | None = None) -> Self:
        return cls(load_model(path), settings, path=path)

    @property
    def encoder(self) -> Encoder:
        """It encodes images as the training images were."""
        if self.loaded_encoder is None:
            self.loaded_encoder = Encoder.for_record(self.model.encoder, self.settings.encoder)
        return self.loaded_encoder

    @cached_property
    def refit_settings(self) -> Settings:
        """The model's own, but that a refit is measured unless the user says otherwise now."""
        own = settings_of(self.model, self.settings)
        return updated(own, {"holdout.enabled": self.settings.holdout.enabled})

    def with_settings(self, changes: Mapping[str, Any]) -> Self:
        """The same model and encoder, for a request that has settings of its own."""
        settings = updated(self.settings, changes)
        return type(self)(self.model, settings, encoder=self.encoder, path=self.path)

    def decoding(self) -> Decoding:
        """How the settings ask for answers, once it is clear that the model can give them so."""
        how = Decoding(**self.settings.inference.model_dump())
        how.check(self.model)
        return how

    def read(self, path: PathLike, *, training: bool = False, need_labels: bool = True) -> ImageSet:
        """DATA, with its groups if it has the column that the model was fitted with."""
        card = self.model.card
        return read_images(
            path,
            training=training,
            groups=self.settings.groups,
            fitted_with=card.settings.get("groups") or card.data.group_column,
            need_labels=need_labels,
            multilabel=self.model.is_multilabel or self.settings.multilabel,
        )

    def read_any(self, path: PathLike) -> ImageSet:
        """The same, or else the path's images without labels."""
        return self.read(path, need_labels=False)

    def encode(self, images: ImageSet, also: Sequence[str] = ()) -> ImageSet:
        """The images with the features that the model reads, and those that `also` names."""
        images = self.admit(images)
        if images.sources is None:
            return images
        needs = (*self.model.bank.needs, *also)
        return encode(self.encoder, images, needs, strict=self.settings.strict)

    def encode_in_batches(
        self, inputs: Iterable[ImageSet], also: Sequence[str] = (), ray_address: str | None = None
    ) -> Iterator[ImageSet]:
        for images in map(self.admit, inputs):
            encoder = Encoder() if images.sources is None else self.encoder
            needs, strict = (*self.model.bank.needs, *also), self.settings.strict
            yield from encode_in_batches(
                encoder, images, needs, strict=strict, ray_address=ray_address
            )

    def admit(self, images: ImageSet) -> ImageSet:
        """Give classes the names that the user chose, and refuse vectors from elsewhere."""
        if images.sources is None:
            self._check_vectors(images)
        aliases = class_aliases(self.model.card.edits).items()
        taken = set(images.classes) - {old for old, _ in aliases}
        images = images.renamed({old: new for old, new in aliases if new not in taken})
        if self.model.is_multilabel and images.classes:
            return images.labelled(images.label_names, self.model.classes[-1])
        return images

    def to_measure(self, images: ImageSet) -> ImageSet:
        """The split to measure on, encoded, and with any labels that the model's marks correct."""
        if images.label_sets is not None and not self.model.is_multilabel:
            raise WhytreeError(
                f"{images.origin}: gives images several labels, and this model gives one. Keep "
                "one label an image, or fit a model on such data."
            )
        images = self.encode(images.to_measure())
        return self.model.marks.correcting(images) if self.model.marks else images

    def _check_vectors(self, images: ImageSet) -> None:
        ours, theirs, width = self.model.encoder.name, images.backbone, images.vectors.shape[1]
        if ours and theirs and not (same_backbone(ours, theirs) or ours == public_name(theirs)):
            raise WhytreeError(
                f"{images.origin}: encoded by {theirs}, but the model was fitted with {ours}. "
                f"Encode the images again with `whytree embed --backbone {ours}`."
            )
        images.check_levels(self.model.encoder.preparation.levels)
        if width != self.model.width:
            raise WhytreeError(
                f"{images.origin}: its vectors are {width} wide, but the model takes "
                f"{self.model.width}. Encode the images with the model's encoder."
            )
        if set(self.model.bank.needs) - images.features.named.keys():
            raise WhytreeError(
                f"{images.origin}: holds embeddings, but this model's concepts read the encoder's "
                "middle layers. Give the images themselves, or fit a model on embeddings."
            )
