"""A small record of the training images, by which they can be recognised later."""

import hashlib
import hmac
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from whytree.arrays import Bools, Floats, Ints
from whytree.files import private_key
from whytree.model.nearest import nearest

_SKETCH_WIDTH = 64
_NARROWEST_VECTOR = 32  # in fewer dimensions, a very near neighbour arises by chance

# A copy is far nearer than the tenth nearest training image, which is merely alike.
_MERELY_ALIKE = 10
_SKETCH_RATIO, _FARTHEST_SKETCH = 0.18, 0.02
_OUTLINE_RATIO, _FARTHEST_OUTLINE = 0.4, 0.25
FIXED_CAMERA = 0.1
"""Outlines that are all this close come from a fixed camera, where matching shows nothing."""


@dataclass(frozen=True, eq=False)
class Provenance:
    """At most 268 bytes for each training image. It holds no file's name and no group's."""

    centre: Floats
    projection: Ints
    """(width, 64): random signs. The projection roughly keeps the distances between vectors."""
    step: float
    """What one unit of a sketch stands for."""
    sketches: Ints
    """(distinct images, 64): the projected vectors, in 8 bits."""
    outlines: NDArray[np.uint8] | None
    """(distinct images, 32): a perceptual hash of each, if the fit had the pictures."""
    groups: NDArray[np.uint64]
    """A digest of each group's name, under a key that only the fitting machine has."""
    key_check: str = ""
    """By this a machine knows whether it has that key."""
    hashes: NDArray[np.uint64] | None = None
    """A digest of each image's content key."""
    signatures: Floats | None = None
    """(images, 39): a few sums over each picture, as in `measure.signatures`."""
    alike_are_copies: bool = True
    """False where training images that look alike are often of different classes."""

    def __post_init__(self) -> None:
        if self.sketches.ndim != 2 or not len(self.sketches) or not self.step > 0:
            raise ValueError("the sketches of the training images are damaged")
        if self.projection.shape != (*self.centre.shape, self.sketches.shape[1]):
            raise ValueError("the sketches of the training images do not fit their projection")
        for table, width, kind in (
            (self.outlines, 32, np.uint8),
            (self.signatures, 39, np.float32),
        ):
            if table is not None and (table.shape[1:] != (width,) or table.dtype != kind):
                raise ValueError("the hashes of the training images are damaged")

    @classmethod
    def of(
        cls,
        vectors: Floats,
        keys: Sequence[str] = (),
        groups: Sequence[str | None] = (),
        outlines: Floats | None = None,
    ) -> Self:
        """`measure.leaks.find_copies` makes the outlines, and adds the signatures."""
        signs = np.random.default_rng(0).choice([-1, 1], (vectors.shape[1], _SKETCH_WIDTH))
        centre, projection = vectors.mean(axis=0), signs.astype(np.int8)
        projected = _projected(vectors, centre, projection)
        step = max(float(np.abs(projected).max()) / 127, 1e-6)
        return cls(
            centre,
            projection,
            step,
            np.unique(np.rint(projected / step).astype(np.int8), axis=0),
            None if outlines is None else np.unique(np.packbits(outlines > 0, axis=1), axis=0),
            *locked_groups(_digests(filter(None, groups)), centre),
            np.unique(_digests(keys)),
        )

    def has_keys(self, keys: Sequence[str]) -> Bools:
        return np.isin(_digests(keys), () if self.hashes is None else self.hashes)

    def has_vectors(self, vectors: Floats, *, or_near: bool = True) -> Bools:
        """Which are those of training images, or as near as another precision or a close copy."""
        sketches = self.sketches * np.float32(self.step)
        projected = _projected(vectors, self.centre, self.projection)
        distances = nearest(projected, sketches, _MERELY_ALIKE)[1]
        rounding = _SKETCH_WIDTH * self.step**2 / 8
        near = np.minimum(_SKETCH_RATIO * distances[:, -1], _FARTHEST_SKETCH)
        near *= or_near and len(self.centre) >= _NARROWEST_VECTOR
        return np.asarray(distances[:, 0] <= rounding + near)

    def has_outlines(self, views: Iterable[Floats]) -> Bools:
        """Which pictures, in any of these views of them, look like one training image alone."""
        assert self.outlines is not None
        known = _signs(np.unpackbits(self.outlines, axis=1))
        best, usual = [], []
        for outlines in views:
            distances = nearest(_signs(outlines), known, _MERELY_ALIKE)[1]
            best.append(np.where(outlines.any(axis=1), distances[:, 0], 1))
            usual.append(distances[:, -1])
        bar = np.minimum(_OUTLINE_RATIO * (np.min(usual, axis=0) - FIXED_CAMERA), _FARTHEST_OUTLINE)
        return np.asarray(np.min(best, axis=0) < bar)

    def has_groups(self, groups: Sequence[str | None]) -> Bools | None:
        """Which of these name a training patient, plant or batch. None without the key."""
        if not (len(self.groups) and any(groups)):
            return np.zeros(len(groups), dtype=bool)
        digests, key_check = _keyed(_digests(name or "" for name in groups), self.centre)
        return np.isin(digests, self.groups) if key_check == self.key_check else None


def locked_groups(digests: NDArray[np.uint64], centre: Floats) -> tuple[NDArray[np.uint64], str]:
    """`groups` and `key_check`, from plain digests, which anyone could match by guessing names."""
    if not len(digests):
        return digests, ""
    keyed, key_check = _keyed(digests, centre)
    return np.unique(keyed), key_check


def _keyed(digests: NDArray[np.uint64], centre: Floats) -> tuple[NDArray[np.uint64], str]:
    # Each training set has a key of its own, so two models do not show that they share a patient.
    key = hmac.digest(private_key(), centre.tobytes(), "sha256")
    keyed = (hmac.digest(key, digest.tobytes(), "sha256").hex() for digest in digests)
    return _digests(keyed), hashlib.sha256(key).hexdigest()[:16]


def _projected(vectors: Floats, centre: Floats, projection: Ints) -> Floats:
    matrix = projection / np.float32(np.sqrt(projection.shape[1]))
    return np.asarray(vectors @ matrix - centre @ matrix, dtype=np.float32)


def _signs(values: Floats | Ints) -> Floats:
    return np.where(values > 0, np.float32(1), np.float32(-1)) / np.float32(values.shape[1] ** 0.5)


def _digests(names: Iterable[str]) -> NDArray[np.uint64]:
    digests = (hashlib.sha256(name.encode(errors="replace")).digest()[:8] for name in names)
    return np.frombuffer(b"".join(digests), dtype="<u8")
