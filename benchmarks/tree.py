"""The default method's figures, from embeddings, as Markdown tables.

    python benchmarks/tree.py accuracy|decoys|truth|speed|curve --data FOLDER [--sets birds]

FOLDER holds NAME-train.npz, NAME-test.npz and, for a set's own concepts, NAME-concepts.npz.
`decoys` also reads random-phrases.npz. `truth` reads NAME-attributes*.npz and
NAME-attribute-rates.csv. `curve` draws accuracy against NEC to --plot.
"""

import argparse
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from methods import Bench, header, row
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier

from whytree.concepts.candidates import Candidates
from whytree.learn.hierarchy import build_tree
from whytree.measure.accuracy import agreement
from whytree.measure.controls import decoy_share
from whytree.measure.truth import truth
from whytree.model.explanation import explain
from whytree.settings import Settings
from whytree.workflows.concept_labels import concept_labels_for
from whytree.workflows.holdout import quietly_fitted
from whytree.workflows.tasks import build_task

SETS = ("cifar10", "cifar100", "tinyimagenet", "birds", "grocery")
NECS = (3, 5, 10, 20, 30)
CAUTIONS = (0, 0.5, 1, 2, 4)


def sources(bench: Bench) -> Iterator[tuple[str, str]]:
    """The set's own concepts, where it has some, and then the built-in ones."""
    own = bench.folder / f"{bench.name}-concepts.npz"
    if own.exists():
        yield "own", str(own)
    yield "built-in", "builtin"


def accuracy(benches: Iterator[Bench]) -> None:
    header("Set", "Concepts", "Accuracy %", "Probe %", "NEC", "Steps that agree %", "CPU seconds")
    for bench in benches:
        probe, vectors = bench.accuracy(bench.fit("probe")[0]), bench.test.vectors
        for name, source in sources(bench):
            model, seconds = bench.fit("tree", concepts=source)
            agree = agreement(model, vectors, model.predict(vectors))
            figures = 100 * bench.accuracy(model), 100 * probe, model.nec, 100 * agree, seconds
            row(bench.name, name, *(f"{figure:.1f}" for figure in figures))


def decoys(benches: Iterator[Bench]) -> None:
    header("Set", "Concepts", "Decoys %", "Without the describing test %")
    for bench in benches:
        name, source = next(sources(bench))
        task = build_task(bench.train, Settings(concepts=source))
        noise = build_task(bench.train, Settings(concepts=str(bench.folder / "random-phrases.npz")))
        real = task.candidates
        fake = noise.candidates.take(~np.isin(noise.candidates.texts, real.texts))
        count, random = min(len(real), len(fake)), np.random.default_rng(0)
        real, fake = (pool.take(random.permutation(len(pool))[:count]) for pool in (real, fake))
        mixed = Candidates(real.texts + fake.texts, np.vstack([real.vectors, fake.vectors]))
        models = [
            quietly_fitted(replace(task, candidates=mixed), Settings(tree={"describe": describe}))
            for describe in (True, False)
        ]
        row(bench.name, name, *(f"{100 * decoy_share(m, set(fake.texts)):.1f}" for m in models))


def truths(benches: Iterator[Bench]) -> None:
    """The method's constants were chosen on even-numbered classes, so the odd are shown apart."""
    header("Candidates", "tree.caution", "Accuracy %", "Truth", "Truth, odd classes")
    variants = {"no test": {"tree.describe": False}} | {c: {"tree.caution": c} for c in CAUTIONS}
    for bench in benches:
        for source in sorted(bench.folder.glob(f"{bench.name}-attributes*.npz")):
            concepts, rates = concept_labels_for(bench.rates, bench.test)
            odd = np.flatnonzero(bench.test.labels % 2)
            for variant, changes in variants.items():
                model, _ = bench.fit("tree", concepts=str(source), **changes)
                reasons = explain(model, bench.test.vectors, bench.test.names)
                overall = truth(reasons, concepts, rates).truth
                unseen = truth([reasons[i] for i in odd], concepts, rates[odd]).truth
                share = f"{100 * bench.accuracy(model):.1f}"
                row(source.stem, variant, share, f"{overall:.3f}", f"{unseen:.3f}")


