"""Answers for images."""

from collections.abc import Iterable, Iterator
from typing import NotRequired, TypedDict, cast

from whytree.data.image_set import ImageSet
from whytree.errors import note
from whytree.model.coverage import sharing_a_bar
from whytree.model.decoding import decode
from whytree.names import listed
from whytree.tasks.fitted import FittedModel


class Prediction(TypedDict):
    """A row of `predict --json`. Its keys are in the order of the CSV's columns."""

    id: str
    label: str
    probability: float
    labels: NotRequired[list[str]]
    probabilities: NotRequired[dict[str, float]]
    stopped: NotRequired[bool]
    scores: NotRequired[dict[str, float]]
    unfamiliar: bool
    set: NotRequired[list[str]]
    set_name: NotRequired[str]
    review: NotRequired[bool]
    explained: bool
    model: str
    sha256: str | None


def predict(
    fitted: FittedModel,
    inputs: Iterable[ImageSet],
    ray_address: str | None = None,
    *,
    scores: bool = False,
) -> Iterator[Prediction]:
    """The answers in order, as they are worked out."""
    model, how = fitted.model, fitted.decoding()
    for images in fitted.encode_in_batches(inputs, ray_address=ray_address):
        decoded = decode(model, images.features, how)
        concept_scores = model.concept_scores(images.features).tolist() if scores else []
        for row, name in enumerate(images.ids):
            answer = {
                key: list(value) if isinstance(value, tuple) else value
                for key, value in decoded.answer(row).items()
                if key != "stopped" or how.stop_below is not None
            }
            answer |= {"id": name, "model": model.fingerprint}
            answer["sha256"] = images.hashes and images.hashes[row]
            if model.is_multilabel:
                chances = decoded.probabilities[row].tolist()
                answer["probabilities"] = dict(zip(model.labels, chances, strict=False))
            if scores:
                answer["scores"] = dict(zip(model.concepts, concept_scores[row], strict=True))
            ordered = {key: answer[key] for key in Prediction.__annotations__ if key in answer}
            yield cast("Prediction", ordered)


def name_shared_bars(fitted: FittedModel) -> None:
    model, level = fitted.model, fitted.decoding().coverage
    if level and (few := sharing_a_bar(model.held_out, level, model.labels)):
        note(f"Too few images were held out of {listed(few, 6)} for a bar of their own.")
