"""One photo as a served page shows it. A page gives a place in shares of the width and height."""

from collections.abc import Collection, Sequence
from itertools import compress
from typing import Any

import numpy as np

from whytree.arrays import Floats
from whytree.data.image_set import ImageSet
from whytree.data.images import prepare_image
from whytree.model.explaining import explain
from whytree.model.kinds.parts import COVER, Box
from whytree.tasks.fitted import FittedModel
from whytree.tasks.steps.where import features_to_locate, locate
from whytree.views.pictures import thumbnail
from whytree.views.report.answers import answers_for
from whytree.views.report.model_data import locations_data, score_table

_UPLOAD_SIDE = 1200


def in_pixels(place: Sequence[float], size: tuple[int, int]) -> Box:
    left, top, right, bottom = np.rint(np.sort(np.reshape(place, (2, 2)), axis=0) * size).flat
    return int(left), int(top), int(right), int(bottom)


def photo_details(
    fitted: FittedModel,
    photo: ImageSet,
    cover: Sequence[Sequence[float]],
    denied: Collection[str] = (),
    *,
    with_picture: bool = False,
) -> tuple[dict[str, Any], Floats]:
    """What `explanationView` takes, and the embedding, of the first photo.

    The places in `cover` are painted over, and the `denied` concepts are taken to be absent.
    """
    assert photo.sources is not None
    model, source, photo = fitted.model, photo.sources[0], photo.take(slice(1))
    if cover:
        picture = prepare_image(source, model.encoder.preparation)
        for place in cover:
            picture.paste(COVER, in_pixels(place, picture.size))
        photo = ImageSet.of_pictures([picture], photo.ids)
    photo = fitted.encode(photo, features_to_locate(model.bank))
    seen = list(compress(model.concepts, model.seen(photo.features)[0]))
    assume = {name: False for name in seen if name in denied}
    (one,) = explain(model, photo.features, photo.ids, assume=assume)
    (answer,) = answers_for(model, photo, fitted.settings.inference.coverage, assume=assume)
    details = {
        **answer,
        "model": model.fingerprint,
        "scores": score_table(model, photo.features, assume)[0].tolist(),
        "locations": locations_data(model, locate(fitted, photo, one, main_only=True)),
        "seen": seen,
        "denied": [*assume],
        "picture": with_picture and thumbnail(source, _UPLOAD_SIDE, model.encoder.preparation),
    }
    return details, photo.vectors[0]
