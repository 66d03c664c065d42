"""A made-up world of four classes, whose phrases mean nothing to the encoder until taught."""

import csv

import numpy as np
import pandas as pd
import toy
from sklearn.preprocessing import normalize

CLASSES = ("ash", "birch", "cedar", "oak")
RATES = {
    "black buds": (1, 0, 0, 0),
    "white bark": (0, 1, 0, 0),
    "needles": (0, 0, 1, 0),
    "acorns": (0, 0, 0, 1),
    "moss": (0.5, 0.5, 0.5, 0.5),
    "hollow": (0.8, 0.8, 0.2, 0.2),
    "planted on a Monday": (0.5, 0.5, 0.5, 0.5),
}
"""How often each concept holds in each class. The last two leave no trace in the picture."""
RARER = {**RATES, "acorns": (0, 0, 0, 0.7), "moss": (0, 0, 0, 0.7)}
"""A world whose oaks often lack one of their signs."""
CONCEPTS = tuple(RATES)
VISIBLE = 5
LOOKS, WORDS = (normalize(np.random.default_rng(s).normal(size=(7, toy.WIDTH))) for s in (1, 2))


def images(per_class=40, seed=0, rates=RATES):
    """The images, and (images, concepts): which each truly shows."""
    random, labels = np.random.default_rng(seed), np.repeat(np.arange(len(CLASSES)), per_class)
    present = random.random((len(labels), len(RATES))) < np.array([*rates.values()]).T[labels]
    noise = random.normal(scale=0.04, size=(len(labels), toy.WIDTH))
    vectors = normalize(present[:, :VISIBLE] @ LOOKS[:VISIBLE] + noise).astype(np.float32)
    ids = tuple(f"{CLASSES[label]}/{seed}-{row}.jpg" for row, label in enumerate(labels))
    return toy.image_set(vectors, labels, CLASSES, ids), present


def phrases():
    return toy.phrases()._replace(vectors=WORDS, labels=np.full(7, -1), names=CONCEPTS)


def answers(questions, seed=0, rates=RATES):
    """What a person would say to the rows of `ask --json`."""
    data, present = images(seed=seed, rates=rates)
    cells = ((data.ids.index(one["id"]), CONCEPTS.index(one["concept"])) for one in questions)
    said = ("yes" if present[cell] else "no" for cell in cells)
    return [(one["id"], one["concept"], word) for one, word in zip(questions, said, strict=True)]


def write_marks(path, data, present):
    with open(path, "w", newline="") as file:
        rows = zip(data.ids, present.astype(int).tolist(), strict=True)
        csv.writer(file).writerows([("image", *CONCEPTS), *((n, *row) for n, row in rows)])
    return path


def add_answers(path, answers):
    """Add (image, concept, answer) to a table, as a person would."""
    table = pd.read_csv(path, index_col="image", dtype=str) if path.exists() else pd.DataFrame()
    for image, concept, answer in answers:
        table.loc[image, concept] = answer
    table.to_csv(path, index_label="image")
