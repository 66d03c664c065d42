"""The corrections that a model keeps, so that every refit can carry them out again."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from whytree.names import folded


@dataclass(frozen=True)
class Edit:
    """It names its place by classes, since another fit may draw the tree in another way."""

    action: Literal["drop", "erase", "add", "discover", "rename"]
    concept: str = ""
    node: str | None = None
    """What the node that it applies to was called."""
    classes: tuple[str, ...] = ()
    """The classes under that node."""
    class_: str | None = None
    """The class that it applies to. Without a node or a class, it applies everywhere."""
    for_: tuple[str, ...] | None = None
    """The classes of the branches that it is limited to."""
    name: str = ""
    """The new name of the node, the class or the part."""
    with_: tuple[str, ...] | None = None
    """The concepts that went with an erased one."""
    reworded: str = ""
    """The words under which a dropped or renamed concept lives on, with its marks and scores."""
    in_place_of: str = ""
    """For an add, the concept that it rewords."""

    @property
    def is_everywhere(self) -> bool:
        return self.node is None and self.class_ is None

    def to_dict(self) -> dict[str, Any]:
        """As `show --json` prints it."""
        return {
            key.rstrip("_"): list(value) if isinstance(value, tuple) else value
            for key, value in vars(self).items()
            if value != getattr(Edit, key, None) or key == "node"
        }


def latest_words(concept: str, edits: Iterable[Edit]) -> str:
    """What a concept is called after these edits."""
    for edit in edits:
        if edit.reworded and folded(edit.concept) == folded(concept):
            concept = edit.reworded
    return concept


def in_latest_words(edits: Sequence[Edit]) -> list[Edit]:
    """All but the rewordings, each naming its concept as it is called now."""
    return [
        replace(edit, concept=latest_words(edit.concept, edits[at:]))
        for at, edit in enumerate(edits)
        if not edit.reworded
    ]


def struck(edits: Sequence[Edit]) -> list[str]:
    """The concepts that were taken out everywhere, and not added again."""
    is_out = {
        edit.concept: edit.action in ("drop", "erase")
        for edit in in_latest_words(edits)
        if edit.concept and edit.is_everywhere
    }
    return [concept for concept, out in is_out.items() if out]


def class_aliases(edits: Iterable[Edit]) -> dict[str, str]:
    """For each class that the user renamed, its new name by the name that its images have."""
    aliases: dict[str, str] = {}
    for edit in edits:
        if edit.action == "rename" and edit.class_:
            first = next((old for old, new in aliases.items() if new == edit.class_), edit.class_)
            aliases[first] = edit.name
    return aliases
