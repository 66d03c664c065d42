"""The built-in vocabulary's accuracy, and contact sheets on which to judge its reasons.

    python benchmarks/vocabulary.py TRAIN TEST [--sheets FOLDER]

TRAIN and TEST are folders of photos or embedding files. With `--sheets`, FOLDER gets 40 test
photos beside their main reasons, the model, and marks.csv with a "?" for each reason. Replace each
with yes or no, and then this gives truth:

    whytree evaluate FOLDER/model.whytree TEST --marks FOLDER/marks.csv
"""

import argparse
import csv
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image, ImageOps

import whytree
from whytree.model.explanation import Explanation

JUDGED = 40
ROWS, COLUMNS = 4, 5


def draw_sheet(explanations: Sequence[Explanation], path: Path) -> None:
    figure = Figure(figsize=(3 * COLUMNS, 3.7 * ROWS), layout="constrained")
    panels = figure.subplots(ROWS, COLUMNS).ravel()
    for panel in panels:
        panel.set_axis_off()
    for panel, explanation in zip(panels, explanations, strict=False):
        with Image.open(explanation.id) as photo:
            panel.imshow(ImageOps.exif_transpose(photo).convert("RGB"))
        reasons = [
            reason.concept if reason.seen else f"resembles {reason.concept}"
            for reason in explanation.main_reasons()
        ]
        panel.set_title("\n".join([f"[{explanation.label}]", *reasons]), loc="left")
    figure.savefig(path, dpi=110)


def write_blank_marks(explanations: Sequence[Explanation], path: Path) -> None:
    rows = [
        {"image": Path(one.id).resolve()} | {reason.concept: "?" for reason in one.main_reasons()}
        for one in explanations
    ]
    with path.open("w", newline="", encoding="utf-8") as stream:
        writer = csv.DictWriter(stream, list(dict.fromkeys(key for row in rows for key in row)))
        writer.writeheader()
        writer.writerows(rows)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("train", type=Path)
    parser.add_argument("test", type=Path)
    parser.add_argument("--sheets", type=Path)
    arguments = parser.parse_args()

    model = whytree.ConceptFlowClassifier(settings={"holdout.enabled": False}).fit(arguments.train)
    explanations, figures = model.explain(arguments.test), model.evaluate(arguments.test)
    print(
        f"{figures['accuracy']:.1%} right, "
        f"{figures['right_and_explained']:.1%} right and explained,"
        f" {np.mean([len(one.main_reasons()) for one in explanations]):.2f} main reasons an image."
    )
    if folder := arguments.sheets:
        drawn = np.random.default_rng(0).permutation(len(explanations))[:JUDGED]
        judged = [explanations[row] for row in sorted(drawn)]
        model.save(folder / "model.whytree")
        write_blank_marks(judged, folder / "marks.csv")
        for number, start in enumerate(range(0, len(judged), ROWS * COLUMNS), 1):
            draw_sheet(judged[start : start + ROWS * COLUMNS], folder / f"sheet-{number}.png")


if __name__ == "__main__":
    main()
