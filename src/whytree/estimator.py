"""The Python face of whytree: a scikit-learn classifier that explains itself."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from whytree.arrays import Floats
from whytree.concepts.candidates import Candidates
from whytree.data.dataset import Dataset
from whytree.data.discovery import open_dataset
from whytree.data.embeddings import Embeddings
from whytree.encode.encoder import Encoder
from whytree.errors import WhytreeError
from whytree.files import PathLike
from whytree.model.decoding import decode
from whytree.model.file import load_model, save_model
from whytree.model.model import Model
from whytree.model.summary import summary
from whytree.settings import Settings
from whytree.settings.parsing import updated
from whytree.views.displayed import Explanation
from whytree.views.terminal.lines import as_html, plain
from whytree.views.terminal.tree import model_lines
from whytree.workflows import in_memory
from whytree.workflows.audit import audit
from whytree.workflows.config import changes_in, settings_of, with_config
from whytree.workflows.evaluate import evaluate
from whytree.workflows.fit import fit
from whytree.workflows.inputs import Images, ModelInputs
from whytree.workflows.predict import Explainer, decoding_of
from whytree.workflows.tasks import phrase_encoder
from whytree.workflows.training_set import (
    TrainingSet,
    training_set,
    training_set_for,
    with_known_labels,
)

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
    of a folder, table or embedding file, which brings its own labels.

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
        The seed.
    settings
        Any other settings, as a dictionary (`{"training.epochs": 50}`) or a YAML file's path.
        The parameters above win over it, where they are not at their defaults.

    Attributes
    ----------
    classes_
        The labels, in the order of `predict_proba`'s columns.
    held_out_
        Accuracy and calibration on held-out images, or None where they were not measured.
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
        random_state: int | None = 0,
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

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit on all of `X`, after measuring the method on a held-out part."""
        settings = self._settings()
        self.__dict__.pop("feature_names_in_", None)
        if _is_path(X) and y is None:
            data, labels = training_set(open_dataset(X, training=True), X, settings), None
        else:
            images, labels = self._labelled(in_memory.as_batch(X), y, settings)
            data = training_set(Dataset({"train": images}), "X", settings, [str(c) for c in labels])
        model = fit(data, settings, self._candidates(data, settings))
        if labels is not None and labels.dtype.kind in "biuf":  # so that `load` gives numbers too
            model = replace(model, card={**model.card, "labels": labels.tolist()})
        return self._adopt(model, labels)

    def predict(self, X: Any) -> NDArray[Any]:
        """Each image's class; with `inference.stop_below`, a node's name where it is unsure."""
        vectors, settings = self._vectors(X), self._settings()
        if not any(settings.inference.model_dump().values()):
            return self.classes_[self._model.predict(vectors)]
        decoded = decode(self._model, vectors, decoding_of(settings))
        if settings.inference.stop_below is None:
            return self.classes_[decoded.labels]
        stops = np.array(self._model.tree.names, dtype=object)[decoded.stopped_at]
        return np.where(decoded.stopped_at < 0, self.classes_[decoded.labels].astype(object), stops)

    def predict_proba(self, X: Any) -> Floats:
        """(images, classes)"""
        vectors = self._vectors(X)
        return decode(self._model, vectors, decoding_of(self._settings())).probabilities

    def transform(self, X: Any) -> Floats:
        """(images, concepts): each concept's raw score, its phrase's cosine with the image."""
        return np.asarray(self._vectors(X) @ self._model.concept_directions.T)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[Any]:
        """The concepts, in the order of `transform`'s columns."""
        check_is_fitted(self)
        return np.array(self._model.concepts, dtype=object)

    def explain(
        self, X: Any, *, assume: Mapping[str, bool | str] | None = None, versus: Any = None
    ) -> list[Explanation]:
        """Each image's path and reasons.

        `assume` sets concepts to "present" (or True) or "absent" (or False). `versus` adds why
        the answer is not that class.
        """
        check_is_fitted(self)
        other = None if versus is None else str(versus)
        explainer = Explainer(self._model, self._settings(), assume, other)
        return [Explanation(**vars(one)) for one in explainer(self._embeddings(X))]

    def evaluate(
        self, X: Any, y: Any = None, *, concept_labels: PathLike | None = None
    ) -> dict[str, Any]:
        """The figures of `whytree evaluate --json`."""
        check_is_fitted(self)
        if _is_path(X) and y is None:
            images, origin = self._inputs().test_images(X), X
        else:
            images, origin = in_memory.with_labels(self._embeddings(X), _as_text(y)), "X"
        return evaluate(self._model, images, origin, decoding_of(self._settings()), concept_labels)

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
        check_is_fitted(self)
        model, own = self._model, self._settings()
        settings = updated(settings_of(model, own), {"concepts": own.concepts})  # may have moved
        data = training_set_for(model, open_dataset(train, training=True), train, settings)
        return audit(
            model,
            data,
            with_known_labels(self._inputs().test_images(test), model.classes, test),
            settings,
            candidates=self._candidates(data, settings),
            random_sources=[] if random is None else [os.fspath(random)],
            truth_table=truth,
            resamples=resamples,
            anec=anec,
        )

    def to_dict(self) -> dict[str, Any]:
        """The tree and its weights, as in `whytree show --json`."""
        check_is_fitted(self)
        return summary(self._model)

    def save(self, path: PathLike) -> None:
        """Write the model file, which `whytree.load` and the command line read."""
        check_is_fitted(self)
        save_model(self._model, path)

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
        self._loaded: dict[str, ModelInputs] = {}
        self.classes_: NDArray[Any] = (
            np.array(model.classes) if labels is None else np.array(labels)
        )
        self.n_features_in_ = model.width
        self.held_out_ = model.card.get("held_out")
        return self

    def _settings(self) -> Settings:
        """`settings`, then those of the other parameters that are not at their defaults."""
        if isinstance(self.settings, str | os.PathLike):
            settings = with_config(Settings(), self.settings)
        else:
            settings = updated(Settings(), self.settings or {})
        defaults = vars(ConceptFlowClassifier())
        changes = {
            key: value
            for name, key in _SETTING_OF.items()
            if (value := getattr(self, name)) not in (None, defaults[name])
        }
        return updated(settings, changes)

    def _labelled(self, X: Any, y: Any, settings: Settings) -> tuple[Images, NDArray[Any]]:
        if _is_path(X):
            raise WhytreeError(f"{X}: brings its own labels. Leave y out, or list the images.")
        images: Images | None
        if in_memory.as_examples(X) is None:
            X, y = validate_data(self, X, y, dtype=np.float32, ensure_min_samples=2)
            backbone = settings.encoder.backbone or in_memory.likely_backbone(X, self.phrases)
            images = in_memory.with_labels(in_memory.as_embeddings(X, backbone), _as_text(y))
        else:
            images = in_memory.as_examples(X, _as_text(y)) or []
        check_classification_targets(y)
        return images, np.unique(y)

    def _candidates(self, data: TrainingSet, settings: Settings) -> Candidates | None:
        images = data.embeddings
        if self.phrases is not None:
            encoder: Encoder = phrase_encoder(data, settings)
            return in_memory.phrase_candidates(self.phrases, images.classes, encoder)
        if in_memory.is_table(images.vectors, images.backbone) and self.concepts == "builtin":
            numbered = [f"x{column}" for column in range(images.vectors.shape[1])]
            return in_memory.column_candidates(getattr(self, "feature_names_in_", numbered))
        return None

    def _inputs(self) -> ModelInputs:
        """Kept between calls, so that the encoder is loaded once."""
        settings = self._settings()
        key = settings.model_dump_json(include={"encoder", "strict"})
        loaded: dict[str, ModelInputs] = self.__dict__.setdefault("_loaded", {})
        return loaded.setdefault(key, ModelInputs(self._model, settings))

    def _vectors(self, X: Any) -> Floats:
        check_is_fitted(self)
        X = in_memory.as_batch(X)
        if _is_path(X) or in_memory.as_examples(X) is not None:
            return self._embeddings(X).vectors
        X = validate_data(self, X, dtype=[np.float64, np.float32], reset=False)
        return in_memory.scaled(X, self._model.encoder.name)

    def _embeddings(self, X: Any) -> Embeddings:
        """A row for each image: a damaged one is an error, as skipping it would shift the rest."""
        if _is_path(X):
            return self._inputs().all_of(X)
        X = in_memory.as_batch(X)
        examples = in_memory.as_examples(X)
        if examples is None:
            return in_memory.as_embeddings(self._vectors(X), self._model.encoder.name)
        return self._inputs().embed(examples, "X", strict=True)


def load(path: PathLike) -> ConceptFlowClassifier:
    """Open a model file. Its parameters are those that it was fitted with."""
    model = load_model(path)
    changes = changes_in(model)
    for address in ("llm.base_url", "conceptnet.api"):  # where data goes is not a file's choice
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
