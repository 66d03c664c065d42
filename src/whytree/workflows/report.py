"""Gathering what a report is about: the images, their heat maps, their marks and an audit."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, TypeAlias
from warnings import catch_warnings

import numpy as np
from pydantic import BaseModel, Field, ValidationError

from whytree.arrays import Floats
from whytree.data.dataset import Example
from whytree.data.documents import read_document
from whytree.data.embeddings import Embeddings
from whytree.data.images import ImageSource
from whytree.data.reading import iter_inputs, open_dataset
from whytree.encode.embed import embed_stream
from whytree.encode.encoder import Encoder
from whytree.errors import WhytreeError, WhytreeWarning, warn
from whytree.files import PathLike
from whytree.measure.leaks import Overlap, warn_about_overlap
from whytree.measure.verdict import Grade, TruthGrade
from whytree.model.decoding import Decoding
from whytree.model.explaining import explain
from whytree.model.model import Model
from whytree.names import listed, match_names
from whytree.workflows.evaluate import already_seen
from whytree.workflows.inputs import (
    Images,
    ModelInputs,
    Sample,
    labelled_classes,
    relabelled,
    testing_split,
)
from whytree.workflows.truth import truth_figures

Share = Annotated[float, Field(ge=0, le=1)]

Maps: TypeAlias = dict[str, Floats]
"""A heat map for each of an image's main reasons."""
HeatMaps: TypeAlias = Callable[[Sequence[int]], dict[int, Maps]]
"""Given rows, the most wanted first: the maps of each that gets any."""

_ALL_SHOWN_UP_TO = 1000
"""A page has room for about this many pictures at the least."""


class Audit(BaseModel):
    """The part of an audit that the page shows. An older whytree's lacks the optional keys."""

    verdict: str
    grade: Grade
    images: int
    model: str
    """The fingerprint of the model that was audited."""
    accuracy: Share
    probe: Share | None
    zero_shot: Share | None
    random_selected: Share | None
    random_drawn: Share | None
    decoy_share: Share | None
    decoy_reasons: Share | None = None
    decoy_grade: Grade | None = None
    stability: Share | None = None
    truth: Share | None = None
    truth_interval: tuple[Share, Share] | None = None
    truth_reasons: int | None = None
    truth_by_model: int | None = None
    truth_rows: str | None = None
    truth_grade: TruthGrade = "unchecked"


@dataclass(frozen=True, eq=False)
class ReportContents:
    """All that a report shows beside the model itself."""

    images: Embeddings
    """Their labels are matched to the model's classes by name."""
    sources: Sequence[ImageSource] | None = None
    """The picture of each row. An embedding file has none."""
    audit: Audit | None = None
    heat_maps: HeatMaps | None = None
    coverage: float | None = None
    """Of the class sets. None stands for the usual level, if the model can give it."""
    truth: Mapping[str, Any] | None = None
    """How marks on these images judge the main reasons, under the keys of `evaluate --json`."""
    seen: Overlap | None = None
    """Which images the model was trained on. Without this, their vectors alone decide."""


def report_contents(
    model: Model,
    data: PathLike | Images,
    inputs: ModelInputs,
    *,
    audit: PathLike | Mapping[str, Any] | None = None,
    heat_maps: int | None = None,
    marks: PathLike | None = None,
    coverage: float | None = None,
) -> ReportContents:
    """Encode the test split of labelled data, every image of unlabelled data, or the images given.

    `audit` is what `whytree audit --json` printed, or its file. At most `heat_maps` images get
    heat maps; None sets no limit.
    """
    checked = None if audit is None else _checked_audit(audit, model)
    Decoding(coverage=coverage).check(model)
    if isinstance(data, str | os.PathLike):
        origin, (found, is_val_split) = os.fspath(data), _images_in(data, model)
    else:
        origin, found, is_val_split = "X", data, False
    sample, maps = _sample_and_maps(model, found, inputs, origin, heat_maps)
    _warn_about_unknown_classes(sample.images, model, origin)
    seen = _overlap(model, sample, is_val_split)
    truth = None if marks is None else truth_figures(model, sample.images, marks, origin)
    return ReportContents(sample.images, sample.sources, checked, maps, coverage, truth, seen)


def encoded_with_maps(model: Model, encoder: Encoder, photo: Example) -> tuple[Embeddings, Maps]:
    """One photo's features and heat maps, from one pass. A damaged photo is an error."""
    return next(_located(model, encoder, [photo], strict=True))


