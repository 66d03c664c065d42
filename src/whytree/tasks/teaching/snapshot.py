"""One model as the teaching app shows it: its figures, its signs, and where it finds them."""

import time
from dataclasses import asdict
from functools import cached_property
from itertools import compress
from typing import Any, Literal, Self

import numpy as np

from whytree.arrays import Floats, are_equal, as_label_sets
from whytree.data.features import Features
from whytree.learn.parts.pointing import first_detector
from whytree.learn.parts.sample import part_feature
from whytree.model.decoding import Decoded, Decoding, decode
from whytree.model.edits import latest_words, struck
from whytree.model.kinds.parts import Parts, class_of_part, places
from whytree.model.model import Model
from whytree.model.teaching import BESIDE_TRUTH
from whytree.model.teaching import Teaching as Taught
from whytree.names import folded
from whytree.tasks.steps.truth import truth_of
from whytree.tasks.teach import Teaching
from whytree.tasks.teaching.corrections import typed_questions

Order = Literal["spread", "clearest", "faintest"]
_TRUTH = ("truth", "truth_interval", "truth_reasons", *BESIDE_TRUTH)


def strengths(model: Model, features: Features) -> dict[str, Floats]:
    """For each concept, how clearly each image shows it. It is zero where it is not seen."""
    scores = model.node_scores(features)
    present = model.presence(scores)
    return {
        concept: scores[node][:, row] * present[node][:, row]
        for concept, ((node, row), *_) in model.places.items()
    }


