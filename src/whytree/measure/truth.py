"""Whether the reasons that a model cites hold for the image's real class."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from whytree.arrays import Floats
from whytree.model.explanation import Explanation, contributions_by_concept
from whytree.names import folded

CITED = 3


@dataclass(frozen=True)
class Truth:
    """`truth` is None where the table knows none of the cited reasons."""

    truth: float | None
    truth_coverage: float
    """The share of cited reasons that the table has a rate for. Only those count."""
    truth_by_chance: float
    """The mean rate of all the table's concepts."""


def truth(explanations: Sequence[Explanation], concepts: Sequence[str], rates: Floats) -> Truth:
    """The mean rate of each image's three largest reasons. `rates` has a row for each image."""
    column_of = {folded(concept): column for column, concept in enumerate(concepts)}
    means, n_cited, n_rated = [], 0, 0
    for explanation, row in zip(explanations, rates, strict=True):
        cited = [folded(c) for c in contributions_by_concept(explanation.path)][:CITED]
        rated = row[[column_of[concept] for concept in cited if concept in column_of]]
        rated = rated[~np.isnan(rated)]
        n_cited, n_rated = n_cited + len(cited), n_rated + len(rated)
        if len(rated):
            means.append(rated.mean())
    mean = float(np.mean(means)) if means else None
    return Truth(mean, n_rated / max(n_cited, 1), float(np.nanmean(rates)))
