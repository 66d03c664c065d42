"""Reading a picture's subject: what its patches show, their colours, and how many they are."""

from dataclasses import dataclass

import numpy as np

from whytree.arrays import Floats, Ints, sigmoid
from whytree.data.features import Features
from whytree.errors import WhytreeError
from whytree.model.kinds.base import Graph

COLOURS = "colours:"
"""Before the name of some tokens, it names the colours in the same patches."""
LEVELS = 6
"""Of red, green and blue. A colour is a cell of that cube."""
CUBE = LEVELS**3

_FLOOR = 2e-3
"""Every patch counts this much, so that a picture without a subject is read as a whole."""


@dataclass(frozen=True, eq=False)
class Subject:
    """A patch belongs to it by `sigmoid(token @ direction + bias)`, wherever the patch lies."""

    feature: str
    """The name of the tokens that it reads."""
    direction: Floats
    bias: float

    @property
    def needs(self) -> tuple[str, str]:
        return self.feature, COLOURS + self.feature

    @property
    def width(self) -> int:
        return CUBE + len(self.direction) + 1

    def readings(self, features: Features) -> Floats:
        """(pictures, width): its colours, its mean token, and the logarithm of its size.

        A colour's reading is the root of the share of the picture that the subject has in it.
        """
        readings = np.empty((len(features), self.width), dtype=np.float32)
        for row, reading in enumerate(readings):
            shares, tokens, colours = self.patches(features, row)
            size, of_pixels = shares.sum(), np.repeat(shares, colours.shape[1])
            areas = np.bincount(colours.ravel(), of_pixels, CUBE) / colours.shape[1]
            reading[:] = np.r_[np.sqrt(areas), shares @ tokens / size, np.log(size)]
        return readings

    def patches(self, features: Features, row: int) -> tuple[Floats, Floats, Ints]:
        """For each patch of one picture: the share that it gives the subject, token and colours."""
        if not all(name in features.named for name in self.needs):
            raise WhytreeError(
                "This model's taught concepts read the patches of a picture, which embeddings "
                "do not hold. Give the images themselves, or fit the model on embeddings."
            )
        grids = (features.named[name][row] for name in self.needs)
        tokens, colours = (grid.reshape(-1, grid.shape[-1]) for grid in grids)
        shares = (sigmoid(tokens @ self.direction + self.bias) + _FLOOR) / len(tokens)
        return shares, tokens, colours.astype(np.intp)

    def to_onnx(self, graph: Graph) -> str:
        add = graph.add
        tokens = add("Reshape", self.feature, [0, -1, len(self.direction)])
        mask = add("Sigmoid", add("Add", add("MatMul", tokens, self.direction[:, None]), self.bias))
        mask = add("Add", mask, _FLOOR)
        size = add("ReduceMean", mask, axes=[1], keepdims=0)
        mean = add("ReduceMean", add("Mul", mask, tokens), axes=[1], keepdims=0)
        cells = add("Cast", self.needs[1], to=7)  # int64
        counts = add("Gather", np.eye(CUBE), cells)
        counts = add("Reshape", add("ReduceMean", counts, axes=[3]), [0, -1, CUBE])
        areas = add("ReduceMean", add("Mul", mask, counts), axes=[1], keepdims=0)
        return add("Concat", add("Sqrt", areas), add("Div", mean, size), add("Log", size), axis=1)
