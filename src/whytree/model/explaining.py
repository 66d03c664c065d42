"""Working out an explanation from a model's own scores, so that its figures add up."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from whytree.arrays import Bools, Floats, softmax
from whytree.data.features import Features, as_features
from whytree.model.decoding import AS_FITTED, Decoding, decode
from whytree.model.explanation import (
    CLOSE_CALL,
    MAIN_REASONS,
    Contrast,
    Difference,
    Explanation,
    Overruling,
    Reason,
    Step,
)
from whytree.model.model import Assumptions, Model

Path: TypeAlias = Sequence[tuple[int, int]]


def explain(
    model: Model,
    images: Features | Floats,
    ids: Sequence[str],
    *,
    how: Decoding = AS_FITTED,
    assume: Assumptions = None,
    versus: int | None = None,
) -> list[Explanation]:
    """Explain a batch. `assume` names concepts exactly; `versus` is a class's index."""
    given, fingerprint = dict(assume or {}), model.fingerprint
    # To assume one answer to a question is to assume that its other answers do not hold.
    rivals = (rival for c in given if given[c] for rival in model.bank.rivals_of.get(c, ()))
    implied = dict.fromkeys(rivals, False) | given
    decoded, model = decode(model, images, how, implied), how.of(model)
    scores = model.node_scores(images, implied)
    presence, chances = model.presence(scores), _chances(model, as_features(images), implied)
    explanations = []
    for row, image_id in enumerate(ids):
        image = _ScoredImage(
            model,
            [own[row] for own in scores],
            [own[row] for own in presence],
            None if chances is None else chances[row],
            decoded.scores[row],
            None if how.reasons_only else decoded.reasons_scores[row],
        )
        answer, label, stop = decoded.answer(row), int(decoded.labels[row]), decoded.stopped_at[row]
        if model.is_multilabel:
            answer["paths"] = tuple(image.path(model.classes.index(n)) for n in answer["labels"])
        if stop < 0 and versus is not None and versus != label:
            answer["versus"] = image.contrast(label, versus)
        if stop < 0 and label == model.normal:
            answer["not_seen"] = image.not_seen()
        path = image.path(label, stop)
        explanations.append(
            Explanation(id=image_id, path=path, assumed=dict(given), model=fingerprint, **answer)
        )
    return explanations


def _chances(model: Model, features: Features, assume: dict[str, bool]) -> Floats | None:
    """The bank's scores, for a model whose nodes do not have the probabilities themselves."""
    if not model.is_gated:
        return None
    chances = model.bank.scores(features)
    for concept in assume.keys() & model.bank.column_of.keys():
        chances[:, model.bank.column_of[concept]] = assume[concept]
    return chances


