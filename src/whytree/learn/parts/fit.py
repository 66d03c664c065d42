"""All the parts of a task: those that its labels give, and those that its marks teach."""

from collections.abc import Iterator
from itertools import compress

import numpy as np

from whytree.arrays import Bools, are_equal, class_means
from whytree.errors import note
from whytree.learn.parts.calibration import FittedPart
from whytree.learn.parts.pictures import CLICKS, Pictures, part_feature
from whytree.learn.parts.search import best_of, search
from whytree.learn.parts.taught import classes_shown, taught_part
from whytree.learn.task import Task
from whytree.marks.marks import Marks
from whytree.model.decoding import Decoding, decode
from whytree.model.kinds.base import SEEN_ABOVE
from whytree.model.kinds.parts import class_of_part
from whytree.model.model import Model
from whytree.names import folded, listed, match_names
from whytree.settings import Settings

_NO_SIGN = (
    f"no sign of it held up on held-out pictures. If it has one, click on that in {CLICKS} "
    "pictures: run `whytree teach`, or give --marks with `yes @ X Y`"
)


def part_columns(task: Task) -> Bools:
    """Which columns of the marks teach parts: those with a place, and those that name a part."""
    marks, earlier = task.marks or Marks.none(), task.previous_parts.by_name
    found = {folded(name) for name, part in earlier.items() if part.basis == "part"}
    is_part = np.array(
        [folded(name) in found or class_of_part(name) in task.classes for name in marks.concepts],
        dtype=bool,
    )
    is_part[marks.places[:, 1]] = True
    return is_part


def fit_parts(
    task: Task, words: Model, settings: Settings
) -> tuple[list[FittedPart], dict[str, str]]:
    """The parts, and for each class or column of marks that gets none, why.

    `words` has the reasons that the task gives without parts.
    """
    marks, rescaled = task.marks or Marks.none(len(task.labels)), task.previous_parts.rescaled
    pointed = [marks.concepts[column] for column in np.unique(marks.places[:, 1])]
    if not (settings.parts.enabled and (feature := part_feature(task.named_features))):
        return [], dict.fromkeys(pointed, "places need pictures, and the setting parts.enabled")
    known = task.named_features[feature], task.present, task.groups, task.keys
    pictures = Pictures.of(*known, seed=settings.seed, feature=feature, covered=task.covered)

    found, causes = _from_labels(task, pictures, _poorly_explained(task, words, settings), pointed)
    parts = {folded(part.name): part for part in found}
    parts |= {folded(part.name): part for part in _named_earlier(task, found)}
    for name in dict.fromkeys([*sorted(rescaled), *compress(marks.concepts, part_columns(task))]):
        own, start = marks.of_concepts([name]), parts.get(folded(name))
        if name in pointed or (start and (own.known.any() or name in rescaled)):
            parts.pop(folded(name), None)
            part = _from_marks(task, pictures, own, start)
            if isinstance(part, str):
                causes[name] = part
                continue
            parts[folded(name)] = part
            for label in part.classes:
                causes.pop(task.classes[label], None)
    for cause in dict.fromkeys(causes.values()):
        which = [repr(name) for name in causes if causes[name] == cause]
        note(f"No part is cited for {listed(which)}: {cause}.")
    return list(parts.values()), causes


def _poorly_explained(task: Task, words: Model, settings: Settings) -> list[int]:
    decoded = decode(words, task.features, Decoding())
    is_explained = decoded.explained & are_equal(decoded.answers, task.targets)
    shares = class_means(is_explained[:, None] * 1.0, task.targets, task.n_classes)[:, 0]
    is_wanted = (shares < settings.parts.unless_explained) & task.present.any(axis=0)
    return np.flatnonzero(is_wanted).tolist()


def _from_labels(
    task: Task, pictures: Pictures, wanted: list[int], pointed: list[str]
) -> tuple[list[FittedPart], dict[str, str]]:
    """The best parts of these classes that the user has not struck out, and the causes by class."""
    # A column with a class's name says what that class's sign is. The search is made for such a
    # class all the same, unless it is for no other, so that a click need not repeat it.
    if not (left := sorted(set(wanted) - set(match_names(pointed, task.classes)))):
        return [], {}
    searched = [label for label in pictures.labels_with_enough() if label in wanted]
    key = "search", pictures.feature, pictures.seed, *searched
    found = task.remembered(key, lambda: search(pictures, searched))
    previous, best, causes = task.previous_parts, [], {}
    for label in left:
        own = [part for part in found if part.classes == [label]]
        if kept := [part for part in own if not previous.is_twin_of_struck(part, pictures)]:
            best += best_of(kept)
        elif label in searched:
            causes[task.classes[label]] = "its parts were struck out" if own else _NO_SIGN
        else:
            causes[task.classes[label]] = pictures.too_few(label)
    return previous.with_names(best, pictures, task.classes), causes


def _named_earlier(task: Task, found: list[FittedPart]) -> Iterator[FittedPart]:
    """The parts that the user named, and that were not found again.

    A fold does without these, since they were trained on its held-out pictures.
    """
    previous = task.previous_parts
    lost = previous.named - previous.struck - {part.name for part in found}
    for name, block in previous.by_name.items():
        if task.is_whole and name in lost:
            scores = block.scores(task.features)
            rates = class_means((scores > SEEN_ABOVE) * 1.0, task.targets, task.n_classes)
            yield FittedPart(block, [int(rates.argmax())], scores[:, 0])


def _from_marks(
    task: Task, pictures: Pictures, marks: Marks, start: FittedPart | None
) -> FittedPart | str:
    """As `taught_part`, for one column. A part that its marks only correct keeps its name."""
    classes = start.classes if start else classes_shown(task.present, marks, task.classes)
    weights = start.block.weights[:, 0] if start else None
    in_all = start is not None or match_names(marks.concepts, task.classes)[0] >= 0
    given = marks.values, marks.places, np.array(classes), np.asarray(weights, float)
    key = "taught", pictures.feature, pictures.seed, in_all, *(one.tobytes() for one in given)
    part = task.remembered(
        key, lambda: taught_part(pictures, marks, classes, weights, in_all=in_all)
    )
    if isinstance(part, str):
        return part
    if start:
        return part.changed(names=start.block.names, basis=start.block.basis)
    return part.changed(names=marks.concepts, basis="taught")
