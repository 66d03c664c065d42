"""How a fitted model does on labelled images."""

from itertools import starmap
from typing import Any, NotRequired

import numpy as np

from whytree.arrays import are_equal
from whytree.data.image_set import ImageSet
from whytree.errors import WhytreeError, warn
from whytree.marks.matching import match
from whytree.marks.table import MarksTable
from whytree.measure import accuracy, concept_accuracy, efficiency
from whytree.measure.calibration import calibration_error
from whytree.measure.handover import CoverageFigures, coverage_figures, handover_curve
from whytree.measure.leaks import Overlap, overlap
from whytree.measure.truth import Truth, truth_of
from whytree.model.decoding import AS_FITTED, Decoding, decode
from whytree.model.model import Model
from whytree.names import listed, match_names
from whytree.tasks.fitted import FittedModel


class MarksFigures(Truth, total=False):
    """What `--marks` adds to `evaluate --json`."""

    concept_auc: dict[str, float | None]
    concept_auc_within_class: dict[str, float | None]
    interventions: list[dict[str, float]]


class Evaluation(MarksFigures, CoverageFigures):
    """What `evaluate --json` prints. `docs/reference.md` explains each key."""

    model: str
    images: int
    accuracy: float
    interval: list[float]
    explained: float
    right_and_explained: float
    balanced_accuracy: float
    calibration_error: float
    nec: float
    nec_weights: float
    nec_weights_threshold: float
    concepts: int
    cue: float | None
    cue_words: float | None
    unexplained: float
    agreement: float
    nodes_evaluated: float
    per_class: dict[str, float | None]
    per_label: NotRequired[dict[str, dict[str, float | None]]]
    per_node: list[dict[str, Any]]
    confusion: dict[str, dict[str, int]]
    skipped: int
    skipped_files: list[str]
    unfamiliar: float
    handover: list[dict[str, float]]
    trained_on: int
    same_group: int
    left_out: int
    unknown_class: NotRequired[int]
    stopped: NotRequired[float]
    accuracy_with_stops: NotRequired[float]


def evaluate(
    fitted: FittedModel, images: ImageSet, *, marks: MarksTable | None = None
) -> Evaluation:
    """On the split that is there to be measured, without the images that the model has seen."""
    model, how = fitted.model, fitted.decoding()
    given = fitted.to_measure(images)
    labelled = given.of_classes(model.classes)
    result = evaluation(model, labelled, overlap(model, labelled, images), how)
    result["unknown_class"] = int((given.labels >= 0).sum()) - len(labelled)
    return result if marks is None else {**result, **truth_figures(model, labelled, marks, how)}


def evaluation(model: Model, labelled: ImageSet, seen: Overlap, how: Decoding) -> Evaluation:
    """The figures of encoded images that are labelled by the model's classes."""
    test = seen.leave_out(labelled)
    decoded = decode(model, test.features, how)
    correct = are_equal(decoded.answers, test.targets)
    share = float(correct.mean())
    result = Evaluation(
        model=model.fingerprint,
        images=len(test),
        accuracy=share,
        interval=accuracy.interval(correct),
        explained=float(decoded.explained.mean()),
        right_and_explained=float((decoded.explained & correct).mean()),
        balanced_accuracy=accuracy.balanced_accuracy(decoded.answers, test.targets),
        calibration_error=calibration_error(decoded.probabilities, test.targets),
        nec=model.nec,
        nec_weights=efficiency.nec_weights(model),
        nec_weights_threshold=efficiency.WEIGHT_THRESHOLD,
        concepts=len(model.concepts),
        cue=efficiency.cue(share, model.concepts),
        cue_words=efficiency.cue_words(share, model.concepts),
        unexplained=float(efficiency.unexplained_share(decoded.model, test.features).mean()),
        agreement=accuracy.agreement(decoded.model, test.features, decoded.labels),
        nodes_evaluated=float(decoded.nodes_evaluated.mean()),
        per_class=accuracy.by_class(correct, test.labels, model.classes),
        per_node=accuracy.per_node_accuracy(model, decoded.labels, test.labels),
        confusion=accuracy.confusion(decoded.labels, test.labels, model.classes),
        skipped=len(test.skipped),
        skipped_files=list(test.skipped),
        unfamiliar=float(decoded.unfamiliar.mean()),
        handover=handover_curve(decoded.sureness, correct, decoded.unfamiliar),
        trained_on=int(seen.trained_on.sum()),
        same_group=int(seen.same_group.sum()),
        left_out=len(labelled) - len(test),
    )
    if model.is_multilabel:  # Labels that do not exclude each other are not confused either.
        columns = zip(decoded.probabilities.T, decoded.answers.T, test.targets.T, strict=True)
        per_label = dict(zip(model.labels, starmap(accuracy.label_figures, columns), strict=False))
        recalls = {name: own["recall"] for name, own in per_label.items()}
        result |= {"per_label": per_label, "per_class": recalls, "per_node": [], "confusion": {}}
    if how.coverage is not None:
        result = {**result, **coverage_figures(decoded, test.targets, how.coverage)}
    if how.stop_below is not None:
        stopped = decoded.stopped_at >= 0
        under_stop = model.tree.branch_of[decoded.stopped_at, test.labels] >= 0
        result["stopped"] = float(stopped.mean())
        result["accuracy_with_stops"] = float(np.where(stopped, under_stop, correct).mean())
    return result


def truth_figures(
    model: Model, images: ImageSet, table: MarksTable, how: Decoding = AS_FITTED
) -> MarksFigures:
    """The model against a table of marks. The images need no labels for truth itself."""
    keyed, path = match(table, images), table.path
    marks = keyed.on(images)
    if not marks.concepts:
        raise WhytreeError(f"{path}: has no marks. Give a table with a column for each concept.")
    columns = dict(zip(model.concepts, match_names(model.concepts, marks.concepts), strict=True))
    if max(columns.values(), default=-1) < 0:
        raise WhytreeError(
            f"{path}: none of its concepts ({listed(marks.concepts)}) is one of the model's "
            f"({listed(model.concepts) or 'it has none'}). Name the columns as `show` prints them."
        )
    truth, has_only_yes = truth_of(model, images, marks, how), not (marks.values < 1).any()
    if truth["truth"] is None:
        warn(
            f"{path}: has no mark on a main reason of these images, other than any that taught "
            "the model, so truth is unknown. `whytree ask --check` draws reasons to mark."
        )
    elif has_only_yes and truth["truth_coverage"] < 1:
        warn(f"{path}: never says no, and truth counts no blank. If a blank means no, write no.")
    if has_only_yes:  # An AUC needs both answers, and a table of ticks leaves the other blank.
        marks = keyed.with_blanks_absent().on(images)
    marked = {name: marks.values[:, column] for name, column in columns.items() if column >= 0}
    known = images.labels >= 0
    of_known = {name: own[known] for name, own in marked.items()}
    labelled = model, images.features.take(known), images.targets[known], of_known
    return MarksFigures(
        **truth,
        concept_auc=concept_accuracy.concept_aucs(model, images.features, marked),
        concept_auc_within_class=concept_accuracy.aucs_within_class(*labelled),
        interventions=concept_accuracy.intervention_curve(*labelled) if known.any() else [],
    )
