"""One run of the teaching app: its files, and the one way in which a page changes them."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

from whytree.errors import WhytreeError, quietly
from whytree.files import PathLike, check_writable
from whytree.marks.marks import LABEL_KEY
from whytree.marks.table import is_new
from whytree.marks.writing import Mark
from whytree.model.edits import latest_words, struck
from whytree.model.file import load_model
from whytree.model.model import Model
from whytree.names import find_name, folded
from whytree.settings import Settings
from whytree.tasks.fit import read_for_fit
from whytree.tasks.teach import Teaching
from whytree.tasks.teaching import corrections
from whytree.tasks.teaching.history import Action, Change, History
from whytree.tasks.teaching.snapshot import Snapshot
from whytree.web.learner import Learner
from whytree.web.site import StaleError

_QUIET_SECONDS_BEFORE_A_REFIT = 3.0


class Files(NamedTuple):
    model: Path
    marks: Path
    history: Path
    report: Path

    @classmethod
    def beside(cls, model: Path, marks: PathLike | None) -> Self:
        def named(ending: str) -> Path:
            return model.absolute().with_name(f"{model.stem}-{ending}")

        own = Path(marks).absolute() if marks else named("marks.csv")
        return cls(model.absolute(), own, named("history.jsonl"), named("report.html"))


class Session:
    """Any thread may call `state` and `act`."""

    def __init__(self, data: Path, files: Files, settings: Settings) -> None:
        check_writable(files.model, [data, files.marks, *settings.concepts], "model")
        check_writable(files.history, [data, files.marks])
        previous = None if is_new(files.model) else load_model(files.model)
        # Whoever deletes the model or the table does not want it back.
        self.history = History(files.history, afresh=previous is None or is_new(files.marks))
        if previous is not None:
            questions = files.model.with_name(f"{files.model.stem}-questions.yaml")
            previous = corrections.with_questions_from(previous, questions)
        self.files, images = files, read_for_fit(data, settings, previous)
        self.teaching = Teaching(images, files.marks, self.history, settings, previous)
        self.learner = Learner(self.teaching, files.model, files.report)

    @property
    def model(self) -> Model:
        return self.learner.snapshot.model

    def state(self) -> dict[str, Any]:
        """What every page keeps asking for. It has a `version` once there is a model."""
        with self.learner.turn:
            if not self.learner.is_ready:
                return self.learner.state()
            self.learner.sync()
            last = self.history.last
            return self.learner.state() | {
                "pictures": self.pictures_digest,
                "version": self.learner.snapshot.version,
                "actions": len(self.history.actions),
                "changes": [*corrections.corrections_of(self.model)],
                "struck": struck(self.model.card.edits),
                "rewordings": self.history.rewordings,
                "restored": self.teaching.book.restored,
                "last": last and {"id": last.id, "words": last.words},
            }

    @cached_property
    def pictures_digest(self) -> str:
        """Pages number the pictures, so one from a run with other pictures must be turned away."""
        return hashlib.sha256("".join(self.teaching.pictures.keys).encode()).hexdigest()[:16]

    def act(self, id_: str, make: Callable[[], Action], *, hurry: bool = True) -> dict[str, Any]:
        """Do what `make` asks for, unless it was done under this id. It is on disk on return."""
        learner, book = self.learner, self.teaching.book
        with learner.turn, quietly():
            action = next((one for one in self.history.actions if one.id == id_), None)
            if action is None:
                learner.sync()
                action = replace(make(), id=id_)
                model = corrections.following(self.model, [action])
                book.take(action)
                if model is not self.model or any(LABEL_KEY in c.concept for c in action.cells):
                    learner.snapshot = Snapshot(model, self.teaching)
                learner.schedule(0 if hurry else _QUIET_SECONDS_BEFORE_A_REFIT)
            cells = [(book.sheet.row_of.get(cell.key), cell.concept) for cell in action.cells]
            return {"words": action.words, "cells": cells, "state": self.state()}

    def check_words(self, concept: str, followed: int | None) -> None:
        """Refuse a concept's old words. The page has `followed` so many of the rewordings."""
        unseen = [] if followed is None else self.history.rewordings[followed:]
        new = dict(unseen).get(concept) or latest_words(concept, self.model.card.edits)
        if folded(new) != folded(concept):
            raise StaleError(f"“{concept}” has been reworded as “{new}”. Use those words.")
        if folded(concept).startswith(LABEL_KEY):
            raise WhytreeError(f"“{LABEL_KEY}” begins a corrected label. Choose other words.")

    def marking(self, marks: Sequence[Mark], shown: Sequence[str | None]) -> Action:
        """`shown` has each answer that the page means to replace, where it knows of one.

        A yes adds its places to those that the picture has, and an answered check stays a check.
        """
        cells = []
        for one, now, was in zip(
            marks, self.teaching.answers(self.model, marks), shown, strict=True
        ):
            if was is not None and now.answer not in (was, one.answer):
                raise StaleError("That was answered elsewhere meanwhile. This page now shows how.")
            places = tuple(dict.fromkeys(now.places + one.places)) if one.answer == "yes" else ()
            cells.append(one._replace(places=places, checked=one.checked or now.checked))
        first = marks[0]
        said = {"?": "Can’t tell", "": "No answer"}.get(first.answer, first.answer.title()) + " to"
        about = f"“{first.concept}”" if len({one.concept for one in marks}) == 1 else "the checks"
        count = f", for {len(marks)} pictures" if len(marks) > 1 else ""
        return self._writing(f"{'Pointed at' if first.places else said} {about}{count}", cells)

    def labelling(self, picture: int, name: str, has_it: bool) -> Action:
        """A picture's one class, or one of its several labels."""
        model = self.model
        name = model.labels[find_name(name, model.labels, "class")]
        asked = [Mark(picture, LABEL_KEY + one) for one in model.labels]
        self.teaching.answers(model, asked)  # It refuses a picture that there is not.
        own = Mark(picture, LABEL_KEY + name, "yes" if has_it else "no")
        others = [] if model.is_multilabel else [q for q in asked if q.concept != own.concept]
        words = (
            f"Labelled a picture “{name}”" if has_it else f"Took the label “{name}” off a picture"
        )
        return self._writing(words, [own, *others])

    def undoing(self, id_: str) -> Action:
        if (last := self.history.last) is None or last.id != id_:
            raise StaleError("More was done elsewhere meanwhile. Undo now names the last of it.")
        here = (cell for cell in last.cells if cell.key in self.teaching.book.sheet.row_of)
        cells = tuple(Change(key, concept, after, before) for key, concept, before, after in here)
        return Action(f"Undone: {last.words}", cells, last.withdrawn, last.made, undoes=id_)

    def _writing(self, words: str, marks: Sequence[Mark]) -> Action:
        keys, sheet = self.teaching.pictures.keys, self.teaching.book.sheet
        texts = {(keys[one.picture], one.concept): str(one) for one in marks}
        cells = (Change(*at, sheet.text(*at), text) for at, text in texts.items())
        return Action(words, tuple(cell for cell in cells if cell.before or cell.after))
