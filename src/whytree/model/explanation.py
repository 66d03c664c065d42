"""Why a model gave its answer, as data."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from whytree.arrays import Floats, softmax
from whytree.model.decoding import Decoding, decode
from whytree.model.landmarks import unfamiliar
from whytree.model.model import Model

CLOSE_CALL = 0.5
"""A step is a close call if another branch is at least this fraction as probable."""


@dataclass(frozen=True)
class Reason:
    """One concept at one step. `contribution` is this image's `score` times the `weight`."""

    concept: str
    score: float
    weight: float
    contribution: float


@dataclass(frozen=True)
class Step:
    """One decision. `score` is `bias`, `unexplained` and the contributions added up."""

    node: str
    branch: str
    probability: float
    score: float
    bias: float
    unexplained: float
    agrees: bool
    """Whether `score` is the highest at this node. If not, later steps made up for it."""
    favoured: str
    """The branch with the highest score."""
    runner_up: str
    """The most probable of the other branches."""
    runner_up_probability: float
    close_call: bool
    reasons: tuple[Reason, ...]


@dataclass(frozen=True)
class Difference:
    """How much more a concept gave the predicted class than the other one."""

    concept: str
    difference: float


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
    versus: Contrast | None

    def to_dict(self) -> dict[str, Any]:
        """The keys and values of `whytree explain --json`."""
        return asdict(
            self,
            dict_factory=lambda pairs: {k: list(v) if type(v) is tuple else v for k, v in pairs},
        )


def explain(
    model: Model,
    vectors: Floats,
    ids: Sequence[str],
    *,
    how: Decoding | None = None,
    assume: Mapping[str, bool] | None = None,
    versus: int | None = None,
) -> list[Explanation]:
    """Explain a batch. `assume` names concepts exactly; `versus` is a class's index."""
    decoded = decode(model, vectors, how or Decoding(), assume)
    strangers = unfamiliar(model, vectors)
    scores = [node.scores(vectors, assume) for node in model.nodes]
    class_scores = model.class_scores(vectors, assume)
    explanations = []
    for row, image_id in enumerate(ids):
        image = _ScoredImage(model, [of_node[row] for of_node in scores], class_scores[row])
        label, stop = int(decoded.labels[row]), int(decoded.stopped_at[row])
        # Nodes are numbered parent first, so those above the stop have lower numbers.
        path = [pair for pair in model.tree.paths[label] if stop < 0 or pair[0] < stop]
        explanations.append(
            Explanation(
                id=image_id,
                label=model.classes[label] if stop < 0 else model.tree.names[stop],
                probability=float(decoded.confidence[row]),
                path=tuple(image.step(node, branch) for node, branch in path),
                unfamiliar=bool(strangers[row]),
                stopped=stop >= 0,
                assumed=dict(assume or {}),
                versus=None
                if versus is None or versus == label or stop >= 0
                else image.contrast(label, versus),
            )
        )
    return explanations


def contributions_by_concept(steps: Iterable[Step]) -> dict[str, float]:
    """Each concept's contributions summed over the steps, largest first."""
    totals: dict[str, float] = defaultdict(float)
    for step in steps:
        for reason in step.reasons:
            totals[reason.concept] += reason.contribution
    return dict(sorted(totals.items(), key=lambda pair: -pair[1]))


@dataclass(frozen=True)
class _ScoredImage:
    model: Model
    scores: Sequence[Floats]
    class_scores: Floats

    def step(self, index: int, branch: int) -> Step:
        node, scores = self.model.nodes[index], self.scores[index].astype(np.float64)
        branch_scores = scores @ node.weights + node.bias
        probabilities = self._branch_probabilities(index, branch_scores)
        runner_up = next(int(b) for b in np.argsort(-probabilities, kind="stable") if b != branch)
        agrees = bool(branch_scores[branch] >= branch_scores.max())
        weights = node.weights[:, branch]
        parts = scores * weights
        reasons = [
            Reason(node.concepts[row], float(scores[row]), float(weights[row]), float(parts[row]))
            for row in np.flatnonzero(node.concept_weights[:, branch])
        ]
        return Step(
            node=self.model.tree.names[index],
            branch=self.model.branch_name(index, branch),
            probability=float(probabilities[branch]),
            score=float(branch_scores[branch]),
            bias=float(node.bias[branch]),
            unexplained=float(parts[len(node.concepts) :].sum()),
            agrees=agrees,
            favoured=self.model.branch_name(
                index, branch if agrees else int(branch_scores.argmax())
            ),
            runner_up=self.model.branch_name(index, runner_up),
            runner_up_probability=float(probabilities[runner_up]),
            close_call=bool(probabilities[runner_up] >= CLOSE_CALL * probabilities[branch]),
            reasons=tuple(sorted(reasons, key=lambda reason: -reason.contribution)),
        )

    def contrast(self, label: int, other: int) -> Contrast:
        paths = self.model.tree.paths
        shared = len(set(paths[label]) & set(paths[other]))
        # A routed step is normalised within its node, so only the parting itself is additive.
        apart = slice(shared, shared + 1 if self.model.combine == "routed" else None)
        ours, theirs = ([self.step(*pair) for pair in paths[c][apart]] for c in (label, other))
        gained, lost = contributions_by_concept(ours), contributions_by_concept(theirs)
        differences = [Difference(c, gained.get(c, 0) - lost.get(c, 0)) for c in gained | lost]
        margin = float(self.class_scores[label] - self.class_scores[other])
        return Contrast(
            label=self.model.classes[other],
            probability=float(softmax(self.class_scores)[other]),
            node=ours[0].node,
            branch=ours[0].branch,
            other_branch=theirs[0].branch,
            margin=margin,
            rest=margin - sum(entry.difference for entry in differences),
            reasons=tuple(sorted(differences, key=lambda entry: -entry.difference)),
        )

    def _branch_probabilities(self, index: int, branch_scores: Floats) -> Floats:
        if self.model.combine == "routed":
            return softmax(branch_scores)
        branch_of = self.model.tree.branch_of[index]
        below = branch_of >= 0
        shares = softmax(self.class_scores[below].astype(np.float64))
        return np.asarray(np.bincount(branch_of[below], weights=shares), dtype=np.float64)
