"""A fitted model, with all that can be asked of it.

What only some jobs need is imported by those jobs, so that predicting starts quickly.
"""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeAlias

from PIL import Image

from whytree.data.dataset import Dataset, Example
from whytree.data.embeddings import Embeddings
from whytree.data.images import ImageSource, prepare_image
from whytree.data.reading import iter_inputs, open_dataset
from whytree.encode.encoder import Encoder
from whytree.errors import WhytreeError
from whytree.files import PathLike, check_writable, write_atomically
from whytree.model.explanation import Explanation
from whytree.model.file import load_model, save_model
from whytree.model.model import Model
from whytree.settings import Settings
from whytree.settings.parsing import updated
from whytree.workflows.inputs import Images, ModelInputs, Sample
from whytree.workflows.predict import Explainer, decoding_of, predictions

if TYPE_CHECKING:
    from whytree.concepts.candidates import Candidates
    from whytree.learn.task import Task
    from whytree.workflows.edit import Edited
    from whytree.workflows.edit_requests import Edits
    from whytree.workflows.training_set import TrainingSet

Data: TypeAlias = PathLike | Images
"""The path of DATA, or labelled images in memory."""
GivenCandidates: TypeAlias = Callable[["TrainingSet", Settings], "Candidates | None"]
"""Makes the candidates that a program gave in memory, in the place of `settings.concepts`."""

IN_MEMORY = "X"
"""What messages call images that have no path."""


class Paths(NamedTuple):
    """INPUT as the command line takes it. It is read lazily, and damaged images are skipped."""

    paths: Sequence[PathLike]
    ray_address: str | None = None