class Snapshot:
    """Making one costs nothing. Each part of it is worked out when a page first asks."""

    def __init__(self, model: Model, teaching: Teaching) -> None:
        self.model, self.fitted, self._teaching = model, teaching.fitted(model), teaching
        self.images = teaching.labelled(model).relabelled(model.classes)
        self.version = time.time_ns() // 1000
        """Differs between runs too, since a page may outlive its server."""
        self._training = own = self.images.take(slice(teaching.first_test))
        self._present = as_label_sets(own.targets, len(own.classes))
        self.measures: dict[str, Any] = {}
        self._taught = model.card.teaching or Taught()
        self._guesses: dict[bytes, tuple[Parts, Floats]] = {}

    @cached_property
    def strengths(self) -> dict[str, Floats]:
        return strengths(self.model, self.images.features)

    @cached_property
    def decoded(self) -> Decoded:
        return decode(self.model, self.images.features, Decoding())

    def measure(self) -> dict[str, Any]:
        """What the curve of the rounds is drawn from. Truth counts only the random checks."""
        model, teaching, rows = self.model, self._teaching, np.array(self._teaching.checked)
        marks, held, truth = teaching.marks(model), model.card.held_out, vars(self._taught)
        # Checks that teach the model are measured as it is fitted, on held-out pictures.
        if marks.checked[rows].any() and not (rows[0] == 0 and teaching.learns_from_marks):
            checks = marks.only(marks.checked).take(rows)
            truth = vars(truth_of(model, self.images.take(rows), checks))
        self.measures = {key: truth[key] for key in _TRUTH} | {
            "accuracy": held and held.accuracy,
            "right_and_explained": held and held.right_and_explained,
            "answers": int(np.count_nonzero(marks.answered & ~marks.by_class)),
            "checks": int(marks.checked.sum()),
        }
        return self.measures

    @property
    def figures(self) -> dict[str, Any]:
        model, held, answers = self.model, self.model.card.held_out, self.decoded.answers
        is_right = are_equal(answers, self.images.targets)
        given = as_label_sets(answers, len(model.classes))
        is_explained = given & self.decoded.explained[:, None]
        classes = [
            {
                "name": name,
                "normal": label == model.normal,
                "explained": float(is_explained[rows, label].mean()) if len(rows) else None,
                "why": model.card.unfound.get(name),
                "pictures": rows.tolist(),
            }
            for label, name in enumerate(model.classes)
            for rows in [np.flatnonzero(self._present[:, label])]
        ]
        return (self.measures or self.measure()) | {
            "heldOut": held and asdict(held),
            "enough": self._taught.enough,
            "mistakes": int((~is_right & (self.images.labels >= 0)).sum()),
            "multilabel": model.is_multilabel,
            "classes": classes,
            "signs": self._signs(),
        }

    def changes_since(self, earlier: Self) -> dict[str, Any]:
        """What a refit did to the signs, and to the answers for all the pictures."""
        if self.model.classes != earlier.model.classes:
            return {"classes": self.model.classes}
        edits, now = self.model.card.edits, self.strengths
        then = {latest_words(name, edits): own for name, own in earlier.strengths.items()}
        counts = [(c, int((then[c] > 0).sum()), int((now[c] > 0).sum())) for c in now if c in then]
        is_same = are_equal(self.decoded.answers, earlier.decoded.answers)
        return {
            "gained": [name for name in now if name not in then],
            "lost": [name for name in then if name not in now],
            "moved": max(counts, key=lambda one: abs(one[1] - one[2]), default=None),
            "answers": int((~is_same).sum()),
        }

    def found(self, concept: str, count: int, order: Order) -> list[int]:
        """Training pictures that show it: from all the range, or else those without an answer."""
        scores = self._detection(concept)[1]
        is_open = ~self._teaching.marks(self.model).of_concepts([concept]).answered[:, 0]
        rows = np.flatnonzero((scores > 0) & (is_open | (order == "spread"))[: len(scores)])
        rows = rows[np.argsort(scores[rows] * (1 if order == "faintest" else -1), kind="stable")]
        step = max(len(rows) / count, 1) if order == "spread" else 1
        return [int(rows[int(at * step)]) for at in range(min(count, len(rows)))]

    def sighting(self, concept: str, row: int) -> dict[str, Any]:
        """Whether the model sees it, its likeliest place, and the strongest point of that.

        Both are in shares of the picture's width and height.
        """
        found = {"seen": concept in self.strengths and bool(self.strengths[concept][row])}
        if (part := self._detection(concept)[0]) is None:
            return found
        grids = self.images.features.named[part.feature]
        logits, size = grids[row] @ part.weights[:, 0], grids[[row]].sizes[0]
        boxes = part.boxes(self.images.features.take(np.array([row])))[0][0]
        boxes = boxes or places(logits - logits.max() + 1, 0, size)
        peak = (np.argwhere(logits == logits.max())[0] + 0.5) / logits.shape
        return found | {"box": (boxes[0] / np.tile(size, 2)).tolist(), "peak": peak[::-1].tolist()}

    def _detection(self, concept: str) -> tuple[Parts | None, Floats]:
        """The model's own or, until it has learned from the places, what they have in common."""
        own = self._training
        marks = self._teaching.marks(self.model, own).of_concepts([concept])
        learned = self.model.marks and self.model.marks.on(own).of_concepts([concept])
        blocks = self.model.bank.keeping([concept]).blocks
        part = next((one for one in blocks if isinstance(one, Parts)), None)
        tokens = part_feature(self._teaching.training.images.features.named)
        is_learned = part and (part.basis == "part" or (learned and len(learned.places)))
        if is_learned or not (tokens in own.features.named and len(marks.places)):
            return part, self.strengths.get(concept, np.zeros(len(own)))[: len(own)]
        if (key := marks.places.tobytes()) not in self._guesses:
            guess = first_detector(own.features.named[tokens], marks, tokens)
            self._guesses[key] = guess, guess.scores(own.features)[:, 0]
        return self._guesses[key]

    def _signs(self) -> list[dict[str, Any]]:
        """Those in use, then all else that the user has taught or typed."""
        model, own, edits = self.model, self._training, self.model.card.edits
        marks = self._teaching.marks(model, own)
        typed = (latest_words(one, edits) for own in typed_questions(model) for one in own)
        taught = (*compress(marks.concepts, marks.answered.sum(axis=0)), *typed)
        names = {folded(name): name for name in (*taught, *struck(edits), *model.concepts)}
        states = {folded(one.concept): one for one in self._taught.states(model.places)}
        marks, signs = marks.of_concepts(names.values()), []
        weighed = [model.concepts_of(label) for label in range(len(model.classes))]
        for column, (key, name) in enumerate(names.items()):
            state = states.get(key)
            sign = {
                "concept": name,
                "used": name in model.places,
                "unnamed": bool(class_of_part(name)),
                "answers": int(marks.answered[:, column].sum()),
                "pointed": np.unique(marks.places[marks.places[:, 1] == column, 0]).tolist(),
                "state": state and state.state,
                "why": model.card.unfound.get(name) or (state and state.why),
                "wantsClick": self._taught.wants_click(name),
            }
            if sign["used"]:
                seen = self.strengths[name][: len(own)] > 0
                rates = seen @ self._present.astype(int) / self._present.sum(axis=0).clip(1)
                label = int(np.argmax(rates + [name in one for one in weighed]))
                inside = self._present[:, label]
                counts = [int(seen[rows].sum()) for rows in (inside, ~inside)]
                sign |= {"basis": model.bank.block_of[name].basis, "label": label, "seen": counts}
            signs.append(sign)
        return signs
