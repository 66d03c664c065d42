"""What the pages show of one picture. They give a place in shares of its width and height."""

import io
from collections.abc import Collection, Sequence
from typing import Annotated, Any

import numpy as np
from fastapi import Depends, Query
from PIL import Image, ImageDraw
from pydantic import Field

from whytree.data.image_set import ImageSet
from whytree.data.images import prepare_image
from whytree.model.explaining import explain
from whytree.model.kinds.parts import COVER
from whytree.tasks.fitted import FittedModel
from whytree.tasks.steps.where import features_to_locate, locate
from whytree.tasks.teaching.snapshot import strengths
from whytree.views.report.data import image_data
from whytree.views.report.pictures import thumbnail

Share = Annotated[float, Field(ge=0, le=1)]
Place = tuple[Share, Share, Share, Share]

TILE_SIDE, LARGE_SIDE = 480, 2400
_CROP_SIDE, _UPLOAD_SIDE = 320, 1200
_CONTEXT, _LEAST_CROP = 1.5, 96  # Times the place's longer side, and in pixels.


def _in_fours(places: Annotated[str, Query(pattern=r"^((0\.\d+|0|1)( |$))*$")] = "") -> list[Place]:
    shares = map(float, places.split())
    return list(zip(shares, shares, shares, shares, strict=False))


Places = Annotated[list[Place], Depends(_in_fours)]


def in_pixels(place: Place, size: tuple[int, int]) -> tuple[int, int, int, int]:
    left, top, right, bottom = np.rint(np.sort(np.reshape(place, (2, 2)), axis=0) * size).flat
    return int(left), int(top), int(right), int(bottom)


def jpeg(picture: Image.Image, side: int, place: Place | None = None) -> bytes:
    """A browser shows neither TIFF nor DICOM. A place is outlined, in a square cut about it."""
    if place is not None:
        box = np.reshape(in_pixels(place, picture.size), (2, 2))
        window = np.minimum(max(_CONTEXT * np.ptp(box, axis=0).max(), _LEAST_CROP), picture.size)
        corner = (box.mean(axis=0) - window / 2).clip(0, picture.size - window)
        zoom = _CROP_SIDE / window.max()
        size = np.ceil(window * zoom).astype(int).tolist()
        picture = picture.resize(size, Image.Resampling.LANCZOS, (*corner, *corner + window))
        for colour, grown, width in (("black", 7, 7), ("#ffd21f", 6, 5)):
            frame = (box - corner) * zoom + [[-grown], [grown]]
            ImageDraw.Draw(picture).rounded_rectangle(
                frame.ravel().tolist(), 6, None, colour, width
            )
    picture.thumbnail((side, side), Image.Resampling.LANCZOS)
    stream = io.BytesIO()
    picture.save(stream, "JPEG", quality=92, subsampling=0)  # Fine detail is what is being judged.
    return stream.getvalue()


def explained(
    fitted: FittedModel, photo: ImageSet, cover: Sequence[Place], denied: Collection[str] = ()
) -> tuple[dict[str, Any], ImageSet]:
    """What `explanationView` takes, with those places covered and the `denied` concepts off."""
    model, photo = fitted.model, photo.take(slice(1))
    if cover:
        picture = prepare_image(photo.examples()[0].source, model.encoder.preparation)
        for place in cover:
            picture.paste(COVER, in_pixels(place, picture.size))
        photo = ImageSet.of_pictures([picture], photo.ids)
    image = fitted.encode(photo, features_to_locate(model.bank))
    seen = [name for name, own in strengths(model, image.features).items() if own[0]]
    assume = {name: False for name in seen if name in denied}
    (one,) = explain(model, image.features, image.ids, assume=assume)
    places = locate(fitted, image, one, main_only=True)
    details = image_data(model, image, 0, places, fitted.settings.inference.coverage, assume=assume)
    return details | {"seen": seen, "denied": [*assume]}, image


def upload_fields(fitted: FittedModel, photo: ImageSet) -> dict[str, str]:
    first, preparation = photo.examples()[0], fitted.model.encoder.preparation
    return {"name": first.id, "picture": thumbnail(first.source, _UPLOAD_SIDE, preparation)}
