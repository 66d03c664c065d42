"""What marks buy, as Markdown tables. Every figure is a mean of three seeds, on test images.

    python benchmarks/teaching.py curve --data FOLDER [--plot FILE.png] [--held-out]
    python benchmarks/teaching.py simulated --data FOLDER --set birds

For `curve`, FOLDER holds train/, test/, concepts.txt, test-marks.csv, and train-marks.csv, which
answers for the person. `--held-out` measures on a third of train/ instead, to choose settings by.
For `simulated`, FOLDER holds NAME-train.npz, NAME-test.npz, NAME-attributes.npz and
NAME-attribute-rates.csv, and one image of each class gets marks drawn from its class's rates.
"""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from methods import header, row
from PIL import Image

from whytree.arrays import Bools, Floats
from whytree.concepts.words import colours_in
from whytree.data.features import EMBEDDING
from whytree.data.reading import read_images
from whytree.encode.embed import encode
from whytree.learn.task import Task
from whytree.marks.marks import Marks
from whytree.marks.matching import match
from whytree.marks.table import read_marks
from whytree.measure.accuracy import auc
from whytree.measure.controls import probe_settings
from whytree.measure.truth import Citations, truth_against
from whytree.model.model import Model
from whytree.settings import Settings
from whytree.tasks.ask import next_questions
from whytree.tasks.steps.holdout import quietly_fitted
from whytree.tasks.steps.learning_task import build_task
from whytree.tasks.steps.training_set import training_set

SEEDS = (0, 1, 2)
COUNTS, ROUND = (100, 250, 500, 1000), 50
GREY_PICTURES = 50
FIGURES = (
    *("Accuracy", "Truth", "Class table's", "Named reasons", "Seen where there"),
    *("Seen where missing", "AUC within a class", "Grey cites a colour"),
)


