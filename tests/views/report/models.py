"""Models that no fit would give on demand, put together by hand."""

from dataclasses import replace

import numpy as np
import toy
from toy_models import toy_model

from whytree.arrays import unit_rows
from whytree.data.features import Features
from whytree.model.bank import Bank
from whytree.model.card import DataCounts, EncoderRecord, HeldOutFigures
from whytree.model.coverage import HeldOutPredictions
from whytree.model.edits import Edit
from whytree.model.file import load_model, save_model
from whytree.model.kinds.taught import Taught
from whytree.model.levels import with_levels
from whytree.model.model import Model
from whytree.model.node import Node
from whytree.model.provenance import Provenance
from whytree.model.teaching import Evidence, Teaching
from whytree.model.tree import Tree

QUESTIONS = (("whiskers", "wet nose", "hooves"), ("fur", "feathers"))
RESEMBLED = ("wheels", "long neck", "low roof")
WIDTH = 16


def saved(model, path):
    save_model(model, path)
    return path


def seen_rates_in(path):
    """For each class, by concept. `show` gives only those of a branch's own concepts."""
    model = load_model(path)
    return {name: model.seen_rates.among([label]) for label, name in enumerate(model.classes)}


def taught_model():
    """Most concepts are taught, and some answer one question. The rest are phrases."""
    base, train = toy_model(signed=True), toy.images()
    names = tuple(concept for concept in base.concepts if concept not in RESEMBLED)
    checks = [Evidence("unchecked", 0, 0, 0), Evidence("sound", yes=10, no=10, right=18)]
    taught = Taught(
        names,
        weights=40 * np.array([toy.VECTORS[name] for name in names]).T,
        bias=np.full(len(names), -1.0),
        checks=tuple(checks[name != "beak"] for name in names),
    )
    bank = Bank((taught, *base.bank.keeping(RESEMBLED).blocks), base.bank.unnamed, QUESTIONS)

    def unscaled(node):
        is_taught = np.isin(node.concepts, names)
        centre, spread = np.where(is_taught, 0, node.centre), np.where(is_taught, 1, node.spread)
        return replace(node, centre=centre, spread=spread, bias=-node.weights[is_taught].sum(0) / 2)

    model = replace(base, bank=bank, nodes=tuple(map(unscaled, base.nodes)))
    return with_levels(model, Features(train.vectors), train.labels)


def with_held_out(model, noise, per_class=10):
    """A model that can give class sets."""
    held = toy.images(per_class, seed=9, noise=noise)
    predictions = HeldOutPredictions.of(model.probabilities(held.vectors), held.labels)
    return replace(model, held_out=predictions)


def renamed(model, suffix):
    nodes = [replace(n, concepts=tuple(c + suffix for c in n.concepts)) for n in model.nodes]
    (phrases,) = model.bank.blocks
    phrases = replace(phrases, names=tuple(name + suffix for name in phrases.names))
    return replace(
        model.with_card(edits=(Edit("drop", concept=suffix),)),
        bank=replace(model.bank, blocks=(phrases,)),
        classes=tuple(name + suffix for name in model.classes),
        nodes=tuple(nodes),
        tree=model.tree.named([name + suffix for name in model.tree.names]),
    )


def random_model(classes, concepts_per_node, encoder=""):
    """Each concept has both signs somewhere, so that any image has reasons."""
    rng, tree = np.random.default_rng(0), Tree.from_nested(classes)
    nodes = [
        Node.build(
            [f"concept {index}.{row}" for row in range(concepts_per_node)],
            rng.normal(size=(concepts_per_node, len(branches))),
        )
        for index, branches in enumerate(tree.branches)
    ]
    named = tree.named([f"group {index}" for index in range(len(tree))])
    names = [concept for node in nodes for concept in node.concepts]
    bank = Bank.of_phrases(names, unit_rows(rng.normal(size=(len(names), WIDTH))))
    model = Model.build([f"class {label}" for label in range(tree.n_classes)], named, bank, nodes)
    return replace(model, method="tree", encoder=EncoderRecord(str(encoder)))


def with_a_full_card(model):
    return model.with_card(
        data=DataCounts(images=240, copies=3, named_groups=40),
        settings={"groups": "litter"},
        edits=(Edit("drop", concept="a collar", node="mammals"),),
        teaching=Teaching(truth=0.9, truth_interval=[0.8, 0.95], truth_reasons=60),
    )


def trained_on(model, vectors):
    return replace(model, provenance=Provenance.of(vectors))


def measured_on_val(model, images):
    """As format 1 has it, which does not record its training images."""
    figures = HeldOutFigures("val", images, accuracy=1.0, balanced_accuracy=1.0, probe=None)
    return model.with_card(held_out=figures)
