"""Parts as candidates for the default method, where its words leave a class unexplained."""

import numpy as np

from whytree.arrays import Floats, Ints, are_equal, class_means
from whytree.learn.detectors import DetectorCandidates, Preference
from whytree.learn.parts.finding import search, settled
from whytree.learn.parts.sample import Labelled
from whytree.learn.task import Task
from whytree.model.decoding import Decoding, decode
from whytree.model.kinds.base import SEEN_ABOVE
from whytree.model.kinds.parts import Parts
from whytree.model.model import Model
from whytree.settings import Settings


def part_candidates(task: Task, words: Model, settings: Settings) -> list[DetectorCandidates]:
    """`words` is the model that the task gives without parts."""
    if not (settings.parts.enabled and task.tokens):
        return []
    decoded = decode(words.reasons_only, task.features, Decoding())
    is_explained = decoded.explained & are_equal(decoded.answers, task.targets)
    shares = class_means(is_explained[:, None] * 1.0, task.targets, task.n_classes)[:, 0]
    is_wanted = (shares < settings.parts.unless_explained) & task.present.any(axis=0)
    wanted = tuple(np.flatnonzero(is_wanted).tolist())
    grids, previous = task.named_features[task.tokens], task.previous_parts
    data = Labelled.of(grids, task.present, groups=task.groups, keys=task.keys, seed=settings.seed)
    if (key := (task.keys, wanted, settings.seed)) not in task.searches:
        task.searches[key] = search(data, wanted, task.tokens, task.covered)
    found = settled(data, task.searches[key], task.classes, previous)
    offers = [_offer(found.parts, found.scores, found.labels, task, words)]
    # A fold does without these, since they were trained on its held-out pictures.
    lost = previous.named - previous.struck - set(found.parts.names) if task.is_whole else ()
    offers += [
        _offer(part, part.scores(task.features), None, task, words)
        for part in previous.parts
        if part.names[0] in lost
    ]
    return [offer for offer in offers if offer.concepts.names]


def _offer(
    parts: Parts, scores: Floats, labels: Ints | None, task: Task, words: Model
) -> DetectorCandidates:
    """A part serves its class, and a group of its class if most of the group's classes show it."""
    tree = words.tree
    rates = class_means((scores > SEEN_ABOVE).astype(np.float32), task.targets, task.n_classes)
    is_own = tree.averaging[:, rates.argmax(axis=0) if labels is None else labels]
    holds = (tree.averaging @ (rates > 0.5) > 0.5001) | (is_own == 1)
    factor = -np.log(np.maximum(tree.averaging @ rates, 0.01))
    return DetectorCandidates(parts, scores, (is_own > 0) & holds, factor, Preference.UNNAMED)