def _sample_and_maps(
    model: Model, found: Images, inputs: ModelInputs, origin: str, limit: int | None
) -> tuple[Sample, HeatMaps | None]:
    if isinstance(found, Embeddings) or limit == 0 or not model.concepts:
        return inputs.sample(found, origin), None
    by_id = {one.id: one for one in found}
    drawn: dict[str, Maps] = {}

    def draw(photos: Sequence[Example]) -> None:
        drawn.update((one.names[0], maps) for one, maps in _located(model, inputs.encoder, photos))

    def heat_maps(rows: Sequence[int]) -> dict[int, Maps]:
        names = {row: sample.images.names[row] for row in rows[:limit]}
        draw([by_id[name] for name in names.values() if name not in drawn])
        return {row: drawn[name] for row, name in names.items() if name in drawn}

    if limit is None and len(found) <= _ALL_SHOWN_UP_TO:
        # This pass fills the cache, so that no image is encoded twice. The next names bad files.
        with catch_warnings(action="ignore", category=WhytreeWarning):
            draw(found)
    sample = inputs.sample(found, origin)
    return sample, heat_maps


def _located(
    model: Model, encoder: Encoder, photos: Sequence[Example], *, strict: bool = False
) -> Iterator[tuple[Embeddings, Maps]]:
    from whytree.workflows.where import maps_of_image

    if not photos:
        return
    source_of, patches = {one.id: one.source for one in photos}, bool(model.bank.needs)
    regions = not all(bool(part.needs) for part in model.bank.blocks)  # These are never cached.
    for batch in embed_stream(encoder, photos, strict=strict, patches=patches, regions=regions):
        for row, one in enumerate(
            explain(model, batch.features, batch.names) if len(batch) else ()
        ):
            image = batch.take(np.array([row]))
            main = [reason.concept for reason in one.main_reasons()]
            yield image, maps_of_image(model, encoder, source_of[one.id], image.features, main)


def _checked_audit(given: PathLike | Mapping[str, Any], model: Model) -> Audit:
    """Refuse what is no audit, or the audit of another model."""
    advice = "Write one with `whytree audit MODEL --train DATA --test DATA --json > audit.json`."
    origin = "--audit" if isinstance(given, Mapping) else given
    document = given if isinstance(given, Mapping) else read_document(Path(given), typed=True)
    try:
        audit = Audit.model_validate(document)
    except ValidationError as error:
        keys = error.errors()[0]["loc"]
        fault = f" (its {keys[0]!r} is missing or wrong)" if keys else ""
        raise WhytreeError(f"{origin}: is not an audit{fault}. {advice}") from None
    if audit.model != model.fingerprint:
        raise WhytreeError(f"{origin}: is the audit of another model. {advice}")
    return audit


def _images_in(data: PathLike, model: Model) -> tuple[Images, bool]:
    """The images to show, and whether they are the data's `val` split."""
    # The data need not have the training data's column of groups, nor any labels.
    for groups in dict.fromkeys([model.card.get("settings", {}).get("groups"), None]):
        with suppress(WhytreeError):  # Any other fault is raised again below.
            dataset = open_dataset(data, groups=groups)
            images = testing_split(dataset, data)
            return images, images is dataset.splits.get("val")
    return [item for item in iter_inputs([data]) if isinstance(item, Example)], False


def _overlap(model: Model, sample: Sample, is_val_split: bool) -> Overlap:
    images, held_out = sample.images, model.card.get("held_out") or {}
    # A model of format 1 has no record of its images, but its final fit took in the `val` split.
    is_its_val = (held_out.get("scheme"), held_out.get("images")) == ("val", len(images))
    if model.provenance is None and is_val_split and is_its_val:
        return Overlap(np.ones(len(images), dtype=bool), np.zeros(len(images), dtype=bool))
    seen = already_seen(model, relabelled(images, model.classes), sample)
    if labelled_classes(images):
        warn_about_overlap(seen, images.names, sample.origin)
    return seen


def _warn_about_unknown_classes(images: Embeddings, model: Model, origin: str) -> None:
    theirs = labelled_classes(images)
    matches = match_names(theirs, model.classes)
    if unknown := [name for name, index in zip(theirs, matches, strict=True) if index < 0]:
        warn(f"{origin}: the model has no class {listed(unknown, 6)}; shown without a label.")
