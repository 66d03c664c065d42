"""Which concepts a branch may choose among: phrases that describe it, and detections."""

from dataclasses import replace
from math import ceil
from typing import NamedTuple

import numpy as np

from whytree.arrays import Bools, Floats
from whytree.concepts.candidates import Candidates
from whytree.errors import WhytreeError, note, warn
from whytree.learn.answering.candidates import answer_candidates
from whytree.learn.answering.subjects import on_subject
from whytree.learn.detectors import DetectorCandidates
from whytree.learn.recipes import recipe_named
from whytree.learn.task import Task
from whytree.learn.teaching.candidates import taught_candidates
from whytree.learn.tree import constants
from whytree.learn.tree.augmentation import AugmentedTask
from whytree.learn.tree.counting import Constraints
from whytree.learn.tree.describing import Description, describe, untested
from whytree.learn.tree.images import Images
from whytree.learn.tree.pool import Detections, Pool
from whytree.learn.tree.priors import leaning_on_names, name_shares
from whytree.learn.tree.wording import Synonyms
from whytree.model.bank import Bank
from whytree.model.model import Model
from whytree.model.tree import Tree
from whytree.names import folded
from whytree.settings import Settings


class Gathered(NamedTuple):
    """The same concepts three times over, in the pool's order."""

    bank: Bank
    pool: Pool
    constraints: Constraints


def gather_pool(task: Task, tree: Tree, settings: Settings) -> Gathered:
    """A candidate is offered once: as taught, else as an answer to a question, else as a phrase."""
    both = filled_out(task, tree, settings)
    task, detectors = both.filled, detector_candidates(both, tree, settings)
    detected = [name for block in detectors for name in block.concepts.names]
    phrases = task.candidates
    if detectors:
        phrases = phrases.take(~phrases.is_answer).without(detected)
    if not (is_on_subject := on_subject(both.real.centroids, phrases).any(axis=0)).all():
        phrases = phrases.take(np.flatnonzero(is_on_subject))
    if not phrases and not detectors:
        raise WhytreeError("There are no candidate concepts. Give some with --concepts.")

    images = _images(task, tree, settings, by_name=bool(phrases))
    allowed = _allowed((*phrases.texts, *detected), task.candidates, tree, settings)
    described = _description(
        replace(task, candidates=phrases), images, tree, allowed[:, : len(phrases)], settings
    )
    allowed = allowed[:, np.r_[described.rows, len(phrases) : allowed.shape[1]]]
    eligible = np.hstack([described.eligible, *(block.eligible for block in detectors)]) & allowed
    strictness = np.array([described.strictness, 1], dtype=np.float32)
    constraints = Constraints(
        eligible=eligible,
        allowed=allowed,
        penalty_factor=_penalty_factors(described, detectors),
        strictness=np.repeat(strictness, [len(described.rows), len(detected)]),
        synonyms=Synonyms(phrases, described.rows),
        nec=settings.nec or constants.DEFAULT_NEC,
        budget=settings.budget,
    )

    phrases = phrases.take(described.rows)
    del described
    spreads = np.array([block.spread for block in detectors for _ in block.concepts.names])
    scores = np.hstack([task.vectors[:, :0], *(block.scores for block in detectors)])
    detections = Detections(scores, task.labels, spreads, len(both.real.labels))
    pool = Pool.of((*phrases.texts, *detected), images, phrases.vectors, detections)
    bank = Bank.of_phrases(phrases.texts, phrases.vectors)
    blocks = (*bank.blocks, *(block.concepts for block in detectors))
    bank = replace(bank, blocks=blocks, rivals=_rivals(detected, task.candidates))
    return Gathered(bank, pool, constraints)


def filled_out(task: Task, tree: Tree, settings: Settings) -> AugmentedTask:
    """Images are augmented only where there are questions to answer and a class is small."""
    fewest = np.bincount(task.labels).min()
    if not task.candidates.questions or fewest >= constants.ENOUGH_WITHOUT_AUGMENTING:
        return AugmentedTask.unchanged(task)
    by_name = bool(fewest < constants.ENOUGH_TO_ANSWER_WITHOUT_NAME)
    return AugmentedTask.augmented(
        task, _images(task, tree, settings, by_name=by_name), settings.seed
    )


def detector_candidates(
    task: AugmentedTask, tree: Tree, settings: Settings
) -> list[DetectorCandidates]:
    """The taught concepts, then the answers to questions that no mark has taught."""
    detectors, taken = [], set()
    if taught := taught_candidates(task.real, tree, settings):
        detectors.append(replace(taught, scores=taught.scores[task.sources]))
        taken = set(map(folded, taught.concepts.names))
    if answers := answer_candidates(task.filled, tree, settings):
        new = np.flatnonzero([folded(name) not in taken for name in answers.concepts.names])
        if len(new):
            detectors.append(answers.keeping(new))
    return detectors


