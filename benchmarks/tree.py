"""The default method's figures, from embeddings, as Markdown tables.

    python benchmarks/tree.py accuracy|shots|decoys|truth|speed --data FOLDER [--sets birds]

FOLDER holds NAME-train.npz, NAME-test.npz and, for a set's own list, NAME-concepts.npz. A set
without one, or any under `--builtin`, gets the built-in vocabulary. `decoys` also reads
random-phrases.npz, and `truth` NAME-attributes.npz and NAME-attribute-rates.csv.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from methods import Bench, header, row
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier

from whytree.learn.hierarchy import build_tree
from whytree.marks.matching import match
from whytree.marks.table import read_marks
from whytree.measure.controls import decoy_share, share_of_main_reasons
from whytree.measure.decoys import Decoys
from whytree.measure.efficiency import unexplained_share
from whytree.measure.truth import truth_of
from whytree.model.decoding import Decoding, decode
from whytree.settings.parsing import updated
from whytree.tasks.steps.holdout import quietly_fitted

SETS = ("cifar10", "cifar100", "tinyimagenet", "birds", "grocery")
SHOTS = (1, 2, 4)
SEEDS = (0, 1, 2)
PURE = {"tree.overall_look": False}


def accuracy(benches: Iterator[Bench]) -> None:
    header(
        *("Set", "Own list", "Probe %", "Right %", "Right and explained %", "Reasons alone %"),
        *("Carried by the look %", "NEC"),
    )
    for bench in benches:
        (task, settings), test = bench.task(), bench.test
        model = quietly_fitted(task, settings)
        probe = quietly_fitted(task, updated(settings, {"method": "probe"}))
        decoded = decode(model, test.features, Decoding())
        right, alone = (decoded.labels == test.labels), decoded.reasons_scores.argmax(axis=1)
        shares = right, right & decoded.explained, alone == test.labels
        percents = (100 * one.mean() for one in (*shares, unexplained_share(model, test.features)))
        figures = bench.accuracy(probe), *percents, model.nec
        row(bench.name, bench.has_own_list, *(f"{figure:.1f}" for figure in figures))


def shots(benches: Iterator[Bench]) -> None:
    """Means over draws of the training images."""
    header("Set", "Images a class", "Accuracy %", "Without class names %", "Probe %")
    for whole in benches:
        for count in SHOTS:
            found = []
            for seed in SEEDS:
                bench = Bench(whole.folder, whole.name, count, seed, not whole.has_own_list)
                nameless = bench.fit("tree", **{"tree.class_names": False})
                fits = bench.fit("tree"), nameless, bench.fit("probe")
                found.append([bench.accuracy(model) for model, _ in fits])
            row(whole.name, count, *(f"{mean:.1f}" for mean in np.mean(found, axis=0)))


def decoys(benches: Iterator[Bench]) -> None:
    """The mix of `whytree audit`, with the folder's random phrases as its decoys."""
    header("Set", "Describing test", "Decoys % of pairs", "Decoys % of main reasons")
    for bench in benches:
        task, settings = bench.task()
        random = bench.task(concepts=str(bench.folder / "random-phrases.npz"))[0].candidates
        random = random.without(task.candidates.texts)
        encode = None if bench.has_own_list else bench.train.encoder.encode_texts
        for describe, seeds in ((True, SEEDS), (False, SEEDS[:1])):
            found = []
            for seed in seeds:
                drawn = random.take(np.random.default_rng(seed).permutation(len(random)))
                mix, changed = Decoys.of(task, drawn, seed, encode), {"tree.describe": describe}
                model = quietly_fitted(mix.mixed(seed), updated(settings, changed | PURE))
                fake, images = set(mix.fake.candidates.texts), bench.test.features
                found.append([decoy_share(model, fake), share_of_main_reasons(model, fake, images)])
            row(bench.name, describe, *(f"{100 * mean:.1f}" for mean in np.mean(found, axis=0)))


def truth(benches: Iterator[Bench]) -> None:
    """The method's constants were chosen on even-numbered classes, so the odd are shown apart."""
    header("Set", "Settings", "Reasons alone %", "Truth", "Truth, odd classes")
    for bench in benches:
        parts = bench.test, bench.test.take(np.flatnonzero(bench.test.labels % 2))
        marks = match(read_marks(bench.rates), bench.test).on(bench.test)
        of_parts = marks, marks.take(np.flatnonzero(bench.test.labels % 2))
        for changes in ({"tree.describe": False}, {}):
            model, _ = bench.fit(
                "tree", concepts=str(bench.file("attributes.npz")), **changes | PURE
            )
            truths = (truth_of(model, *pair)["truth"] for pair in zip(parts, of_parts, strict=True))
            row(bench.name, changes, f"{bench.accuracy(model):.1f}", *(f"{t:.3f}" for t in truths))


def speed(benches: Iterator[Bench]) -> None:
    """The whole command, with its held-out fits, against the paper's recipe with none."""
    header("Set", "`whytree fit`, seconds", "The paper's recipe, seconds", "Ratio")
    for bench in benches:
        ours, theirs = np.median([command_seconds(bench) for _ in SEEDS]), paper_seconds(bench)
        row(bench.name, f"{ours:.1f}", f"{theirs:.0f}", f"{theirs / ours:.1f}")


def command_seconds(bench: Bench) -> float:
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "whytree", "fit", bench.file("train.npz")]
        command += ["--concepts", *bench.settings.concepts, "-o", Path(folder, "m.whytree")]
        started = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True)
        return time.perf_counter() - started


def paper_seconds(bench: Bench) -> float:
    """At each node a lasso for each branch, then Adam. Both use one core, so this is CPU time."""
    task, settings = bench.task(method="cfm")
    tree, started = build_tree(task, settings), time.thread_time()
    for node, branch_of in enumerate(tree.branch_of):
        branches = branch_of[task.labels]
        concepts = task.candidates.vectors[task.candidates.open_to(tree.classes_at(node))]
        lasso = LogisticRegression(C=10, l1_ratio=1, solver="liblinear", random_state=0)
        scores = task.vectors[branches >= 0] @ concepts.T
        OneVsRestClassifier(lasso).fit(scores, branches[branches >= 0])
    selecting = time.thread_time() - started
    return selecting + bench.fit("cfm", **{"selection.selector": "random"})[1]


def main() -> None:
    tables = {table.__name__: table for table in (accuracy, shots, decoys, truth, speed)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("table", choices=tables)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--sets", nargs="+", default=SETS)
    parser.add_argument("--builtin", action="store_true")
    asked = parser.parse_args()
    tables[asked.table](Bench(asked.data, name, builtin=asked.builtin) for name in asked.sets)


if __name__ == "__main__":
    main()
