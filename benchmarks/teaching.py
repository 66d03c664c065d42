"""What marks buy, as Markdown tables. Every figure is a mean of three seeds, on test images.

    python benchmarks/teaching.py curve --data FOLDER [--plot FILE.png] [--round 50]
    python benchmarks/teaching.py shift --data FOLDER --copy NEW_FOLDER
    python benchmarks/teaching.py simulated --data FOLDER --set birds

For `curve`, FOLDER holds train/, test/, concepts.txt, test-marks.csv, and train-marks.csv, which
answers for the person. `shift` copies such a folder with each picture moved off centre, to run
`curve` on. For `simulated`, FOLDER holds NAME-train.npz, NAME-test.npz, NAME-attributes.npz and
NAME-attribute-rates.csv, and one image of each class gets marks drawn from its class's rates.
"""

import argparse
import shutil
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

import numpy as np
from matplotlib.figure import Figure
from methods import header, row
from PIL import Image

from whytree.arrays import Bools, Floats
from whytree.data.reading import read_images
from whytree.encode.embed import encode
from whytree.learn.task import Task
from whytree.marks.marks import Marks
from whytree.marks.matching import match
from whytree.marks.table import read_marks
from whytree.measure.controls import probe_settings
from whytree.measure.truth import auc_within_class
from whytree.model.model import Model
from whytree.settings import Settings
from whytree.tasks.ask import next_questions
from whytree.tasks.steps.holdout import quietly_fitted
from whytree.tasks.steps.problem import build_task
from whytree.tasks.steps.training_set import training_set
from whytree.tasks.steps.truth import truth_of

SEEDS = (0, 1, 2)
COUNTS = (0, 50, 100, 150, 250, 500, 1000)
FIGURES = ("Accuracy %", "Truth", "AUC within a class")
FURTHEST_SHIFT = 0.3
"""Of the picture's side, in each direction."""

Curve: TypeAlias = Callable[[int], Iterator[Model]]


class Bench:
    """A task that has every mark, and the test images with theirs."""

    def __init__(self, train: Path, test: Path, concepts: Path, marks: Path, truth: Path) -> None:
        settings = Settings(concepts=str(concepts))
        data = training_set(read_images(train, training=True), settings, has_marks=True)
        self.task = build_task(data.with_marks(read_marks(marks), None), settings)
        self.marks = self.task.marks.of_concepts(self.task.candidates.texts)
        images = encode(data.encoder, read_images(test), list(data.images.features.named))
        self.test = images.of_classes(self.task.classes)
        self.truth = match(read_marks(truth), self.test).on(self.test)

    def knowing(self, answered: Bools) -> Task:
        return replace(self.task, marks=self.marks.only(answered))

    def accuracy(self, model: Model) -> float:
        return 100 * float((model.predict(self.test.features) == self.test.labels).mean())

    def figures(self, model: Model) -> tuple[float, float, float]:
        """Accuracy, truth, and the mean AUC within a class of the model's concepts."""
        marks, labels = self.truth.of_concepts(model.concepts), self.test.labels
        pairs = zip(model.concept_scores(self.test.features).T, marks.values.T, strict=True)
        aucs = [auc for pair in pairs if (auc := auc_within_class(*pair, labels)) is not None]
        truth = truth_of(model, self.test, self.truth).truth
        return self.accuracy(model), truth, float(np.mean(aucs)) if aucs else np.nan

    def mean(self, curve: Curve) -> Floats:
        """(points, figures)"""
        return np.mean([[self.figures(model) for model in curve(seed)] for seed in SEEDS], axis=0)

    def asked(self, seed: int, at_a_time: int) -> Iterator[Model]:
        """The model after each of `COUNTS` answers, refitted after each round of questions."""
        answered = np.zeros(self.marks.values.shape, dtype=bool)
        model = fitted(self.knowing(answered), seed)
        for count in COUNTS:
            while (wanted := min(count - int(answered.sum()), at_a_time)) > 0:
                for image, name, *_ in next_questions(
                    self.knowing(answered), model, wanted, seed=seed
                ):
                    answered[image, self.marks.concepts.index(name)] = True
                model = fitted(self.knowing(answered), seed)
            yield model

    def at_random(self, seed: int) -> Iterator[Model]:
        shape = self.marks.values.shape
        places = np.random.default_rng(seed).permutation(np.prod(shape)).reshape(shape)
        return (fitted(self.knowing(places < count), seed) for count in COUNTS)

    def simulated(self, seed: int) -> Model:
        random, labels = np.random.default_rng(seed), self.task.labels
        values = np.full(self.marks.values.shape, np.nan, dtype=np.float32)
        for label in range(self.task.n_classes):
            image = random.choice(np.flatnonzero(labels == label))
            values[image] = random.random(values.shape[1]) < self.marks.values[image]
        return fitted(replace(self.task, marks=Marks(self.marks.concepts, values)), seed)

    def probe(self) -> float:
        return self.accuracy(quietly_fitted(self.task, probe_settings(Settings())))


