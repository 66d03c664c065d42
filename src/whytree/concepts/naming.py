"""Names for a tree's nodes.

A wrong name is worse than a plain one. So a node takes a general noun only if that covers
every one of its classes and none of its siblings'; otherwise it is named by a list of classes.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import combinations, count

import numpy as np

from whytree.arrays import Floats, softmax, unit_rows
from whytree.concepts.groups import group_members, thing_captions
from whytree.concepts.llm.names import llm_names
from whytree.concepts.shipped import text_vectors
from whytree.concepts.wordnet import class_kinds
from whytree.concepts.wordnet_database import WordNet
from whytree.concepts.words import singulars
from whytree.encode.encoder import Encoder
from whytree.errors import WhytreeError, warn
from whytree.model.tree import Tree
from whytree.names import folded, listed, match_key, readable
from whytree.settings import Settings

_PLAIN_ROOT = "all classes"

_LOGIT_SCALE = 100  # About what CLIP and SigLIP learned for turning cosines into odds.
_NAME_BONUS = 4  # In log-odds: a class's name settles close cases, but cannot overrule its images.
_SURELY_IN = 0.75
_SURELY_OUT = 0.4
_LISTED_IN_FULL = 3


def name_nodes(
    tree: Tree,
    classes: Sequence[str],
    centroids: Floats,
    encoder: Encoder | None,
    settings: Settings | None = None,
) -> Tree:
    """Fill in the empty names, so that none repeats another or a class's name.

    What `naming.source` leaves open gets a built-in name. `centroids` holds each class's mean image
    vector. Without an encoder that reads text, the built-in names are lists of classes.
    """
    if settings and settings.naming.source == "llm" and not all(tree.names[1:]):
        tree = llm_names(tree, classes, settings)
    if settings and settings.naming.source == "wordnet" and not all(tree.names):
        kinds = class_kinds(WordNet(settings.wordnet.folder), classes, centroids, encoder)

        def shared_kinds(node: int, outside: list[int]) -> Iterator[str]:
            first, *rest = (kinds[label] for label in tree.classes_at(node))
            shared = set(first).intersection(*rest).difference(*(kinds[n] for n in outside))
            return (kind.name for kind in first if kind in shared)

        tree = _with_names(tree, classes, shared_kinds)
    if all(tree.names):
        return tree
    centroids = unit_rows(centroids)
    chances = _group_chances(classes, centroids, encoder) if encoder else {}

    def built_in_names(node: int, outside: list[int]) -> Iterator[str]:
        yield from _fitting_nouns(chances, tree.classes_at(node), outside)
        yield (plain := _class_list(tree, node, classes, centroids) if node else _PLAIN_ROOT)
        yield from (f"{plain} ({number})" for number in count(2))

    return _with_names(tree, classes, built_in_names)


def _with_names(
    tree: Tree, classes: Sequence[str], choices: Callable[[int, list[int]], Iterator[str]]
) -> Tree:
    """Give each unnamed node the first of its choices that is not in use, if there is one.

    `choices` gets a node, and the classes down its parent's other branches.
    """
    names, taken = list(tree.names), set(map(match_key, [*classes, *tree.names]))
    parents = {branch.node: at for at, branches in enumerate(tree.branches) for branch in branches}
    for node in [node for node, name in enumerate(names) if not name]:
        outside = set(tree.classes_at(parents.get(node, 0))) - set(tree.classes_at(node))
        free = (name for name in choices(node, sorted(outside)) if match_key(name) not in taken)
        names[node] = next(free, "")
        taken.add(match_key(names[node]))
    return tree.named(names)


def _group_chances(
    classes: Sequence[str], centroids: Floats, encoder: Encoder
) -> dict[str, Floats]:
    """For each noun, narrowest first, the probability that it covers each class.

    Encoders match "a photo of a hawk" far better than "birds of prey", so a class is first
    recognised among particular things, and a noun gets the sum over the things it covers.
    """
    things = thing_captions()
    try:
        if not encoder.reads_text or encoder.width != centroids.shape[1]:
            return {}
        scores = _LOGIT_SCALE * centroids @ text_vectors(list(things.values()), encoder).T
    except WhytreeError as error:  # Better names are not worth losing a finished fit for.
        warn(f"Nodes are named by lists of their classes. {error}")
        return {}
    for label, name in enumerate(classes):
        endings = _endings(name)
        scores[label, [thing in endings for thing in things]] += _NAME_BONUS
    chances = softmax(scores)
    groups = sorted(group_members().items(), key=lambda group: len(group[1]))
    return {noun: chances[:, [one in own for one in things]].sum(axis=1) for noun, own in groups}


def _endings(name: str) -> set[str]:
    """What a name says that its class is: "Tiger_Beetles" are a beetle, and no tiger."""
    words = folded(readable(name))
    endings = {words[start.start() :] for start in re.finditer(r"\b\w", words)}
    return endings | {one for ending in endings for one in singulars(ending)}


def _fitting_nouns(
    chances: Mapping[str, Floats], inside: Sequence[int], outside: Sequence[int]
) -> Iterator[str]:
    """Nouns that cover the classes inside and none outside, then pairs of nouns that do."""
    covered = {
        noun: chance[list(inside)] >= _SURELY_IN
        for noun, chance in chances.items()
        if (chance[list(outside)] <= _SURELY_OUT).all()
    }
    yield from (noun for noun, covers in covered.items() if covers.all())
    if len(inside) <= _LISTED_IN_FULL:
        return  # "bird and deer" says more than "birds and hoofed animals".

    parts = [noun for noun, covers in covered.items() if covers.any() and not covers.all()]
    pairs = [
        sorted(pair, key=lambda noun: -int(covered[noun].sum()))
        for pair in combinations([noun for noun in parts if " and " not in noun], 2)
        if (covered[pair[0]] ^ covered[pair[1]]).all()
    ]
    pairs.sort(key=lambda pair: sum(len(group_members()[noun]) for noun in pair))
    yield from map(" and ".join, pairs)


def _class_list(tree: Tree, node: int, classes: Sequence[str], centroids: Floats) -> str:
    """As in "dress, skirt and 3 more", led by a typical class of each of the largest branches."""
    branches = sorted(tree.branches[node], key=lambda branch: -len(branch.classes))
    leaders = [_most_typical(branch.classes, centroids) for branch in branches]
    labels = dict.fromkeys([*leaders, *tree.classes_at(node)])
    return listed([readable(classes[label]) for label in labels], _LISTED_IN_FULL)


def _most_typical(labels: Sequence[int], centroids: Floats) -> int:
    members = centroids[list(labels)]
    # Rounded so that the first of two classes, which always tie, wins on every machine.
    return labels[int(np.argmax((members @ members.mean(axis=0)).round(4)))]
