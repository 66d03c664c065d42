"""Concepts and node names from WordNet: a class's parts, and what it is a kind of."""

from collections.abc import Sequence

from whytree.arrays import Floats
from whytree.concepts.wordnet_database import PHYSICAL, Field, Synset, WordNet
from whytree.concepts.words import dictionary_forms
from whytree.encode.encoder import Encoder
from whytree.errors import warn
from whytree.model.sources import Source
from whytree.names import listed
from whytree.settings.sources import WordnetSettings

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


def wordnet_source(
    classes: Sequence[str], centroids: Floats | None, encoder: Encoder, settings: WordnetSettings
) -> Source:
    """Each class's parts, its own and inherited, and its kinds. The nearer, the higher in rank."""
    wordnet, mentions, priorities = WordNet(settings.folder), [], []
    kinds = class_kinds(wordnet, classes, centroids, encoder)
    if unknown := [repr(name) for name, own in zip(classes, kinds, strict=True) if not own]:
        warn(f"WordNet has no noun for {listed(unknown)}, so no concepts either.")
    for name, own in zip(classes, kinds, strict=True):
        for kind, steps in own.items():
            mentions += [(wordnet.synset(part).name, name) for part in kind.parts]
            priorities += [1 / (steps + 1)] * len(kind.parts)
            if 0 < steps <= settings.kinds:
                mentions.append((kind.name, name))
                priorities.append(1 / steps)
    return Source.of(mentions, priorities=tuple(priorities))


def wordnet_bank(settings: WordnetSettings) -> Source:
    """Common nouns and adjectives, whatever the classes are."""
    words = WordNet(settings.folder).common_words()[: settings.bank_size]
    return Source.of((word, None) for word in words)


def class_kinds(
    wordnet: WordNet, classes: Sequence[str], centroids: Floats | None, encoder: Encoder | None
) -> list[dict[Synset, int]]:
    """For each class, what it is and is a kind of, nearest first, each with its distance.

    A name takes its commonest sense in the field that its images suggest.
    """
    fits, kinds = _field_fits(centroids, encoder), []
    for label, name in enumerate(classes):
        own = {field: fit[label] for field, fit in fits.items()}
        sense = max(_senses_of(wordnet, name), key=lambda s: own.get(s.field, -1), default=None)
        ancestors = wordnet.ancestors(sense) if sense else {}
        kinds.append({kind: steps for kind, steps in ancestors.items() if _is_telling(kind)})
    return kinds


def _field_fits(centroids: Floats | None, encoder: Encoder | None) -> dict[int, Floats]:
    """How well each class's images match each field, or nothing if that cannot be told.

    The class's name stays out of the captions, since it would drown every other word.
    """
    if centroids is None or not (encoder and encoder.reads_text):
        return {}
    if encoder.width != centroids.shape[1]:
        return {}
    fits: dict[int, Floats] = {}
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


def _is_everyday(synset: Synset) -> bool:
    return synset.field == Field.TOP_LEVEL and synset.name in _EVERYDAY_TOP_LEVEL


def _is_telling(synset: Synset) -> bool:
    """Kinds such as "whole" and "instrumentality" say nothing about a picture."""
    return _is_everyday(synset) or (
        synset.field != Field.TOP_LEVEL and synset.name not in _TOO_VAGUE
    )
