"""The taught concepts of format 2, which lean on a guess at the class. No fit makes them now."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from whytree.arrays import Floats, Ints, sigmoid, softmax
from whytree.data.features import EMBEDDING, PATCHES, Features
from whytree.errors import WhytreeError
from whytree.model.kinds.base import Graph
from whytree.model.kinds.taught import Taught


@dataclass(frozen=True, eq=False, kw_only=True)
class Format2Taught(Taught):
    """Their logits gain `softmax(x @ class_weights + class_bias) @ class_offsets`.

    `x` is the image's patches, averaged by a softmax of `attention`, and then its embedding.
    """

    attention: Floats
    """Empty if they were taught on embeddings alone."""
    class_weights: Floats
    class_bias: Floats
    class_offsets: Floats
    patch_recipe: str = ""

    def __post_init__(self) -> None:
        super().__post_init__()
        shapes = self.class_weights.shape, self.class_offsets.shape[::-1]
        if shapes != tuple((length, *self.class_bias.shape) for length in self.weights.shape):
            raise ValueError("the taught concepts' guess at the class has the wrong shape")

    @property
    def needs(self) -> tuple[str, ...]:
        return (PATCHES,) if self.attention.size else ()

    def scores(self, features: Features) -> Floats:
        inputs = features.vectors
        if self.needs:
            if PATCHES not in features.named:
                raise WhytreeError(
                    "This model's taught concepts read the encoder's middle layers, which "
                    "embeddings do not hold. Give the images themselves."
                )
            depth = len(self.attention)
            each = (one.reshape(-1, depth).astype(np.float32) for one in features.named[PATCHES])
            means = np.array([softmax(one @ self.attention) @ one for one in each], np.float32)
            inputs = np.hstack([means.reshape(-1, depth), inputs])
        classes = softmax(inputs @ self.class_weights + self.class_bias)
        return sigmoid(self._logits(inputs, features) + classes @ self.class_offsets)

    def keeping(self, rows: Ints) -> Self:
        return replace(self, class_offsets=self.class_offsets[:, rows], **self._kept(rows))

    def to_onnx(self, graph: Graph) -> str:
        add, inputs = graph.add, EMBEDDING
        if self.needs:
            patches = add("Reshape", PATCHES, [0, -1, len(self.attention)])
            shares = add("Softmax", add("MatMul", patches, self.attention), axis=1)
            mean = add("MatMul", add("Unsqueeze", shares, [1]), patches)
            inputs = add("Concat", add("Flatten", mean), inputs, axis=1)
        classes = add("Softmax", add("Gemm", inputs, self.class_weights, self.class_bias), axis=1)
        logits = add("Gemm", classes, self.class_offsets, self._logits_to_onnx(graph, inputs))
        return add("Sigmoid", logits)

    def heat(self, features: Features) -> None:
        """A guess at the class has no place."""

    def blind_to(self, erased: Floats) -> Self:
        blinded = self._blinded(self.class_weights, erased)
        return replace(super().blind_to(erased), class_weights=blinded)

    def evidence(self, name: str) -> str:
        return f"{super().evidence(name)}; it leans on the class"


KIND = Format2Taught
