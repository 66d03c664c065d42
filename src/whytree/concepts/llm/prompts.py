"""What a language model is asked. Names go in as JSON strings, so that they stay mere names.

Each prompt opens with a worked example, without which small models do not keep to the form.
"""

import json
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from whytree.settings.sources import LlmSettings

EXAMPLE_TRAITS = (
    "tall stone tower",
    "narrow slit windows",
    "glass lantern room",
    "red and white bands",
    "railed top gallery",
)
EXAMPLE_NAMES = {"1": "string instruments", "2": "spices"}
_EXAMPLE_GROUPS = {"1": ["cello", "harp", "banjo"], "2": ["nutmeg", "cumin"]}
_MOST_NAMES = 30


class Place(NamedTuple):
    """Where a class stands in the tree."""

    name: str
    parents: Sequence[str]
    """From the widest group to the narrowest."""
    siblings: Sequence[str]


def traits_prompt(
    place: Place, found: Sequence[str], settings: LlmSettings, *, with_images: bool
) -> tuple[str, ...]:
    """Asks what one class looks like."""
    example = Place("lighthouse", ["towers"], ["windmill", "water tower"])
    task = (
        "You describe what things look like, for an image classifier. A trait is something that "
        "shows in a photo: a part, colour, pattern, texture, material or shape. Write each as a "
        f"noun phrase of at most {settings.max_words} words, one on each line, and nothing else. "
        "Never use the name of a class. Leave out uses, sounds and other things that do not show."
    )
    question = _traits_question(place, found, settings.shared_traits, settings.distinct_traits)
    return (
        f"{task}\n\n{_traits_question(example, [], 2, 3)}",
        "\n".join(EXAMPLE_TRAITS),
        f"These photos show the next class. Go by what you see.\n{question}"
        if with_images
        else question,
    )


def _traits_question(place: Place, found: Sequence[str], shared: int, distinct: int) -> str:
    name = _quoted(place.name)
    facts = {
        "Its groups, widest first": place.parents,
        "Its siblings": place.siblings[:_MOST_NAMES],
        "Traits found already, not to be repeated": found,
    }
    lines = [f"{label}: {_quoted(list(names))}" for label, names in facts.items() if names]
    in_common = f"{shared} traits that it shares with its group, then " if shared else ""
    request = f"List {in_common}{distinct} traits that set {name} apart from its siblings."
    return "\n".join([f"Class: {name}", *lines, request])


def names_prompt(
    groups: Mapping[str, Sequence[str]], taken: Sequence[str], max_words: int
) -> tuple[str, ...]:
    """Asks for a name for each of some sibling groups."""
    task = (
        f"Give each group of image classes a plain name of at most {max_words} words that fits all "
        "of its members and none of the other groups. Answer with one JSON object from each "
        "group's number to its name, and nothing else."
    )
    question = _names_question(groups)
    if taken:
        question = f"These names are not available: {_quoted(list(taken))}\n{question}"
    return f"{task}\n\n{_names_question(_EXAMPLE_GROUPS)}", _quoted(EXAMPLE_NAMES), question


def _names_question(groups: Mapping[str, Sequence[str]]) -> str:
    lines = []
    for number, members in groups.items():
        every = -(-len(members) // (4 * _MOST_NAMES))  # A very large group is sampled evenly.
        lines.append(f"Group {number}: {', '.join(map(_quoted, members[::every]))}")
    return "\n".join([*lines, "What kind of things are in each group? Answer in JSON."])


def _quoted(value: object) -> str:
    return json.dumps(value, ensure_ascii=False).encode(errors="replace").decode()
