"""Decoys: for each candidate, one of the same kind that means nothing.

A phrase's decoy is a random phrase. An answer's belongs to a twin of its question. A taught
concept's has the same marks, dealt to other images.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self, TypeAlias

import numpy as np

from whytree.arrays import Floats
from whytree.concepts.candidates import Candidates
from whytree.concepts.captions import captions_of
from whytree.data.question import Question
from whytree.learn.answers import on_subject
from whytree.learn.task import Task
from whytree.marks.marks import Marks
from whytree.names import folded

Encode: TypeAlias = Callable[[Sequence[str]], Floats]


@dataclass(frozen=True, eq=False)
class Decoys:
    """One task twice: with real candidates, and with as many decoys."""

    real: Task
    fake: Task

    @classmethod
    def of(cls, task: Task, random: Candidates, seed: int, encode: Encode | None) -> Self:
        """If there are fewer random phrases than real ones, the real ones are sampled down.

        `encode` gives the vectors of captions. A model that cites no answers can do without it.
        """
        rng = np.random.default_rng(seed)
        real = task.candidates.take(rng.permutation(len(task.candidates))[: len(random)])
        # A source's classes and ranks would tell the real ones from the decoys.
        real = replace(real, classes={}, priorities={}).tidied()
        fake = _twins(replace(task, candidates=real), random.take(np.arange(len(real))), encode)
        name_of = dict(zip(map(folded, real.texts), fake.texts, strict=True))
        marks = _marks_on(task.marks, name_of) if task.marks else None
        shuffled = marks and replace(
            marks.take(rng.permutation(len(task.labels))),
            concepts=tuple(name_of[folded(name)] for name in marks.concepts),
        )
        return cls(_with_candidates(task, real, marks), _with_candidates(task, fake, shuffled))

    def mixed(self, seed: int) -> Task:
        """The task with both, in random order."""
        real, fake = self.real.candidates, self.fake.candidates
        both = replace(
            fake,  # It has the real captions too.
            texts=real.texts + fake.texts,
            vectors=np.vstack([real.vectors, fake.vectors]),
            reserves=real.reserves | fake.reserves,
            questions=real.questions + fake.questions,
        )
        both = both.take(np.random.default_rng(seed).permutation(len(both)))
        marks = self.real.marks and self.fake.marks and self.real.marks.over(self.fake.marks)
        return _with_candidates(self.real, both, marks)


def _twins(real: Task, random: Candidates, encode: Encode | None) -> Candidates:
    """The random phrases, each in the role of the real one in its row."""
    ours = real.candidates
    row_of = {folded(text): row for row, text in enumerate(ours.texts)}
    is_asked = np.asarray(on_subject(real.centroids, ours).any(axis=0))
    questions, captions, wanted = [], dict(ours.captions), []
    for question in ours.questions:
        rows = [row_of[folded(answer)] for answer in question.answers]
        questions.append(twin := _twin(question, [random.texts[row] for row in rows]))
        own = [captions_of(twin, decoy)[0] for decoy in twin.answers]
        # Encoding is slow, so bare phrases stand in for the captions of questions that never apply.
        captions.update(zip(own, random.vectors[rows], strict=True))
        wanted += own if is_asked[rows].any() else []
    if encode and wanted:
        captions.update(zip(wanted, encode(wanted), strict=True))
    pairs = zip(ours.texts, random.texts, strict=True)
    return replace(
        random,
        reserves=frozenset(decoy for text, decoy in pairs if text in ours.reserves),
        questions=tuple(questions),
        captions=captions,
        logit_scale=ours.logit_scale,
    )


def _twin(question: Question, decoys: Sequence[str]) -> Question:
    """Where an answer is worded as "a deer with antlers", its decoy is said of the deer too."""
    wordings = [pair for pair in question.wordings if pair[0] not in question.answers]
    for answer, decoy in zip(question.answers, decoys, strict=True) if question.wordings else ():
        thing, has_part, _ = dict(question.wordings).get(answer, "").partition(" with ")
        thing = thing if has_part else question.about or ""
        wordings.append((decoy, f"{thing} with {decoy}" if thing else decoy))
    return replace(question, answers=tuple(decoys), wordings=tuple(wordings))


def with_further(task: Task, candidates: Candidates) -> Task:
    """A method with a second list of words must not find real ones there."""
    return task if task.further_candidates is None else replace(task, further_candidates=candidates)


def _with_candidates(task: Task, candidates: Candidates, marks: Marks | None) -> Task:
    return replace(with_further(task, candidates), candidates=candidates, marks=marks)


def _marks_on(marks: Marks, names: Mapping[str, str]) -> Marks | None:
    columns = np.flatnonzero([folded(name) in names for name in marks.concepts])
    kept = tuple(marks.concepts[column] for column in columns)
    return marks.columns(kept, columns) if kept else None
