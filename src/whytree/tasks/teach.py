"""One run of the teaching app: actions go into a history, and a thread refits the model to them."""

import threading
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, Self

from whytree.errors import WhytreeError, WhytreeWarning, logger, note, quietly
from whytree.files import PathLike, check_writable
from whytree.marks.marks import LABEL_KEY
from whytree.marks.table import is_new, read_marks
from whytree.model.edits import struck
from whytree.model.file import save_model
from whytree.progress import on_progress
from whytree.settings import Settings
from whytree.tasks.audit import audit
from whytree.tasks.fit import read_for_fit
from whytree.tasks.report import report
from whytree.tasks.steps.crops import without_spare_crops
from whytree.tasks.teaching.corrections import corrected, corrections_of, load_with_questions
from whytree.tasks.teaching.history import Action, History
from whytree.tasks.teaching.marks_file import MarksFile, check_marks_file
from whytree.tasks.teaching.refitter import Refitter
from whytree.tasks.teaching.snapshot import Snapshot

_QUIET_SECONDS_BEFORE_A_REFIT = 3.0
_SECONDS_BEFORE_ANOTHER_TRY = 20.0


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


class _StoppedError(BaseException):
    """Raised from within long work, to end it when the app closes."""


class Session:
    """Making one checks the files, and `running` does the long work. Any thread may call it."""

    snapshot: Snapshot
    """Once it `is_ready`: the last fit, with the corrections made since."""

    def __init__(self, data: Path, files: Files, settings: Settings) -> None:
        check_writable(files.model, [data, files.marks, *settings.concepts], "model")
        check_writable(files.history, [data, files.marks])
        self._saved = None if is_new(files.model) else load_with_questions(files.model)
        # Whoever deletes the model or the table does not want it back.
        self.history = History(files.history, afresh=self._saved is None or is_new(files.marks))
        self._images = read_for_fit(data, settings, self._saved)
        if self._images.sources is None:
            raise WhytreeError(f"{data}: holds embeddings, and `teach` shows pictures. Give those.")
        check_marks_file(files.marks, self._images)
        self.files, self._settings, self.is_ready = files, settings, False
        self.reported: int | None = None
        """The version of the snapshot that the report was last written for."""
        self._lock = threading.Condition()
        """Held to change the history or the snapshot, and never during long work."""
        self._refit_at: float | None = None
        self._is_refitting = self._is_closing = self._wants_report = self._wants_audit = False
        self._work: tuple[str, int, int | None] = ("Reading the pictures", 0, None)
        self._learned: dict[str, Any] | None = None
        self._failure: Exception | None = None
        self._troubles: dict[str, str] = {}

    @contextmanager
    def running(self, on_failure: Callable[[], None]) -> Iterator[None]:
        """Work in the background. Leaving the block waits until the last answers are learned."""
        worker = threading.Thread(target=self._run, args=(on_failure,), daemon=True)
        worker.start()
        yield
        with self._lock:
            if self.state()["learning"]:
                note("Learning from the last answers. They are saved, so Ctrl-C loses nothing.")
            self._is_closing = True
            self._lock.notify()
        worker.join()
        if self._failure is not None:
            raise self._failure
        if fault := self._troubles.get("marks") or self._troubles.get("model"):
            raise WhytreeError(f"{fault} Your answers are saved; the next start learns from them.")

    def state(self) -> dict[str, Any]:
        """What every page keeps asking for. It has a `version` once there is a model."""
        with self._lock:
            if self.is_ready:
                self._sync()
            state = {
                "work": dict(zip(("stage", "done", "total"), self._work, strict=True)),
                "failure": None if self._failure is None else str(self._failure),
                "learning": self._is_refitting or self._refit_at is not None,
                "learned": self._learned,
                "troubles": dict(self._troubles),
                "reporting": self._wants_report,
                "reported": self.reported,
            }
            if not self.is_ready:
                return state
            now, last = self.snapshot, self.history.last
            return state | {
                "pictures": now.refitter.pictures_digest,
                "version": now.version,
                "actions": len(self.history.actions),
                "changes": [*corrections_of(now.model)],
                "struck": struck(now.model.card.edits),
                "rewordings": self.history.rewordings,
                "restored": now.marks_file.restored,
                "last": last and {"id": last.id, "words": last.words},
            }

    def act(self, id_: str, make: Callable[[Snapshot], Action], *, hurry: bool = True) -> Action:
        """Do what `make` asks for, unless it was done under this id. It is on disk on return.

        Without `hurry`, the refit waits for the answers that are about to come.
        """
        with self._lock, quietly():
            if done := next((one for one in self.history.actions if one.id == id_), None):
                return done
            self._sync()
            now = self.snapshot
            action = replace(make(now), id=id_)
            model = corrected(now.model, [action])
            now.marks_file.take(action)
            if model is not now.model or any(LABEL_KEY in cell.concept for cell in action.cells):
                self.snapshot = replace(now, model=model)
            self._refit_in(0 if hurry else _QUIET_SECONDS_BEFORE_A_REFIT)
            return action

    def ask_for_report(self, *, audit: bool) -> None:
        """It is written once the model has learned from every answer."""
        with self._lock:
            self._wants_report, self._wants_audit = True, audit
            self._work = ("Starting", 0, None)
            self._lock.notify()

    def _sync(self) -> None:
        """Bring the marks file up to date, and learn from what was changed in it by hand."""
        marks_file = self.snapshot.marks_file
        table = marks_file.table
        with self._noting_trouble("marks"):
            marks_file.sync()
        if marks_file.table is not table:
            self._refit_in(0)

    def _refit_in(self, seconds: float) -> None:
        self._refit_at = time.monotonic() + seconds
        self._lock.notify()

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

    def _next_job(self) -> Callable[[], None] | None:
        with self._lock:
            while self._refit_at is not None or not self._is_closing:
                is_urgent = self._is_closing or self._wants_report
                if self._refit_at is not None:
                    if is_urgent or not self._lock.wait(self._refit_at - time.monotonic()):
                        return self._refit
                elif self._wants_report:
                    return self._write_report
                elif not self._lock.wait(_SECONDS_BEFORE_ANOTHER_TRY) and "model" in self._troubles:
                    return self._refit
        return None

    def _begin(self) -> None:
        warnings.filterwarnings("ignore", ".*whytree teach", WhytreeWarning)
        table = read_marks(self.files.marks, missing_ok=True)
        refitter = Refitter(self._images, self._settings, self._saved, table)
        marks_file = MarksFile(self.files.marks, refitter.pictures, self.history, self._saved)
        start = self._saved and corrected(self._saved, self.history.unsaved)
        self._work = ("Fitting the model", 0, None)
        model = refitter.first_model(start, marks_file.table)
        self._last_told = self.snapshot = Snapshot(model, refitter, marks_file)
        self._save()
        self.is_ready = True

    def _refit(self) -> None:
        with self._lock:
            before, done = self.snapshot, len(self.history.actions)
            table = before.marks_file.table
            self._refit_at, self._is_refitting = None, True
        with self._noting_trouble("model"):
            model = before.refitter.refitted(before.model, table)
            with self._lock, quietly():
                model = corrected(model, self.history.actions[done:])
                if model is not self.snapshot.model:
                    self.snapshot = replace(before, model=model)
                now = self.snapshot
            self._save()
            self._learned = now.changes_since(self._last_told) | {"at": time.time()}
            if self._refit_at is None:  # Refits that follow each other are told of as one.
                self._last_told = now
        self._is_refitting = False

    @quietly()
    def _save(self) -> None:
        measures = self.snapshot.measure()
        with self._lock:
            if (model := self.snapshot.model) is not self._saved:
                save_model(without_spare_crops(model), self.files.model)
            self._saved = model
            self.history.note_saved(model.fingerprint, measures)

    def _write_report(self) -> None:
        now, images = self.snapshot, self._images
        now.fitted.path = self.files.model
        with self._noting_trouble("report"):
            report(
                now.fitted,
                images,
                output=self.files.report,
                audit=audit(now.fitted, images, images) if self._wants_audit else None,
                marks=now.marks_file.table if now.measures["truth_reasons"] else None,
            )
            self.reported = now.version
        self._wants_report = False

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
