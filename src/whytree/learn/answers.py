"""Answering the candidates' questions with the encoder alone, and where each question applies."""

from collections.abc import Mapping, Sequence

import numpy as np

from whytree.arrays import Bools, Floats, unit_rows
from whytree.concepts.builtin import subject_things
from whytree.concepts.candidates import Candidates
from whytree.concepts.captions import captions_of, none_captions, subject_caption
from whytree.concepts.groups import thing_captions
from whytree.data.question import Question
from whytree.learn.task import Task
from whytree.model.kinds.answers import Answers
from whytree.names import folded, listed

Option = Mapping[str, float]
"""The captions that speak for one outcome of a contest, each with its weight."""

# These were set by reading the reasons for training photos, and by accuracy on held-out ones.
_QUESTION_POWER, _SUBJECT_POWER = 0.7, 0.7
"""The encoder is surer of a winner than it has reason to be. A power below 1 softens its odds,
which also keeps near misses apart, and so tells look-alike classes apart."""
_COVERED_THING = 10.0
"""The odds of a thing that a subject covers, against any other. Subjects overlap: a cup of coffee
is a drink even where "a cup" is the best caption."""
_HEAD_START = 300.0
"""The odds of any other `about`, since a general caption loses to that of the very thing."""
_PLAIN_THING = 0.015
"""The odds of "a deer" against "a deer with antlers". The encoder prefers short captions even
where a longer one is true."""
_APPLIES = 0.5
"""The least probability that a question applies to a class's mean image."""


def answers_of(candidates: Candidates) -> Answers:
    """Every answer of the candidates' questions, in their order."""
    spelling = {folded(text): text for text in candidates.texts}
    options: list[Option] = []
    contests: list[int] = []
    powers: list[float] = []

    def add_contest(rivals: Sequence[Option], power: float) -> int:
        """Returns the place of its first option."""
        contests.extend([contests[-1] + 1 if contests else 0] * len(rivals))
        powers.extend([power] * len(rivals))
        options.extend(rivals)
        return len(options) - len(rivals)

    names, places = [], []
    subjects: dict[str | None, int] = {}
    for question in candidates.questions:
        first = add_contest(_question_options(question), _QUESTION_POWER)
        if question.about not in subjects:
            # An option with no rival always wins, whatever its captions.
            rivals = _subject_options(question.about) if question.about else [options[first]]
            subjects[question.about] = add_contest(rivals, _SUBJECT_POWER)
        for place, answer in enumerate(question.answers, first):
            names.append(spelling.get(folded(answer), answer))
            places.append([place, subjects[question.about]])

    row_of = {caption: row for row, caption in enumerate(candidates.captions)}
    # Half precision halves the model file, and is that of the shipped vectors anyway.
    captions = np.array(list(candidates.captions.values()), dtype=np.float16)
    return Answers(
        tuple(names),
        captions.reshape(len(row_of), candidates.vectors.shape[1]),
        candidates.logit_scale,
        members=np.array([row_of[text] for option in options for text in option], dtype=np.int32),
        weights=np.array([w for option in options for w in option.values()], dtype=np.float32),
        sizes=np.array([len(option) for option in options], dtype=np.intp),
        powers=np.array(powers, dtype=np.float32),
        contests=np.array(contests, dtype=np.intp),
        options=np.array(places, dtype=np.intp).reshape(-1, 2),
    )


def applies_to_classes(answers: Answers, centroids: Floats) -> Bools:
    """(classes, answers): whether each answer's question is on each class's subject."""
    return answers.factors(unit_rows(centroids))[1] >= _APPLIES


def has_subject(candidates: Candidates) -> Bools:
    """For each of `answers_of(candidates)`, whether its question has an `about`."""
    return np.array([bool(one.about) for one in candidates.questions for _ in one.answers], bool)


def on_subject(centroids: Floats, candidates: Candidates) -> Bools:
    """(classes, candidates). A phrase that is neither an answer nor a reserve suits every class."""
    suits = np.ones((len(centroids), len(candidates)), dtype=bool)
    if not candidates.questions:
        return suits
    if reserves := [row for row, one in enumerate(candidates.texts) if one in candidates.reserves]:
        suits[:, reserves] = _without_subject(centroids, candidates)[:, None]
    if candidates.is_answer.any():
        answers = answers_of(candidates.tidied())
        column_of = {folded(text): column for column, text in enumerate(candidates.texts)}
        columns = [column_of[folded(name)] for name in answers.names]
        suits[:, columns] = applies_to_classes(answers, centroids)
    return suits


def unanswered_note(task: Task) -> str | None:
    """A sentence on the classes that no question is about, if questions have subjects at all."""
    if not has_subject(task.candidates).any():
        return None
    lacking = np.flatnonzero(_without_subject(task.centroids, task.candidates))
    if not len(lacking):
        return None
    classes = listed([repr(task.classes[label]) for label in lacking])
    pictures = "these images" if len(lacking) == task.n_classes else f"the images of {classes}"
    return f"No subject of the vocabulary fits {pictures}, so little in them is cited as seen."


def _without_subject(centroids: Floats, candidates: Candidates) -> Bools:
    """(classes,): those that fit no question's `about`."""
    applies = applies_to_classes(answers_of(candidates), centroids)
    return np.asarray(~(applies & has_subject(candidates)).any(axis=1))


def _question_options(question: Question) -> list[Option]:
    """Each answer, and then "none of these"."""
    answers = [dict.fromkeys(captions_of(question, one), question.odds) for one in question.answers]
    none = none_captions(question)
    if question.names_whole_things:
        plain = _covered(question.about or "") or thing_captions().values()
        none = dict.fromkeys(plain, _PLAIN_THING) | none
    return [*answers, none]


def _subject_options(about: str) -> list[Option]:
    """The pictures that a question applies to, and then all others."""
    inside = dict.fromkeys(_covered(about), _COVERED_THING)
    inside[subject_caption(about)] = _COVERED_THING if inside else _HEAD_START
    return [
        inside,
        {caption: 1.0 for caption in thing_captions().values() if caption not in inside},
    ]


def _covered(about: str) -> list[str]:
    """The captions of the things that a built-in subject covers. Any other subject has none."""
    captions = thing_captions()
    return [captions[thing] for thing in sorted(subject_things().get(folded(about), ()))]
