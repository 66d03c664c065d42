"""Models for the report's tests, and a way to move about its page."""

from dataclasses import replace

import numpy as np
import toy
from toy_models import toy_model

from whytree.model.bank import Bank
from whytree.model.coverage import HeldOutPredictions
from whytree.model.evidence import Evidence
from whytree.model.kinds.taught import Taught
from whytree.model.levels import with_levels

QUESTIONS = (("whiskers", "wet nose", "hooves"), ("fur", "feathers"))
RESEMBLED = ("wheels", "long neck", "low roof")


def taught_model():
    """Most concepts are taught, and some answer one question. The rest are phrases."""
    base, train = toy_model(signed=True), toy.images()
    names = tuple(concept for concept in base.concepts if concept not in RESEMBLED)
    checks = [Evidence("unchecked", 0, 0, 0), Evidence("sound", yes=10, no=10, right=18)]
    taught = Taught(
        names,
        attention=np.zeros(0),
        weights=40 * np.array([toy.VECTORS[name] for name in names]).T,
        bias=np.full(len(names), -1.0),
        class_weights=np.zeros((toy.WIDTH, 1)),
        class_bias=np.zeros(1),
        class_offsets=np.zeros((1, len(names))),
        sharpness=1.0,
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


def go(page, view):
    page.evaluate(
        """(view) => new Promise((done) => {
          if (location.hash === `#${view}`) done();
          addEventListener("hashchange", () => setTimeout(done), { once: true });
          location.hash = view;
        })""",
        view,
    )
