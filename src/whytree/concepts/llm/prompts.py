"""What a language model is asked. Names go in as JSON strings, so that they stay mere names.

Each prompt opens with two worked examples, without which small models do not keep to the form.
"""

import json
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from whytree.settings.sources import LlmSettings

_MOST_SIBLINGS = 30
_MOST_MEMBERS = 120


class Place(NamedTuple):
    """Where a class stands in the tree."""

    name: str
    parents: tuple[str, ...]
    """From the widest group to the narrowest."""
    siblings: tuple[str, ...]


TRAIT_EXAMPLES = {
    Place("lighthouse", ("towers",), ("windmill", "silo")): (
        "tall stone tower",
        "narrow slit windows",
        "glass lantern room",
        "red and white bands",
        "railed top gallery",
    ),
    Place("pineapple", ("fruit",), ("mango", "melon")): (
        "yellow flesh",
        "spiky green crown",
        "rough scaly skin",
        "barrel shape",
    ),
}
NAME_EXAMPLES = (
    {"string instruments": ("cello", "harp", "banjo"), "spices": ("nutmeg", "cumin")},
    {"gemstones": ("ruby", "opal", "topaz")},
)


def traits_prompt(
    place: Place, found: Sequence[str], settings: LlmSettings, *, with_images: bool
) -> tuple[str, ...]:
    """Asks what one class looks like."""
    task = (
        "You describe what things look like, for an image classifier. A trait is something that "
        "shows in a photo: a part, colour, pattern, texture, material or shape. Write each as a "
        f"noun phrase of at most {settings.max_words} words, one on each line, and nothing else. "
        "Never use the name of a class. Leave out uses, sounds and other things that do not show."
    )
    turns = []
    for example, traits in TRAIT_EXAMPLES.items():
        answer = "\n".join(f"{number}. {trait}" for number, trait in enumerate(traits, 1))
        turns += [_traits_question(example, [], len(traits) - 3, 3), answer]
    question = _traits_question(place, found, settings.shared_traits, settings.distinct_traits)
    turns.append(f"{question} Go by these photos of it." if with_images else question)
    return (f"{task}\n\n{turns[0]}", *turns[1:])


def _traits_question(place: Place, found: Sequence[str], shared: int, distinct: int) -> str:
    facts = {
        "Groups": place.parents,
        "Siblings": place.siblings[:_MOST_SIBLINGS],
        "Found already, not to be repeated": found,
    }
    lines = [f"{label}: {_quoted(*names)}." for label, names in facts.items() if names]
    wanted = f"{shared} traits of the group, then {distinct}" if shared else f"{distinct} traits"
    lines.append(f"List {wanted} that the siblings lack.")
    return "\n".join(
        [*lines, f"Which parts, colours and textures does {_quoted(place.name)} have?"]
    )


def names_prompt(
    groups: Sequence[Sequence[str]], taken: Sequence[str], max_words: int
) -> tuple[str, ...]:
    """Asks for a name for each of some sibling groups, which are numbered from 1."""
    task = (
        f"Give each group of image classes a plain name of at most {max_words} words that fits all "
        "of its members and none of the other groups. Answer with one JSON object from each "
        "group's number to its name, and nothing else."
    )
    turns = []
    for example in NAME_EXAMPLES:
        turns += [_names_question(list(example.values())), json.dumps(numbered(example))]
    unavailable = f"These names are not available: {_quoted(*taken)}.\n" if taken else ""
    return (f"{task}\n\n{turns[0]}", *turns[1:], unavailable + _names_question(groups))


def numbered(names: Mapping[str, object]) -> dict[str, str]:
    """A worked example's answer."""
    return {str(number): name for number, name in enumerate(names, 1)}


def _names_question(groups: Sequence[Sequence[str]]) -> str:
    lines = []
    for number, members in enumerate(groups, 1):
        every = -(-len(members) // _MOST_MEMBERS)  # A very large group is sampled evenly.
        lines.append(f"Group {number}: {_quoted(*members[::every])}")
    return "\n".join([*lines, "What kind of things are in each group? Answer in JSON."])


def _quoted(*names: str) -> str:
    text = ", ".join(json.dumps(name, ensure_ascii=False) for name in names)
    return text.encode(errors="replace").decode()
