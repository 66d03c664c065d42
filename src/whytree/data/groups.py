"""Find which patient, plant or batch each image belongs to."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import TypeAlias

from whytree.data.image_set import ImageSet
from whytree.data.tables import column_key
from whytree.errors import WhytreeError, note, warn
from whytree.names import listed

Columns: TypeAlias = Mapping[str, Callable[[], Sequence[str | None]]]
"""What else is known of the images, by name. Each gives a value for each image when called."""

NO_GROUPS = "none"
# The widest first: a patient may have several lesions.
_KINDS = (
    *("patient", "participant", "subject", "person", "animal", "plant"),
    *("case", "study", "lesion", "specimen", "slide", "batch"),
)
GROUP_IDS = re.compile(rf"({'|'.join(_KINDS)}|group)(id|no|number)|patient|participant")
"""The keys of columns that can only hold groups."""


def with_groups(
    images: ImageSet, columns: Columns, asked: str | None, fitted_with: str | None
) -> ImageSet:
    """Group by the column asked for, or else by a model's, or else by one with a usual name."""
    if (asked or fitted_with) == NO_GROUPS:
        return images
    names = {column_key(name): name for name in columns}
    if asked and column_key(asked) not in names:
        advice = "Add a metadata.csv with that column and one of the images' paths"
        advice = f"Choose among {listed([*map(repr, columns)], 12)}" if columns else advice
        raise WhytreeError(f"{images.origin}: there is no column {asked!r} for --groups. {advice}.")
    known = column_key(asked or fitted_with or "")
    usual = [kind + end for kind in (*_KINDS, "group") for end in ("id", "no", "number", "")]
    for key in filter(None, [known] if asked else [known, *usual]):
        groups = tuple(map(_group, columns[names[key]]())) if key in names else ()
        # Anonymised files may share one id, and a column `plant` may name a few species.
        least = 1 if key == known else 2 if GROUP_IDS.fullmatch(key) else 3 * len(images.classes)
        if len(set(groups) - {None}) >= max(least, 1):
            return grouped(images, groups, names[key], announce=key != known)
    if asked:
        raise WhytreeError(
            f"{images.origin}: no image has a value in the column {asked!r}. Check its paths."
        )
    return images


def _group(cell: str | None) -> str | None:
    """pandas writes 11 as 11.0 in a column that has gaps."""
    return re.sub(r"^(\d+)\.0$", r"\1", cell or "") or None


def grouped(
    images: ImageSet, groups: Sequence[str | None], column: str, *, announce: bool
) -> ImageSet:
    if announce:
        note(
            f"{images.origin}: grouped by {column!r}, so that images which share one are held out "
            f"together. --groups {NO_GROUPS} turns that off."
        )
    if lacking := [name for name, group in zip(images.ids, groups, strict=True) if not group]:
        warn(f"{images.origin}: no {column!r} is given for {listed(lacking)}, so each is alone.")
    return replace(images, groups=tuple(group or None for group in groups), group_column=column)