def speed(benches: Iterator[Bench]) -> None:
    """Against `cfm`, whose lasso works on a few columns at a time, and against plain liblinear."""
    header("Set", "Fit", "CPU seconds", "Times the tree method's")
    for bench in benches:
        _, source = next(sources(bench))
        adam = bench.fit("cfm", concepts=source, **{"selection.selector": "random"})[1]
        seconds = {method: bench.fit(method, concepts=source)[1] for method in ("tree", "cfm")}
        seconds["liblinear and Adam"] = liblinear_seconds(bench, source) + adam
        for name, taken in seconds.items():
            row(bench.name, name, f"{taken:.1f}", f"{taken / seconds['tree']:.1f}")


def liblinear_seconds(bench: Bench, source: str) -> float:
    """The paper's selection: at each node, a lasso for each branch over the node's candidates."""
    settings = Settings(method="cfm", concepts=source)
    task = build_task(bench.train, settings)
    tree, started = build_tree(task, settings), time.process_time()
    for node, branch_of in enumerate(tree.branch_of):
        branches = branch_of[task.labels]
        concepts = task.candidates.vectors[task.candidates.open_to(tree.classes_at(node))]
        lasso = LogisticRegression(C=10, l1_ratio=1, solver="liblinear", random_state=0)
        scores = task.vectors[branches >= 0] @ concepts.T
        OneVsRestClassifier(lasso).fit(scores, branches[branches >= 0])
    return time.process_time() - started


def curve(benches: Iterator[Bench], plot: Path) -> None:
    """`flat` is the tree method with one node, which shows what the tree itself costs."""
    header("Set", "Model", *(f"NEC {nec}" for nec in NECS))
    results = {}
    for bench in benches:
        _, source = next(sources(bench))
        flat = {"method": "tree", "nodes": 1}
        models = {"tree": {"method": "tree"}, "flat": flat, "cfm": {"method": "cfm"}}
        lines = {}
        for name, changes in models.items():
            fits = (bench.fit(concepts=source, nec=nec, **changes)[0] for nec in NECS)
            lines[name] = [(model.nec, 100 * bench.accuracy(model)) for model in fits]
            row(bench.name, name, *(f"{share:.1f} ({nec:.1f})" for nec, share in lines[name]))
        results[bench.name] = lines, 100 * bench.accuracy(bench.fit("probe")[0])
    draw(results, plot)


def draw(
    results: dict[str, tuple[dict[str, list[tuple[float, float]]], float]], plot: Path
) -> None:
    figure = Figure(figsize=(4.4 * len(results), 3.4), layout="constrained")
    panels = figure.subplots(1, len(results), squeeze=False)[0]
    for panel, (name, (lines, probe)) in zip(panels, results.items(), strict=True):
        for (label, points), marker in zip(lines.items(), "os^", strict=True):
            panel.plot(*zip(*points, strict=True), marker=marker, label=label)
        panel.axhline(probe, color="grey", linestyle="--", label="linear probe")
        panel.set(title=name, xscale="log", xlabel="Concepts per class (NEC)")
        panel.set_xticks(NECS, map(str, NECS))
        panel.minorticks_off()
        panel.spines[["top", "right"]].set_visible(False)
    panels[0].set_ylabel("Test accuracy (%)")
    panels[0].legend(frameon=False, loc="lower right")
    figure.savefig(plot, dpi=130)


def main() -> None:
    tables = {"accuracy": accuracy, "decoys": decoys, "truth": truths, "speed": speed}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("table", choices=[*tables, "curve"])
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--sets", nargs="+", default=SETS)
    parser.add_argument("--plot", type=Path, default=Path("accuracy-by-nec.png"))
    arguments = parser.parse_args()
    benches = (Bench(arguments.data, name, shots=None) for name in arguments.sets)
    if arguments.table == "curve":
        curve(benches, arguments.plot)
    else:
        tables[arguments.table](benches)


if __name__ == "__main__":
    main()
