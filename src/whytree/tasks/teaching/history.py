"""All that was done in the teaching app, in order. The marks table and the model follow from it.

The file has a line of JSON for each action, and only ever grows. It knows a picture by its content.
"""

import json
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeAlias

from pydantic import TypeAdapter

from whytree.errors import WhytreeError
from whytree.model.edits import Edit

Correction: TypeAlias = Edit | tuple[str, ...]
"""An edit of the model, or the answers of a question that was typed in."""


class StaleError(WhytreeError):
    """The page that asks has not yet seen what was done elsewhere."""


class Change(NamedTuple):
    """To one cell of the marks table, as text."""

    key: str
    concept: str
    before: str
    after: str


@dataclass(frozen=True)
class Action:
    """It holds what it replaced, so that its undoing is one more action."""

    words: str = ""
    cells: tuple[Change, ...] = ()
    made: tuple[Correction, ...] = ()
    withdrawn: tuple[Correction, ...] = ()
    new_rows: tuple[str, ...] = ()
    """The pictures that the table did not list until then."""
    id: str = ""
    """The page chooses it, so that an action which is sent twice is done once.

    For a model that was saved, it is the fingerprint.
    """
    undoes: str = ""
    kind: Literal["page", "by hand", "model saved"] = "page"
    measures: dict[str, Any] = field(default_factory=dict)
    """How good the saved model was."""

    @property
    def rewordings(self) -> list[tuple[str, str]]:
        """Each concept's words before and after."""
        made, withdrawn = (
            [(one.concept, one.reworded) for one in own if isinstance(one, Edit) and one.reworded]
            for own in (self.made, self.withdrawn)
        )
        return made + [(new, old) for old, new in withdrawn]


class History:
    def __init__(self, path: Path, *, afresh: bool) -> None:
        """With `afresh`, the first action replaces what the file holds."""
        content = b"" if afresh or not path.exists() else path.read_bytes()
        # A last line without its end was cut short, and so was never shown as done.
        self._path, self._size = path, content.rfind(b"\n") + 1
        lines = map(json.loads, content[: self._size].splitlines())
        try:
            self.actions = TypeAdapter(list[Action]).validate_python([*lines])
        except ValueError:
            raise WhytreeError(
                f"{path}: is damaged. Delete it: the model and the marks open without it."
            ) from None

    def append(self, action: Action) -> None:
        """It is on the disk when this returns."""
        fields = {name: value for name, value in asdict(action).items() if value}
        line = json.dumps(fields).encode() + b"\n"
        try:
            with self._path.open("ab") as stream:
                stream.truncate(min(self._size, stream.tell()))
                stream.write(line)
                stream.flush()
                os.fsync(stream.fileno())
        except OSError as error:
            raise WhytreeError(
                f"{self._path}: cannot be written ({error.strerror}). Free some space."
            ) from error
        self._size += len(line)
        self.actions.append(action)

    def note_saved(self, fingerprint: str, measures: dict[str, Any]) -> None:
        saved = Action(id=fingerprint, kind="model saved", measures=measures)
        if self.actions[-1:] != [saved]:
            self.append(saved)

    def rounds(self, checks: int) -> list[dict[str, Any]]:
        """The measures at the start, and at the end of each round, which is so many checks."""
        ends: dict[int, dict[str, Any]] = {}
        for measures in (one.measures for one in self.actions if one.measures.get("accuracy")):
            done = measures["checks"] // checks
            ends = {at: own for at, own in ends.items() if at <= done}  # Checks may be undone.
            first = ends.setdefault(done, measures)
            if len(ends) > 1 and first["answers"] == measures["answers"]:
                ends[done] = measures  # The refit for the round's last answers followed its check.
        return [own | {"round": at} for at, own in ends.items()]

    @property
    def last(self) -> Action | None:
        """The action that is next to be undone."""
        undone = {one.undoes for one in self.actions}
        done = (one for one in reversed(self.actions) if one.kind == "page" and not one.undoes)
        return next((one for one in done if one.id not in undone), None)

    @property
    def rewordings(self) -> list[tuple[str, str]]:
        return [pair for one in self.actions for pair in one.rewordings]

    @property
    def saved(self) -> str | None:
        """The fingerprint of the model that the app saved last."""
        return next((one.id for one in reversed(self.actions) if one.kind == "model saved"), None)

    @property
    def unsaved(self) -> list[Action]:
        """The corrections that the model's file may lack."""
        saves = [at for at, one in enumerate(self.actions) if one.kind == "model saved"]
        return [one for one in self.actions[max(saves, default=0) :] if one.made or one.withdrawn]
