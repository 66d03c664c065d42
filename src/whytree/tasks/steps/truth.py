"""A model measured against marks that did not teach it."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from whytree.arrays import Bools, strata
from whytree.data.image_set import ImageSet
from whytree.errors import WhytreeError, note, warn
from whytree.files import PathLike
from whytree.learn.teaching.checks import is_sound
from whytree.marks.marks import PRESENT_FROM, Marks
from whytree.marks.matching import match
from whytree.marks.table import MarksTable
from whytree.measure.interventions import concept_aucs, intervention_curve
from whytree.measure.truth import Sightings, Truth, auc_within_class, fair_sample, truth
from whytree.model.decoding import Decoding
from whytree.model.model import Model
from whytree.model.teaching import Teaching
from whytree.names import folded, listed, match_names

_MANY_CONCEPTS = 1.25
"""Among dozens one would pass by luck, so the bar for being sound is higher by this."""


def truth_of(model: Model, images: ImageSet, marks: Marks, how: Decoding | None = None) -> Truth:
    """How true the main reasons are, by the random checks if there are any, and else by all marks.

    The marks that taught the model are left out.
    """
    taught = taught_by(model, images, marks.concepts) & marks.known & ~marks.by_class
    if taught.any():
        note(f"Truth leaves out the {taught.sum():,} mark(s) that taught this model.")
    marks = (fair_sample(marks) if (marks.checked & ~taught).any() else marks).only(~taught)
    return truth(Sightings.of([(model, images.features)], images.targets, how), marks)


def sound_concepts(model: Model, images: ImageSet, marks: Marks) -> list[str]:
    """The model's concepts that their own checks show to be sound, or that these marks do."""
    teaching = model.card.teaching or Teaching()
    checks = {} if teaching.leans_on_class else teaching.concepts
    sound = [name for name in model.concepts if name in checks and checks[name].verdict == "sound"]
    marks = marks.of_concepts(model.concepts)
    values = marks.only(~marks.by_class & ~taught_by(model, images, model.concepts)).values
    scores, classes = model.concept_scores(images.features), strata(images.targets)
    for name, own, said in zip(model.concepts, scores.T, values.T, strict=True):
        yes, no = (np.bincount(classes, c) for c in (said >= PRESENT_FROM, said < PRESENT_FROM))
        if is_sound(auc_within_class(own, said, classes) or 0, yes, no, _MANY_CONCEPTS):
            sound.append(name)
    return list(dict.fromkeys(sound))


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


def truth_figures(
    model: Model, images: ImageSet, table: MarksTable, how: Decoding | None = None
) -> dict[str, Any]:
    """What `--marks` adds to `evaluate --json`. The images need no labels for truth itself."""
    keyed, path = match(table, images), table.path
    marks = keyed.on(images)
    found = truth_of(model, images, marks, how)
    has_only_yes = not (marks.values < 1).any()
    if found.truth is None:
        warn(
            f"{path}: has no mark on a main reason of these images, other than any that taught "
            "the model, so truth is unknown. `whytree ask --check` draws reasons to mark."
        )
    elif has_only_yes and found.truth_coverage < 1:
        warn(f"{path}: never says no, and truth counts no blank. If a blank means no, write no.")
    if has_only_yes:  # An AUC needs both answers, and a table of ticks leaves the other blank.
        marks = keyed.with_blanks_absent().on(images)
    return asdict(found) | _concept_figures(model, images, marks, path)


def _concept_figures(
    model: Model, images: ImageSet, marks: Marks, path: PathLike
) -> dict[str, Any]:
    if not marks.concepts:
        raise WhytreeError(f"{path}: has no marks. Give a table with a column for each concept.")
    columns = match_names(model.concepts, marks.concepts)
    if max(columns, default=-1) < 0:
        raise WhytreeError(
            f"{path}: none of its concepts ({listed(marks.concepts)}) is one of the model's "
            f"({listed(model.concepts) or 'it has none'}). Name the columns as `show` prints them."
        )
    known = images.take(images.labels >= 0)
    values, classes = marks.values[images.labels >= 0], strata(known.targets)
    scores = model.concept_scores(known.features)
    return {
        "concept_auc": concept_aucs(model, images.features, marks.concepts, marks.values),
        "concept_auc_within_class": {
            concept: auc_within_class(own, values[:, column], classes)
            for concept, own, column in zip(model.concepts, scores.T, columns, strict=True)
            if column >= 0
        },
        "interventions": (
            intervention_curve(model, known.features, known.targets, marks.concepts, values)
            if len(known)
            else []
        ),
    }
