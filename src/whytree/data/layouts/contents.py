"""The images that a path was found to hold, and what else is known of them."""

import os
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from whytree.data.examples import Example, Taxonomy, example_at
from whytree.data.finding.walking import image_names, search_images
from whytree.data.formats import format_by_name
from whytree.data.groups import Columns
from whytree.data.images import dicom_patient
from whytree.data.labels.listings import Listing
from whytree.errors import WhytreeError


class Contents(NamedTuple):
    examples: list[Example]
    """Every image, with a label or without."""
    taxonomy: Taxonomy | None = None
    listings: Sequence[Listing] = ()
    """The tables that may say more of these images."""
    is_listed: bool = False
    """Whether the labels come from those tables."""


def file_of(example: Example) -> str:
    """Return the absolute path of an image, or nothing if it is no file."""
    return os.path.abspath(example.source) if isinstance(example.source, Path) else ""


def columns_of(examples: Sequence[Example], listings: Sequence[Listing]) -> Columns:
    """Return the columns of the tables, and the PatientID of DICOM files, for these images."""

    def in_tables(name: str) -> list[str | None]:
        by_file = {
            os.path.abspath(file): value
            for listing in listings
            if (column := listing.table.column([name])) is not None
            for file, value in zip(listing.files, listing.table.values(column), strict=False)
        }
        return [by_file.get(file_of(one)) for one in examples]

    def patient(example: Example) -> str | None:
        file = example.source
        may_be_dicom = isinstance(file, Path) and format_by_name(file) in (None, "DICOM")
        return dicom_patient(file_of(example)) if may_be_dicom else None

    names = [name for listing in listings for name in listing.table.header.cells]
    return {"PatientID": lambda: [*map(patient, examples)]} | {
        name: partial(in_tables, name) for name in names
    }


def unlisted(examples: Sequence[Example], table: Path | None = None) -> list[Example]:
    """Return the other images in the folders of these.

    Given their `table`, a whole folder that it omits counts too, if it lies among those it lists.
    """
    folders = {one.source.parent for one in examples if isinstance(one.source, Path)}
    if table and len(folders) > 1 and all(f.is_relative_to(table.parent) for f in folders):
        with suppress(ValueError):  # Absolute and relative paths have no common folder.
            common = Path(os.path.commonpath(list(folders)))
            if ".." not in common.parts[len(table.parent.parts) :]:
                folders |= {common / name for name in map(os.path.dirname, search_images(common))}
    known, found = set(map(file_of, examples)), []
    for folder in sorted(folders):
        with suppress(WhytreeError):  # The images of a missing folder are reported one by one.
            found += [folder / name for name in image_names(folder)]
    return [example_at(file) for file in found if os.path.abspath(file) not in known]
