"""The world of `toy.py` as the arrays that a recipe learns from."""

import toy

from whytree.concepts.candidates import Candidates
from whytree.learn.task import Task


def toy_task(per_class=30, seed=1, noise=0.2):
    images = toy.images(per_class, seed, noise)
    candidates = Candidates(toy.PHRASES, toy.phrases().vectors)
    return Task(
        images.vectors, images.labels, toy.CLASSES, candidates, lambda: toy.unit_rows(toy.MEANS)
    )
