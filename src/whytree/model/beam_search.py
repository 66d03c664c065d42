"""Walking a routed tree so that a node sees only the images that reach it."""

from collections.abc import Callable

import numpy as np

from whytree.arrays import Floats, Ints, log_softmax
from whytree.model.tree import Tree


def beam_search(
    tree: Tree,
    branch_scores: Callable[[int, Ints], Floats],
    n_images: int,
    beam: int | None,
    threshold: float | None,
) -> tuple[Floats, Ints]:
    """Log-probabilities of paths, minus infinity where pruned, and each image's count of nodes.

    `branch_scores` scores a node for some rows of images. The beam keeps each node's best branches.
    Once a path's probability passes the threshold, no other path of that image is followed further.
    """
    reach = np.full((n_images, len(tree)), -np.inf, dtype=np.float32)
    reach[:, 0] = 0
    scores = np.full((n_images, tree.n_classes), -np.inf, dtype=np.float32)
    evaluated = np.zeros(n_images, dtype=np.int64)
    for index in range(len(tree)):
        images = np.flatnonzero(np.isfinite(reach[:, index]))
        if not len(images):
            continue
        evaluated[images] += 1
        paths = reach[images, index, None] + log_softmax(branch_scores(index, images))
        rank = np.argsort(np.argsort(-paths, axis=1, kind="stable"), axis=1)
        if beam is not None:
            paths[rank >= beam] = -np.inf
        if threshold is not None:
            sure = np.exp(paths.max(axis=1)) > threshold
            paths[sure[:, None] & (rank > 0)] = -np.inf
        for column, (classes, below) in enumerate(tree.branches[index]):
            if below is None:
                scores[images, classes[0]] = paths[:, column]
            else:
                reach[images, below] = paths[:, column]
    return scores, evaluated
