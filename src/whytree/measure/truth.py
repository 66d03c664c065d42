"""Whether marks bear a model out, and whether it could have done as well without looking."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self, TypedDict

import numpy as np

from whytree.arrays import Bools, Floats, Ints, Targets, as_label_sets, class_means
from whytree.data.features import Features
from whytree.data.image_set import ImageSet
from whytree.errors import note
from whytree.marks.marks import PRESENT_FROM, Marks
from whytree.measure.accuracy import mean_if_any, wilson
from whytree.model.decoding import AS_FITTED, Decoding
from whytree.model.explaining import explain
from whytree.model.explanation import MAIN_REASONS
from whytree.model.model import Model
from whytree.names import folded

_Z_99_ONE_SIDED = 2.326348
_NEARLY_ALL = 0.9


class Truth(TypedDict, total=False):
    """Keys of `evaluate --json` and `audit --json`. An audit that has no marks gives None."""

    truth: float | None
    """The share of main reasons that marks confirm. None where no main reason has a mark."""
    truth_interval: list[float] | None
    truth_reasons: int
    """How many main reasons have a mark. Only those count."""
    truth_coverage: float
    """Their share of all the main reasons."""
    truth_of_class_table: float | None
    """The truth of citing each class's three commonest reasons for all its images."""
    seen_where_there: float | None
    seen_where_missing: float | None
    """Of the concepts that most of the image's class has. None while only cited ones are marked."""
    truth_by_chance: float | None
    """The share of all the marks that say yes. None for marks that were drawn among reasons."""
    truth_beats_chance: bool
    """Whether the marks say yes clearly more often to main reasons than to anything else."""
    truth_rows: Literal["images", "classes", "held_out"]
    """With `classes`, nobody looked at the images: a reason counts as its rate in the class."""
    truth_by_model: int
    """How many of the counted marks a vision-language model gave."""
    truth_by_concept: dict[str, dict[str, float]]
    """For each concept that was counted, its `truth` and its number of `reasons`."""


@dataclass(frozen=True, eq=False)
class Citations:
    """What was said of some images. Each array but the last is (images, concepts)."""

    concepts: tuple[str, ...]
    cited: Bools
    """As a main reason."""
    seen: Bools
    weighed: Bools
    """Whether the model that was asked has the concept at all."""
    classes: Bools
    """(images, classes): the images' own."""

    @classmethod
    def of(
        cls, turns: Sequence[tuple[Model, Features]], targets: Targets, how: Decoding = AS_FITTED
    ) -> Self:
        """Each model speaks of its own images, and `targets` are those of all in turn."""
        concepts = tuple(dict.fromkeys(name for model, _ in turns for name in model.concepts))
        column_of, start = {name: column for column, name in enumerate(concepts)}, 0
        cited, seen, weighed = np.zeros((3, len(targets), len(concepts)), dtype=bool)
        for model, features in turns:
            for row, one in enumerate(explain(model, features, [""] * len(features), how=how)):
                cited[start + row, [column_of[r.concept] for r in one.main_reasons()]] = True
            rows = slice(start, start + len(features))
            columns = [column_of[name] for name in model.concepts]
            seen[rows, columns], weighed[rows, columns] = model.seen(features), True
            start = rows.stop
        return cls(concepts, cited, seen, weighed, as_label_sets(targets, int(targets.max()) + 1))

    @property
    def shares(self) -> Floats:
        """(classes, concepts): how many of a class's images cite each."""
        return class_means(self.cited.astype(np.float32), self.classes, self.classes.shape[1])

    @property
    def class_table(self) -> Bools:
        """What would be cited if each image got its class's commonest reasons."""
        ranks = np.argsort(-(shares := self.shares), axis=1, kind="stable").argsort(axis=1)
        return np.asarray(self.classes @ ((ranks < MAIN_REASONS) & (shares > 0)))


def truth_of(model: Model, images: ImageSet, marks: Marks, how: Decoding = AS_FITTED) -> Truth:
    """How true the main reasons are, by the random checks if there are any, and else by all marks.

    The marks that taught the model are left out.
    """
    taught = taught_by(model, images, marks.concepts) & marks.known & ~marks.by_class
    if taught.any():
        note(f"Truth leaves out the {taught.sum():,} mark(s) that taught this model.")
    marks = (fair_sample(marks) if (marks.checked & ~taught).any() else marks).only(~taught)
    return truth_against(Citations.of([(model, images.features)], images.targets, how), marks)