class Bench:
    """A task that has every mark, and the test images with theirs."""

    def __init__(self, paths: list[Path], *, held_out: bool = False) -> None:
        train, test, concepts, marks, test_marks = paths
        settings = Settings(concepts=str(concepts))
        images = read_images(train, training=True)
        data = training_set(images, settings, table=read_marks(marks)).with_part_tokens()
        task = build_task(data)
        needs = list(data.images.features.named)
        if held_out:
            is_held = np.arange(len(task.labels)) % 3 == 0
            self.task, self.test = task.take(~is_held), data.images.take(is_held)
            self.truth = task.marks.take(is_held)
        else:
            self.task = task
            self.test = encode(data.encoder, read_images(test), needs).of_classes(task.classes)
            self.truth = match(read_marks(test_marks), self.test).on(self.test)
        self.marks, self.grey = self.task.marks.of_concepts(task.candidates.texts), None
        if sources := self.test.sources:
            some = sources[:: max(len(sources) // GREY_PICTURES, 1)]
            pictures = [Image.open(source).convert("L") for source in some]
            self.grey = data.encoder.encode(pictures, [EMBEDDING, *needs])

    def knowing(self, answered: Bools) -> Task:
        return replace(self.task, marks=self.marks.only(answered))

    def accuracy(self, model: Model) -> float:
        return float((model.predict(self.test.features) == self.test.labels).mean())

    def figures(self, model: Model) -> Floats:
        """As in `FIGURES`. A reason is named if the marks have a column for it."""
        marks, labels = self.truth.of_concepts(model.concepts), self.test.labels
        pairs = zip(model.concept_scores(self.test.features).T, marks.values.T, strict=True)
        aucs = [one for pair in pairs if (one := auc(*pair, within=labels)) is not None]
        found = truth_against(Citations.of([(model, self.test.features)], labels), self.truth)
        figures = (
            *(self.accuracy(model), found["truth"], found["truth_of_class_table"]),
            found["truth_reasons"] / len(labels),
            *(found["seen_where_there"], found["seen_where_missing"]),
            *(np.mean(aucs) if aucs else None, self.citing_a_colour(model)),
        )
        return np.array(figures, dtype=float)

    def citing_a_colour(self, model: Model) -> float | None:
        """The share of grey pictures in which any concept that names a colour is seen."""
        if self.grey is None:
            return None
        said = Citations.of([(model, self.grey)], np.zeros(len(self.grey), dtype=int))
        is_colour = np.array([bool(colours_in(name)) for name in said.concepts], dtype=bool)
        return float(said.seen[:, is_colour].any(axis=1).mean())

    def asked(self, seed: int) -> Iterator[Model]:
        """The model after each of `COUNTS` answers, refitted after each round of questions."""
        answered = np.zeros(self.marks.values.shape, dtype=bool)
        model = fitted(self.knowing(answered), seed)
        for count in COUNTS:
            while answered.sum() < count:
                for one in next_questions(self.knowing(answered), model, ROUND, seed=seed):
                    answered[one.picture, self.marks.concepts.index(one.concept)] = True
                model = fitted(self.knowing(answered), seed)
            yield model

    def at_random(self, seed: int, count: int) -> Model:
        shape = self.marks.values.shape
        places = np.random.default_rng(seed).permutation(np.prod(shape)).reshape(shape)
        return fitted(self.knowing(places < count), seed)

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


def show(title: object, runs: list[Floats] | Floats) -> None:
    row(title, *(f"{figure:.3f}" for figure in np.mean(runs, axis=0)))


def curve(folder: Path, plot: Path | None, *, held_out: bool) -> None:
    names = "train", "test", "concepts.txt", "train-marks.csv", "test-marks.csv"
    bench = Bench([folder / name for name in names], held_out=held_out)
    asked = np.array([[bench.figures(model) for model in bench.asked(seed)] for seed in SEEDS])
    header("Answers", *FIGURES)
    for count, runs in zip(COUNTS, asked.swapaxes(0, 1), strict=True):
        show(count, runs)
    for seed, figures in zip(SEEDS, asked[:, COUNTS.index(500)], strict=True):
        show(f"500, seed {seed}", [figures])
    show("500 at random", [bench.figures(bench.at_random(seed, 500)) for seed in SEEDS])
    show(f"All {bench.marks.known.sum():,}", [bench.figures(fitted(bench.task, 0))])
    print(f"\nProbe: {bench.probe():.3f}.")
    if plot is not None:
        draw(plot, dict(zip(FIGURES, asked.mean(axis=0).T, strict=True)))


def draw(path: Path, curves: dict[str, Floats]) -> None:
    figure = Figure(figsize=(8, 3), layout="constrained")
    for axes, (ours, other) in zip(
        figure.subplots(1, 2), (FIGURES[1:3], FIGURES[4:6]), strict=True
    ):
        axes.plot(COUNTS, curves[ours], "o-", color="#0072b2", label=ours, ms=4)
        axes.plot(COUNTS, curves[other], "x:", color="#d55e00", label=other, ms=6)
        axes.set(xlabel="Answers", xticks=COUNTS, ylim=(None, 1))
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(axis="y", alpha=0.25)
        axes.legend(frameon=False)
    figure.savefig(path, dpi=110)


def simulated(folder: Path, name: str) -> None:
    ends = "train.npz", "test.npz", "attributes.npz", "attribute-rates.csv", "attribute-rates.csv"
    bench = Bench([folder / f"{name}-{end}" for end in ends])
    header("Marks", *FIGURES[:4])
    show("None", [bench.figures(fitted(replace(bench.task, marks=None), 0))[:4]])
    show("One image a class", [bench.figures(bench.simulated(seed))[:4] for seed in SEEDS])
    print(f"\nProbe: {bench.probe():.3f}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=["curve", "simulated"])
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--plot", type=Path)
    parser.add_argument("--held-out", action="store_true")
    parser.add_argument("--set", default="birds")
    arguments = parser.parse_args()
    if arguments.table == "curve":
        curve(arguments.data, arguments.plot, held_out=arguments.held_out)
    else:
        simulated(arguments.data, arguments.set)


if __name__ == "__main__":
    main()
