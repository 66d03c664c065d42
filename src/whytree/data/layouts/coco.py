"""COCO's JSON, as CVAT, Label Studio and Roboflow export it: what each image holds, and where."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from whytree.errors import WhytreeError

_VISIBLE = 2
_POINTS_OF_LABEL_STUDIO = "default"  # Its one category for points, which have their own names.


class Annotated(NamedTuple):
    file: str
    size: tuple[int, int]
    """The width and height that the tool saw, or zeros."""
    objects: dict[str, list[list[float]]]
    """For each category in the image, its points and its boxes as left, top, right and bottom."""


def is_coco(content: Any) -> bool:
    return isinstance(content, dict) and {"images", "annotations", "categories"} <= content.keys()


def read_coco(content: dict[str, Any], path: Path) -> list[Annotated]:
    where = "its images or categories are"
    try:
        categories = {one["id"]: one for one in content["categories"]}
        images = {one["id"]: _image(one) for one in content["images"]}
        for number, one in enumerate(content["annotations"], start=1):
            where = f"annotation {number} is"
            for name, place in _places(one, categories[one["category_id"]]):
                if not name.strip():
                    raise ValueError(name)
                places = images[one["image_id"]].objects.setdefault(name.strip(), [])
                places += [place] if place else []
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError):
        raise WhytreeError(f"{path}: {where} not as COCO has it. Export it again.") from None
    return list(images.values())


def _image(entry: dict[str, Any]) -> Annotated:
    width, height = (int(float(entry.get(side) or 0)) for side in ("width", "height"))
    return Annotated(entry["file_name"].replace("\\", "/"), (width, height), {})


def _places(entry: dict[str, Any], category: dict[str, Any]) -> Iterator[tuple[str, list[float]]]:
    name, points = category["name"], [*map(float, entry.get("keypoints") or ())]
    seen = [at for at, state in enumerate(points[2::3]) if state == _VISIBLE]
    for at in seen:
        own = category["keypoints"][at] if name == _POINTS_OF_LABEL_STUDIO else name
        yield own, points[3 * at : 3 * at + 2]
    if points and (seen or name == _POINTS_OF_LABEL_STUDIO):
        return
    polygons = entry.get("segmentation")
    outline = [float(n) for one in polygons for n in one] if isinstance(polygons, list) else []
    if any(box := [*map(float, entry.get("bbox") or ())]):
        left, top, width, height = box
        outline = [left, top, left + width, top + height]
    xs, ys = outline[::2], outline[1::2]
    yield name, [min(xs), min(ys), max(xs), max(ys)] if outline else []
