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
from whytree.progress import on_progress
from whytree.tasks.audit import audit
from whytree.tasks.report import report
from whytree.tasks.steps.crops import without_spare_crops
from whytree.tasks.teach import Teaching
from whytree.tasks.teaching.corrections import following
from whytree.tasks.teaching.snapshot import Snapshot

_SECONDS_BEFORE_ANOTHER_TRY = 20.0


class _StoppedError(BaseException):
    """Raised from within long work, to end it when the app closes."""


class Learner:
    """Hold `turn` to change the model. No long work is done while it is held."""

    snapshot: Snapshot
    """The last fit, with the corrections made since."""

    def __init__(self, teaching: Teaching, model_file: Path, report_file: Path) -> None:
        self._teaching, self._model_file, self._report_file = teaching, model_file, report_file
        self.turn, self.is_ready = threading.Condition(), False
        self.reported: int | None = None
        """The version of the snapshot that the report was last written for."""
        self._saved = teaching.start
        self._changes: dict[str, Any] | None = None
        self._failure: Exception | None = None
        self._due: float | None = None
        self._is_refitting = self._is_closing = False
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
            if self.is_ready:
                self.sync()
            self._is_closing = True
            self.turn.notify()
            if self.state()["learning"]:
                note("Learning from the last answers. They are saved, so Ctrl-C loses nothing.")
        worker.join()
        if self._failure is not None:
            raise self._failure
        if fault := self._troubles.get("marks") or self._troubles.get("model"):
            raise WhytreeError(f"{fault} Your answers are saved; the next start learns from them.")

    def state(self) -> dict[str, Any]:
        return {
            "work": dict(zip(("stage", "done", "total"), self._work, strict=True)),
            "failure": None if self._failure is None else str(self._failure),
            "learning": self._is_refitting or self._due is not None,
            "learned": self._changes,
            "troubles": dict(self._troubles),
            "reporting": self._report_wanted is not None,
            "reported": self.reported,
        }

    def sync(self) -> None:
        """Bring the marks file up to date, and learn from what was changed in it by hand."""
        book = self._teaching.book
        if book.sync():
            self.schedule()
        self._troubles.pop("marks", None)
        if book.trouble:
            self._troubles["marks"] = book.trouble

    def schedule(self, delay: float = 0) -> None:
        """Bring the model up to date, if nothing more happens within `delay` seconds."""
        self._due = time.monotonic() + delay
        self.turn.notify()

    def ask_for_report(self, *, audit: bool) -> None:
        """It is written once the model has learned from every answer."""
        with self.turn:
            self._report_wanted = "audited" if audit else "plain"
            self._work = ("Starting", 0, None)
            self.turn.notify()

    def _run(self, on_failure: Callable[[], None]) -> None:
        with on_progress(self._show_progress), suppress(_StoppedError):
            try:
                self._begin()
            except Exception as error:
                self._failure = error
                on_failure()
                return
            while job := self._next_job():
                job()

    def _begin(self) -> None:
        warnings.filterwarnings("ignore", ".*whytree teach", WhytreeWarning)
        teaching = self._teaching
        teaching.encode()
        self._work = ("Fitting the model", 0, None)
        model = teaching.up_to_date(teaching.start, teaching.book.table)
        self._learned = self.snapshot = Snapshot(model, teaching)
        self._save()
        with self.turn:
            self.sync()
            self.is_ready = True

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
        teaching, actions = self._teaching, self._teaching.history.actions
        with self.turn:
            model, table, done = self.snapshot.model, teaching.book.table, len(actions)
            self._due, self._is_refitting = None, True
        with self._noting_trouble("model"):
            model = teaching.up_to_date(model, table, again=True)
            with self.turn, quietly():
                if (model := following(model, actions[done:])) is not self.snapshot.model:
                    self.snapshot = Snapshot(model, teaching)
                now = self.snapshot
            self._save()
            self._changes = now.changes_since(self._learned) | {"at": time.time()}
            if self._due is None:  # Refits that follow each other are told of as one.
                self._learned = now
        self._is_refitting = False

    @quietly()
    def _save(self) -> None:
        measures = self.snapshot.measure()
        with self.turn:
            if (model := self.snapshot.model) is not self._saved:
                save_model(without_spare_crops(model), self._model_file)
            self._saved = model
            self._teaching.history.note_saved(model.fingerprint, measures)

    def _report(self) -> None:
        snapshot, data = self.snapshot, self._teaching.images
        snapshot.fitted.path = self._model_file
        with self._noting_trouble("report"):
            is_audited = self._report_wanted == "audited"
            report(
                snapshot.fitted,
                data,
                self._report_file,
                audit=audit(snapshot.fitted, data, data) if is_audited else None,
                marks=self._teaching.book.table if snapshot.measures["truth_reasons"] else None,
            )
            self.reported = snapshot.version
        self._report_wanted = None

    @contextmanager
    def _noting_trouble(self, kind: str) -> Iterator[None]:
        """The page shows the fault, and the app goes on: the answers are safe in the history."""
        try:
            yield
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
