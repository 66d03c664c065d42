"""Concepts taught by marks. Each score is the probability that the thing is visible."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from whytree.arrays import Floats, Ints, sigmoid, softmax
from whytree.data.features import PATCHES, REGIONS, Features
from whytree.errors import WhytreeError
from whytree.model.evidence import Evidence
from whytree.model.kinds.answers import Answers
from whytree.model.kinds.base import Basis, Concepts, Graph
from whytree.model.pooling import in_batches, pooled

_MOSTLY = 0.5


@dataclass(frozen=True, eq=False)
class Taught(Concepts):
    """`sigmoid(x @ weights + bias + softmax(x @ class_weights + class_bias) @ class_offsets)`

    `x` is the image's pooled patches followed by its embedding. The softmax is a guess at the
    image's class, which says how usual each concept is in images like this one. A concept
    that answers a question adds its untaught score to the logit.
    """

    basis: ClassVar[Basis] = "taught"

    attention: Floats
    """(depth,): matches the patches that show the subject. Empty if taught on embeddings alone."""
    weights: Floats
    """(depth + width, concepts)"""
    bias: Floats
    class_weights: Floats
    """(depth + width, classes)"""
    class_bias: Floats
    class_offsets: Floats
    """(classes, concepts)"""
    sharpness: float
    """The class scores divided by this are near 1 for the image's class and near 0 for others."""
    checks: tuple[Evidence, ...]
    """One for each concept."""
    patch_recipe: str = ""
    """The encoder's name for the way that the patches were computed."""
    answers: Answers | None = None
    """Those of the concepts that answer a question, as the encoder alone scores them."""
    answer_weights: Floats | None = None
    """(answers,)"""
    answer_trust: float = 0.0
    """How far those concepts rest on their answers, from 0 to 1."""

    def __post_init__(self) -> None:
        inputs, concepts, classes = len(self.weights), len(self.names), len(self.class_bias)
        shapes = {
            "attention": (min(self.attention.size, inputs),),
            "weights": (inputs, concepts),
            "bias": (concepts,),
            "class_weights": (inputs, classes),
            "class_bias": (classes,),
            "class_offsets": (classes, concepts),
        }
        for name, shape in shapes.items():
            if getattr(self, name).shape != shape:
                raise ValueError(f"the taught concepts' {name} has the wrong shape")
        if len(self.checks) != concepts or not self.sharpness > 0:
            raise ValueError("the taught concepts are incomplete")
        if self.answers is not None:
            fits = np.asarray(self.answer_weights).shape == (len(self.answers.names),)
            if not fits or not set(self.answers.names) <= set(self.names):
                raise ValueError("the taught concepts and their answers disagree")

    @property
    def needs(self) -> tuple[str, ...]:
        return (PATCHES,) if self.attention.size else ()

    def scores(self, features: Features) -> Floats:
        inputs = features.vectors
        if self.needs:
            inputs = np.hstack([pooled(self._patches(features), self.attention), inputs])
        classes = softmax(inputs @ self.class_weights + self.class_bias)
        logits = inputs @ self.weights + self.bias + classes @ self.class_offsets
        if self.answers is not None:
            logits += self.answers.scores(features) @ self._from(self.answers)
        return sigmoid(logits)

    def keeping(self, rows: Ints) -> Self:
        names = tuple(self.names[row] for row in rows)
        answers = answer_weights = None
        if self.answers and len(kept := np.flatnonzero(np.isin(self.answers.names, names))):
            answers, answer_weights = (
                self.answers.keeping(kept),
                np.asarray(self.answer_weights)[kept],
            )
        return replace(
            self,
            names=names,
            answers=answers,
            answer_weights=answer_weights,
            weights=self.weights[:, rows],
            bias=self.bias[rows],
            class_offsets=self.class_offsets[:, rows],
            checks=tuple(self.checks[row] for row in rows),
        )

    def to_onnx(self, graph: Graph) -> str:
        inputs = "embedding"
        if self.needs:
            patches = graph.add("Reshape", "patches", [0, -1, len(self.attention)])
            shares = graph.add("Softmax", graph.add("MatMul", patches, self.attention), axis=1)
            mean = graph.add("MatMul", graph.add("Unsqueeze", shares, [1]), patches)
            inputs = graph.add("Concat", graph.add("Flatten", mean), inputs, axis=1)
        class_scores = graph.add("Gemm", inputs, self.class_weights, self.class_bias)
        offsets = graph.add(
            "MatMul", graph.add("Softmax", class_scores, axis=1), self.class_offsets
        )
        logits = graph.add("Gemm", inputs, self.weights, self.bias)
        if self.answers is not None:
            logits = graph.add(
                "Gemm", self.answers.to_onnx(graph), self._from(self.answers), logits
            )
        return graph.add("Sigmoid", graph.add("Add", logits, offsets))

    def heat(self, features: Features) -> Floats | None:
        """A concept that rests mostly on the encoder's own answer takes that answer's map."""
        maps = self._taught_heat(features)
        if maps is None or self.answers is None or self.answer_trust <= _MOSTLY:
            return maps
        if (of_answers := self.answers.heat(features)) is None:
            return maps
        rows, columns = (
            np.arange(new) * old // new
            for new, old in zip(of_answers.shape[2:], maps.shape[2:], strict=True)
        )
        maps = maps[:, :, rows[:, None], columns]
        maps[:, [self.names.index(name) for name in self.answers.names]] = of_answers
        return maps

    def blind_to(self, erased: Floats) -> Self:
        """The directions lie in the embedding, so what the patches show is still read."""
        padded = np.pad(erased, ((0, 0), (len(self.attention), 0)))
        weights, class_weights = (
            matrix - padded.T @ (padded @ matrix) for matrix in (self.weights, self.class_weights)
        )
        answers = self.answers.blind_to(erased) if self.answers else None
        return replace(self, weights=weights, class_weights=class_weights, answers=answers)

    def evidence(self, name: str) -> str:
        return str(self.checks[self.names.index(name)])

    def _taught_heat(self, features: Features) -> Floats | None:
        """With patches, this is the gradient of each logit by each patch's attention logit."""
        # The softmax is flat where it is sure, so the map follows the class scores before it.
        directions = self.weights + self.class_weights @ self.class_offsets / self.sharpness
        if not self.needs:
            regions = features.named.get(REGIONS)
            return None if regions is None else np.moveaxis(regions @ directions, -1, 1)
        patches, maps = self._patches(features), []
        for batch in in_batches(patches):
            shares = softmax(batch @ self.attention)[..., None]
            scores = batch @ directions[: len(self.attention)]
            maps.append(shares * (scores - (shares * scores).sum(axis=1, keepdims=True)))
        return np.moveaxis(np.concatenate(maps).reshape(*patches.shape[:3], -1), -1, 1)

    def _from(self, answers: Answers) -> Floats:
        """(answers, concepts): each answer's weight, in the column of its own concept."""
        is_own = np.array(answers.names)[:, None] == np.array(self.names)
        return np.asarray(is_own * np.asarray(self.answer_weights)[:, None], dtype=np.float32)

    def _patches(self, features: Features) -> NDArray[Any]:
        if PATCHES not in features.named:
            raise WhytreeError(
                "This model's taught concepts read the encoder's middle layers, which embeddings "
                "do not hold. Give the images themselves, or fit the model on embeddings."
            )
        if features.named[PATCHES].shape[-1] != len(self.attention):
            raise WhytreeError(
                "This model's concepts were taught with another encoder. Use the model's own."
            )
        return np.asarray(features.named[PATCHES])


KIND = Taught
