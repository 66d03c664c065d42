"""Concepts taught by yes and no. Each score is the probability that the thing is visible."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from whytree.arrays import Floats, Ints, sigmoid, without_directions
from whytree.data.features import EMBEDDING, REGIONS, Features
from whytree.model.kinds.answers import Answers
from whytree.model.kinds.base import Basis, Concepts, Graph
from whytree.model.subject import CUBE, Subject
from whytree.model.teaching import Evidence

_MOSTLY = 0.5
_CEILING_SLOPE = 8.0


@dataclass(frozen=True, eq=False)
class Taught(Concepts):
    """`sigmoid(x @ weights + bias)`, where `x` is the subject's readings and then the embedding.

    A concept that answers a question adds its untaught score to the logit.
    """

    basis: ClassVar[Basis] = "taught"

    weights: Floats
    """(inputs, concepts)"""
    bias: Floats
    checks: tuple[Evidence, ...]
    """One for each concept."""
    subject: Subject | None = None
    """None if they were taught on embeddings alone."""
    support: Floats | None = None
    """(colours, concepts): a concept is not seen unless the subject's areas, so weighed, pass 1."""
    answers: Answers | None = None
    """Those of the concepts that answer a question, as the encoder alone scores them."""
    answer_weights: Floats | None = None
    """(answers,)"""
    answer_trust: float = 0.0
    """How far those concepts rest on their answers, from 0 to 1."""

    def __post_init__(self) -> None:
        if {self.weights.shape[1:], self.bias.shape, (len(self.checks),)} != {(len(self.names),)}:
            raise ValueError("the taught concepts are incomplete")
        if np.shape(np.asarray(self.support)) != ((CUBE, len(self.names)) if self.subject else ()):
            raise ValueError("the taught concepts and their subject disagree")
        if self.answers is not None:
            fits = np.asarray(self.answer_weights).shape == (len(self.answers.names),)
            if not fits or not set(self.answers.names) <= set(self.names):
                raise ValueError("the taught concepts and their answers disagree")

    @property
    def needs(self) -> tuple[str, ...]:
        return self.subject.needs if self.subject else ()

    def scores(self, features: Features) -> Floats:
        if self.subject is None or self.support is None:
            return sigmoid(self._logits(features.vectors, features))
        inputs = np.hstack([self.subject.readings(features), features.vectors])
        return sigmoid(np.minimum(self._logits(inputs, features), ceilings(inputs, self.support)))

    def keeping(self, rows: Ints) -> Self:
        return replace(self, **self._kept(rows))

    def to_onnx(self, graph: Graph) -> str:
        add = graph.add
        if self.subject is None or self.support is None:
            return add("Sigmoid", self._logits_to_onnx(graph, EMBEDDING))
        inputs = add("Concat", self.subject.to_onnx(graph), EMBEDDING, axis=1)
        areas = add("Pow", add("Slice", inputs, [0], [CUBE], [1]), 2.0)
        ceiling = add("Mul", add("Sub", add("MatMul", areas, self.support), 1.0), _CEILING_SLOPE)
        return add("Sigmoid", add("Min", self._logits_to_onnx(graph, inputs), ceiling))

    def heat(self, features: Features) -> Floats | None:
        """A concept that rests mostly on the encoder's own answer takes that answer's map."""
        maps = self._own_heat(features)
        if maps is None or self.answers is None or self.answer_trust <= _MOSTLY:
            return maps
        if (of_answers := self.answers.heat(features)) is None:
            return maps
        sides = zip(of_answers.shape[2:], maps.shape[2:], strict=True)
        rows, columns = (np.arange(new) * old // new for new, old in sides)
        maps = maps[:, :, rows[:, None], columns]
        maps[:, [self.names.index(name) for name in self.answers.names]] = of_answers
        return maps

    def blind_to(self, erased: Floats) -> Self:
        """The directions lie in the embedding, so what the patches show is still read."""
        answers = self.answers.blind_to(erased) if self.answers else None
        return replace(self, weights=self._blinded(self.weights, erased), answers=answers)

    def evidence(self, name: str) -> str:
        return str(self.checks[self.names.index(name)])

    def _logits(self, inputs: Floats, features: Features) -> Floats:
        logits = inputs @ self.weights + self.bias
        if self.answers is not None:
            logits += self.answers.scores(features) @ self._from(self.answers)
        return logits

    def _logits_to_onnx(self, graph: Graph, inputs: str) -> str:
        logits = graph.add("Gemm", inputs, self.weights, self.bias)
        if self.answers is None:
            return logits
        return graph.add("Gemm", self.answers.to_onnx(graph), self._from(self.answers), logits)

    def _from(self, answers: Answers) -> Floats:
        """(answers, concepts): each answer's weight, in the column of its own concept."""
        is_own = np.array(answers.names)[:, None] == np.array(self.names)
        return np.asarray(is_own * np.asarray(self.answer_weights)[:, None], dtype=np.float32)

    def _kept(self, rows: Ints) -> dict[str, Any]:
        names, answers, answer_weights = tuple(self.names[row] for row in rows), None, None
        if self.answers and len(kept := np.flatnonzero(np.isin(self.answers.names, names))):
            answers = self.answers.keeping(kept)
            answer_weights = np.asarray(self.answer_weights)[kept]
        return {
            "names": names,
            "weights": self.weights[:, rows],
            "bias": self.bias[rows],
            "checks": tuple(self.checks[row] for row in rows),
            "support": None if self.support is None else self.support[:, rows],
            "answers": answers,
            "answer_weights": answer_weights,
        }

    def _own_heat(self, features: Features) -> Floats | None:
        """The subject's patches, as far as the concept would be seen if all of them were alike."""
        if self.subject is None:
            regions = features.named.get(REGIONS)
            return None if regions is None else np.moveaxis(regions @ self.weights, -1, 1)
        (reading,) = self.subject.readings(features)
        shares, tokens, _ = self.subject.patches(features, 0)
        own = slice(CUBE, self.subject.width - 1)
        logits = self._logits(np.append(reading, features.vectors)[None], features)
        maps = shares[:, None] * sigmoid(logits + (tokens - reading[own]) @ self.weights[own])
        return maps.T.reshape(1, -1, *features.named[self.subject.feature][0].shape[:2])

    @staticmethod
    def _blinded(weights: Floats, erased: Floats) -> Floats:
        padded = np.pad(erased, ((0, 0), (len(weights) - erased.shape[1], 0)))
        return without_directions(weights.T, padded).T


def ceilings(readings: Floats, support: Floats) -> Floats:
    """The highest logit that each concept may have. It is negative where the support is under 1."""
    return np.asarray(_CEILING_SLOPE * (readings[:, :CUBE] ** 2 @ support - 1))


KIND = Taught
