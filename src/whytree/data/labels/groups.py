"""Read which patient, plant or batch each image belongs to, from a column of a table."""

import os
import re
import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from whytree.data.examples import Rows
from whytree.data.labels.listings import Listing
from whytree.data.tables import column_key
from whytree.errors import WhytreeError, note, warn
from whytree.names import listed

_GROUP_COLUMN = re.compile(
    r"(lesion|patient|subject|person|case|study|animal|plant|batch|slide|specimen)(id|no|number)?"
    r"|groupid"
)


def with_groups(rows: Rows, listings: Sequence[Listing], column: str, path: Path) -> Rows:
    """Give each example the group that one of the tables has for its file."""
    by_file = {
        os.path.abspath(file or ""): row.get(position) or None
        for listing in listings
        if (position := listing.table.column([column])) is not None
        for row, file in zip(listing.rows, listing.files, strict=True)
    }
    if not by_file:
        names = dict.fromkeys(repr(n) for listing in listings for n in listing.table.header.cells)
        advice = "Add a metadata.csv with that column and one of the images' paths"
        advice = f"Choose among {listed(list(names), 12)}" if names else advice
        raise WhytreeError(f"{path}: there is no column {column!r} for --groups. {advice}.")
    rows = [
        (split, replace(example, group=by_file.get(os.path.abspath(example.source))))
        if isinstance(example.source, Path)
        else (split, example)
        for split, example in rows
    ]
    lacking = [example.id for _, example in rows if example.group is None]
    if len(lacking) == len(rows):
        raise WhytreeError(
            f"{path}: no image has a value in the column {column!r}. Check the table's paths."
        )
    if lacking:
        warn(f"{path}: no {column!r} is given for {listed(lacking)}, so each is a group alone.")
    training = {example.group for split, example in rows if split == "train"}
    if shared := sorted({e.group for split, e in rows if split != "train" and e.group} & training):
        warn(
            f"{path}: {column!r} has {listed([repr(group) for group in shared])} both in the train "
            "split and outside it. That flatters accuracy; keep each group in one split."
        )
    return rows


def suggest_groups(listings: Sequence[Listing]) -> None:
    """Point out the first column that seems to hold groups."""
    for listing in listings:
        for position, name in enumerate(listing.table.header.cells):
            if _GROUP_COLUMN.fullmatch(column_key(name)):
                values = [value for row in listing.rows if (value := row.get(position))]
                if 1 < len(set(values)) < len(values):
                    note(
                        f"{listing.table.path}: some images share a {name!r}, which flatters "
                        "held-out accuracy. To hold them out together, use "
                        f"--groups {shlex.quote(name)}."
                    )
                    return
