"""Leaks, copies, unfamiliar images, conformal sets and the decoy test, as Markdown tables.

    python benchmarks/trust.py leak|copies --photos FOLDER [FOLDER ...]
    python benchmarks/trust.py merges|unfamiliar|coverage --data FOLDER [--sets birds]
    python benchmarks/trust.py decoys --data FOLDER
    python benchmarks/trust.py scale

A photo FOLDER holds train/ and test/, with a folder for each class. The data FOLDER holds
NAME-train.npz and NAME-test.npz.
"""

import argparse
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from PIL import Image, ImageEnhance, ImageOps
from sklearn.linear_model import RidgeClassifier

import whytree
from whytree.arrays import Floats, Ints, unit_rows
from whytree.data.embeddings import read_image_embeddings
from whytree.data.features import Features
from whytree.data.image_set import ImageSet
from whytree.encode.encoder import Encoder
from whytree.measure.copies import look_alikes
from whytree.measure.folds import group_folds
from whytree.measure.leaks import find_copies, overlap
from whytree.measure.thumbnails import read_pictures
from whytree.model.familiarity import Familiarity
from whytree.settings import HoldoutSettings

SETS = ("cifar10", "cifar100", "tinyimagenet", "birds", "grocery")
PHOTOS, LABELLINGS, LEVEL, OUTLIERS = 18, 30, 0.95, 50
VIEWS = {
    "resized": lambda i: i.resize((i.width * 3 // 4, i.height * 3 // 4)),
    "cropped": lambda i: i.crop(
        (i.width // 20, i.height // 30, i.width - i.width // 30, i.height - i.height // 20)
    ),
    "flipped": ImageOps.mirror,
    "turned": lambda i: i.rotate(4, Image.Resampling.BILINEAR),
    "brightened": lambda i: ImageEnhance.Brightness(i).enhance(1.12),
}
LISTS = {
    "20 that suit CIFAR-10": "fixed wings and jet engines, a runway or open sky, four wheels and "
    "a windscreen, a cargo trailer, a hull in the water, masts and a deck, feathers, a pointed "
    "beak, whiskers and pointed ears, soft fur, antlers, slender legs in a forest, a wet nose and "
    "floppy ears, a collar, moist green skin, bulging eyes, a mane and hooves, a saddle, "
    "headlights, a tall cab",
    "20 about steel": "a network of fine cracks, dark elongated inclusions, irregular dark "
    "patches, small pits, rolled-in scale, long bright scratches, a smooth grey surface, a rough "
    "texture, parallel lines, rust spots, a metallic sheen, mottled shading, a grainy surface, "
    "thin streaks, blurred blotches, deep grooves, flaking layers, a matte finish, tiny holes, "
    "wavy ridges",
}
"""Model-written phrases."""


def saved_views(folder: Path, into: Path) -> tuple[list[Path], np.ndarray]:
    """Some training photos, and a (photos, views) table of the files of their views."""
    paths = sorted(folder.glob("train/*/*"))
    paths = paths[:: len(paths) // PHOTOS][:PHOTOS]
    files = np.array([[into / f"{n}-{view}.jpg" for view in VIEWS] for n in range(PHOTOS)])
    for path, targets in zip(paths, files, strict=True):
        for view, target in zip(VIEWS.values(), targets, strict=True):
            view(Image.open(path).convert("RGB")).save(target, quality=75)
    return paths, files


def leak(folders: list[Path], scratch: Path) -> None:
    """Three views of each photo, under labels that mean nothing. Chance is 33%."""
    header("Photos", "Groups found", "Held out singly %", "Held out by group %")
    for folder in folders:
        files = list(saved_views(folder, scratch)[1][:, [0, 1, 3]].ravel())
        vectors, thumbnails = Encoder().encode_images(files), read_pictures(files)[0]
        singly, grouped = [], []
        for seed in range(LABELLINGS):
            labels = np.repeat(np.random.default_rng(seed).permutation(PHOTOS) % 3, 3)
            groups = look_alikes(vectors, labels, thumbnails)
            singly.append(held_out_accuracy(vectors, labels, np.arange(len(labels))))
            grouped.append(held_out_accuracy(vectors, labels, groups))
        row(folder.name, groups.max() + 1, percent(singly), percent(grouped))


def held_out_accuracy(vectors: Floats, labels: Ints, groups: Ints) -> float:
    correct = [
        RidgeClassifier(0.01).fit(vectors[~held], labels[~held]).predict(vectors[held])
        == labels[held]
        for held in group_folds(labels, groups, HoldoutSettings(), 0)
    ]
    return float(np.concatenate(correct).mean())


def copies(folders: list[Path], scratch: Path) -> None:
    """Views of training photos, and the test photos. Random vectors leave it all to the pixels."""
    header("Photos", "Views grouped %", "Others grouped", "Views known %", "Test known")
    for folder in folders:
        originals, files = saved_views(folder, scratch)
        train, test = (sorted(folder.glob(f"{split}/*/*")) for split in ("train", "test"))
        paths, n, n_views = [*train, *files.ravel(), *test], len(train), files.size
        origins = [*train, *np.repeat(originals, len(VIEWS)), *test]
        vectors = unit_rows(np.random.default_rng(0).normal(size=(len(paths), 64)))
        images = ImageSet.of_pictures(paths).labelled([path.parent.name for path in origins])
        images = replace(images, encoded=Features(vectors))
        source = np.repeat([train.index(path) for path in originals], len(VIEWS))
        groups = find_copies(images.take(slice(n + n_views)))[0]
        model = SimpleNamespace(provenance=find_copies(images.take(slice(n)))[2])
        known = overlap(model, images.take(slice(n, None))).trained_on
        row(
            folder.name,
            percent(groups[n:] == groups[source]),
            f"{n - len(set(groups[:n]))} of {n}",
            percent(known[:n_views]),
            f"{known[n_views:].sum()} of {len(test)}",
        )


def merges(data: Path, sets: list[str]) -> None:
    header("Set", "Images", "Taken for copies", "Largest group")
    for name in sets:
        train = read_image_embeddings(data / f"{name}-train.npz")
        sizes = np.bincount(look_alikes(train.vectors, train.labels))
        row(name, len(train), (sizes - 1).sum(), sizes.max())


def unfamiliar(data: Path, sets: list[str]) -> None:
    """Each fifth of the classes is left out in turn. A cell is "caught % at false alarms %"."""
    columns = "`unfamiliar`", "Given their kind", "Given another kind"
    header("Set", *columns, "Its score at 5%", "Nearest image", "Nearest mean")
    for name in sets:
        train, test = (
            read_image_embeddings(data / f"{name}-{split}.npz") for split in ("train", "test")
        )
        groups, rates = look_alikes(train.vectors, train.labels), []
        for left_out in np.array_split(np.random.default_rng(0).permutation(len(train.classes)), 5):
            kept, known = ~np.isin(train.labels, left_out), ~np.isin(test.labels, left_out)
            labels = np.unique(train.labels[kept], return_inverse=True)[1]
            plain = Familiarity.of(train.vectors[kept], labels, groups[kept])
            # "None of these" images come from one class; another shows if they help with others.
            given = train.vectors[train.labels == left_out[0]][:OUTLIERS]
            sharpened = Familiarity.of(train.vectors[kept], labels, groups[kept], given)
            same = test.labels == left_out[0]
            sharper = sharpened.unfamiliar(test.vectors)
            flags = [(plain.unfamiliar(test.vectors), ~known)]
            flags += [(sharper, same), (sharper, ~known & ~same)]
            by_centroid = (test.vectors @ plain.centroids.T).max(axis=1)
            by_image = (test.vectors @ train.vectors[kept].T).max(axis=1)
            for scores in (plain.neighbours.likeness(test.vectors)[0], by_image, by_centroid):
                flags.append((scores < np.quantile(scores[known], 0.05), ~known))
            rates.append(
                [(f[rows].mean() if rows.any() else np.nan, f[known].mean()) for f, rows in flags]
            )
        means = 100 * np.mean(rates, axis=0)
        row(name, *("" if np.isnan(hit) else f"{hit:.0f} at {false:.1f}" for hit, false in means))


def coverage(data: Path, name: str, method: str, seed: int, cats: int | None) -> dict:
    """With `cats`, CIFAR-10's cats are cut to that many, drawn by the seed."""
    train = read_image_embeddings(data / f"{name}-train.npz")
    labels = np.array(train.label_names)
    of_cats = np.random.default_rng(seed).permutation(np.flatnonzero(labels == "cat"))
    kept = np.setdiff1d(np.arange(len(labels)), of_cats[cats:] if cats else [])
    classifier = whytree.ConceptFlowClassifier(
        method, backbone=train.backbone, random_state=seed, settings={"holdout.probe": False}
    )
    classifier.fit(train.vectors[kept], labels[kept])
    return classifier.evaluate(data / f"{name}-test.npz", coverage=LEVEL)


def coverages(data: Path, sets: list[str], method: str, seeds: int) -> None:
    """Means over seeds, since the level is promised on average over fits."""
    columns = "Coverage %", "Reviewed %", "Right, of the rest %", "One class"
    header("Set", *columns, "Covered %", "In the worst fit %", "Wrongly passed %")
    cases = [(name, None) for name in sets] + [("cifar10", 40)] * ("cifar10" in sets)
    for name, cats in cases:
        results = [coverage(data, name, method, seed, cats) for seed in range(seeds)]
        covered = {
            label: [result["coverage_per_class"][label] for result in results]
            for label in results[0]["coverage_per_class"]
        }
        shown = "cat" if cats else min(covered, key=lambda label: np.mean(covered[label]))
        overall = ("coverage", "reviewed", "accuracy_unreviewed")
        row(
            f"{name}, {cats} cats" if cats else name,
            *(percent([result[key] for result in results]) for key in overall),
            shown,
            percent(covered[shown]),
            percent(min(covered[shown])),
            percent([result["wrongly_passed_per_class"][shown] for result in results]),
        )


def decoys(data: Path) -> None:
    """On CIFAR-10, with 40 images a class. A cell is "decoy_reasons % (decoy_share %)"."""
    methods = {"`tree`": ("tree", None), "`--nec 3`": ("tree", 3)}
    methods |= {f"`{name}`": (name, None) for name in ("cbm", "pcbm")}
    header("Phrases", *methods)
    train, test = (data / f"cifar10-{split}.npz" for split in ("train", "test"))
    for title, phrases in LISTS.items():
        cells = []
        for method, nec in methods.values():
            options = {"phrases": phrases.split(", "), "settings": {"holdout.enabled": False}}
            classifier = whytree.ConceptFlowClassifier(method, nec=nec, shots=40, **options)
            result = classifier.fit(train).audit(train, test, resamples=0)
            cells.append(f"{100 * result['decoy_reasons']:.0f} ({100 * result['decoy_share']:.0f})")
        row(title, *cells)


def scale() -> None:
    """Made-up vectors in 100 classes, a tenth of them copies. For all pairs the ratio is 16."""
    header("Images", "Copies found %", "CPU seconds", "Times the first")
    rng, first = np.random.default_rng(0), None
    for count in (25_000, 100_000):
        noise = unit_rows(rng.standard_normal((count, 768), dtype=np.float32))
        vectors = unit_rows(noise[np.arange(count) % 100] + noise[::-1])
        tenth = count // 10
        vectors[-tenth:] = unit_rows(vectors[:tenth] + 0.2 * noise[tenth : 2 * tenth])
        started = time.process_time()
        groups = look_alikes(vectors)
        seconds = time.process_time() - started
        first = first or seconds
        found = percent(groups[-tenth:] == groups[:tenth])
        row(f"{count:,}", found, f"{seconds:.0f}", f"{seconds / first:.1f}")


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*columns: str) -> None:
    row(*columns)
    row(*["---"] * len(columns))


def percent(shares: object) -> str:
    return f"{100 * np.mean(shares):.1f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    tables = ("leak", "copies", "merges", "unfamiliar", "coverage", "decoys", "scale")
    parser.add_argument("table", choices=tables)
    parser.add_argument("--photos", type=Path, nargs="+", default=[])
    parser.add_argument("--data", type=Path)
    parser.add_argument("--sets", nargs="+", default=SETS)
    parser.add_argument("--method", default="tree")
    parser.add_argument("--seeds", type=int, default=6)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        {
            "leak": lambda: leak(given.photos, Path(scratch)),
            "copies": lambda: copies(given.photos, Path(scratch)),
            "merges": lambda: merges(given.data, given.sets),
            "unfamiliar": lambda: unfamiliar(given.data, given.sets),
            "coverage": lambda: coverages(given.data, given.sets, given.method, given.seeds),
            "decoys": lambda: decoys(given.data),
            "scale": scale,
        }[given.table]()


if __name__ == "__main__":
    main()
