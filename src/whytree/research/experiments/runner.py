"""Carrying out the runs: each is saved as it ends, and none is paid for twice."""

import hashlib
import json
import platform
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from whytree import __version__
from whytree.errors import WhytreeError, warn
from whytree.files import write_atomically
from whytree.progress import progress
from whytree.research.experiments.datasets import Splits, find_splits
from whytree.research.experiments.file import Experiment
from whytree.research.experiments.measuring import measured
from whytree.research.experiments.plan import MissingInputError, Run, with_files
from whytree.settings.encoder import EncoderSettings

_LIBRARIES = ("numpy", "scipy", "scikit-learn")


@dataclass(frozen=True)
class Result:
    """What came of one run: metrics, or the reason that it failed."""

    run: Run
    metrics: dict[str, float] = field(default_factory=dict)
    paths: list[dict[str, Any]] = field(default_factory=list)
    error: str = ""


class Runner:
    """Finds each run's inputs, and keeps track of what was used and what was missing."""

    def __init__(self, data: Path, beside: Path, cache: Path, encoder: EncoderSettings) -> None:
        self._data, self._beside, self._cache, self._encoder = data, beside, cache, encoder
        self.versions = {"whytree": __version__, "python": platform.python_version()}
        self.versions |= {name: version(name) for name in _LIBRARIES}
        if find_spec("torch"):
            self.versions["torch"] = version("torch")
        self.hashes: dict[Path, str] = {}
        self.skipped: list[str] = []

    def run_all(self, experiment: Experiment, runs: Sequence[Run]) -> list[Result]:
        """A result for each run whose inputs are there."""
        results = []
        for name in dict.fromkeys(run.dataset for run in runs):
            own = [run for run in runs if run.dataset == name]
            folder = experiment.variables.get(name, {}).get("folder")
            pattern = str(folder) if folder else None
            try:
                splits = find_splits(name, pattern, self._data, self._cache, self._encoder)
            except MissingInputError as error:
                self._skip(f"{name}: {error}")
            except WhytreeError as error:
                warn(f"{name} cannot be used: {error}")
                results += [Result(run, error=str(error)) for run in own]
            else:
                results += self._run_on(splits, name, own)
        return results

    def _run_on(self, splits: Splits, name: str, runs: Sequence[Run]) -> list[Result]:
        results = []
        with progress(f"Runs on {name}", len(runs)) as advance:
            for run in runs:
                try:
                    results.append(Result(run, **self._outcome(run, splits)))
                except MissingInputError as error:
                    self._skip(f"{run.spec.name} on {name}: {error}")
                except Exception as error:  # whatever it is, the other runs are still wanted
                    reason = str(error) if isinstance(error, WhytreeError) else repr(error)
                    warn(f"{run} failed: {reason}")
                    results.append(Result(run, error=reason))
                advance(1)
        return results

    def _outcome(self, run: Run, splits: Splits) -> dict[str, Any]:
        settings, files = with_files(run.settings, [self._data, self._beside])
        identity = {
            "settings": run.settings,
            "measure": run.spec.measure,
            "explain": run.spec.explain,
            "inputs": [self._hash(path) for path in (splits.train, splits.test, *files)],
            "versions": self.versions,
        }
        key = hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()
        record = self._cache / "runs" / f"{key}.json"
        if (outcome := _saved(record)) is None:
            if settings.get("method") == "cfm":
                settings.setdefault("selection.cache", str(self._cache / "rankings"))
            outcome = measured(run.spec, settings, splits)
            write_atomically(record, json.dumps(identity | outcome))
        return outcome

    def _hash(self, path: Path) -> str:
        if path not in self.hashes:
            with path.open("rb") as stream:
                self.hashes[path] = hashlib.file_digest(stream, "sha256").hexdigest()
        return self.hashes[path]

    def _skip(self, what: str) -> None:
        if what not in self.skipped:
            self.skipped.append(what)
            warn(f"Skipped {what}.")


def _saved(record: Path) -> dict[str, Any] | None:
    """A finished run, or None if there is none or its record is damaged."""
    try:
        content = json.loads(record.read_bytes())
        return {"metrics": dict(content["metrics"]), "paths": list(content["paths"])}
    except (OSError, ValueError, KeyError, TypeError):
        return None
