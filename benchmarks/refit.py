"""The CPU time that the teaching app takes to refit, against fitting a linear probe with its folds.

    python benchmarks/refit.py DATA MARKS.csv --concepts CONCEPTS.txt

MARKS.csv stands in for the person: it answers the grids that the app asks. After each round, a
refit and a probe are timed in turn, on images that are already encoded.
"""

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from whytree.errors import quietly
from whytree.marks.matching import match
from whytree.marks.table import read_marks
from whytree.measure.controls import probe_settings
from whytree.model.model import Model
from whytree.settings import Settings
from whytree.tasks.fit import fit_on, read_for_fit
from whytree.tasks.teaching.history import Action, History
from whytree.tasks.teaching.marks_file import MarksFile
from whytree.tasks.teaching.questions import GRID, teaching_grid
from whytree.tasks.teaching.refitter import Refitter
from whytree.tasks.teaching.snapshot import Snapshot

GRIDS_IN_A_ROUND = 6


def probe(refitter: Refitter, settings: Settings) -> Model:
    own = probe_settings(settings)
    return fit_on(replace(refitter.training, settings=own, previous=None, marks=None))


def timed(work: Callable[[], Model]) -> tuple[float, Model]:
    start = time.process_time()
    model = work()
    return time.process_time() - start, model


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("marks", type=Path, help="every concept, marked on every training image")
    parser.add_argument("--concepts", required=True)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    settings = Settings(concepts=(options.concepts,))
    with tempfile.TemporaryDirectory() as folder, quietly():
        history = History(Path(folder, "history.jsonl"), afresh=True)
        images = read_for_fit(options.data, settings, None)
        table = Path(folder, "marks.csv")
        refitter = Refitter(images, settings, None, read_marks(table, missing_ok=True))
        marks_file = MarksFile(table, refitter.pictures, history, None)
        images = refitter.training.images
        known = match(read_marks(options.marks), images).on(images)
        says_yes = dict(zip(known.concepts, known.values.T > 0.5, strict=True))
        model, ratios = refitter.first_model(None, marks_file.table), []
        print("marks  next grid  refit  probe  ratio  held-out accuracy")
        for number in range(1, options.rounds + 1):
            start = time.process_time()
            for _ in range(GRIDS_IN_A_ROUND):
                answers = (
                    one._replace(answer="yes" if says_yes[one.concept][one.picture] else "no")
                    for one in teaching_grid(Snapshot(model, refitter, marks_file))
                )
                marks_file.take(Action(cells=marks_file.changes(answers)))
            grid = (time.process_time() - start) / GRIDS_IN_A_ROUND
            refit, model = timed(partial(refitter.refitted, model, marks_file.table))
            plain, _ = timed(partial(probe, refitter, settings))
            ratios.append(refit / plain)
            print(
                f"{number * GRIDS_IN_A_ROUND * GRID:5}  {grid:8.2f}s  {refit:4.2f}s  {plain:4.2f}s"
                f"  {ratios[-1]:5.2f}  {model.card.held_out and model.card.held_out.accuracy:.1%}"
            )
    print(f"Median ratio: {statistics.median(ratios):.2f}")


if __name__ == "__main__":
    main()
