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
from functools import partial
from pathlib import Path

from whytree.errors import quietly
from whytree.marks.matching import match
from whytree.marks.table import read_marks
from whytree.measure.controls import probe_settings
from whytree.model.model import Model
from whytree.settings import Settings
from whytree.tasks.fit import fit_task, read_for_fit
from whytree.tasks.steps.problem import build_task
from whytree.tasks.teach import Teaching
from whytree.tasks.teaching.history import Action, Change, History
from whytree.web.teaching import GRID

GRIDS_IN_A_ROUND = 6


def probe(teaching: Teaching, settings: Settings) -> Model:
    own = probe_settings(settings)
    return fit_task(build_task(teaching.training, own), teaching.training, own, None)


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
        teaching = Teaching(images, Path(folder, "marks.csv"), history, settings, None)
        teaching.encode()
        book, images = teaching.book, teaching.training.images
        known = match(read_marks(options.marks), images).on(images)
        says_yes = dict(zip(known.concepts, known.values.T > 0.5, strict=True))
        model, ratios = teaching.up_to_date(None, book.table), []
        print("marks  next grid  refit  probe  ratio  held-out accuracy")
        for number in range(1, options.rounds + 1):
            start = time.process_time()
            for _ in range(GRIDS_IN_A_ROUND):
                cells = (
                    Change(images.keys[row], concept, "", "yes" if says_yes[concept][row] else "no")
                    for row, concept, *_ in teaching.questions(model, GRID)
                )
                book.take(Action(cells=tuple(cells)))
            grid = (time.process_time() - start) / GRIDS_IN_A_ROUND
            refit, model = timed(partial(teaching.up_to_date, model, book.table))
            plain, _ = timed(partial(probe, teaching, settings))
            ratios.append(refit / plain)
            print(
                f"{number * GRIDS_IN_A_ROUND * GRID:5}  {grid:8.2f}s  {refit:4.2f}s  {plain:4.2f}s"
                f"  {ratios[-1]:5.2f}  {model.card.held_out and model.card.held_out.accuracy:.1%}"
            )
    print(f"Median ratio: {statistics.median(ratios):.2f}")


if __name__ == "__main__":
    main()
