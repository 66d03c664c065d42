"""Concepts and node names from WordNet: a class's parts, and what it is a kind of."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from whytree.arrays import Floats
from whytree.concepts.context import SourceContext
from whytree.concepts.merging import source_of
from whytree.concepts.naming import can_caption, with_names
from whytree.concepts.wordnet_database import PHYSICAL, Field, Synset, WordNet
from whytree.concepts.words import dictionary_forms
from whytree.encode.encoder import Encoder
from whytree.errors import warn
from whytree.model.sources import Source
from whytree.model.tree import Tree
from whytree.names import listed

_EVERYDAY_TOP_LEVEL = ("animal", "plant", "person", "food")
_TOO_VAGUE = ("instrumentality", "commodity", "consumer goods", "covering", "creation", "device")
_FIELD_EXAMPLES = {
    Field.ANIMAL: ("an animal", "a mammal", "a bird", "a fish", "an insect", "a reptile"),
    Field.ARTEFACT: ("a household object", "a machine", "a vehicle", "a building", "clothing"),
    Field.FOOD: ("food", "a fruit", "a drink"),
    Field.NATURAL_OBJECT: ("a landscape",),
    Field.PERSON: ("a person", "a child"),
    Field.PLANT: ("a plant", "a tree", "a flower", "a fungus"),
}


def wordnet_source(context: SourceContext) -> Source:
    """Each class's parts, its own and inherited, and its kinds. The nearer, the higher in rank."""
    settings, classes = context.settings.wordnet, context.classes
    wordnet = WordNet(settings.folder)
    senses = class_senses(wordnet, classes, context.centroids, context.encoder)
    if unknown := [name for label, name in enumerate(classes) if label not in senses]:
        warn(f"WordNet has no noun for {listed(list(map(repr, unknown)))}, so no concepts either.")
    found = [
        (text, classes[label], 1 / steps)
        for label, sense in senses.items()
        for text, steps in _parts_and_kinds(wordnet, sense, settings.kinds)
    ]
    return source_of((one[:2] for one in found), priorities=tuple(one[2] for one in found))


def wordnet_bank(context: SourceContext) -> Source:
    """Common nouns and adjectives, whatever the classes are."""
    settings = context.settings.wordnet
    words = WordNet(settings.folder).common_words()[: settings.bank_size]
    return source_of((word, None) for word in words)


def wordnet_names(
    tree: Tree, classes: Sequence[str], centroids: Floats, encoder: Encoder | None, wordnet: WordNet
) -> Tree:
    """Name each node after the narrowest kind that covers its classes and none of its siblings'."""
    senses = class_senses(wordnet, classes, centroids, encoder)
    kinds = [wordnet.ancestors(senses[n]) if n in senses else {} for n in range(len(classes))]

    def choices(node: int, outside: list[int]) -> Iterator[str]:
        inside = tree.classes_at(node)
        for kind in filter(_is_telling, kinds[inside[0]]):
            if all(kind in kinds[n] for n in inside) and all(kind not in kinds[n] for n in outside):
                yield kind.name

    return with_names(tree, classes, choices)


def class_senses(
    wordnet: WordNet, classes: Sequence[str], centroids: Floats | None, encoder: Encoder | None
) -> dict[int, Synset]:
    """What each class means: its name's commonest sense in the field that its images suggest."""
    options = {label: _senses_of(wordnet, name) for label, name in enumerate(classes)}
    fits = _field_fits(centroids, encoder)
    return {
        label: max(senses, key=lambda sense: fits[sense.field][label]) if fits else senses[0]
        for label, senses in options.items()
        if senses
    }


def _field_fits(centroids: Floats | None, encoder: Encoder | None) -> dict[int, Floats]:
    """How well each class's images match each field, or nothing if that cannot be told.

    The class's name stays out of the captions, since it would drown every other word.
    """
    if centroids is None or encoder is None or not can_caption(encoder, centroids):
        return {}
    fits: dict[int, Floats] = defaultdict(lambda: np.full(len(centroids), -1.0))
    for field, things in _FIELD_EXAMPLES.items():
        vectors = encoder.encode_texts([f"a photo of {thing}." for thing in things])
        fits[field] = (centroids @ vectors.T).max(axis=1)
    return fits


def _senses_of(wordnet: WordNet, name: str) -> list[Synset]:
    """The senses of the fullest form of the name that WordNet has; those for things if any."""
    for forms in dictionary_forms(name):
        if senses := [sense for form in forms for sense in wordnet.senses(form) if sense.kinds]:
            things = [sense for sense in senses if sense.field in PHYSICAL or _is_everyday(sense)]
            return [sense for sense in senses[:1] if _is_everyday(sense)] or things or senses[:1]
    return []


def _parts_and_kinds(wordnet: WordNet, sense: Synset, levels: int) -> Iterator[tuple[str, int]]:
    for kind, steps in wordnet.ancestors(sense).items():
        if _is_telling(kind):
            yield from ((wordnet.synset(part).name, steps + 1) for part in kind.parts)
            if 0 < steps <= levels:
                yield kind.name, steps


def _is_everyday(synset: Synset) -> bool:
    return synset.field == Field.TOP_LEVEL and synset.name in _EVERYDAY_TOP_LEVEL


def _is_telling(synset: Synset) -> bool:
    """Kinds such as "whole" and "instrumentality" say nothing about a picture."""
    return _is_everyday(synset) or (
        synset.field != Field.TOP_LEVEL and synset.name not in _TOO_VAGUE
    )
