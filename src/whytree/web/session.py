"""One run of the teaching app: what the user does to the marks and the model."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

from whytree.errors import WhytreeError
from whytree.files import PathLike, check_writable
from whytree.marks.writing import Mark, editing
from whytree.model.edits import Edit, struck
from whytree.model.file import load_model
from whytree.model.model import Model
from whytree.names import folded
from whytree.settings import Settings
from whytree.tasks import corrections
from whytree.tasks.fit import read_for_fit
from whytree.tasks.teach import Teaching
from whytree.web.learner import Learner

_QUIET_SECONDS_BEFORE_A_REFIT = 3.0


class Files(NamedTuple):
    model: Path
    marks: Path
    report: Path

    @classmethod
    def beside(cls, model: Path, marks: PathLike | None) -> Self:
        def named(ending: str) -> Path:
            return model.absolute().with_name(f"{model.stem}-{ending}")

        own = Path(marks).absolute() if marks else named("marks.csv")
        return cls(model.absolute(), own, named("report.html"))


class Session:
    """Whatever a method changes is on disk when it returns. Any thread may call them."""

    def __init__(self, data: Path, files: Files, settings: Settings) -> None:
        check_writable(files.model, [data, files.marks, *settings.concepts], "model")
        exists = files.model.exists() and files.model.stat().st_size > 0
        previous = load_model(files.model) if exists else None
        self.files, self.teaching = (
            files,
            Teaching(read_for_fit(data, settings, previous), files.marks, settings, previous),
        )
        self.learner = Learner(self.teaching, files.model, files.report)
        self._turn = self.learner.turn

    @property
    def model(self) -> Model:
        return self.learner.model

    def state(self) -> dict[str, Any]:
        """What every page keeps asking for. It has a `version` once there is a model."""
        with self._turn:
            state = self.learner.state()
            if (snapshot := self.learner.snapshot) is None:
                return state
            return state | {
                "pictures": self.pictures_digest,
                "version": snapshot.version,
                "edits": [edit.to_dict() for edit in corrections.edits_of(self.model)],
                "struck": struck(self.model.card.edits),
                "questions": corrections.typed_questions(self.model),
            }

    @cached_property
    def pictures_digest(self) -> str:
        """Pages number the pictures, so one from a run with other pictures must be turned away."""
        return hashlib.sha256("".join(self.teaching.pictures.keys).encode()).hexdigest()[:16]

    def mark(self, marks: Sequence[Mark], *, hurry: bool) -> list[Mark]:
        """Record answers, and return those that they replace."""
        training = range(len(self.teaching.splits[0]))
        with self._turn:
            before = self.teaching.answers(self.model, marks)
            self.teaching.record(marks)
            self.learner.schedule(
                refit=self.teaching.learns_from_marks and any(m.picture in training for m in marks),
                delay=0 if hurry else _QUIET_SECONDS_BEFORE_A_REFIT,
            )
        return before

    def strike(self, concept: str) -> Edit:
        with self._turn:
            if concept in struck(self.model.card.edits):
                raise WhytreeError(f"{concept!r} is already struck out.")
            edit = Edit("drop", concept)
            self.learner.correct(corrections.noted(self.model, [edit]))
        return edit

    def reword(self, old: str, new: str) -> Edit:
        with self._turn:
            marked = self.teaching.marked_concepts(self.model)
            edits = corrections.rewording(self.model, old, new, marked)
            with self._rewording_files(old, new):
                self.learner.correct(corrections.noted(self.model, edits))
        return edits[0]

    def rename(self, group: str, name: str) -> Edit:
        with self._turn:
            edits = corrections.renaming(self.model, group, name)
            self.learner.correct(corrections.noted(self.model, edits), refit=False)
        return edits[0]

    def withdraw(self, described: dict[str, Any]) -> None:
        with self._turn:
            edits = corrections.edits_of(self.model)
            if (edit := next((one for one in edits if one.to_dict() == described), None)) is None:
                raise WhytreeError("That change was already undone.")
            model = corrections.withdrawn(self.model, edit)
            if edit.reworded:
                with self._rewording_files(edit.reworded, edit.concept):
                    self.learner.correct(model)
            else:
                self.learner.correct(model, refit=edit.action != "rename")

    def add_question(self, answers: list[str]) -> None:
        with self._turn:
            questions = corrections.typed_questions(self.model)
            taken = [folded(one) for question in questions for one in question]
            for answer in answers:
                if folded(answer) in taken:
                    raise WhytreeError(f"{answer!r} is already an answer. Choose other words.")
                taken.append(folded(answer))
            self.learner.correct(
                corrections.with_typed_questions(self.model, [*questions, answers])
            )

    def withdraw_question(self, answers: list[str]) -> None:
        with self._turn:
            others = [one for one in corrections.typed_questions(self.model) if one != answers]
            self.learner.correct(corrections.with_typed_questions(self.model, others))

    @contextmanager
    def _rewording_files(self, old: str, new: str) -> Iterator[None]:
        """The table follows the model: if that cannot be saved, it gets its old words back."""

        def reword(old: str, new: str) -> None:
            with editing(self.files.marks, self.teaching.pictures) as sheet:
                sheet.rename(old, new)

        reword(old, new)
        try:
            yield
        except WhytreeError:
            with suppress(WhytreeError):
                reword(new, old)
            raise
