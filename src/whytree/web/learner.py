"""The thread that fits, refits and saves the teaching app's model, and writes its report."""

import threading
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Literal

from whytree.errors import WhytreeError, WhytreeWarning, logger, note, quietly
from whytree.model.file import save_model
from whytree.model.model import Model
from whytree.progress import on_progress
from whytree.tasks.audit import audit
from whytree.tasks.corrections import following
from whytree.tasks.fitted import FittedModel
from whytree.tasks.history import Action
from whytree.tasks.report import report
from whytree.tasks.steps.crops import without_spare_crops
from whytree.tasks.teach import Teaching
from whytree.web.snapshot import Snapshot

_SECONDS_BEFORE_ANOTHER_TRY = 20.0


class _StoppedError(Exception):
    """Raised from within long work, to end it when the app closes."""


class Learner:
    """Hold `turn` to read or change the model. No long work is done while it is held."""

    model: Model
    """The last fit, with the corrections made since."""

    def __init__(self, teaching: Teaching, model_file: Path, report_file: Path) -> None:
        self._teaching = teaching
        self._model_file, self._report_file = model_file, report_file
        self.turn = threading.Condition()
        self.snapshot: Snapshot | None = None
        """The model on show. None until the first fit is done."""
        self.reported: int | None = None
        """The version of the snapshot that the report was last written for."""
        self._failure: Exception | None = None
        self._due: float | None = None
        self._needs_refit = self._is_refitting = self._is_closing = False
        self._report_wanted: Literal["plain", "audited"] | None = None
        self._work: tuple[str, int, int | None] = ("Reading the pictures", 0, None)
        self._troubles: dict[str, str] = {}

    @contextmanager
    def running(self, on_failure: Callable[[], None]) -> Iterator[None]:
        """Work in the background. Leaving the block waits until the last answers are learned."""
        worker = threading.Thread(target=self._run, args=(on_failure,), daemon=True)
        worker.start()
        yield
        with self.turn:
            if self.snapshot is not None:
                self.sync()
            self._is_closing = True
            self.turn.notify()
            if self._is_learning:
                note("Learning from the last answers. They are saved, so Ctrl-C loses nothing.")
        worker.join()
        if self._failure is not None:
            raise self._failure
        if fault := self._troubles.get("marks") or self._troubles.get("model"):
            raise WhytreeError(f"{fault} Your answers are saved; the next start learns from them.")

    def state(self) -> dict[str, Any]:
        stage, done, total = self._work
        return {
            "work": {"stage": stage, "done": done, "total": total},
            "failure": None if self._failure is None else str(self._failure),
            "learning": self._is_learning,
            "troubles": dict(self._troubles),
            "reporting": self._report_wanted is not None,
            "reported": self.reported,
        }

    def sync(self) -> None:
        """Bring the marks file up to date, and learn from what was changed in it by hand."""
        book = self._teaching.book
        if book.sync():
            self.schedule(refit=self._teaching.learns_from_marks)
        self._troubles.pop("marks", None)
        if book.trouble:
            self._troubles["marks"] = book.trouble

    def schedule(self, *, refit: bool, delay: float = 0) -> None:
        """Bring the model up to date, if nothing more happens within `delay` seconds."""
        self._needs_refit |= refit
        self._due = time.monotonic() + delay
        self.turn.notify()

    def ask_for_report(self, *, audit: bool) -> None:
        """It is written once the model has learned from every answer."""
        with self.turn:
            self._report_wanted = "audited" if audit else "plain"
            self._work = ("Starting", 0, None)
            self.turn.notify()

    @property
    def _is_learning(self) -> bool:
        return self._is_refitting or self._due is not None

    def _run(self, on_failure: Callable[[], None]) -> None:
        with on_progress(self._show_progress), suppress(_StoppedError):
            try:
                self._begin()
            except _StoppedError:
                return
            except Exception as error:
                self._failure = error
                on_failure()
                return
            while job := self._next_job():
                job()

    def _begin(self) -> None:
        warnings.filterwarnings("ignore", ".*whytree teach", WhytreeWarning)
        self._teaching.encode()
        self._work = ("Fitting the model", 0, None)
        teaching, model = self._teaching, self._teaching.start
        if model is None or not teaching.is_current(model):
            model = teaching.refit(model, teaching.book.table)
        self.model = model
        self._save(is_refit=model is not teaching.start)
        with self.turn:
            self.sync()
        self._show(model)

    def _next_job(self) -> Callable[[], None] | None:
        with self.turn:
            while True:
                wait = None if self._due is None else self._due - time.monotonic()
                if wait is not None and (wait <= 0 or self._is_closing or self._report_wanted):
                    return self._refit
                if self._is_closing:
                    return None
                if self._report_wanted:
                    return self._report
                retry = _SECONDS_BEFORE_ANOTHER_TRY if "model" in self._troubles else None
                if not self.turn.wait(wait or retry):
                    return self._refit

    def _refit(self) -> None:
        actions = self._teaching.history.actions
        with self.turn:
            model, table, done = self.model, self._teaching.book.table, len(actions)
            # A model of an older format gains its lists only by a refit.
            is_refit = self._needs_refit or "model" in self._troubles or bool(model.card.files)
            self._due, self._is_refitting, self._needs_refit = None, True, False
        with self._noting_trouble("model"), quietly():
            if is_refit:
                model = self._teaching.refit(model, table)
                with self.turn:
                    self.model = following(model, actions[done:])
            self._show(model)
            self._save(is_refit=is_refit)
        self._is_refitting = False

    def _save(self, *, is_refit: bool) -> None:
        history = self._teaching.history
        with self.turn:
            if is_refit or history.unsaved:
                save_model(without_spare_crops(self.model), self._model_file)
            if history.unsaved or history.saved != self.model.fingerprint:
                history.append(Action(id=self.model.fingerprint, kind="model saved"))

    def _report(self) -> None:
        snapshot, data = self.snapshot, self._teaching.images
        assert snapshot is not None
        with self._noting_trouble("report"):
            is_audited = self._report_wanted == "audited"
            report(
                snapshot.fitted,
                data,
                self._report_file,
                audit=audit(snapshot.fitted, data, data) if is_audited else None,
                marks=self._teaching.book.table if snapshot.has_own_checks else None,
            )
            self.reported = snapshot.version
        self._report_wanted = None

    def _show(self, model: Model) -> None:
        teaching = self._teaching
        fitted = FittedModel(
            model, teaching.settings, encoder=teaching.training.encoder, path=self._model_file
        )
        with quietly():
            self.snapshot = Snapshot(fitted, teaching)

    @contextmanager
    def _noting_trouble(self, kind: str) -> Iterator[None]:
        """The page shows the fault, and the app goes on: the answers are safe in the history."""
        try:
            yield
        except _StoppedError:
            raise
        except (WhytreeError, OSError, MemoryError) as error:
            self._troubles[kind] = str(error) or "Out of memory."
        except Exception as error:
            logger.exception("The %s failed: %r", kind, error)
            self._troubles[kind] = f"An unexpected fault occurred ({error!r})."
        else:
            self._troubles.pop(kind, None)

    def _show_progress(self, stage: str, done: int, total: int | None) -> None:
        if self._is_closing:
            raise _StoppedError
        self._work = (stage, done, total)
