"""The Python face of whytree: a scikit-learn classifier that explains itself."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.metrics import accuracy_score
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from whytree.api import asking, fitting
from whytree.api.fitted import Data, FittedModel
from whytree.arrays import Floats
from whytree.concepts.candidates import Candidates
from whytree.data.embeddings import Embeddings
from whytree.data.reading import iter_inputs
from whytree.errors import WhytreeError, note, warn
from whytree.files import PathLike
from whytree.functions import as_list, parsed_settings
from whytree.model.decoding import decode
from whytree.model.features import Features
from whytree.model.file import load_model
from whytree.model.model import Model
from whytree.model.summary import summary
from whytree.settings import Settings
from whytree.views.displayed import Explanation
from whytree.views.terminal.lines import as_html, plain
from whytree.views.terminal.tree import model_lines
from whytree.workflows import in_memory
from whytree.workflows.config import SERVER_SETTINGS, changes_in
from whytree.workflows.edit_requests import Edits
from whytree.workflows.inputs import Images
from whytree.workflows.predict import decoding_of
from whytree.workflows.tasks import phrase_encoder
from whytree.workflows.training_set import TrainingSet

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


class ConceptFlowClassifier(ClassifierMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Classifies images by a path down a tree, with a few named concepts at each step.

    `X` is a list of image paths, PIL images or pixel arrays; an array of embeddings; or the path
    of a folder, table or embedding file, which brings its own labels. A damaged image is skipped
    in `fit`, and is an error in `predict`, whose rows must line up.

    Embeddings are scaled to unit length. Without `backbone`, rows as wide as the default encoder's
    are taken to be its own, with a warning. A table of fewer than 64 columns is taken as concept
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
        marks: PathLike | Mapping[str, Any] | None = None,
        groups: Any = None,
        start_from: "PathLike | ConceptFlowClassifier | None" = None,
    ) -> Self:
        """Fit on all of `X`, after measuring the method on a held-out part.

        `marks` teaches concepts: a table's path, or for each concept a True, False or None for
        each image, as in a data frame. `groups` names each image's patient, plant or batch, or the
        column that does. `start_from` is a model whose settings, marks, edits and names are kept.
        """
        earlier = load(start_from) if isinstance(start_from, str | os.PathLike) else start_from
        if earlier is not None:
            check_is_fitted(earlier)
        elif hasattr(self, "_model") and self._model.card.get("edits"):
            warn("A new fit discards this classifier's edits. To keep them, pass it as start_from.")
        marks_file = marks if _is_path(marks) else None
        column = groups if isinstance(groups, str) else None
        settings = self._settings(
            {"seed": self._drawn_seed(), "marks": marks_file, "groups": column}
        )
        self.__dict__.pop("feature_names_in_", None)
        data, labels = X, None
        if not (_is_path(X) and y is None):
            known = earlier._model.encoder.name if earlier else None
            data, labels = self._labelled(
                in_memory.as_batch(X), y, settings.encoder.backbone or known
            )
        if groups is not None and (column is None or not _is_path(data)):
            data = in_memory.with_groups(data, groups)
        result = fitting.fit(
            data,
            settings,
            start_from=earlier._model if earlier else None,
            classes=None if labels is None else [str(label) for label in labels],
            candidates=(earlier if earlier and self.phrases is None else self)._candidates,
            marks=None if marks is None or marks_file else partial(in_memory.as_marks, marks, data),
        )
        for sentence in result.changes:
            note(sentence)
        model = result.fitted.model
        if labels is not None and labels.dtype.kind in "biuf":  # so that `load` gives numbers too
            model = replace(model, card={**model.card, "labels": labels.tolist()})
        return self._adopt(model, labels)

    def predict(self, X: Any) -> NDArray[Any]:
        """Each image's class; with `inference.stop_below`, a node's name where it is unsure."""
        features, settings = self._features(X), self._settings()
        if not any(settings.inference.model_dump().values()):
            return self.classes_[self._model.predict(features)]
        decoded = decode(self._model, features, decoding_of(settings, self._model))
        if settings.inference.stop_below is None:
            return self.classes_[decoded.labels]
        stops = np.array(self._model.tree.names, dtype=object)[decoded.stopped_at]
        return np.where(decoded.stopped_at < 0, self.classes_[decoded.labels].astype(object), stops)

    def predict_proba(self, X: Any) -> Floats:
        """Each image's probability of each class."""
        features, how = self._features(X), decoding_of(self._settings(), self._model)
        return decode(self._model, features, how).probabilities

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

    def answer(
        self, X: Any, *, coverage: float | None = None, scores: bool = False
    ) -> list[dict[str, Any]]:
        """The rows of `whytree predict --json`, which say too whether an image is `unfamiliar`.

        With `coverage`, each has a `set` of classes, and `review` says if a person should look.
        """
        return list(self._fitted().predict(self._images(X), scores=scores, coverage=coverage))

    def explain(
        self,
        X: Any,
        *,
        assume: Mapping[str, bool | str] | None = None,
        versus: Any = None,
        where: bool = False,
        coverage: float | None = None,
        figure: PathLike | None = None,
    ) -> list[Explanation]:
        """Each image's path and reasons.

        `assume` sets concepts to "present" (or True) or "absent" (or False). `versus` adds why
        the answer is not that class. `where` gives each main reason a heat `map`. `figure` is a
        PNG, SVG or PDF file to draw the explanations in.
        """
        fitted, images = self._fitted(), self._images(X)
        other = None if versus is None else str(versus)
        found = fitted.explain(images, assume=assume, versus=other, where=where, coverage=coverage)
        explanations = list(found) if figure is None else fitted.draw(figure, found, images)
        return [Explanation(**vars(one)) for one in explanations]

    def evaluate(
        self,
        X: Any,
        y: Any = None,
        *,
        marks: PathLike | None = None,
        coverage: float | None = None,
    ) -> dict[str, Any]:
        """The figures of `whytree evaluate --json`."""
        fitted = self._fitted()
        return fitted.evaluate(self._data(X, y), marks=marks, coverage=coverage)

    def audit(
        self,
        train: PathLike,
        test: PathLike,
        *,
        random: PathLike | None = None,
        truth: PathLike | None = None,
        resamples: int = 3,
        anec: bool = False,
    ) -> dict[str, Any]:
        """The figures of `whytree audit --json`: do the concepts carry meaning?"""
        sources = [] if random is None else [os.fspath(random)]
        fitted = self._fitted()
        return fitted.audit(
            train, test, random=sources, truth=truth, resamples=resamples, anec=anec
        )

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

        A concept to drop or add may end in `@NODE` or `@CLASS`. `rename` maps nodes to new names.
        """
        fitted = self._fitted()
        edits = Edits(as_list(drop), as_list(erase), as_list(add), list(dict(rename or {}).items()))
        edited = fitted.edit(edits, None if X is None else self._data(X, y))
        self.change_ = {"edits": edited.records, "before": edited.before, "after": edited.after}
        return self._adopt(edited.model, self.classes_)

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
        model, self.change_ = fitted.discover(self._data(X, y), asked)
        return self._adopt(model, self.classes_)

    def ask(
        self,
        X: Any,
        y: Any = None,
        *,
        marks: PathLike | None = None,
        count: int = 20,
        check: bool = False,
        llm: bool = False,
        concept: str | None = None,
    ) -> list[dict[str, Any]]:
        """The rows of `whytree ask --json`: the most useful questions that are not yet answered.

        `marks` is the table of answers so far, which need not exist. `check` draws cited reasons
        at random instead. `llm` has a vision-language model answer them into that table.
        `concept` asks about that phrase alone.
        """
        fitted = self._fitted()
        return asking.ask(
            fitted, self._data(X, y), marks, count, check=check, llm=llm, concept=concept
        )

    def report(
        self,
        X: Any,
        y: Any = None,
        *,
        output: PathLike,
        audit: PathLike | Mapping[str, Any] | None = None,
        marks: PathLike | None = None,
        coverage: float | None = None,
        heat_maps: int | None = None,
    ) -> None:
        """Write the HTML page of `whytree report`. `audit` is an audit's figures, or their file."""
        fitted, data = (
            self._fitted(),
            self._images(X) if y is None and not _is_path(X) else self._data(X, y),
        )
        fitted.report(
            data, output, audit=audit, heat_maps=heat_maps, marks=marks, coverage=coverage
        )

    def export(self, output: PathLike, *, head_only: bool = False) -> None:
        """Write the model as ONNX. With `head_only` it takes embeddings, and not pixels."""
        self._fitted().export(output, head_only=head_only)

    def to_dict(self) -> dict[str, Any]:
        """The tree and its weights, as in `whytree show --json`."""
        check_is_fitted(self)
        return summary(self._model)

    def save(self, path: PathLike) -> None:
        """Write the model file, which `whytree.load` and the command line read."""
        self._fitted().save(path)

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

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in super().__getstate__().items() if key != "_loaded"}

    def _adopt(self, model: Model, labels: Any = None) -> Self:
        self._model = model
        self._loaded: dict[str, FittedModel] = {}
        self.classes_: NDArray[Any] = (
            np.array(model.classes) if labels is None else np.array(labels)
        )
        self.n_features_in_ = model.width
        self.held_out_ = model.card.get("held_out")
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

    def _fitted(self) -> FittedModel:
        """Kept between calls, so that the encoder is loaded once."""
        check_is_fitted(self)
        settings = self._settings()
        if self._model.marks is not None:  # It holds its marks, so their file is not read again.
            settings = settings.model_copy(update={"marks": None})
        loaded: dict[str, FittedModel] = self.__dict__.setdefault("_loaded", {})
        fitted = FittedModel(self._model, settings, candidates=self._candidates)
        fitted.inputs = loaded.setdefault(
            settings.model_dump_json(include={"encoder", "strict"}), fitted
        ).inputs
        return fitted

    def _labelled(self, X: Any, y: Any, backbone: str | None) -> tuple[Images, NDArray[Any]]:
        if _is_path(X):
            raise WhytreeError(f"{X}: brings its own labels. Leave y out, or list the images.")
        images: Images | None
        if in_memory.as_examples(X) is None:
            X, y = validate_data(self, X, y, dtype=np.float32, ensure_min_samples=2)
            backbone = backbone or in_memory.likely_backbone(X, self.phrases)
            images = in_memory.with_labels(in_memory.as_embeddings(X, backbone), _as_text(y))
        else:
            images = in_memory.as_examples(X, _as_text(y)) or []
        check_classification_targets(y)
        return images, np.unique(y)

    def _candidates(self, data: TrainingSet, settings: Settings) -> Candidates | None:
        images = data.embeddings
        if self.phrases is not None:
            encoder = phrase_encoder(data, settings)
            return in_memory.phrase_candidates(self.phrases, images.classes, encoder)
        if in_memory.is_table(images.vectors, images.backbone) and self.concepts == "builtin":
            numbered = [f"x{column}" for column in range(images.vectors.shape[1])]
            return in_memory.column_candidates(getattr(self, "feature_names_in_", numbered))
        return None

    def _data(self, X: Any, y: Any) -> Data:
        """Labelled images for a fitted model."""
        if _is_path(X) and y is None:
            return str(os.fspath(X))
        return in_memory.labelled(self._images(X), _as_text(y))

    def _images(self, X: Any) -> Images:
        """Every image of `X`. A damaged one is an error, as skipping it would shift the rest."""
        if _is_path(X):
            items = list(iter_inputs([X]))
            files = (item for item in items if isinstance(item, Embeddings))
            return next(files, None) or [item for item in items if not isinstance(item, Embeddings)]
        X = in_memory.as_batch(X)
        return in_memory.as_examples(X) or in_memory.as_embeddings(
            self._vectors(X), self._model.encoder.name
        )

    def _features(self, X: Any) -> Features:
        check_is_fitted(self)
        X = in_memory.as_batch(X)
        if _is_path(X) or bool(self._model.bank.needs) or in_memory.as_examples(X) is not None:
            origin = X if _is_path(X) else "X"
            return self._fitted().inputs.embed(self._images(X), origin, strict=True).features
        return Features(self._vectors(X))

    def _vectors(self, X: Any) -> Floats:
        X = validate_data(self, X, dtype=[np.float64, np.float32], reset=False)
        return in_memory.scaled(X, self._model.encoder.name)


def load(path: PathLike) -> ConceptFlowClassifier:
    """Open a model file. Its parameters are those that it was fitted with."""
    model = load_model(path)
    changes = changes_in(model)
    for address in SERVER_SETTINGS:  # where data goes is not a file's choice
        changes.pop(address, None)
    named = {name: changes.pop(key) for name, key in _SETTING_OF.items() if key in changes}
    classifier = ConceptFlowClassifier(**named, settings=changes or None)
    classifier.backbone = model.encoder.name or None
    return classifier._adopt(model, model.card.get("labels"))


def _is_path(X: Any) -> bool:
    return isinstance(X, str | os.PathLike)


def _as_text(y: Any) -> list[str]:
    if y is None:
        raise WhytreeError("y is missing. Give a label for each image, or a folder's path as X.")
    return [str(label) for label in column_or_1d(y)]
