"""Which concepts a branch may choose among: phrases that describe it, and detectors."""

from collections.abc import Sequence
from dataclasses import replace
from math import ceil
from typing import NamedTuple

import numpy as np

from whytree.arrays import Bools, Floats, Ints
from whytree.concepts.candidates import Candidates
from whytree.learn.answering.candidates import answer_candidates
from whytree.learn.detectors import DetectorCandidates, Preference
from whytree.learn.recipes import recipe_named
from whytree.learn.task import Task
from whytree.learn.teaching.candidates import taught_candidates
from whytree.learn.tree import constants
from whytree.learn.tree.augmentation import AugmentedTask
from whytree.learn.tree.counting import Constraints
from whytree.learn.tree.describing import Description, describe, untested
from whytree.learn.tree.images import Images
from whytree.learn.tree.pool import Pool
from whytree.learn.tree.wording import Synonyms
from whytree.model.bank import Bank
from whytree.model.tree import Tree
from whytree.names import folded
from whytree.settings import Settings


class Gathered(NamedTuple):
    """The same concepts four times over, in the pool's order."""

    bank: Bank
    pool: Pool
    constraints: Constraints
    penalty_factor: Floats
    """(branches, concepts)"""


def gather_pool(
    both: AugmentedTask, tree: Tree, settings: Settings, offers: Sequence[DetectorCandidates] = ()
) -> Gathered:
    """A name is offered once: as taught, else as a part, else as an answer, else as a phrase."""
    task, detectors = both.filled, list[DetectorCandidates]()
    for offer in sorted(offers, key=lambda one: one.concepts.basis == "answer"):
        taken = {folded(name) for block in detectors for name in block.concepts.names}
        if len(new := np.flatnonzero([folded(name) not in taken for name in offer.concepts.names])):
            detectors.append(offer.keeping(new))
    detected = [name for block in detectors for name in block.concepts.names]
    phrases = task.candidates
    # The built-in plain phrases are of any subject: a cell would resemble "blue tarpaulin".
    if unwanted := [*detected, *phrases.reserves, *phrases.take(phrases.is_answer).texts]:
        phrases = phrases.without(unwanted)
    described = _description(replace(task, candidates=phrases), tree, settings)
    synonyms, phrases = Synonyms(phrases, described.rows), phrases.take(described.rows)

    bank = Bank.of_phrases(phrases.texts, phrases.vectors)
    blocks = (*bank.blocks, *(block.concepts for block in detectors))
    bank = replace(bank, blocks=blocks, rivals=_rivals(detected, task.candidates))
    pool = Pool.of(bank, task, [block.scores for block in detectors])

    eligible = np.hstack([described.eligible, *(block.eligible for block in detectors)])
    eligible &= _allowed(pool.names, task.candidates, tree, settings)
    factors = [constants.PHRASE_FACTOR * described.penalty_factor]
    # Half precision is plenty for a penalty, and this is the largest table that selection keeps.
    factor = np.hstack([*factors, *(block.penalty_factor for block in detectors)], dtype=np.float16)
    sorts = [block.preference for block in detectors for _ in block.concepts.names]
    all_sorts = np.array([Preference.WORDS] * len(phrases) + sorts)
    if task.normal is not None:
        eligible &= _are_signs(pool, tree, task.normal) | (all_sorts != Preference.WORDS)
        eligible[tree.branches_over(task.normal)] = False
    _add_handicaps(factor, all_sorts, eligible, pool, tree)
    nec = settings.nec or constants.DEFAULT_NEC
    return Gathered(bank, pool, Constraints(eligible, synonyms, nec, settings.budget), factor)


def detector_candidates(
    task: AugmentedTask, tree: Tree, settings: Settings
) -> list[DetectorCandidates]:
    """The taught concepts and the answers, on the rows of `task.filled`."""
    taught = taught_candidates(task.real, tree, settings)
    offers = taught and taught.on(task.sources), answer_candidates(task.filled, tree, settings)
    return [offer for offer in offers if offer]


def pool_of_bank(bank: Bank, both: AugmentedTask, tree: Tree, settings: Settings) -> Pool:
    """A model's own concepts, scored as the fit saw them."""
    blocks = [block for block in bank.blocks if block.basis != "phrase"]
    scores = [both.scores(block) for block in blocks]
    columns = {
        name: column
        for block, own in zip(blocks, scores, strict=True)
        for name, column in zip(block.names, own.T, strict=True)
        if block.basis != "answer"
    }
    # Where these very images taught a concept, its leave-one-out scores are fairer.
    offer = taught_candidates(both.real, tree, settings) if columns else None
    if offer and len(shared := np.flatnonzero(np.isin(offer.concepts.names, list(columns)))):
        offer = offer.keeping(shared).on(both.sources)
        again = both.scores(offer.concepts)
        for at, name in enumerate(offer.concepts.names):
            if np.allclose(again[:, at], columns[name], atol=1e-3):
                columns[name][:] = offer.scores[:, at]
    return Pool.of(bank, both.filled, scores)


def _are_signs(pool: Pool, tree: Tree, normal: int) -> Bools:
    """(branches, concepts): seen far more often there than in the images that lack the label.

    A word that is true of a whole batch of pictures is otherwise cited for the batch's defects.
    """
    task, rates = pool.task, pool.rates
    others = rates[[normal] * len(rates)]
    if task.label_sets is not None:
        lacks = ~task.label_sets
        others = (pool.scores.sign() @ (lacks / lacks.sum(axis=0).clip(1))).T
    own, others = tree.averaging @ rates, tree.averaging @ others
    return np.asarray(own >= constants.SIGN_RATIO * others + constants.SIGN_LEAD)


def _add_handicaps(factor: Floats, sorts: Ints, eligible: Bools, pool: Pool, tree: Tree) -> None:
    """A sort tells a branch apart as far as its best concept is seen there and not beside it."""
    for sort in np.unique(sorts)[1:]:
        rates, usable = pool.rates[:, sorts < sort], eligible[:, sorts < sort]
        for span in tree.spans:
            own = tree.averaging[span] @ rates
            leads = own - (own.sum(axis=0) - own) / (len(own) - 1)
            best = (leads * usable[span]).max(axis=1, keepdims=True, initial=0)
            factor[span, sorts == sort] += constants.HANDICAP * best


def _description(task: Task, tree: Tree, settings: Settings) -> Description:
    if task.candidates and settings.selection.selector != "lasso":
        found = untested(tree, task.candidates)
        stocked = _left_by_selector(
            replace(task, candidates=task.candidates.take(found.rows)), tree, settings
        )
        return replace(found, eligible=stocked)
    if not (task.candidates and settings.tree.describe):
        return untested(tree, task.candidates)
    allowed = _allowed(task.candidates.texts, task.candidates, tree, settings)
    return describe(Images.of(task), tree, task.candidates, settings.tree.shortlist, allowed)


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
    if not (tied and settings.tree.keep_to_classes):
        return np.broadcast_to(True, (len(tree.membership), len(names)))
    is_listed = np.ones((tree.n_classes, len(names)), dtype=bool)
    is_listed[:, list(tied)] = False
    for column, classes in tied.items():
        is_listed[list(classes), column] = True
    return np.array([is_listed[list(b.classes)].all(axis=0) for own in tree.branches for b in own])


def _rivals(detected: list[str], candidates: Candidates) -> tuple[tuple[str, ...], ...]:
    spelling = {folded(name): name for name in detected}
    return tuple(
        tuple(spelling[key] for key in map(folded, question.answers) if key in spelling)
        for question in candidates.questions
    )
