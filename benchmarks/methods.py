"""Every method on the same embeddings and the built-in vocabulary, as Markdown tables.

    python benchmarks/methods.py --data FOLDER [--sets cifar10 birds] [--methods tree cbm]

FOLDER holds NAME-train.npz and NAME-test.npz. `independent` runs where it also holds
NAME-attribute-rates.csv. `--anec` sweeps the NEC instead, and `--discovery` compares
`discover` with adding words at random to a CBM on phrases from random-phrases.npz.
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from whytree.data.discovery import open_dataset
from whytree.data.embeddings import read_embeddings
from whytree.learn.discovery.search import Addition, with_additions
from whytree.learn.recipes import RECIPES
from whytree.measure.efficiency import accuracy_by_nec, cue, unexplained_share
from whytree.model.model import Model
from whytree.settings import Settings
from whytree.settings.parsing import updated
from whytree.workflows.discover import discover
from whytree.workflows.holdout import quietly_fitted
from whytree.workflows.tasks import build_task
from whytree.workflows.training_set import training_set, with_known_labels

RANDOM_PHRASES = 20
NEW_WORDS = 15
DRAWS = 3


class Bench:
    """One data set."""

    def __init__(self, folder: Path, name: str, shots: int | None) -> None:
        self.folder, self.name, self.settings = folder, name, Settings(shots=shots)
        train, test = folder / f"{name}-train.npz", folder / f"{name}-test.npz"
        self.train = training_set(open_dataset(train), train, self.settings)
        self.test = with_known_labels(read_embeddings(test), self.train.embeddings.classes, test)
        self.rates = folder / f"{name}-attribute-rates.csv"

    def fit(self, method: str, **changes: Any) -> tuple[Model, float]:
        """The model, and the processor time of its recipe alone."""
        if method == "independent":
            changes["concept_labels"] = str(self.rates)
        settings = updated(self.settings, {"method": method, **changes})
        task = build_task(self.train, settings)
        task.class_vectors()
        started = time.process_time()
        return quietly_fitted(task, settings), time.process_time() - started

    def accuracy(self, model: Model) -> float:
        return float((model.predict(self.test.vectors) == self.test.labels).mean())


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
        efficiency = cue(accuracy, model.concepts)
        row(
            f"`{method}`",
            f"{100 * accuracy:.1f}",
            len(model.concepts),
            f"{model.nec:.0f}",
            "" if efficiency is None else f"{efficiency:.2f}",
            f"{100 * unexplained_share(model, bench.test.vectors).mean():.0f}",
            f"{seconds / probe_time:.1f}",
        )


def sweep_nec(bench: Bench, methods: list[str]) -> None:
    header(bench.name, "Accuracy % at NEC 5", "Mean over 5 to 30")
    for method in (method for method in methods if RECIPES[method].uses_candidates):
        found = accuracy_by_nec(lambda nec, m=method: bench.accuracy(bench.fit(m, nec=nec)[0]))
        row(f"`{method}`", f"{100 * found['anec_5']:.1f}", f"{100 * found['anec_mean']:.1f}")


def compare_discovery(bench: Bench) -> None:
    header(bench.name, "Before", "Words at random", "Discovered words")
    settings = updated(bench.settings, {"method": "cbm", "discovery.count": NEW_WORDS})
    task = build_task(bench.train, settings)
    source = {"concepts": str(bench.folder / "random-phrases.npz")}
    phrases = build_task(bench.train, updated(settings, source)).candidates
    words, everywhere = task.candidates, np.ones(task.n_classes, dtype=bool)
    for draw in range(DRAWS):
        random = np.random.default_rng(draw)
        drawn = phrases.take(random.choice(len(phrases), RANDOM_PHRASES, replace=False))
        model = quietly_fitted(replace(task, candidates=drawn), settings)
        rows = random.choice(len(words), NEW_WORDS, replace=False)
        by_luck = [Addition(0, words.texts[at], words.vectors[at], everywhere) for at in rows]
        grown = with_additions(model, by_luck, task), discover(model, bench.train, settings)[0]
        row(f"draw {draw + 1}", *(f"{100 * bench.accuracy(one):.1f}" for one in (model, *grown)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--sets", nargs="+", default=["cifar10", "cifar100", "birds"])
    parser.add_argument("--methods", nargs="+", choices=list(RECIPES), default=list(RECIPES))
    parser.add_argument("--shots", type=int)
    parser.add_argument("--anec", action="store_true")
    parser.add_argument("--discovery", action="store_true")
    arguments = parser.parse_args()
    for name in arguments.sets:
        bench = Bench(arguments.data, name, arguments.shots)
        methods = [one for one in arguments.methods if one != "independent" or bench.rates.exists()]
        if arguments.discovery:
            compare_discovery(bench)
        else:
            (sweep_nec if arguments.anec else compare)(bench, methods)


if __name__ == "__main__":
    main()
