"""All that a recipe may learn from."""

import hashlib
import threading
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from typing import Any, Self, TypeVar

import numpy as np

from whytree.arrays import Bools, Floats, Ints, Targets, as_label_sets, class_means
from whytree.concepts.candidates import Candidates
from whytree.data.features import Features
from whytree.data.grids import TokenGrids
from whytree.encode.encoder import Encoder
from whytree.learn.logistic import Layer, fit_logistic
from whytree.learn.parts.previous import PreviousParts
from whytree.marks.marks import Marks
from whytree.model.model import Combine
from whytree.model.tree import Tree
from whytree.names import readable

Result = TypeVar("Result")


@dataclass(frozen=True, eq=False)
class Task:
    """Training images and candidate concepts. Each class has an image, but maybe "no label"."""

    vectors: Floats
    """(images, width), float32"""
    labels: Ints
    classes: tuple[str, ...]
    candidates: Candidates
    class_vectors: Callable[[], Floats]
    """Encodes the classes' names, (classes, width). See `lazy_class_vectors`."""
    label_sets: Bools | None = None
    """As in `ImageSet`, where an image may have several labels."""
    normal: int | None = None
    """The class that gets no concept. With several labels it is the last, and is having none."""
    further_candidates: Candidates | None = None
    """The separate list of words that Res-CBM discovers from."""
    taxonomy: Tree | None = None
    """The user's own tree, named, where `hierarchy.taxonomy` asks for one."""
    concept_space: Floats | None = None
    """The same images under `concept_backbone`, which the candidates then come from too."""
    marks: Marks | None = None
    named_features: Mapping[str, Any] = field(default_factory=dict)
    """What the method asked the encoder for beside the embeddings, where there are pictures."""
    reads_class_names: bool = False
    """Whether the images' own encoder is at hand for `class_vectors`, and reads text."""
    groups: Ints | None = None
    """Images with one number are copies, or of one patient or batch."""
    keys: tuple[str, ...] = ()
    """Each picture's content key, where there are pictures."""
    covered: Mapping[str, TokenGrids] = field(default_factory=dict)
    """By key, the tokens of a few pictures with plain boxes put on them."""
    previous_parts: PreviousParts = field(default_factory=PreviousParts)
    memo: dict[object, Any] = field(default_factory=dict)
    """What `remembered` keeps. The tasks of one training set share it, so that a refit is quick."""
    is_whole: bool = True
    """False once images are left out, on which what an earlier model learned may not be tested."""

    @property
    def targets(self) -> Targets:
        return self.labels if self.label_sets is None else self.label_sets

    @property
    def present(self) -> Bools:
        """(images, classes): whose signs each image has. The normal class has none."""
        has = as_label_sets(self.targets, self.n_classes)
        return np.asarray(has & (np.arange(self.n_classes) != self.normal))

    @property
    def combine(self) -> Combine:
        return "summed" if self.label_sets is None else "separate"

    @property
    def n_classes(self) -> int:
        return len(self.classes)

    @property
    def features(self) -> Features:
        return Features(self.vectors, self.named_features)

    @cached_property
    def centroids(self) -> Floats:
        """Each class's mean vector, not normalised."""
        means = class_means(self.vectors, self.targets, self.n_classes)
        means[self.labels.max() + 1 :] = self.vectors.mean(axis=0)
        return means

    @cached_property
    def offsets(self) -> Floats:
        """The centroids, less their own mean."""
        return np.asarray(self.centroids - self.centroids.mean(axis=0))

    def covariances(self) -> tuple[Floats, Floats]:
        """Between the classes, and within one. Every class weighs the same."""
        counts = np.bincount(self.labels).astype(np.float32)
        residuals = self.vectors - self.centroids[self.labels]
        residuals /= np.sqrt(np.maximum(counts - 1, 1))[self.labels, None]
        within = residuals.T @ residuals / max(int((counts > 1).sum()), 1)
        return self.offsets.T @ self.offsets / self.n_classes, within

    @cached_property
    def probe(self) -> Callable[[float], Layer]:
        """The linear probe under a penalty. It is fitted once, for the overall look and itself."""
        return cache(partial(fit_logistic, self.vectors, self.targets, self.n_classes))

    def take(self, rows: Ints | Bools) -> Self:
        """The task on these images alone."""
        return replace(
            self,
            vectors=self.vectors[rows],
            labels=self.labels[rows],
            label_sets=None if self.label_sets is None else self.label_sets[rows],
            concept_space=None if self.concept_space is None else self.concept_space[rows],
            marks=None if self.marks is None else self.marks.take(rows),
            named_features={name: one[rows] for name, one in self.named_features.items()},
            groups=None if self.groups is None else self.groups[rows],
            keys=self.keys and tuple(self.keys[row] for row in np.arange(len(self.keys))[rows]),
            is_whole=False,
        )

    def remembered(self, key: Hashable, compute: Callable[[], Result]) -> Result:
        """Slow work, done once for these very images and labels. `key` has all else it rests on."""
        if (self._digest, key) not in self.memo:
            self.memo[self._digest, key] = compute()
        result: Result = self.memo[self._digest, key]
        return result

    @cached_property
    def _digest(self) -> bytes:
        digest = hashlib.sha256(np.ascontiguousarray(self.vectors).data)
        digest.update(self.present.tobytes() + "".join(self.keys).encode())
        return digest.digest()


def lazy_class_vectors(classes: Sequence[str], encoder: Encoder) -> Callable[[], Floats]:
    """The classes as a zero-shot classifier sees them. That loads a network, which few fits need.

    They are encoded on first use, and only once although folds run side by side.
    """
    prompts = [f"a photo of a {readable(name)}." for name in classes]
    lock, encoded = threading.Lock(), cache(lambda: encoder.encode_texts(prompts))

    def vectors() -> Floats:
        with lock:
            return encoded()

    return vectors
