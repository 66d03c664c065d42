"""General nouns, such as "footwear", and the kinds of thing that each one covers."""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from whytree.data.text import read_text

_GROUPS = Path(__file__).with_name("groups.txt")


@cache
def group_members() -> dict[str, frozenset[str]]:
    """Each noun with all its things, those of the groups inside it included."""
    listed = {group: members.split(", ") for group, members in keyed_lines(_GROUPS)}

    def things_of(member: str) -> frozenset[str]:
        if member not in listed:
            return frozenset([member])
        return frozenset().union(*map(things_of, listed[member]))

    return {group: things_of(group) for group in listed}


@cache
def thing_captions() -> dict[str, str]:
    """Every thing, with the caption by which the encoder recognises it."""
    things = sorted(frozenset().union(*group_members().values()))
    return {thing: f"a photo of {'an' if thing[0] in 'aeiou' else 'a'} {thing}" for thing in things}


def keyed_lines(path: Path) -> Iterator[tuple[str, str]]:
    """Each line's key, if it has one, and the rest of it. An indented line continues another."""
    for line in map(str.strip, re.sub(r"\n +", " ", read_text(path)).splitlines()):
        if line and not line.startswith("#"):
            key, _, text = line.rpartition(": ")
            yield key, text
