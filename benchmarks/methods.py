"""Every method on the same embeddings, as Markdown tables.

    python benchmarks/methods.py --data FOLDER [--sets cifar10 birds] [--methods tree cbm]

FOLDER holds NAME-train.npz, NAME-test.npz and the set's own list, NAME-concepts.npz. `--builtin`
takes the built-in vocabulary instead. `independent` runs where FOLDER also holds
NAME-attribute-rates.csv. `--anec` sweeps the NEC, and `--discovery` compares `discover` with
adding words at random to a CBM on phrases from random-phrases.npz.
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path
from typing import Any, get_args

import numpy as np

from whytree.data.reading import read_images
from whytree.errors import quietly
from whytree.learn.recipes import recipe_for
from whytree.learn.task import Task
from whytree.measure.efficiency import accuracy_by_nec, cue, unexplained_share
from whytree.model.card import recorded
from whytree.model.edits import Edit
from whytree.model.model import Model
from whytree.model.sources import Source
from whytree.settings import HELD, Method, Settings
from whytree.settings.parsing import updated
from whytree.tasks.discover import discover
from whytree.tasks.fitted import FittedModel
from whytree.tasks.steps.holdout import quietly_fitted
from whytree.tasks.steps.learning_task import build_task
from whytree.tasks.steps.replay import Replay
from whytree.tasks.steps.training_set import training_set

RANDOM_PHRASES = 20
NEW_WORDS = 15
DRAWS = 3


class Bench:
    """One data set, with its own list of concepts if it has one."""

    def __init__(
        self,
        folder: Path,
        name: str,
        shots: int | None = None,
        seed: int = 0,
        builtin: bool = False,
    ) -> None:
        self.folder, self.name = folder, name
        own, self.rates = self.file("concepts.npz"), self.file("attribute-rates.csv")
        self.has_own_list = own.exists() and not builtin
        source = str(own) if self.has_own_list else "builtin"
        self.settings = Settings(concepts=source, shots=shots, seed=seed)
        train, test = self.file("train.npz"), self.file("test.npz")
        self.train = training_set(read_images(train), self.settings)
        self.test = read_images(test).of_classes(self.train.images.classes)

    def file(self, ending: str) -> Path:
        return self.folder / f"{self.name}-{ending}"

    def task(self, **changes: Any) -> tuple[Task, Settings]:
        settings = updated(self.settings, changes)
        data = training_set(self.train.images, settings) if settings.marks else self.train
        return build_task(replace(data, settings=settings)), settings

    def fit(self, method: str, **changes: Any) -> tuple[Model, float]:
        """The model, and the processor time of its recipe alone."""
        if method == "independent":
            changes["marks"] = str(self.rates)
        task, settings = self.task(method=method, **changes)
        task.class_vectors()
        recipe_for(settings)
        started = time.process_time()
        return quietly_fitted(task, settings), time.process_time() - started

    def accuracy(self, model: Model) -> float:
        """In percent."""
        return 100 * float((model.predict(self.test.features) == self.test.labels).mean())


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*columns: str) -> None:
    print()
    row(*columns)
    row(*["---"] * len(columns))


def compare(bench: Bench, methods: list[str]) -> None:
    header(bench.name, "Accuracy %", "Concepts", "NEC", "CUE", "Unexplained %", "Time / probe's")
    probe_time = min(bench.fit("probe")[1] for _ in range(2))
    for method in methods:
        model, seconds = bench.fit(method)
        accuracy = bench.accuracy(model)
        efficiency = cue(accuracy / 100, model.concepts)
        row(
            f"`{method}`",
            f"{accuracy:.1f}",
            len(model.concepts),
            f"{model.nec:.0f}",
            "" if efficiency is None else f"{efficiency:.2f}",
            f"{100 * unexplained_share(model, bench.test.features).mean():.0f}",
            f"{seconds / probe_time:.1f}",
        )


def sweep_nec(bench: Bench, methods: list[str]) -> None:
    header(bench.name, "Accuracy % at NEC 5", "Mean over 5 to 30")
    for method in methods:
        settings = Settings(method=method)
        if recipe_for(settings).reads("nec", settings):
            found = accuracy_by_nec(lambda nec, m=method: bench.accuracy(bench.fit(m, nec=nec)[0]))
            row(f"`{method}`", f"{found['anec_5']:.1f}", f"{found['anec_mean']:.1f}")


def compare_discovery(bench: Bench) -> None:
    header(bench.name, "Before", "Words at random", "Discovered words")
    changes = {"method": "cbm", "discovery.count": NEW_WORDS, "holdout.enabled": False}
    task, settings = bench.task(**changes)
    phrases = bench.task(**changes, concepts=str(bench.folder / "random-phrases.npz"))[0].candidates
    for draw in range(DRAWS):
        random = np.random.default_rng(draw)
        drawn = phrases.take(random.choice(len(phrases), RANDOM_PHRASES, replace=False))
        model = quietly_fitted(replace(task, candidates=drawn), settings)
        words = random.choice(task.candidates.texts, NEW_WORDS, replace=False).tolist()
        edits = [Edit("add", word, for_=task.classes) for word in words]
        source = Source.of(((text, None) for text in drawn.texts), vectors=drawn.vectors)
        held = recorded(updated(settings, {"concepts": [HELD]}))
        fitted = FittedModel(
            replace(model, sources=(source,)).with_card(settings=held),
            updated(Settings(), {"holdout.enabled": False}),
        )
        with quietly():
            by_luck = Replay(edits, model.bank, task, None, settings)(model, task)
            discovered, _ = discover(fitted, bench.train.images, settings)
        accuracies = map(bench.accuracy, (model, by_luck, discovered))
        row(f"draw {draw + 1}", *(f"{accuracy:.1f}" for accuracy in accuracies))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--sets", nargs="+", default=["cifar10", "birds"])
    parser.add_argument("--methods", nargs="+", choices=get_args(Method), default=get_args(Method))
    parser.add_argument("--shots", type=int)
    for flag in ("--builtin", "--anec", "--discovery"):
        parser.add_argument(flag, action="store_true")
    arguments = parser.parse_args()
    for name in arguments.sets:
        bench = Bench(arguments.data, name, arguments.shots, builtin=arguments.builtin)
        methods = [one for one in arguments.methods if one != "independent" or bench.rates.exists()]
        if arguments.discovery:
            compare_discovery(bench)
        else:
            (sweep_nec if arguments.anec else compare)(bench, methods)


if __name__ == "__main__":
    main()
