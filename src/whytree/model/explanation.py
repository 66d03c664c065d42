"""Why a model gave its answer, as data. `explaining.py` works it out."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal, Self

import numpy as np

from whytree.arrays import Floats
from whytree.model.kinds.base import Basis
from whytree.model.kinds.parts import Box

CLOSE_CALL = 0.5
"""A step is a close call if another branch is at least this fraction as probable."""
MAIN_REASONS = 3
ALL_OVER = "no single place: all over the picture"
_MAP_CELLS = 16
_ONLY_IF_SET = ("map", "labels", "paths", "not_seen")
_NINTHS = (
    ("top left", "top", "top right"),
    ("left", "centre", "right"),
    ("bottom left", "bottom", "bottom right"),
)


@dataclass(frozen=True)
class Locations:
    """Where concepts are in a picture of this width and height."""

    size: tuple[int, int]
    boxes: dict[str, list[Box]]
    """One that has no boxes holds all over the picture. One that is left out was not tested."""

    def in_words(self, concept: str) -> str | None:
        if not (boxes := self.boxes.get(concept)):
            return None if boxes is None else ALL_OVER
        middles = np.reshape(boxes, (-1, 2, 2)).mean(axis=1) / self.size
        ninths = list(dict.fromkeys(_NINTHS[int(3 * y)][int(3 * x)] for x, y in middles))
        return " and ".join(ninths if len(ninths) < 3 else [ninths[0], "elsewhere"])


@dataclass(frozen=True)
class Reason:
    """One concept at one step. `contribution` is this image's `score` times the `weight`.

    In the default method, the score is zero unless the concept is `present`.
    """

    concept: str
    score: float
    weight: float
    contribution: float
    basis: Basis = "phrase"
    seen: float | None = None
    """The probability that it is visible. None for a phrase, which is only resembled."""
    present: bool = True
    """Whether the image shows it, or clearly resembles it."""
    evidence: str = "unchecked"
    boxes: tuple[Box, ...] = ()
    """Each place where it is seen, the strongest first."""
    place: str | None = None
    """The same in a few words, or that it has no single place. None if that was not tested."""
    map: list[list[float]] | None = None
    """The boxes on a grid, from 0 to 1. Only main reasons have one, and only on request."""

    @property
    def cited(self) -> bool:
        """Whether it is in the picture and speaks for the branch. No other concept is a reason."""
        return self.present and self.weight > 0 and self.contribution > 0


@dataclass(frozen=True)
class Difference:
    """How much more a concept gave the predicted class than the other one."""

    concept: str
    difference: float
    present: bool = True
    """False where it counts although the image does not show it, mostly by being absent."""
    seen: float | None = None


@dataclass(frozen=True)
class Contrast:
    """The prediction against another class. `margin` is the differences plus `rest`."""

    label: str
    probability: float
    node: str
    """Where the two paths part."""
    branch: str
    other_branch: str
    margin: float
    """The log of the odds of the predicted class to the other."""
    rest: float
    """Biases, unnamed directions and, in a routed model, the steps below the parting."""
    reasons: tuple[Difference, ...]
    unseen: tuple[str, ...] = ()
    """What would speak for the other class and is not seen, the weightiest first."""
    unexplained: float = 0.0
    """The overall look's part in `rest`."""


@dataclass(frozen=True)
class Overruling:
    """How later steps made up for a step: `margin` is the differences plus `rest` less `behind`."""

    label: str
    """The most probable class down the favoured branch."""
    behind: float
    """How far the branch taken scores below the favoured one."""
    margin: float
    rest: float
    reasons: tuple[Difference, ...]


@dataclass(frozen=True)
class Step:
    """One decision. `score` is `bias`, `unexplained` and the contributions added up."""

    node: str
    branch: str
    probability: float
    score: float
    bias: float
    unexplained: float
    """What the overall look adds."""
    agrees: bool
    """Whether `score` is the highest at this node. If not, later steps made up for it."""
    favoured: str
    """The branch with the highest score."""
    runner_up: str
    """The most probable of the other branches."""
    runner_up_probability: float
    close_call: bool
    reasons: tuple[Reason, ...]
    runner_up_lacks: tuple[Reason, ...] = ()
    """The runner-up's own concepts whose absence cost it most."""
    overruled: Overruling | None = None
    decided_by: Literal["reasons", "look", "bias"] = "reasons"
    """`look` where the reasons alone would go another way, or none is seen on the whole path.

    `bias` where no reason is seen from here on, and the branch is what the others leave.
    """


