"""What the pages show of one picture."""

import io
from typing import Any

from PIL import Image

from whytree.arrays import Floats
from whytree.data.image_set import ImageSet
from whytree.data.images import ImageSource, prepare_image
from whytree.data.preparation import Preparation
from whytree.model.explaining import explain
from whytree.tasks.fitted import FittedModel
from whytree.tasks.steps.where import features_to_locate, locate
from whytree.views.report.data import image_data
from whytree.views.report.pictures import thumbnail

TILE_SIDE, LARGE_SIDE = 480, 1600
_UPLOAD_SIDE = 640


def jpeg(source: ImageSource, side: int, preparation: Preparation) -> bytes:
    """The whole picture as the encoder sees it, since a browser shows neither TIFF nor DICOM."""
    image = prepare_image(source, preparation, at_least=side)
    image.thumbnail((side, side), Image.Resampling.LANCZOS)
    stream = io.BytesIO()
    image.save(stream, "JPEG", quality=92, subsampling=0)  # Fine detail is what is being judged.
    return stream.getvalue()


def explained(fitted: FittedModel, photo: ImageSet) -> tuple[dict[str, Any], Floats]:
    """What `explanationView` takes, with the reasons' boxes, and the photo's embedding."""
    image = fitted.encode(photo.take(slice(1)), features_to_locate(fitted.model.bank))
    (explanation,) = explain(fitted.model, image.features, image.ids)
    places = locate(fitted, image, explanation)
    coverage = fitted.settings.inference.coverage
    return image_data(fitted.model, image, 0, places, coverage), image.vectors[0]


def upload_fields(fitted: FittedModel, photo: ImageSet) -> dict[str, str]:
    first, preparation = photo.examples()[0], fitted.model.encoder.preparation
    return {"name": first.id, "picture": thumbnail(first.source, _UPLOAD_SIDE, preparation)}


def warm_up(fitted: FittedModel) -> None:
    """Load the network, so that no request waits for it. Noise is never in the cache."""
    photo = ImageSet.of_pictures([Image.effect_noise((64, 64), 64)])
    fitted.encode(photo)
