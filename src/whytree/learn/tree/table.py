"""The candidates of all kinds in one table, from which selection chooses."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from whytree.arrays import Bools, Ints
from whytree.errors import note
from whytree.learn.tree.candidates import DetectorCandidates, listed_for, phrase_candidates
from whytree.learn.tree.pool import Pool
from whytree.learn.tree.problem import Problem
from whytree.learn.tree.synonyms import Synonyms, meanings
from whytree.model.bank import Bank
from whytree.model.model import Model
from whytree.names import folded, listed

_RANKS = {"taught": 0, "phrase": 1, "answer": 1, "part": 2}
"""The order in which a reader would rather be given reasons."""
_HANDICAP = 10
"""Added to the penalty factor on a branch that concepts of an earlier rank tell apart."""
_SIGN_RATIO, _SIGN_LEAD = 2, 0.2
"""Beside a normal class, a word is a label's sign only if the share of its images that show it is
this many times the share of those without the label, and this much more."""
_MOST_NAMED = 10


class CandidateTable:
    """`eligible` and `penalty_factor` are (branches, the concepts of `pool`)."""

    def __init__(self, problem: Problem, offered: Sequence[DetectorCandidates]) -> None:
        """A name stands once: as the first of these blocks has it, or else as a plain phrase."""
        self._problem, task, plain = problem, problem.balanced, problem.task.candidates
        detectors: list[DetectorCandidates] = []
        spelling: dict[str, str] = {}
        for block in offered:
            keys = [folded(name) for name in block.concepts.names]
            detectors += block.keeping([key not in spelling for key in keys])
            spelling = dict(zip(keys, block.concepts.names, strict=True)) | spelling
        rivals = tuple(
            tuple(spelling[key] for key in map(folded, question.answers) if key in spelling)
            for question in plain.questions
        )
        # The built-in plain phrases are of any subject: a cell would resemble "blue tarpaulin".
        if unwanted := [*spelling, *plain.reserves, *plain.take(plain.is_answer).texts]:
            plain = plain.without(unwanted)
        phrases, eligible, factor = phrase_candidates(problem, plain)
        self.synonyms = Synonyms(phrases.texts, meanings(phrases.vectors, among=plain.vectors))

        bank = Bank.of_phrases(phrases.texts, phrases.vectors)
        blocks = (*bank.blocks, *(one.concepts for one in detectors))
        bank = replace(bank, blocks=blocks, rivals=rivals)
        self.pool = Pool(bank, task, [one.scores for one in detectors])
        self.eligible = np.hstack([eligible, *(one.eligible for one in detectors)])
        self.eligible &= listed_for(self.pool.names, problem)
        # Half precision is plenty for a penalty, and this is the largest table that a fit keeps.
        factors = [factor, *(one.penalty_factor for one in detectors)]
        self.penalty_factor = np.hstack(factors, dtype=np.float16)

        ranks = np.array([_RANKS[block.basis] for block in blocks for _ in block.names])
        if task.normal is not None:
            self.eligible &= self._are_signs(task.normal) | (ranks != _RANKS["phrase"])
            self.eligible[problem.tree.branches_over(task.normal)] = False
        self._add_handicaps(ranks)

    def note_what_is_left_out(self, model: Model) -> None:
        """Of the signs that the user listed for a class, with one line for each cause."""
        candidates = self._problem.task.candidates
        column_of = {folded(name): column for column, name in enumerate(self.pool.names)}
        used = [set(map(folded, model.concepts_of(label))) for label in range(len(model.classes))]
        causes = defaultdict(list)
        for text in candidates.texts:
            for label in sorted(candidates.classes.get(text, ())):
                if folded(text) in used[label]:
                    continue
                column = column_of.get(folded(text))
                if column is None or not self.pool.rates[label, column]:
                    cause = "the encoder does not see them in that class"
                elif not self.eligible[model.tree.branches_over(label)[-1], column]:
                    cause = "they do not stand out in that class, or another sign says the same"
                else:
                    cause = "they add too little to the signs that were chosen"
                causes[cause].append(f"{text!r} ({model.classes[label]})")
        for cause, signs in causes.items():
            note(f"Listed signs left out, as {cause}: {listed(signs, _MOST_NAMED)}.")

    def _are_signs(self, normal: int) -> Bools:
        """Which are seen far more often on each branch than in the images that lack the label.

        A word that is true of a whole batch of pictures is otherwise cited for the batch's defects.
        """
        pool, sets, averaging = self.pool, self.pool.task.label_sets, self._problem.tree.averaging
        others = pool.rates[normal] if sets is None else averaging @ pool.rates_in(~sets)
        return np.asarray(averaging @ pool.rates >= _SIGN_RATIO * others + _SIGN_LEAD)

    def _add_handicaps(self, ranks: Ints) -> None:
        """A rank tells a branch apart as far as its best concept is seen there alone."""
        tree = self._problem.tree
        for rank in np.unique(ranks)[1:]:
            rates, usable = self.pool.rates[:, ranks < rank], self.eligible[:, ranks < rank]
            for span in tree.spans:
                own = tree.averaging[span] @ rates
                leads = own - (own.sum(axis=0) - own) / (len(own) - 1)
                best = (leads * usable[span]).max(axis=1, keepdims=True, initial=0)
                self.penalty_factor[span, ranks == rank] += _HANDICAP * best
