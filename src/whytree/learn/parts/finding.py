"""Parts from labels alone."""

from collections.abc import Container, Iterator, Mapping, Sequence

import numpy as np

from whytree.data.grids import TokenGrids
from whytree.learn.parts.checking import Found, borne_out, calibrated, too_few
from whytree.learn.parts.covers import with_covered
from whytree.learn.parts.previous import PreviousParts
from whytree.learn.parts.sample import Background, Labelled
from whytree.learn.parts.starts import starts_from_labels
from whytree.learn.parts.training import Detector, train

LEAST_GROUPS = 10
"""With a label and without it. With fewer, chance alone would find parts."""
CLICKS = 5
"""So many turn a detector of the wrong thing into the right one, and more add little."""

_STARTS = 6
_LEAST_AUC = 0.85
_CHANCE_AUC = 0.6
"""What shuffled labels reach. The folds share their starts and each other's best patches."""
_TWIN_RESPONSE = -0.25
_BORDER_SHARE, _BORDER_CONTRAST = 0.75, 0.35
_NO_SIGN = (
    f"no sign of it held up on held-out pictures. If it has one, click on that in {CLICKS} "
    "pictures: run `whytree teach`, or give --marks with `yes @ X Y`"
)


def search(
    data: Labelled, labels: Container[int], feature: str, covered: Mapping[str, TokenGrids]
) -> Found:
    """The distinct detectors of these labels that held-out pictures bear out, still unnamed."""
    causes = too_few(data, LEAST_GROUPS)
    left_out = {at for at in range(data.present.shape[1]) if at in causes or at not in labels}
    detectors = []
    for own in searched(both := with_covered(data, covered), left_out):
        detectors += (distinct := _distinct(own, both.background))
        if not distinct:
            causes[own[0].label] = _NO_SIGN
    found = calibrated(data, detectors, feature, causes)
    return found.keeping(borne_out(data, found, _LEAST_AUC, _CHANCE_AUC), _NO_SIGN)


def settled(data: Labelled, found: Found, names: Sequence[str], previous: PreviousParts) -> Found:
    """The best of those that the user has not struck out, with their names."""
    found = found.keeping(~previous.twins_of_struck(data, found), "its parts were struck out")
    errors = 1 - np.array([support.auc for support in found.parts.support])
    least = np.array([errors[found.labels == label].min() for label in found.labels])
    # A part that does much worse than its label's best is often on something that merely goes
    # with the label, such as the shape of the tiles that crack.
    return previous.naming(data, found.keeping(errors <= 2 * least + 0.02, _NO_SIGN), names)


def searched(data: Labelled, left_out: Container[int]) -> Iterator[list[Detector]]:
    """Each label's detectors, the best first."""
    for batch in data.batches([at for at in range(data.present.shape[1]) if at not in left_out]):
        rows = data.sample(batch)
        # Among covered copies a tag would not stand out enough to start from.
        starts = starts_from_labels(data, rows[rows < len(data.keys)], batch, _STARTS)
        detectors = train(data, rows, *starts)
        for label in batch:
            yield sorted((one for one in detectors if one.label == label), key=lambda one: -one.auc)


def _distinct(detectors: Sequence[Detector], background: Background) -> list[Detector]:
    """Without borders, and without those whose patches an earlier one already responds to."""
    kept: list[Detector] = []
    for one in detectors:
        # An empty edge can speak for the whole picture. A tag there looks unlike the others' edge.
        contrast = np.linalg.norm((one.own - one.others) @ background.half_whitening)
        is_border = one.on_edge > _BORDER_SHARE and contrast < _BORDER_CONTRAST
        responses = (np.mean(other.weights @ one.own + other.bias) for other in kept)
        if not is_border and all(response < _TWIN_RESPONSE for response in responses):
            kept.append(one)
    return kept