@dataclass(frozen=True)
class _ScoredImage:
    model: Model
    scores: Sequence[Floats]
    presence: Sequence[Bools]
    chances: Floats | None
    class_scores: Floats
    reasons_scores: Floats | None
    """The classes' scores without the overall look, unless the model is without it already."""

    def path(self, label: int, stop: int = -1) -> tuple[Step, ...]:
        """The steps to a class, or to the node `stop` above it, each with what decided it."""
        # Nodes are numbered parent first, so those above the stop have lower numbers.
        path = [pair for pair in self.model.tree.paths[label] if stop < 0 or pair[0] < stop]
        steps = [self._step(node, branch, label) for node, branch in path]
        cites = [any(reason.cited for reason in step.reasons) for step in steps]
        lacks_reason = not any(cites) and label != self.model.normal
        for depth, (node, branch) in enumerate(path):
            alone = self._branch_without_look(node, branch)
            if alone is not None and (alone != branch or lacks_reason):
                steps[depth] = replace(steps[depth], decided_by="look")
            elif not any(cites[depth:]):
                steps[depth] = replace(steps[depth], decided_by="bias")
        return tuple(steps)

    def _branch_without_look(self, index: int, branch: int) -> int | None:
        """The way that the reasons alone would go. None at a node that has no overall look."""
        if self.reasons_scores is None or not self.model.nodes[index].unnamed:
            return None
        branch_of = self.model.tree.branch_of[index]
        contends = (branch_of >= 0) & self._contenders(index, branch)[branch_of]
        return int(branch_of[np.where(contends, self.reasons_scores, -np.inf).argmax()])

    def not_seen(self) -> tuple[str, ...]:
        """The signs that the image lacks: the weightiest of each class in turn, then the next."""
        ranks: dict[str, int] = {}
        for path in self.model.tree.paths:
            signs = sorted(self._reasons(path), key=lambda reason: -reason.weight)
            for rank, sign in enumerate(one for one in signs if one.weight > 0 and not one.present):
                ranks[sign.concept] = min(rank, ranks.get(sign.concept, rank))
        return tuple(sorted(ranks, key=ranks.__getitem__))

    def _step(self, index: int, branch: int, label: int) -> Step:
        node, scores = self.model.nodes[index], self.scores[index].astype(np.float64)
        branch_scores, named = node.weighed(scores), len(node.concepts)
        contending = np.where(self._contenders(index, branch), branch_scores, -np.inf)
        probabilities = self._branch_probabilities(index, contending, branch)
        order = np.lexsort((np.isinf(contending), -probabilities))
        runner_up = next(int(other) for other in order if other != branch)
        behind = float(contending.max() - contending[branch])
        favoured = int(contending.argmax()) if behind else branch
        # Where absence adds nothing, its cost is what the concept usually adds.
        lacks = -node.usual * ~self.presence[index] if self.model.is_gated else scores[:named]
        costs = np.minimum(lacks, 0) * np.maximum(node.concept_weights[:, runner_up], 0)
        costliest = [row for row in np.argsort(costs, kind="stable")[:MAIN_REASONS] if costs[row]]
        return Step(
            node=self.model.tree.names[index],
            branch=self.model.branch_name(index, branch),
            probability=float(probabilities[branch]),
            score=float(branch_scores[branch]),
            bias=float(node.bias[branch]),
            unexplained=self._look([(index, branch)]),
            agrees=not behind,
            favoured=self.model.branch_name(index, favoured),
            runner_up=self.model.branch_name(index, runner_up),
            runner_up_probability=float(probabilities[runner_up]),
            close_call=bool(probabilities[runner_up] >= CLOSE_CALL * probabilities[branch]),
            reasons=tuple(sorted(self._reasons([(index, branch)]), key=lambda r: -r.contribution)),
            runner_up_lacks=tuple(self._reason(index, runner_up, row) for row in costliest),
            overruled=self._overruling(label, index, favoured, behind) if behind else None,
        )

    def contrast(self, label: int, other: int) -> Contrast:
        ours, theirs = self._parted_paths(label, other)
        # A routed step is normalised within its node, so only the parting itself is additive.
        depth = 1 if self.model.combine == "routed" else None
        differences = self._differences(ours[:depth], theirs[:depth])
        margin = float(self.class_scores[label] - self.class_scores[other])
        wanted = sorted(self._reasons(theirs), key=lambda reason: -reason.weight)
        shared = {reason.concept for reason in self._reasons(ours)}
        can_be_unseen = (r for r in wanted if r.seen is not None or self.model.is_gated)
        unseen = [r.concept for r in can_be_unseen if not r.present and r.weight > 0]
        return Contrast(
            label=self.model.classes[other],
            probability=float(softmax(self.class_scores)[other]),
            node=self.model.tree.names[ours[0][0]],
            branch=self.model.branch_name(*ours[0]),
            other_branch=self.model.branch_name(*theirs[0]),
            margin=margin,
            rest=margin - sum(entry.difference for entry in differences),
            reasons=differences,
            unseen=tuple(concept for concept in dict.fromkeys(unseen) if concept not in shared),
            unexplained=self._look(ours[:depth]) - self._look(theirs[:depth]),
        )

    def _overruling(self, label: int, index: int, favoured: int, behind: float) -> Overruling:
        rivals = list(self.model.tree.branches[index][favoured].classes)
        rival = rivals[int(self.class_scores[rivals].argmax())]
        ours, theirs = self._parted_paths(label, rival)
        later = self._differences(ours[1:], theirs[1:]) if self.model.combine == "summed" else ()
        margin = float(self.class_scores[label] - self.class_scores[rival])
        rest = margin + behind - sum(entry.difference for entry in later)
        return Overruling(self.model.classes[rival], behind, margin, rest, later)

    def _parted_paths(self, label: int, other: int) -> tuple[Path, Path]:
        paths = self.model.tree.paths
        shared = len(set(paths[label]) & set(paths[other]))
        return paths[label][shared:], paths[other][shared:]

    def _differences(self, ours: Path, theirs: Path) -> tuple[Difference, ...]:
        signed = [(1, reason) for reason in self._reasons(ours)]
        signed += [(-1, reason) for reason in self._reasons(theirs)]
        totals: dict[str, float] = {}
        for sign, reason in signed:
            totals[reason.concept] = totals.get(reason.concept, 0) + sign * reason.contribution
        # Nodes centre a phrase differently, so the step where it counts most says if it is there.
        largest = {r.concept: r for _, r in sorted(signed, key=lambda s: abs(s[1].contribution))}
        ranked = sorted(totals.items(), key=lambda pair: -pair[1])
        return tuple(
            Difference(c, total, largest[c].present, largest[c].seen) for c, total in ranked
        )

    def _look(self, path: Path) -> float:
        total = 0.0
        for index, branch in path:
            node = self.model.nodes[index]
            unnamed = slice(len(node.concepts), None)
            scores = self.scores[index][unnamed].astype(np.float64)
            total += float(scores @ node.weights[unnamed, branch])
        return total

    def _reasons(self, path: Path) -> list[Reason]:
        return [
            self._reason(index, branch, int(row))
            for index, branch in path
            for row in np.flatnonzero(self.model.nodes[index].concept_weights[:, branch])
        ]

    def _reason(self, index: int, branch: int, row: int) -> Reason:
        node = self.model.nodes[index]
        concept, weight = node.concepts[row], float(node.weights[row, branch])
        score, basis = float(self.scores[index][row]), self.model.bank.block_of[concept].basis
        column = self.model.bank.column_of[concept]
        chance = score if self.chances is None else float(self.chances[column])
        return Reason(
            concept=concept,
            score=score,
            weight=weight,
            contribution=score * weight,
            basis=basis,
            seen=None if basis == "phrase" else chance,
            present=bool(self.presence[index][row]),
            evidence=self.model.bank.evidence[concept],
        )

    def _contenders(self, index: int, branch: int) -> Bools:
        """All of a node's branches, but that one of several labels is only set against none."""
        branches = np.arange(len(self.model.nodes[index].bias))
        if self.model.is_multilabel and branch != self.model.normal:
            return np.isin(branches, [branch, branches[-1]])
        return branches >= 0

    def _branch_probabilities(self, index: int, branch_scores: Floats, branch: int) -> Floats:
        if self.model.is_multilabel and branch == self.model.normal:
            return self.model.as_probabilities(branch_scores)
        if self.model.combine != "summed":
            return softmax(branch_scores)
        branch_of = self.model.tree.branch_of[index]
        below = branch_of >= 0
        shares = softmax(self.class_scores[below].astype(np.float64))
        return np.asarray(np.bincount(branch_of[below], weights=shares), dtype=np.float64)
