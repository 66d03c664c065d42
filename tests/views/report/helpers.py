"""Models for the report's tests, and a way to move about its page."""

from dataclasses import replace

import numpy as np
import pandas as pd
import toy
from toy_models import toy_model

from whytree import ConceptFlowClassifier
from whytree.arrays import unit_rows
from whytree.model.bank import Bank
from whytree.model.coverage import HeldOutPredictions
from whytree.model.evidence import Evidence
from whytree.model.file import load_model
from whytree.model.kinds.taught import Taught
from whytree.model.levels import with_levels

QUESTIONS = (("whiskers", "wet nose", "hooves"), ("fur", "feathers"))
RESEMBLED = ("wheels", "long neck", "low roof")
SIGNS = {"bird": "beak", "car": "wheels", "cat": "whiskers"}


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
    return with_levels(model, train.features, train.labels)


def with_held_out(model, noise):
    """A model that can give class sets."""
    held = toy.images(per_class=10, seed=9, noise=noise)
    predictions = HeldOutPredictions.of(model.probabilities(held.vectors), held.labels)
    return replace(model, held_out=predictions)


def _with_signs(lists, noise):
    shown = np.array([[name in own for name in SIGNS] for own in lists])
    jitter = np.random.default_rng(len(lists)).normal(scale=noise, size=(len(lists), toy.WIDTH))
    signs = np.array([toy.VECTORS[sign] for sign in SIGNS.values()])
    return unit_rows(shown @ signs + 4 * toy.VECTORS["fur"] + jitter)


def fitted_on_signs(folder, several):
    """Each label adds its own sign. An image has any of them, or else one or the class "empty"."""
    lists = ([[name] for name in SIGNS] + [[]] + several * [["bird", "cat"], ["car", "cat"]]) * 30
    phrases = {text: toy.VECTORS[text] for text in (*toy.PHRASES[-20:], *SIGNS.values())}
    settings = {} if several else {"normal": "empty"}
    table = pd.DataFrame([[int(name in own) for name in SIGNS] for own in lists], columns=[*SIGNS])
    labels = table if several else [(*own, "empty")[0] for own in lists]
    classifier = ConceptFlowClassifier(phrases=phrases, backbone=toy.BACKBONE, settings=settings)
    classifier.fit(_with_signs(lists, 0.1), labels).save(folder / "signs.whytree")
    return replace(load_model(folder / "signs.whytree"), familiarity=None)


def scenes(lists, model, noise=0.01):
    """Images for `fitted_on_signs`, with these labels."""
    images = toy.image_set(_with_signs(lists, noise), np.zeros(len(lists), int), ("x",))
    if model.is_multilabel:
        return images.labelled([tuple(own) for own in lists])
    return images.labelled([(*own, "empty")[0] for own in lists])


def go(page, view):
    page.evaluate(
        """(view) => new Promise((done) => {
          if (location.hash === `#${view}`) done();
          addEventListener("hashchange", () => setTimeout(done), { once: true });
          location.hash = view;
        })""",
        view,
    )
