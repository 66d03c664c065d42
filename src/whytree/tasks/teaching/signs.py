"""How each sign is doing, and where in the pictures it is found."""

from itertools import compress
from typing import Any, Literal

import numpy as np

from whytree.arrays import Floats
from whytree.learn.parts.pictures import part_feature
from whytree.learn.parts.taught import first_detector
from whytree.model.edits import struck
from whytree.model.kinds.parts import Parts, class_of_part
from whytree.model.teaching import Teaching
from whytree.names import folded
from whytree.tasks.teaching.corrections import typed_concepts
from whytree.tasks.teaching.snapshot import Snapshot

Order = Literal["spread", "clearest", "faintest"]


def all_signs(now: Snapshot) -> list[dict[str, Any]]:
    """Those in use, and all else that the user has taught, typed or struck out."""
    model, marks = now.model, now.marks(now.training)
    teaching = model.card.teaching or Teaching()
    marked = compress(marks.concepts, marks.answered.sum(axis=0))
    every = (*marked, *typed_concepts(model), *struck(model.card.edits), *model.concepts)
    marks, signs = marks.of_concepts({folded(name): name for name in every}.values()), []
    states = {folded(one.concept): one for one in teaching.states(model.positions)}
    weighed = [model.concepts_of(label) for label in range(len(model.classes))]
    for column, name in enumerate(marks.concepts):
        state = states.get(folded(name))
        sign = {
            "concept": name,
            "used": name in model.positions,
            "unnamed": bool(class_of_part(name)),
            "answers": int(marks.answered[:, column].sum()),
            "pointed": np.unique(marks.places[marks.places[:, 1] == column, 0]).tolist(),
            "state": state and state.state,
            "why": model.card.unfound.get(name) or (state and state.why),
            "wantsClick": teaching.wants_click(name),
        }
        if sign["used"]:
            # It is listed under the class that shows it most, among those that weigh it.
            seen = now.strengths[name][: len(now.training)] > 0
            rates = seen @ now.in_class.astype(int) / now.in_class.sum(axis=0).clip(1)
            label = int(np.argmax(rates + [name in one for one in weighed]))
            inside = now.in_class[:, label]
            counts = [int(seen[rows].sum()) for rows in (inside, ~inside)]
            sign |= {"basis": model.bank.block_of[name].basis, "label": label, "seen": counts}
        signs.append(sign)
    return signs


def pictures_with(now: Snapshot, concept: str, count: int, order: Order) -> list[int]:
    """Training pictures that show it: from all the range, or else those without an answer."""
    _, scores = _detector(now, concept)
    is_open = ~now.marks(now.training).of_concepts([concept]).answered[:, 0]
    rows = np.flatnonzero((scores > 0) & (is_open | (order == "spread")))
    rows = rows[np.argsort(scores[rows] * (1 if order == "faintest" else -1), kind="stable")]
    step = max(len(rows) / count, 1) if order == "spread" else 1
    return [int(rows[int(at * step)]) for at in range(min(count, len(rows)))]


def detection(now: Snapshot, concept: str, row: int) -> dict[str, Any]:
    """Whether the model sees it in a picture, its likeliest place, and the peak of that.

    Both are in shares of the picture's width and height.
    """
    found = {"seen": concept in now.strengths and bool(now.strengths[concept][row])}
    if (part := _detector(now, concept)[0]) is None:
        return found
    box, peak = part.likeliest_place(now.images.features.take(np.array([row])))
    return found | {"box": box.tolist(), "peak": peak.tolist()}


def _detector(now: Snapshot, concept: str) -> tuple[Parts | None, Floats]:
    """The model's own or, until it has learned from the places, what they have in common.

    It comes with its scores on the training pictures.
    """
    model, images = now.model, now.training
    marks = now.marks(images).of_concepts([concept])
    learned = model.marks and model.marks.on(images).of_concepts([concept])
    part = next((b for b in model.bank.keeping([concept]).blocks if isinstance(b, Parts)), None)
    tokens = part_feature(now.refitter.training.images.features.named)
    is_learned = part and (part.basis == "part" or (learned and len(learned.places)))
    if is_learned or not (tokens in images.features.named and len(marks.places)):
        return part, now.strengths.get(concept, np.zeros(len(images)))[: len(images)]
    if (key := marks.places.tobytes()) not in now.trial_detectors:
        trial = first_detector(images.features.named[tokens], marks, tokens)
        now.trial_detectors[key] = trial, trial.scores(images.features)[:, 0]
    return now.trial_detectors[key]
