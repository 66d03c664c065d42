"""Finding small defects, from labels alone or with a few clicks, with default settings.

    python benchmarks/inspection.py FOLDER [--normal good] [--clicks 5] [--draws 5]

FOLDER has `train` and `test` splits. `FOLDER-boxes.csv` gives each defect's image, kind and box.
A click is the middle of a training box drawn at random. The test boxes only measure.
"""

import argparse
import csv
import tempfile
import time
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from whytree.data.reading import read_images
from whytree.errors import quietly
from whytree.marks.table import read_marks
from whytree.measure.controls import probe_settings
from whytree.model.explaining import explain
from whytree.model.explanation import contributions_by_concept
from whytree.model.kinds.parts import Parts
from whytree.settings import Settings
from whytree.tasks.evaluate import evaluate
from whytree.tasks.fit import fit, fit_on
from whytree.tasks.save import save
from whytree.tasks.steps.training_set import training_set


def read_boxes(folder):
    """By kind of defect and by image."""
    boxes = defaultdict(lambda: defaultdict(list))
    with open(f"{folder}-boxes.csv") as file:
        for image, kind, *box in list(csv.reader(file))[1:]:
            boxes[kind][folder / image].append(np.array(box, dtype=int))
    return boxes


def drawn_clicks(boxes, train, count, seed):
    random, cells = np.random.default_rng(seed), []
    for kind, own in boxes.items():
        for image in random.permutation([one for one in own if one in train])[:count]:
            x, y = random.choice(own[image]).reshape(2, 2).mean(axis=0)
            cells.append({"image": image, kind: f"yes @ {x:.0f} {y:.0f}"})
    return cells


def as_table(cells, kinds):
    with tempfile.NamedTemporaryFile("w", suffix=".csv") as file:
        writer = csv.DictWriter(file, ["image", *kinds])
        writer.writeheader()
        writer.writerows(cells)
        file.flush()
        return read_marks(file.name)


def first_reasons(fitted, test, boxes):
    """For each defect that is rightly named with a reason: whether that is on it, and its area.

    It is on the defect if its strongest patch comes within half a patch of the defect's box.
    """
    model = fitted.model
    for one in fitted.encode(test).batches(1):
        (found,) = explain(model, one.features, one.ids)
        for label, path in zip(
            found.labels or [found.label], found.paths or [found.path], strict=True
        ):
            cited = {reason.concept for step in path for reason in step.reasons if reason.cited}
            first = next((name for name in contributions_by_concept(path) if name in cited), None)
            if not (defects := boxes.get(label, {}).get(Path(one.sources[0]))):
                continue
            block = first and model.bank.keeping([first]).blocks[0]
            if not isinstance(block, Parts):
                yield np.nan if first is None else 0, np.nan
                continue
            grids = one.features.named[block.feature]
            logits, size = grids[0] @ block.weights[:, 0], grids.sizes[0]
            patch = size / logits.shape[::-1]
            middle = (np.unravel_index(logits.argmax(), logits.shape)[::-1] + np.array(0.5)) * patch
            hits = [((b[:2] - patch <= middle) & (middle <= b[2:] + patch)).all() for b in defects]
            box = np.reshape((block.boxes(one.features)[0][0] or [(0, 0, *size)])[0], (2, 2))
            yield any(hits), np.prod((box[1] - box[0]) / size)


def refit_in_probes(images, settings, model, cells, kinds):
    """The CPU time of a refit after the last click, over that of a probe. Both have their folds."""
    data, seconds = training_set(images, settings, table=as_table(cells, kinds)), []
    for clicks in cells[:-1], cells:
        start = time.process_time()
        # The model holds the last click already, so it lends all but its marks.
        data = data.again(settings, None, as_table(clicks, kinds))
        data = replace(data, previous=model).with_part_tokens()
        fit_on(data)
        seconds.append(time.process_time() - start)
    start = time.process_time()
    fit_on(data.again(probe_settings(settings), None, None))
    return seconds[-1], time.process_time() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=lambda text: Path(text).resolve())
    parser.add_argument("--normal")
    parser.add_argument("--clicks", type=int, default=0, help="for each kind of defect")
    parser.add_argument("--draws", type=int, default=1)
    parser.add_argument("--refit", action="store_true", help="Time a refit after a click.")
    parser.add_argument("-o", "--output", help="Where to keep the last model.")
    options = parser.parse_args()
    images, boxes = read_images(options.folder, training=True), read_boxes(options.folder)
    train, test = set(map(Path, images.split("train").sources)), images.split("test")
    settings, rows = Settings(normal=options.normal), []
    probe = evaluate(fit(images, Settings(method="probe", holdout={"enabled": False})).fitted, test)
    print(f"A linear probe's balanced accuracy: {probe['balanced_accuracy']:.1%}")
    print("draw held-out balanced explained with-reason on-defect box-area")
    for draw in range(options.draws):
        cells = drawn_clicks(boxes, train, options.clicks, draw)
        fitted = fit(images, settings, marks=as_table(cells, boxes) if cells else None).fitted
        model, figures = fitted.model, evaluate(fitted, test)
        hits, areas = np.transpose(list(first_reasons(fitted, test, boxes)))
        accuracies = model.card.held_out.balanced_accuracy, figures["balanced_accuracy"]
        shares = figures["explained"], np.mean(~np.isnan(hits)), np.nanmean(hits)
        rows.append((*accuracies, *shares, np.nanmedian(areas)))
        print(f"{draw:4}", *(f"{one:9.1%}" for one in rows[-1]), model.concepts, flush=True)
        print("    ", *model.bank.needs, *model.card.unfound.items())
    print("mean", *(f"{one:9.1%}" for one in np.mean(rows, axis=0)))
    if options.output:
        save(model, options.output)
    if options.refit:
        refit, probe = refit_in_probes(images, settings, model, cells, boxes)
        print(f"A refit takes {refit:.1f} CPU seconds, or {refit / probe:.1f} probes.")


if __name__ == "__main__":
    with quietly():
        main()
