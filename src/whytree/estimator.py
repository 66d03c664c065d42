"""The Python face of whytree: a scikit-learn classifier that explains itself."""

import os
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence, Set
from dataclasses import asdict
from functools import partial
from inspect import signature
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.metrics import accuracy_score
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from whytree import in_memory
from whytree.arrays import Floats
from whytree.data.features import Features
from whytree.data.image_set import ImageSet
from whytree.data.reading import read_inputs
from whytree.errors import WhytreeError, note, warn
from whytree.files import PathLike
from whytree.functions import as_list, parsed_settings
from whytree.in_memory import is_path
from whytree.marks.table import MarksTable
from whytree.model import explanation
from whytree.model.decoding import decode
from whytree.model.file import load_model
from whytree.model.model import Model
from whytree.model.sources import Source
from whytree.model.summary import summary
from whytree.settings import FILE_SETTINGS, SERVER_SETTINGS, Settings
from whytree.settings.parsing import updated
from whytree.tasks import ask as asking
from whytree.tasks import audit as auditing
from whytree.tasks import discover, edit, fit, save
from whytree.tasks import evaluate as evaluating
from whytree.tasks import explain as explaining
from whytree.tasks import export as exporting
from whytree.tasks import predict as predicting
from whytree.tasks import report as reporting
from whytree.tasks.fitted import FittedModel
from whytree.tasks.steps.edit_requests import EditRequests
from whytree.views.notebook import Explanation
from whytree.views.terminal.lines import as_html, plain
from whytree.views.terminal.tree import model_lines

_SETTING_OF = {
    "method": "method",
    "concepts": "concepts",
    "nec": "nec",
    "budget": "budget",
    "nodes": "nodes",
    "shots": "shots",
    "backbone": "encoder.backbone",
    "random_state": "seed",
}


_Method = TypeVar("_Method", bound=Callable[..., Any])


def _with_options_of(task: Callable[..., Any]) -> Callable[[_Method], _Method]:
    """A method hands its `**options` to a task. Its signature shows them as the task has them."""

    def decorate(method: _Method) -> _Method:
        own = signature(method)
        kept = [one for one in own.parameters.values() if one.kind is not one.VAR_KEYWORD]
        options = [
            one
            for name, one in signature(task).parameters.items()
            if one.kind is one.KEYWORD_ONLY and name not in own.parameters
        ]
        vars(method)["__signature__"] = own.replace(parameters=[*kept, *options])
        return method

    return decorate