class FittedModel:
    """Keeps the encoder loaded between calls. `settings` holds only what the user has set."""

    def __init__(
        self,
        model: Model,
        settings: Settings | None = None,
        *,
        encoder: Encoder | None = None,
        path: PathLike | None = None,
        candidates: GivenCandidates | None = None,
    ) -> None:
        self.model, self.path, self._candidates = model, path, candidates
        self.settings = settings or Settings()
        self.inputs = ModelInputs(model, self.settings, encoder)

    @classmethod
    def open(cls, path: PathLike, settings: Settings | None = None) -> Self:
        return cls(load_model(path), settings, path=path)

    def save(self, path: PathLike) -> None:
        check_writable(path, kind="model")
        save_model(self.model, path)
        self.path = path

    def predict(
        self, inputs: Paths | Images, *, scores: bool = False, coverage: float | None = None
    ) -> Iterator[dict[str, Any]]:
        """The rows of `predict --json`, as they are worked out."""
        how = decoding_of(self._with(coverage), self.model)
        for batch in self._batches(inputs):
            yield from predictions(self.model, batch, how, scores=scores)

    def explain(
        self,
        inputs: Paths | Images,
        *,
        assume: Mapping[str, bool | str] | None = None,
        versus: str | None = None,
        where: bool = False,
        coverage: float | None = None,
    ) -> Iterator[Explanation]:
        """Each image's path. With `where`, its main reasons have heat maps, from the same pass."""
        explainer = Explainer(self.model, self._with(coverage), assume, versus)
        if where:
            return self._located(inputs, explainer)
        return (one for batch in self._batches(inputs) for one in explainer(batch))

    def draw(
        self,
        output: PathLike,
        explanations: Iterable[Explanation],
        inputs: Paths | Images,
        top: int = 3,
    ) -> list[Explanation]:
        """Write a figure of the explanations beside their photos, and return them."""
        from whytree.views.figure import check_figure, draw_figure

        check_writable(output, inputs.paths if isinstance(inputs, Paths) else (), "figure")
        drawn = check_figure(output, explanations)
        sources = {one.id: one.source for one in _items(inputs) if isinstance(one, Example)}
        draw_figure(Path(output), [(one, _photo(sources.get(one.id))) for one in drawn], top)
        return drawn

    def evaluate(
        self, data: Data, *, marks: PathLike | None = None, coverage: float | None = None
    ) -> dict[str, Any]:
        """The figures of `evaluate --json`."""
        from whytree.workflows.evaluate import evaluate

        how = decoding_of(self._with(coverage), self.model)
        return evaluate(self.model, self._test_sample(data), how, marks)

    def report(
        self,
        data: Data,
        output: PathLike,
        *,
        audit: PathLike | Mapping[str, Any] | None = None,
        heat_maps: int | None = None,
        marks: PathLike | None = None,
        coverage: float | None = None,
    ) -> None:
        """Write the HTML page about the model and some images, labelled or not."""
        from whytree.views.report.page import render_report
        from whytree.workflows.report import report_contents

        files = [
            one for one in (self.path, data, audit, marks) if isinstance(one, str | os.PathLike)
        ]
        check_writable(output, files, "report")
        contents = report_contents(
            self.model,
            data,
            self.inputs,
            audit=audit,
            heat_maps=heat_maps,
            marks=marks,
            coverage=coverage,
        )
        name = Path(self.path or "model.whytree").name
        write_atomically(output, render_report(self.model, contents, file_name=name))

    def export(self, output: PathLike, *, head_only: bool = False) -> tuple[list[str], list[str]]:
        """Write ONNX, and return the names of its inputs and outputs."""
        from whytree.views.onnx import to_onnx

        check_writable(output, [self.path], "ONNX export")
        proto = to_onnx(self.model, None if head_only else self.inputs.encoder)
        write_atomically(output, proto.SerializeToString())
        return [one.name for one in proto.graph.input], [one.name for one in proto.graph.output]

    def audit(
        self,
        train: Data,
        test: Data,
        *,
        random: Sequence[str] = (),
        truth: PathLike | None = None,
        resamples: int = 3,
        anec: bool = False,
    ) -> dict[str, Any]:
        """The figures of `audit --json`."""
        from whytree.workflows.audit import audit

        data, settings = self._training_set(train), self._refit_settings
        return audit(
            self.model,
            data,
            self._test_sample(test),
            settings,
            candidates=self._given(data),
            random_sources=random,
            truth_table=truth,
            resamples=resamples,
            anec=anec,
        )

    def edit(self, edits: "Edits", data: Data | None = None) -> "Edited":
        """The corrected model, refitted if there is data, with its records and figures."""
        from whytree.workflows.edit import edit
        from whytree.workflows.edit_requests import records_of

        records_of(edits, self.model, self._refit_settings)  # A mistake should not wait for images.
        training = None if data is None else self._training_set(data)
        given = None if training is None else self._given(training)
        return edit(self.model, edits, training, self._refit_settings, given)

    def discover(self, data: Data, asked: Settings) -> tuple[Model, dict[str, Any]]:
        """The model with words from `asked.concepts` added, and the result of `discover --json`."""
        from whytree.workflows.discover import check_discoverable, discover

        settings = self._refit_settings.model_copy(update={"discovery": asked.discovery})
        check_discoverable(self.model, settings)
        training = self._training_set(data)
        return discover(self.model, training, settings, asked, self._given(training))

    def task_on(self, data: Data, marks: PathLike | None = None) -> "tuple[Task, TrainingSet]":
        """The model's candidates and marks on this data, with those of a file, if it exists."""
        from whytree.workflows.earlier import rebuilt_task
        from whytree.workflows.marks import marks_for

        training = self._training_set(data, patches=True)
        if marks is not None:
            found = marks_for(marks, training.embeddings, training.origin, missing_ok=True)
            training = replace(training, marks=found)
        task, _ = rebuilt_task(self.model, training, self._refit_settings, self._given(training))
        return task, training

    @cached_property
    def _refit_settings(self) -> Settings:
        """The model's own. It holds its marks, so a file that has grown since is not read again."""
        from whytree.workflows.config import settings_after

        settings, given = settings_after(self.model, self.settings), self.settings
        changes: dict[str, Any] = {"holdout.enabled": given.holdout.enabled}
        if self.model.marks is not None:
            changes["marks"] = given.marks
        return updated(settings, changes)

    def _given(self, data: "TrainingSet") -> "Candidates | None":
        return self._candidates(data, self._refit_settings) if self._candidates else None

    def _training_set(self, data: Data, *, patches: bool = False) -> "TrainingSet":
        from whytree.workflows.training_set import training_set_for

        dataset, origin = as_dataset(data, self._refit_settings)
        return training_set_for(self.model, dataset, origin, self._refit_settings, patches=patches)

    def _test_sample(self, data: Data) -> Sample:
        if isinstance(data, str | os.PathLike):
            return self.inputs.test_sample(data)
        return self.inputs.sample(data, IN_MEMORY, strict=True)

    def _with(self, coverage: float | None) -> Settings:
        return (
            self.settings
            if coverage is None
            else updated(self.settings, {"inference.coverage": coverage})
        )

    def _batches(self, inputs: Paths | Images) -> Iterable[Embeddings]:
        if isinstance(inputs, Paths):
            return self.inputs.stream(*inputs)
        return [self.inputs.embed(inputs, IN_MEMORY, strict=True)]

    def _located(self, inputs: Paths | Images, explainer: Explainer) -> Iterator[Explanation]:
        from whytree.encode.embed import embed_stream
        from whytree.workflows.where import maps_of_image

        examples = list(_items(inputs))
        if vectors := next((one for one in examples if isinstance(one, Embeddings)), None):
            raise WhytreeError(f"{vectors.names[0]}: --where needs the photo, not its embedding.")
        by_id = {one.id: one for one in examples if isinstance(one, Example)}
        strict = self.settings.strict or len(examples) == 1 or not isinstance(inputs, Paths)
        encoder, patches = self.inputs.encoder, bool(self.model.bank.needs)
        photos = [one for one in examples if isinstance(one, Example)]
        for batch in embed_stream(encoder, photos, strict=strict, patches=patches, regions=True):
            for row, one in enumerate(explainer(batch) if len(batch) else ()):
                features, source = batch.features.take(slice(row, row + 1)), by_id[one.id].source
                main = [reason.concept for reason in one.main_reasons()]
                maps = maps_of_image(self.model, encoder, source, features, main)
                yield one.with_maps(
                    {c: heat.astype(float).round(3).tolist() for c, heat in maps.items()}
                )


def as_dataset(data: Data, settings: Settings) -> tuple[Dataset, PathLike]:
    """Training data, and what messages call it."""
    if isinstance(data, str | os.PathLike):
        return open_dataset(data, training=True, groups=settings.groups), data
    return Dataset({"train": data}), IN_MEMORY


def _items(inputs: Paths | Images) -> Iterable[Example | Embeddings]:
    if isinstance(inputs, Paths):
        return iter_inputs(inputs.paths)
    return [inputs] if isinstance(inputs, Embeddings) else inputs


def _photo(source: ImageSource | None) -> Image.Image | None:
    from whytree.views.figure import PHOTO_PIXELS

    return None if source is None else prepare_image(source, at_least=PHOTO_PIXELS)