def fitted(task: Task, seed: int) -> Model:
    return quietly_fitted(task, Settings(seed=seed))


def cells(figures: Floats) -> tuple[str, str, str]:
    return f"{figures[0]:.1f}", f"{figures[1]:.3f}", f"{figures[2]:.3f}"


def curve(folder: Path, at_a_time: int, plot: Path | None) -> None:
    names = "train", "test", "concepts.txt", "train-marks.csv", "test-marks.csv"
    bench = Bench(*(folder / name for name in names))
    asked = bench.mean(lambda seed: bench.asked(seed, at_a_time))
    at_random, probe = bench.mean(bench.at_random), bench.probe()
    (with_all,) = bench.mean(lambda seed: iter([fitted(bench.task, seed)]))
    header("Answers", *FIGURES, *(f"At random: {name}" for name in FIGURES))
    for count, own, other in zip(COUNTS, asked, at_random, strict=True):
        row(count, *cells(own), *cells(other))
    row(f"All {bench.marks.known.sum():,}", *cells(with_all), "", "", "")
    print(f"\nProbe: {probe:.1f}%.")
    if plot is not None:
        draw(plot, asked, at_random, with_all, probe)


def draw(path: Path, asked: Floats, at_random: Floats, with_all: Floats, probe: float) -> None:
    figure = Figure(figsize=(10.5, 3.2), layout="constrained")
    panels = figure.subplots(1, 3)
    for index, title in enumerate(FIGURES):
        axes = panels[index]
        axes.plot(COUNTS, asked[:, index], "o-", color="#0072b2", label="chosen by ask", ms=4)
        axes.plot(COUNTS, at_random[:, index], "x:", color="#d55e00", label="at random", ms=6)
        axes.axhline(with_all[index], color="#555555", ls="--", lw=1, label="all marks")
        axes.set(xlabel="Answers", title=title, xticks=(0, 100, 250, 500, 1000))
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(axis="y", alpha=0.25)
    panels[0].axhline(probe, color="#555555", ls="-.", lw=1, label="linear probe")
    panels[0].legend(frameon=False, loc="lower right")
    figure.savefig(path, dpi=110)


def shift(folder: Path, copy: Path) -> None:
    """What leaves the frame on one side is made up on the other by mirroring the edge."""
    shutil.copytree(folder, copy, copy_function=shutil.copyfile)
    random = np.random.default_rng(0)
    for path in sorted(copy.glob("*/*/*")):
        pixels = np.asarray(Image.open(path).convert("RGB"))
        height, width, _ = pixels.shape
        margin = int(FURTHEST_SHIFT * min(height, width))
        padded = np.pad(pixels, ((margin, margin), (margin, margin), (0, 0)), mode="reflect")
        top, left = random.integers(0, 2 * margin + 1, size=2)
        Image.fromarray(padded[top : top + height, left : left + width]).save(path, quality=95)


def simulated(folder: Path, name: str) -> None:
    ends = "train.npz", "test.npz", "attributes.npz", "attribute-rates.csv", "attribute-rates.csv"
    bench = Bench(*(folder / f"{name}-{end}" for end in ends))
    header("Marks", *FIGURES[:2])
    row("None", *cells(bench.figures(fitted(replace(bench.task, marks=None), 0)))[:2])
    row("One image a class", *cells(bench.mean(lambda seed: iter([bench.simulated(seed)]))[0])[:2])
    print(f"\nProbe: {bench.probe():.1f}%.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=["curve", "shift", "simulated"])
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--plot", type=Path)
    parser.add_argument("--round", type=int, default=50, help="Questions between two fits.")
    parser.add_argument("--copy", type=Path)
    parser.add_argument("--set", default="birds")
    arguments = parser.parse_args()
    if arguments.table == "curve":
        curve(arguments.data, arguments.round, arguments.plot)
    elif arguments.table == "shift":
        shift(arguments.data, arguments.copy)
    else:
        simulated(arguments.data, arguments.set)


if __name__ == "__main__":
    main()