def pool_of_model(model: Model, task: Task, settings: Settings) -> Pool:
    """The model's own concepts, scored as the fit saw them."""
    bank, both = model.bank, filled_out(task, model.tree, settings)
    task, detections = both.filled, bank.keeping(bank.column_of.keys() - bank.phrases.keys())
    scores = np.hstack([task.vectors[:, :0], *map(both.scores, detections.blocks)])
    spreads = np.full(len(detections.names), DetectorCandidates.spread)
    for block in detector_candidates(both, model.tree, settings) if detections.names else ():
        if len(shared := np.flatnonzero(np.isin(block.concepts.names, detections.names))):
            block = block.keeping(shared)
            columns = np.array([detections.column_of[name] for name in block.concepts.names])
            # Where these marks taught the model's concept, its leave-one-out scores are fairer.
            is_same = np.isclose(both.scores(block.concepts), scores[:, columns], atol=1e-3)
            is_same = np.asarray(is_same.all(axis=0))
            scores[:, columns[is_same]], spreads[columns] = block.scores[:, is_same], block.spread
    phrases: Floats = np.vstack([bank.unnamed[:0], *bank.phrases.values()])
    images = _images(task, model.tree, settings, by_name=bool(bank.phrases))
    names = (*bank.phrases, *detections.names)
    scored = Detections(scores, task.labels, spreads, len(both.real.labels))
    return Pool.of(names, images, phrases, scored)


def describes(task: Task, tree: Tree, settings: Settings) -> Bools:
    """(branches, candidates): which of the task's candidates a fit would let each branch choose."""
    _, pool, constraints = gather_pool(task, tree, settings)
    column_of = {folded(name): column for column, name in enumerate(pool.names)}
    columns = np.array([column_of.get(folded(text), -1) for text in task.candidates.texts])
    return np.asarray(constraints.eligible[:, columns] & (columns >= 0))


def _images(task: Task, tree: Tree, settings: Settings, *, by_name: bool) -> Images:
    """Small classes lean toward their names only `by_name`, since that loads the encoder."""
    images = Images.of(task, tree, settings.seed)
    shares = name_shares(np.bincount(task.labels))
    may_read = task.reads_class_names and settings.tree.class_names
    if not (may_read and by_name and shares.any()):
        return images
    try:
        names = task.class_vectors()
    except WhytreeError as error:
        warn(f"The class names would help with so few images, but cannot be encoded: {error}")
        return images
    is_same_space = names.shape == images.offsets.shape
    return leaning_on_names(images, names, shares) if is_same_space else images


def _penalty_factors(described: Description, detectors: list[DetectorCandidates]) -> Floats:
    """A block's handicap falls on the later detectors and on the phrases."""
    handicap: Floats | float = 0.0
    factors = []
    for block in detectors:
        factors.append(block.penalty_factor + handicap)
        handicap = np.maximum(handicap, block.phrase_handicap)
    # Half precision is plenty for a penalty, and this is the largest table that selection keeps.
    return np.hstack([described.penalty_factor + handicap, *factors], dtype=np.float16)


def _description(
    task: Task, images: Images, tree: Tree, allowed: Bools, settings: Settings
) -> Description:
    if not task.candidates:
        return Description(np.arange(0), allowed, allowed.astype(np.float32))
    if settings.selection.selector != "lasso":
        found = untested(images, tree, task.candidates)
        stocked = _left_by_selector(
            replace(task, candidates=task.candidates.take(found.rows)), tree, settings
        )
        return replace(found, eligible=stocked)
    if not settings.tree.describe:
        return untested(images, tree, task.candidates)
    return describe(images, tree, task.candidates, settings.tree.shortlist, allowed)


def _left_by_selector(task: Task, tree: Tree, settings: Settings) -> Bools:
    """One of the paper's selectors, in the place of the describing test, stocks each node."""
    budget = settings.budget or ceil(settings.nec or constants.DEFAULT_NEC) * len(tree.membership)
    eligible = np.zeros((len(tree.membership), len(task.candidates)), dtype=bool)
    shortlists = recipe_named("cfm").shortlists(task, tree, budget, settings)
    for span, rows in zip(tree.spans, shortlists, strict=True):
        eligible[span, rows] = True
    return eligible


def _allowed(
    names: tuple[str, ...], candidates: Candidates, tree: Tree, settings: Settings
) -> Bools:
    """(branches, names). A tied phrase may serve a group only if it is listed for all of it."""
    listed = {folded(text): classes for text, classes in candidates.classes.items()}
    tied = {column: listed[key] for column, key in enumerate(map(folded, names)) if key in listed}
    if not settings.tree.keep_to_classes:
        if tied:
            note(
                f"{len(tied):,} phrases are listed under classes, but any class may use them. "
                "To keep each to its own classes, use --keep-to-classes."
            )
        return np.broadcast_to(True, (len(tree.membership), len(names)))
    is_listed = np.ones((tree.n_classes, len(names)), dtype=bool)
    for column, classes in tied.items():
        is_listed[:, column] = np.isin(np.arange(tree.n_classes), list(classes))
    return np.array([is_listed[list(b.classes)].all(axis=0) for own in tree.branches for b in own])


def _rivals(detected: list[str], candidates: Candidates) -> tuple[tuple[str, ...], ...]:
    spelling = {folded(name): name for name in detected}
    return tuple(
        tuple(spelling[key] for key in map(folded, question.answers) if key in spelling)
        for question in candidates.questions
    )
