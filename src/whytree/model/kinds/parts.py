"""Parts: detectors over patch tokens. Each gives a probability of being visible, and its places."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from whytree.arrays import Bools, Floats, Ints, sigmoid
from whytree.data.features import Features
from whytree.data.grids import TokenGrids
from whytree.errors import WhytreeError
from whytree.model.kinds.base import Basis, Concepts, Graph

Box: TypeAlias = tuple[int, int, int, int]
"""Left, top, right and bottom, in the upright picture's own pixels."""

LARGEST_PLACE = 0.5
"""A reason whose boxes take more than this share of a picture has no place in it."""
COVER = (128, 128, 128)
"""The colour with which a place is covered, in training and in every test of a place."""

MARGIN = 0.5
"""In patches. A token also speaks of what lies just beyond its own patch."""
NEARLY = -1.0
"""Beside a place where a part is seen, one with this logit counts too: covers tip it over."""


@dataclass(frozen=True)
class Exemplar:
    """Where a training picture shows a part. It holds none of the picture."""

    key: str
    """The picture's content key, as in `ImageSet.keys`."""
    box: Box


@dataclass(frozen=True)
class Support:
    """How a part did on pictures that it was not trained on."""

    auc: float
    seen: int
    pictures: int
    """It was seen in `seen` of this many pictures with its label, and likewise for the others."""
    seen_in_others: int
    others: int
    exemplars: tuple[Exemplar, ...]

    def __str__(self) -> str:
        return (
            f"seen in {self.seen:,} of {self.pictures:,} held-out pictures with its label, "
            f"and in {self.seen_in_others:,} of {self.others:,} without"
        )


@dataclass(frozen=True, eq=False)
class Parts(Concepts):
    """`sigmoid(max over the patches of (token @ weights + bias))`

    So a part is seen in a picture exactly when it is seen at some patch.
    """

    feature: str
    """The name of the tokens that it reads."""
    weights: Floats
    """(depth, parts)"""
    bias: Floats
    faint: Floats
    """A place spreads over patches with logits above this: uncovered, they would be seen next."""
    support: tuple[Support, ...]
    basis: Basis = field(default="part", kw_only=True)  # type: ignore[misc]
    """`taught` where a person chose the first examples."""

    def __post_init__(self) -> None:
        shapes = {self.weights.shape[1:], self.bias.shape, self.faint.shape, (len(self.support),)}
        if shapes != {(len(self.names),)}:
            raise ValueError("the parts are incomplete")

    @classmethod
    def single(
        cls, name: str, feature: str, weights: Floats, bias: float, faint: float, support: Support
    ) -> Self:
        biases, faints = np.array([[bias], [faint]], dtype=np.float32)
        return cls((name,), feature, weights[:, None], biases, faints, (support,))

    @classmethod
    def joined(cls, blocks: Sequence[Self]) -> Self:
        """Blocks of one feature and basis, as one."""
        return replace(
            blocks[0],
            names=tuple(name for block in blocks for name in block.names),
            weights=np.hstack([block.weights for block in blocks]),
            bias=np.hstack([block.bias for block in blocks]),
            faint=np.hstack([block.faint for block in blocks]),
            support=tuple(one for block in blocks for one in block.support),
        )

    @property
    def needs(self) -> tuple[str, ...]:
        return (self.feature,)

    def scores(self, features: Features) -> Floats:
        grids = self._grids(features)
        logits = [strongest(grids, row, self.weights) + self.bias for row in range(len(grids))]
        return sigmoid(np.array(logits, np.float32).reshape(len(grids), len(self.names)))

    def boxes(self, features: Features) -> list[list[list[Box]]]:
        """By picture and part: each place where it is seen, the strongest first.

        A part that is not seen, or that holds all over the picture, has none.
        """
        grids = self._grids(features)
        return [self._boxes(self._logits(grids, row), size) for row, size in enumerate(grids.sizes)]

    def likeliest_place(self, features: Features) -> tuple[Floats, Floats]:
        """The first part's best box and strongest point in the first picture, seen or not.

        Both are in shares of the picture's width and height.
        """
        grids = self._grids(features)
        logits, size = self._logits(grids, 0), grids.sizes[0]
        own = logits[0]
        boxes = self._boxes(logits, size)[0] or places(own - own.max() + 1, 0, size)
        peak = (np.argwhere(own == own.max())[0] + 0.5) / own.shape
        return boxes[0] / np.tile(size, 2), peak[::-1]

    def keeping(self, rows: Ints) -> Self:
        return replace(
            self,
            names=tuple(self.names[row] for row in rows),
            weights=self.weights[:, rows],
            bias=self.bias[rows],
            faint=self.faint[rows],
            support=tuple(self.support[row] for row in rows),
        )

    def to_onnx(self, graph: Graph) -> str:
        logits = graph.add("ReduceMax", self.maps_to_onnx(graph), axes=[1, 2], keepdims=0)
        return graph.add("Sigmoid", logits)

    def maps_to_onnx(self, graph: Graph) -> str:
        """(pictures, rows, columns, parts): each patch's logit, from which `places` makes boxes."""
        return graph.add("Add", graph.add("MatMul", self.feature, self.weights), self.bias)

    def heat(self, features: Features) -> Floats | None:
        """Grids differ in shape, so this takes one picture at a time."""
        return sigmoid(self._logits(self._grids(features), 0))[None]

    def blind_to(self, erased: Floats) -> Self:
        """The directions lie in the embedding, which parts do not read."""
        return self

    def evidence(self, name: str) -> str:
        return str(self.support[self.names.index(name)])

    def _logits(self, grids: TokenGrids, picture: int) -> Floats:
        """(parts, rows, columns)"""
        bands = [band @ self.weights + self.bias for band in grids.bands(picture)]
        return np.moveaxis(np.concatenate(bands), -1, 0)

    def _boxes(self, logits: Floats, size: Ints) -> list[list[Box]]:
        return [
            unless_all_over(places(own, faint, size), size)
            for own, faint in zip(logits, self.faint, strict=True)
        ]

    def _grids(self, features: Features) -> TokenGrids:
        if self.feature not in features.named:
            raise WhytreeError(
                "This model's parts are found in the patches of a picture, which embeddings do "
                "not hold. Give the images themselves, or fit the model on embeddings."
            )
        grids: TokenGrids = features.named[self.feature]
        return grids


