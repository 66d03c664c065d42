"""All that a recipe may learn from."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from typing import Any, Self

import numpy as np

from whytree.arrays import Bools, Floats, Ints, Targets, as_label_sets, class_means
from whytree.concepts.candidates import Candidates
from whytree.data.features import TOKENS, Features
from whytree.data.grids import TokenGrids
from whytree.learn.parts.checking import Found
from whytree.learn.parts.previous import PreviousParts
from whytree.learn.solvers.logistic import Layer, fit_logistic
from whytree.marks.marks import Marks
from whytree.model.model import Combine
from whytree.model.tree import Tree


@dataclass(frozen=True, eq=False)
class Task:
    """Training images and candidate concepts. Each class has an image, but maybe "no label"."""

    vectors: Floats
    """(images, width), float32"""
    labels: Ints
    classes: tuple[str, ...]
    candidates: Candidates
    class_vectors: Callable[[], Floats]
    """Encodes the classes' names, (classes, width). A function, since that may load an encoder."""
    label_sets: Bools | None = None
    """As in `ImageSet`, where an image may have several labels."""
    normal: int | None = None
    """The class that gets no concept. With several labels it is the last, and is having none."""
    bank: Callable[[], Candidates] | None = None
    """Gathers the separate bank of words that Res-CBM discovers from."""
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
    searches: dict[object, Found] = field(default_factory=dict)
    """The parts found so far in these pictures or some of them, so that a refit need not search."""
    is_whole: bool = True
    """False once images are left out, on which what an earlier model learned may not be tested."""

    @property
    def tokens(self) -> str | None:
        """The name of the tokens that yes and no teach on. Parts may have a scale of their own."""
        return next((name for name in self.named_features if name.startswith(TOKENS)), None)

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
