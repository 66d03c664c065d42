"""Where in a photo each concept is found, from the same pass that encodes the photo."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter, map_coordinates

from whytree.arrays import Floats
from whytree.concepts.shipped import text_vectors
from whytree.data.features import REGIONS
from whytree.data.image_set import ImageSet
from whytree.data.images import ImageSource, prepare_image
from whytree.encode.encoder import Encoder
from whytree.encode.regions import NEUTRAL_PHRASES, without_common_part
from whytree.model.explanation import Explanation
from whytree.tasks.fitted import FittedModel

_SMOOTHING = 0.06  # As a share of the map's side.
_MOST_CELLS_A_SIDE = 63  # Odd, so that one cell lies on the crop of even the thinnest picture.


def heat_maps(
    fitted: FittedModel, images: ImageSet, row: int, explanation: Explanation
) -> dict[str, Floats]:
    """A (rows, columns) map over the whole picture for each main reason that has one.

    A map is 1 at its peak, and 0 where the concept is no stronger than on average, or where the
    encoder's crop hid the picture.
    """
    assert images.sources is not None
    features, encoder = images.features.take(slice(row, row + 1)), fitted.encoder
    if REGIONS in features.named and encoder.reads_text:
        neutral = text_vectors(NEUTRAL_PHRASES, encoder)
        regions = without_common_part(features.named[REGIONS], neutral)
        features = replace(features, named={**features.named, REGIONS: regions})
    main = [reason.concept for reason in explanation.main_reasons()]
    heats, box = (
        fitted.model.bank.heat(features, main),
        _visible_share(encoder, images.sources[row]),
    )
    return {name: _over_whole_picture(heat, box) for name, heat in heats.items()}


def _visible_share(encoder: Encoder, source: ImageSource) -> Floats:
    """What the encoder saw, as [[top, left], [bottom, right]] in shares of the picture's sides."""
    preprocessing = encoder.checkpoint.preprocessing
    if preprocessing.crop is None:
        return np.array([[0.0, 0.0], [1.0, 1.0]])
    width, height = prepare_image(source, at_least=max(preprocessing.crop)).size
    left, top, right, bottom = preprocessing.visible_box(width, height)
    return np.asarray(np.array([[top, left], [bottom, right]]) / (height, width))


def _over_whole_picture(heat: Floats, box: Floats) -> Floats:
    """Smooth a map of the visible part, and add cells of the same size around it."""
    shape, start, extent = np.array(heat.shape), box[0], box[1] - box[0]
    smooth = gaussian_filter(heat - heat.mean(), _SMOOTHING * shape)
    counts = np.minimum(np.rint(shape / extent), _MOST_CELLS_A_SIDE).astype(int)
    centres = (np.indices(tuple(counts)).transpose(1, 2, 0) + 0.5) / counts
    within = (centres - start) / extent
    values = map_coordinates(
        smooth, np.moveaxis(within * shape - 0.5, 2, 0), order=1, mode="nearest"
    )
    values = np.maximum(values, 0) * ((within >= 0) & (within <= 1)).all(axis=2)
    return np.asarray(values / max(values.max(), 1e-12), dtype=np.float32)