def class_of_part(name: str) -> str:
    """The CLASS of "CLASS part 1". It is empty for any other name."""
    stem, _, number = name.rpartition(" part ")
    return stem if number.isdigit() else ""


def tokens_of(grid: Floats) -> Floats:
    """(patches, depth), without a copy."""
    return grid.reshape(-1, grid.shape[-1])


def strongest(grids: TokenGrids, picture: int, weights: Floats) -> Floats:
    """Each detector's highest response in one picture."""
    bands = map(tokens_of, grids.bands(picture))
    return np.asarray(np.max([(tokens @ weights).max(axis=0) for tokens in bands], axis=0))


def places(logits: Floats, faint: float, size: Ints, peak: float = NEARLY) -> list[Box]:
    """If a logit is positive, a box about each connected place above `faint` that passes `peak`."""
    from scipy.ndimage import find_objects, label  # Slow to import, and only explaining needs it.

    if logits.max() <= 0:
        return []
    numbers, _ = label(logits > faint, np.ones((3, 3)))
    peaks = numbers[logits > peak][np.argsort(-logits[logits > peak], kind="stable")]
    extents, boxes = find_objects(numbers), []
    for rows, columns in (extents[number - 1] for number in dict.fromkeys(peaks[peaks > 0])):
        corners = np.add(
            [(rows.start, columns.start), (rows.stop, columns.stop)], [[-MARGIN], [MARGIN]]
        )
        start, end = corners.clip(0, logits.shape)[:, ::-1] * size / logits.shape[::-1]
        boxes.append((int(start[0]), int(start[1]), int(np.ceil(end[0])), int(np.ceil(end[1]))))
    return boxes


def box_mask(boxes: Sequence[Box], size: ArrayLike) -> Bools:
    """Which cells of a coarse grid over a picture of that size lie in some box."""
    cells = np.minimum(size, 256)
    covered = np.zeros(cells[::-1], dtype=bool)
    for left, top, right, bottom in np.reshape(boxes, (-1, 4)) * np.tile(cells / size, 2):
        covered[round(top) : round(bottom), round(left) : round(right)] = True
    return covered


def unless_all_over(boxes: list[Box], size: ArrayLike) -> list[Box]:
    return [] if box_mask(boxes, size).mean() > LARGEST_PLACE else boxes


KIND = Parts
