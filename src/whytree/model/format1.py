"""Reading format 1, in which each node held its own directions and nothing had a checksum."""

from dataclasses import replace
from typing import Any

import numpy as np

from whytree.arrays import Floats
from whytree.model.bank import Bank
from whytree.model.card import Card
from whytree.model.familiarity import Familiarity
from whytree.model.kinds.detectors import Detectors
from whytree.model.kinds.phrases import Phrases
from whytree.model.model import Combine, Model
from whytree.model.node import Node, Scaler
from whytree.model.packing import unpacked
from whytree.model.record import EncoderRecord
from whytree.model.sources import Source
from whytree.model.tree import Tree

_NODE_ARRAYS = ("weights", "bias", "centre", "spread", "absent", "present")


def migrated(header: dict[str, Any], tensors: dict[str, Floats], tree: Tree) -> Model:
    """The same model as a bank and a tree. It gives the same answers and explanations."""

    def read(hint: Any, name: str, holder: dict[str, Any] = header) -> Any:
        return unpacked(hint, holder[name], name, {})

    named: dict[str, Floats] = {}
    unnamed: list[Floats] = []
    nodes, centroids = [], tensors.get("centroids")
    for index, entry in enumerate(header["nodes"]):
        concepts, directions = (
            read(tuple[str, ...], "concepts", entry),
            tensors[f"nodes.{index}.directions"],
        )
        named = dict(zip(concepts, directions, strict=False)) | named
        first = len(unnamed)
        unnamed += list(directions[len(concepts) :])
        arrays = {name: tensors[f"nodes.{index}.{name}"] for name in _NODE_ARRAYS}
        node = Node(
            concepts=concepts,
            unnamed=tuple(range(first, len(unnamed))),
            penalties=np.full_like(arrays["weights"], -1),  # unknown: see `Node.penalties`
            usual=np.zeros(len(concepts), dtype=np.float32),
            scaler=read(Scaler, "scaler", entry),
            **arrays,
        )
        if centroids is not None and node.spread.all():
            scores = node.scaled(centroids[tree.branch_of[index] >= 0] @ directions.T)
            node = replace(node, usual=scores[:, : len(concepts)].mean(axis=0))
        nodes.append(node)

    def stacked(rows: list[Floats]) -> Floats:
        return np.vstack([tensors["nodes.0.directions"][:0], *rows])

    kind = Detectors if any(node.scaler == "sigmoid" for node in nodes) else Phrases
    parts = (kind(tuple(named), stacked(list(named.values()))),) if named else ()
    classes = read(tuple[str, ...], "classes")
    card = _card(read(dict, "card"), tree, classes)
    return Model(
        classes=classes,
        tree=tree,
        bank=Bank(parts, stacked(unnamed), erased=tensors.get("erased")),
        nodes=tuple(nodes),
        combine=read(Combine, "combine"),
        class_bias=tensors["class_bias"],
        beam=read(int | None, "beam"),
        method=str(header["method"]),
        temperature=float((card.get("held_out") or {}).get("temperature", 1)),
        encoder=read(EncoderRecord, "encoder"),
        familiarity=None
        if centroids is None
        else Familiarity(centroids, read(float, "familiar_above")),
        sources=read(tuple[Source, ...], "sources"),
        card=unpacked(Card, card, "card", {}),
    )


def _card(card: dict[str, Any], tree: Tree, classes: tuple[str, ...]) -> dict[str, Any]:
    # Zero was the default, which each method read in its own way. Now None means that.
    training = card.get("settings", {}).get("training", {})
    if training.get("hierarchical_loss") == 0:
        training["hierarchical_loss"] = None
    # An edit named its node as it was called then. To be replayed, it needs the node's classes.
    names = list(tree.names)
    for edit in reversed(card.get("edits", [])):
        if edit.get("action") == "rename" and edit.get("name") in names:
            names[names.index(edit["name"])] = edit.get("node")
        known = next((one for one in (names, tree.names) if edit.get("node") in one), None)
        if known is not None:
            edit["classes"] = [classes[c] for c in tree.classes_at(known.index(edit["node"]))]
    return card