@dataclass(frozen=True)
class Explanation:
    """An image's way down the tree."""

    id: str
    label: str
    probability: float
    path: tuple[Step, ...]
    unfamiliar: bool
    """Whether the image is unlike all the training images."""
    stopped: bool
    """Whether `label` is an inner node, as no class was probable enough."""
    assumed: dict[str, bool]
    versus: Contrast | None = None
    explained: bool = False
    """Whether the reasons alone give the same answer, and a reason for it is seen.

    For the normal class, or no label at all, it is that no sign of another is seen.
    """
    set: tuple[str, ...] | None = None
    """With `coverage`: the classes that hold the true one that often, the likeliest first."""
    set_name: str | None = None
    review: bool | None = None
    """With `coverage` or `stop_below`: whether a person should look at this image."""
    model: str = ""
    """The model's fingerprint."""
    sha256: str | None = None
    """Of the image's file. An embedding has none."""
    size: tuple[int, int] | None = None
    """The upright picture's width and height, if a reason has a `place` in it."""
    labels: tuple[str, ...] | None = None
    """Where an image may have several: all of them, the likeliest first, which is `label`."""
    paths: tuple[tuple[Step, ...], ...] | None = None
    """A path for each of `labels`."""
    not_seen: tuple[str, ...] | None = None
    """For the normal class, or no label at all: the signs that were looked for in vain."""

    def steps(self) -> list[Step]:
        """Those of the path, or of every label's."""
        return [step for path in self.paths or (self.path,) for step in path]

    def main_reasons(self) -> list[Reason]:
        """On each path, the three cited concepts that contribute most, each with its sum."""
        main: dict[str, Reason] = {}
        for path in self.paths or (self.path,):
            cited = {r.concept: r for step in path for r in step.reasons if r.cited}
            totals = contributions_by_concept(path).items()
            for concept, total in [t for t in totals if t[0] in cited and t[1] > 0][:MAIN_REASONS]:
                main.setdefault(concept, replace(cited[concept], contribution=total))
        return list(main.values())

    def located(self, places: Locations, *, maps: bool = False) -> Self:
        """The explanation with these places on the reasons that are present."""
        mapped = {reason.concept for reason in self.main_reasons() if maps}

        def placed(reason: Reason) -> Reason:
            if not reason.present:
                return reason
            boxes = tuple(places.boxes.get(reason.concept, ()))
            if reason.concept in mapped:
                grid = shares_covered(boxes, places.size, _MAP_CELLS)
                reason = replace(reason, map=grid.round(3).tolist())
            return replace(reason, boxes=boxes, place=places.in_words(reason.concept))

        def along(path: tuple[Step, ...]) -> tuple[Step, ...]:
            return tuple(replace(step, reasons=tuple(map(placed, step.reasons))) for step in path)

        paths = self.paths and tuple(map(along, self.paths))
        return replace(self, path=along(self.path), paths=paths, size=places.size)

    def to_dict(self) -> dict[str, Any]:
        """The keys and values of `whytree explain --json`."""
        return asdict(self, dict_factory=_as_json)


def contributions_by_concept(steps: Iterable[Step]) -> dict[str, float]:
    """Each concept's contributions summed over the steps, largest first."""
    totals: dict[str, float] = defaultdict(float)
    for step in steps:
        for reason in step.reasons:
            totals[reason.concept] += reason.contribution
    return dict(sorted(totals.items(), key=lambda pair: -pair[1]))


def shares_covered(boxes: Sequence[Box], size: tuple[int, int], cells: int) -> Floats:
    """(cells, cells): how much of each cell of a picture lies in the box that has most of it."""
    corners = np.reshape(boxes, (-1, 2, 2, 1)) * cells / np.reshape(size, (2, 1))
    start, end = np.moveaxis((corners - np.arange(cells)).clip(0, 1), 1, 0)
    across, down = np.moveaxis(end - start, 1, 0)
    return np.asarray((down[:, :, None] * across[:, None, :]).max(axis=0, initial=0))


def _as_json(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    kept = ((key, value) for key, value in pairs if key not in _ONLY_IF_SET or value is not None)
    return {key: _as_lists(value) for key, value in kept}


def _as_lists(value: Any) -> Any:
    return list(map(_as_lists, value)) if type(value) is tuple else value