class ConceptFlowClassifier(ClassifierMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Classifies images by a path down a tree, with a few named concepts at each step.

    `X` is a list of image paths, PIL images or pixel arrays; an array of embeddings; or the path
    of a folder, table or embedding file, which brings its own labels. A damaged image is skipped
    in `fit`, and is an error in `predict`, whose rows must line up.

    Embeddings are scaled to unit length. The default encoder's are recognised, and any other's
    need `backbone`, or vectors as `phrases`. A table of fewer than 64 columns is taken as concept
    scores, each column giving the concepts "high NAME" and "low NAME".

    Parameters
    ----------
    method
        `tree`, `cfm`, or a baseline such as `cbm` or `probe`.
    concepts
        One source of candidate phrases, or several: a file, `builtin`, `llm`, `wordnet`,
        `conceptnet` or `random`.
    phrases
        Candidates in memory, used instead of `concepts`: a list, a list for each class, or a
        vector for each phrase.
    nec
        At most this many concepts per class, on average. The `tree` method takes 10 if unset.
    budget
        At most this many concepts in the whole model.
    nodes
        The number of inner nodes.
    shots
        Train on only this many images of each class.
    backbone
        The encoder, as a hub name or a folder; for embeddings, the one that made them.
    random_state
        The seed. As in scikit-learn, a `RandomState` or None has one drawn at each fit.
    settings
        Any other settings, as a dictionary (`{"training.epochs": 50}`) or a YAML file's path.
        The parameters above win over it, where they are not at their defaults.

    Attributes
    ----------
    classes_
        The labels, in the order of `predict_proba`'s columns.
    held_out_
        Accuracy and calibration on held-out images, or None where they were not measured.
    change_
        After `edit` or `discover`: what changed, with held-out figures `before` and `after`.
    """

    _model: Model
    _lender: Model
    """The model that was loaded, whose lists and marks any new fit has too."""
    _superseded: Set[Hashable] = frozenset()
    """The marks and edits of the models that this one was made from, which it may be saved over."""

    def __init__(
        self,
        method: str = "tree",
        *,
        concepts: PathLike | Sequence[PathLike] = "builtin",
        phrases: in_memory.Phrases | None = None,
        nec: float | None = None,
        budget: int | None = None,
        nodes: int | None = None,
        shots: int | None = None,
        backbone: PathLike | None = None,
        random_state: int | np.random.RandomState | None = 0,
        settings: Mapping[str, Any] | PathLike | None = None,
    ) -> None:
        self.method = method
        self.concepts = concepts
        self.phrases = phrases
        self.nec = nec
        self.budget = budget
        self.nodes = nodes
        self.shots = shots
        self.backbone = backbone
        self.random_state = random_state
        self.settings = settings

    def fit(
        self,
        X: Any,
        y: Any = None,
        *,
        marks: Any = None,
        groups: Any = None,
        start_from: "PathLike | ConceptFlowClassifier | None" = None,
    ) -> Self:
        """Fit on all of `X`, after measuring the method on a held-out part.

        Where an image may have several labels, `y` is a matrix of 0 and 1 with a column for each.
        `marks` teaches concepts: a table, as a path or a data frame, or for each concept a True,
        False or None for each image, or else a point `(x, y)`, a box or a list of those. `groups`
        names each image's patient, plant or batch, or the column that does. `start_from` is a
        model whose settings, marks, edits and names are kept.
        """
        previous = load(start_from) if isinstance(start_from, str | os.PathLike) else start_from
        if previous is not None:
            check_is_fitted(previous)
        elif hasattr(self, "_model") and self._model.card.edits:
            warn("A new fit discards this classifier's edits. To keep them, pass it as start_from.")
        lender = previous._model if previous else getattr(self, "_lender", None)
        column = groups if isinstance(groups, str) else None
        table = marks if is_path(marks) else None
        settings = self._settings({"seed": self._drawn_seed(), "groups": column, "marks": table})
        self.__dict__.pop("feature_names_in_", None)
        labels = None
        if is_path(X) and y is None:
            if groups is not None and column is None:
                raise WhytreeError(f"{X}: give `groups` as the name of a column of its table.")
            images = fit.read_for_fit(X, settings, previous and previous._model)
        else:
            backbone = settings.encoder.backbone or (lender.encoder.name if lender else "")
            images, labels = self._labelled(in_memory.as_batch(X), y, backbone)
            images = images if groups is None else in_memory.with_groups(images, groups)
        fitted, changes = fit.fit(
            images,
            settings,
            start_from=lender,
            afresh=previous is None,
            classes=None if labels is None else in_memory.classes_of(labels, images, settings),
            phrases=self._phrases(images, previous is None),
            marks=self._marks(marks, X, images),
        )
        for sentence in changes:
            note(sentence)
        model = fitted.model
        if labels is not None and model.is_multilabel:  # Not the normal class, nor one left out.
            labels = labels[np.isin(labels.astype(str), model.labels)]
        if labels is not None and labels.dtype.kind in "biuf":  # so that `load` gives numbers too
            model = model.with_card(labels=labels.tolist())
        self._superseded = (
            save.work_in(previous._model) | previous._superseded if previous else set()
        )
        return self._adopt(model, labels)

    def predict(self, X: Any) -> NDArray[Any]:
        """Each image's class; with `inference.stop_below`, a node's name where it is unsure.

        A model of several labels gives a matrix of 0 and 1, with a column for each of `classes_`.
        """
        features, settings = self._features(X), self._settings()
        if not (self._model.is_multilabel or any(settings.inference.model_dump().values())):
            return self.classes_[self._model.predict(features)]
        decoded = decode(self._model, features, self._fitted().decoding())
        if self._model.is_multilabel:
            return decoded.answers[:, :-1].astype(int)
        if settings.inference.stop_below is None:
            return self.classes_[decoded.labels]
        stops = np.array(self._model.tree.names, dtype=object)[decoded.stopped_at]
        return np.where(decoded.stopped_at < 0, self.classes_[decoded.labels].astype(object), stops)

    def predict_proba(self, X: Any) -> Floats:
        """Each image's probability of each class."""
        features, how = self._features(X), self._fitted().decoding()
        return decode(self._model, features, how).probabilities[:, : len(self.classes_)]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of images whose class is predicted. An answer that stops short is wrong."""
        predicted = self.predict(X)
        if predicted.dtype != object:
            return float(accuracy_score(y, predicted, sample_weight=sample_weight))
        return float(np.average(predicted == column_or_1d(y).astype(object), weights=sample_weight))

    def transform(self, X: Any) -> Floats:
        """Each concept's score in each image: a phrase's cosine, or a detection's probability."""
        features = self._features(X)
        return self._model.concept_scores(features)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[Any]:
        """The concepts, in the order of `transform`'s columns."""
        check_is_fitted(self)
        return np.array(self._model.concepts, dtype=object)

    @_with_options_of(predicting.predict)
    def answer(
        self, X: Any, *, coverage: float | None = None, reasons_only: bool = False, **options: Any
    ) -> list[dict[str, Any]]:
        """The rows of `whytree predict --json`, which say too whether an image is `unfamiliar`.

        With `coverage`, each has a `set` of classes, and `review` says if a person should look.
        `reasons_only` leaves out the overall look, here and in `explain` and `evaluate`.
        """
        fitted = self._fitted(coverage, reasons_only, strict=True)
        return [*map(dict, predicting.predict(fitted, [self._images(X)], **options))]

    @_with_options_of(explaining.explain)
    def explain(
        self,
        X: Any,
        *,
        figure: PathLike | None = None,
        coverage: float | None = None,
        reasons_only: bool = False,
        **options: Any,
    ) -> list[Explanation]:
        """Each image's path and reasons.

        `assume` sets concepts to "present" (or True) or "absent" (or False). `versus` adds why
        the answer is not that class. `where` gives each main reason a `map` of its `boxes`.
        `figure` is a PNG, SVG or PDF file to draw the explanations in.
        """
        fitted, images = self._fitted(coverage, reasons_only, strict=True), self._images(X)
        found: Iterable[explanation.Explanation] = explaining.explain(fitted, [images], **options)
        if figure is not None:
            found = explaining.draw(fitted, figure, found, [images])
        sources = dict(zip(images.ids, images.sources or (), strict=False))
        return [
            Explanation.of(one, partial(explaining.picture_html, fitted, one, sources.get(one.id)))
            for one in found
        ]

    @_with_options_of(evaluating.evaluate)
    def evaluate(
        self,
        X: Any,
        y: Any = None,
        *,
        marks: Any = None,
        coverage: float | None = None,
        reasons_only: bool = False,
        **options: Any,
    ) -> dict[str, Any]:
        """The figures of `whytree evaluate --json`."""
        fitted = self._fitted(coverage, reasons_only, strict=not is_path(X))
        table = self._marks(marks, X, images := self._data(X, y))
        return dict(evaluating.evaluate(fitted, images, marks=table, **options))

    @_with_options_of(auditing.audit)
    def audit(
        self, train: PathLike, test: PathLike, *, marks: Any = None, **options: Any
    ) -> dict[str, Any]:
        """The figures of `whytree audit --json`: do the concepts carry meaning?"""
        fitted = self._fitted()
        images = fitted.read(train, training=True), fitted.read(test)
        return dict(auditing.audit(fitted, *images, marks=self._marks(marks), **options))

    def edit(
        self,
        X: Any = None,
        y: Any = None,
        *,
        drop: str | Sequence[str] = (),
        erase: str | Sequence[str] = (),
        add: str | Sequence[str] = (),
        rename: Mapping[str, str] | None = None,
    ) -> Self:
        """Correct the model in place, as `whytree edit` does. With images, refit its weights.

        A concept to drop or add may end in `@NODE` or `@CLASS`. `rename` maps nodes or classes to
        new names.
        """
        fitted = self._fitted()
        requests = EditRequests(
            as_list(drop), as_list(erase), as_list(add), list(dict(rename or {}).items())
        )
        edited = edit.edit(fitted, requests, None if X is None else self._data(X, y))
        self.change_: dict[str, Any] = {
            "edits": [one.to_dict() for one in edited.edits],
            "before": edited.before and asdict(edited.before),
            "after": edited.after and asdict(edited.after),
        }
        self._superseded = self._superseded | save.work_in(self._model)
        is_renamed = edited.model.classes != self._model.classes
        return self._adopt(edited.model, None if is_renamed else self.classes_)

    def discover(
        self,
        X: Any,
        y: Any = None,
        *,
        candidates: PathLike | Sequence[PathLike] = "builtin",
        count: int | None = None,
    ) -> Self:
        """Add words for what the concepts miss, in place. `change_` has `discover`'s JSON."""
        fitted = self._fitted()
        asked = self._settings({"concepts": as_list(candidates), "discovery.count": count})
        model, found = discover.discover(fitted, self._data(X, y), asked)
        self.change_ = dict(found)
        return self._adopt(model, self.classes_)

    @_with_options_of(asking.ask)
    def ask(self, X: Any, y: Any = None, **options: Any) -> list[dict[str, Any]]:
        """The rows of `whytree ask --json`: the most useful questions that are not yet answered.

        `marks` is the table of answers so far, which need not exist. `check` draws cited reasons
        at random instead. `llm` has a vision-language model answer them into that table.
        `concept` asks about that phrase alone.
        """
        return [*map(dict, asking.ask(self._fitted(), self._data(X, y), **options))]

    @_with_options_of(reporting.report)
    def report(
        self,
        X: Any,
        y: Any = None,
        *,
        output: PathLike,
        marks: Any = None,
        coverage: float | None = None,
        **options: Any,
    ) -> None:
        """Write the HTML page of `whytree report`. `audit` is an audit's figures, or their file."""
        fitted = self._fitted(coverage)
        if y is None:
            images = fitted.read_any(X) if is_path(X) else self._images(X)
        else:
            images = self._data(X, y)
        table = self._marks(marks, X, images)
        reporting.report(fitted, images, output=output, marks=table, **options)

    @_with_options_of(exporting.export)
    def export(
        self,
        output: PathLike,
        *,
        coverage: float | None = None,
        reasons_only: bool = False,
        **options: Any,
    ) -> None:
        """Write the model as ONNX. With `head_only` it takes embeddings, and not pixels."""
        exporting.export(self._fitted(coverage, reasons_only), output, **options)

    def to_dict(self) -> dict[str, Any]:
        """The tree and its weights, as in `whytree show --json`."""
        check_is_fitted(self)
        return summary(self._model)

    def save(self, path: PathLike) -> None:
        """Write the model file, which `whytree.load` and the command line read.

        A model that holds marks or edits which this one lacks is not replaced.
        """
        check_is_fitted(self)
        save.save(self._model, path, self._superseded)

    def __str__(self) -> str:
        if not hasattr(self, "classes_"):
            return repr(self)
        return plain(model_lines(self._model))

    def _repr_mimebundle_(self, **kwargs: Any) -> dict[str, str]:
        if not hasattr(self, "classes_"):
            return dict(super()._repr_mimebundle_(**kwargs))
        return {"text/plain": str(self), "text/html": as_html(model_lines(self._model))}

    @property
    def _repr_html_(self) -> Any:
        """A property, as in scikit-learn, whose diagram an unfitted classifier keeps."""
        fitted = hasattr(self, "classes_")
        return (lambda: as_html(model_lines(self._model))) if fitted else super()._repr_html_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = self.method in ("tree", "probe")
        return tags

    def __sklearn_clone__(self) -> Any:
        """A clone of a loaded model has its lists and marks too, as cross-validation needs."""
        clone = super().__sklearn_clone__()
        if hasattr(self, "_lender"):
            clone._lender = self._lender
        return clone

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in super().__getstate__().items() if key != "_loaded"}

    def _adopt(self, model: Model, labels: Any = None) -> Self:
        self._model = model
        self._loaded: dict[str, FittedModel] = {}
        self.classes_: NDArray[Any] = np.array(model.labels) if labels is None else np.array(labels)
        self.n_features_in_ = model.width
        self.held_out_ = model.card.held_out and asdict(model.card.held_out)
        return self

    def _settings(self, changes: Mapping[str, Any] | None = None) -> Settings:
        """`settings`, then the other parameters that are not at their defaults, then `changes`."""
        defaults = vars(ConceptFlowClassifier())
        chosen = {
            key: value
            for name, key in _SETTING_OF.items()
            if (value := getattr(self, name)) != defaults[name]
            and not isinstance(value, np.random.RandomState)
        }
        chosen |= {key: value for key, value in (changes or {}).items() if value is not None}
        return parsed_settings(self.settings, chosen)

    def _drawn_seed(self) -> int | None:
        if self.random_state is None or isinstance(self.random_state, np.random.RandomState):
            return int(check_random_state(self.random_state).randint(2**31))
        return None

    def _fitted(
        self, coverage: float | None = None, reasons_only: bool = False, *, strict: bool = False
    ) -> FittedModel:
        """With `strict`, a damaged image is an error, as skipping it would shift the rest."""
        check_is_fitted(self)
        asked = {"inference.coverage": coverage, "inference.reasons_only": reasons_only or None}
        given = self._settings(asked | {"strict": strict or None})
        # The model holds its marks and lists, so their files are not read again.
        kept = given.model_dump(exclude_unset=True, exclude={*FILE_SETTINGS, "hierarchy"})
        if given.groups == self._model.card.settings.get("groups"):
            kept.pop("groups", None)  # Other data need not have the column that it was fitted with.
        # It is kept between calls, so that the encoder is loaded once.
        key, loaded = given.encoder.model_dump_json(), self.__dict__.setdefault("_loaded", {})
        encoder = loaded[key].loaded_encoder if key in loaded else None
        loaded[key] = fitted = FittedModel(self._model, updated(Settings(), kept), encoder=encoder)
        return fitted

    def _labelled(self, X: Any, y: Any, backbone: str) -> tuple[ImageSet, NDArray[Any]]:
        if is_path(X):
            raise WhytreeError(f"{X}: brings its own labels. Leave y out, or list the images.")
        is_matrix, columns = in_memory.is_label_matrix(y), getattr(y, "columns", ())
        if in_memory.are_pictures(X):
            images = ImageSet.of_pictures(list(X))
        else:
            X, y = validate_data(
                self, X, y, dtype=np.float32, ensure_min_samples=2, multi_output=is_matrix
            )
            images = ImageSet.of_vectors(in_memory.scaled(X, backbone), backbone)
        labels = np.array([*columns] or range(np.shape(y)[1])) if is_matrix else None
        images = in_memory.with_labels(images, y, labels)
        check_classification_targets(y)
        return images, np.unique(y) if labels is None else labels

    def _phrases(self, images: ImageSet, is_new: bool) -> Source | None:
        if self.phrases is not None:
            return in_memory.phrase_source(self.phrases)
        is_table = images.sources is None and in_memory.is_table(images.vectors, images.backbone)
        if is_table and is_new and self.concepts == "builtin":
            numbered = [f"x{column}" for column in range(images.vectors.shape[1])]
            return in_memory.column_source(getattr(self, "feature_names_in_", numbered))
        return None

    @staticmethod
    def _marks(marks: Any, X: Any = "", images: ImageSet | None = None) -> MarksTable | None:
        return in_memory.as_marks(marks, None if is_path(X) or images is None else images.ids)

    def _data(self, X: Any, y: Any) -> ImageSet:
        """Labelled images for a fitted model."""
        if is_path(X) and y is None:
            return self._fitted().read(X)
        return in_memory.with_labels(self._images(X), y, self.classes_)

    def _images(self, X: Any) -> ImageSet:
        if is_path(X):
            return next(read_inputs([X]))
        X = in_memory.as_batch(X)
        if in_memory.are_pictures(X):
            return ImageSet.of_pictures(list(X))
        return ImageSet.of_vectors(self._vectors(X), self._model.encoder.name)

    def _features(self, X: Any) -> Features:
        check_is_fitted(self)
        X = in_memory.as_batch(X)
        if is_path(X) or self._model.bank.needs or in_memory.are_pictures(X):
            return self._fitted(strict=True).encode(self._images(X)).features
        return Features(self._vectors(X))

    def _vectors(self, X: Any) -> Floats:
        X = validate_data(self, X, dtype=[np.float64, np.float32], reset=False)
        return in_memory.scaled(X, self._model.encoder.name)


def load(path: PathLike) -> ConceptFlowClassifier:
    """Open a model file. Its parameters are those that it was fitted with."""
    model = load_model(path)
    changes: dict[str, Any] = {"method": model.method} | model.card.changed_settings(
        with_files=True
    )
    for address in SERVER_SETTINGS:  # where data goes is not a file's choice
        changes.pop(address, None)
    named = {name: changes.pop(key) for name, key in _SETTING_OF.items() if key in changes}
    classifier = ConceptFlowClassifier(**named, settings=changes or None)
    classifier.backbone = model.encoder.name or None
    classifier._lender = model
    return classifier._adopt(model, model.card.labels)