def taught_by(model: Model, images: ImageSet, concepts: Sequence[str]) -> Bools:
    """(images, concepts): where the model was fitted with a mark on that image, or on a rival."""
    marks = (model.marks or Marks.none()).on(images)
    marks = marks.only(~marks.by_class)
    taught = marks.of_concepts(concepts).known
    rivals_of = {folded(name): rivals for name, rivals in model.bank.rivals_of.items()}
    for column, concept in enumerate(concepts):
        if rivals := rivals_of.get(folded(concept)):
            taught[:, column] |= (marks.of_concepts(rivals).values >= PRESENT_FROM).any(axis=1)
    return taught


def fair_sample(marks: Marks) -> Marks:
    """The random checks, or all the marks if they leave next to no question open.

    What `ask` or a person chose to mark says nothing of the rest.
    """
    given = marks.answered & ~marks.by_class
    is_whole = given.any() and given[:, given.any(axis=0)].mean() >= _NEARLY_ALL
    return marks.only(given if is_whole else marks.checked)


def truth_against(said: Citations, given: Marks) -> Truth:
    """`given` has a row for each image."""
    marks, table = given.of_concepts(said.concepts), said.class_table
    values, counted = marks.values.astype(np.float64), said.cited & marks.known
    rows, by_class = np.nonzero(counted)[0], bool(given.by_class.any())
    # Reasons that share an image, or a class's row, tend to be right or wrong together.
    clusters = said.classes.argmax(axis=1)[rows] if by_class else rows
    is_foreign = ~np.isin([*map(folded, given.concepts)], [*map(folded, said.concepts)])
    others = np.append(values[marks.known & ~said.cited], given.values[given.known & is_foreign])
    are_drawn = (marks.known & (said.cited | table)).sum() >= _NEARLY_ALL * given.known.sum()

    is_there, is_missing = values >= PRESENT_FROM, values < PRESENT_FROM
    is_usual = said.classes @ (said.classes.T @ (1.0 * is_there - is_missing) > 0)
    # Of drawn marks, only those of the class table were drawn whatever the model saw.
    signs = is_usual & said.weighed & ~marks.by_class & (table | ~are_drawn)
    signs &= len(others) > 0 or not (table & ~said.cited).any()
    spelling = {folded(name): name for name in given.concepts}
    return Truth(
        truth=mean_if_any(values[counted]),
        truth_interval=_clustered_interval(values[counted], clusters) if len(rows) else None,
        truth_reasons=len(rows),
        truth_coverage=len(rows) / max(int(said.cited.sum()), 1),
        truth_of_class_table=mean_if_any(values[table & marks.known]),
        seen_where_there=mean_if_any(said.seen[signs & is_there]),
        seen_where_missing=mean_if_any(said.seen[signs & is_missing]),
        truth_by_chance=None if are_drawn else float(np.nanmean(given.values)),
        truth_beats_chance=_is_clearly_more(values[counted], others),
        truth_rows="classes" if by_class else "images",
        truth_by_model=int(marks.by_model[counted].sum()),
        truth_by_concept={
            spelling[folded(name)]: {"truth": float(own[cells].mean()), "reasons": int(cells.sum())}
            for name, own, cells in zip(said.concepts, values.T, counted.T, strict=True)
            if cells.any()
        },
    )


def _is_clearly_more(ours: Floats, theirs: Floats) -> bool:
    if not (len(ours) and len(theirs)):
        return False
    error = np.append(ours, theirs).std() * np.sqrt(1 / len(ours) + 1 / len(theirs))
    return bool(ours.mean() - theirs.mean() > _Z_99_ONE_SIDED * error + 1e-6)


def _clustered_interval(values: Floats, clusters: Ints) -> list[float]:
    """Wilson's 95% interval, at the number of independent values that would vary as much."""
    share, n = float(values.mean()), float(len(values))
    totals = np.bincount(np.unique(clusters, return_inverse=True)[1], values - share)
    variance = float((totals**2).sum()) / n**2 * len(totals) / max(len(totals) - 1, 1)
    if variance > 0:
        n = min(n, share * (1 - share) / variance)
    return wilson(share, n)
