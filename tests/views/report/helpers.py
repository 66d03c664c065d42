"""Images with signs, and ways to read a report and to move about it."""

import json
import re

import numpy as np
import pandas as pd
import toy

from whytree import ConceptFlowClassifier

SIGNS = {"bird": "beak", "car": "wheels", "cat": "whiskers"}


def with_signs(lists, noise=0.01):
    """Embeddings in which each label adds its own sign."""
    shown = np.array([[name in own for name in SIGNS] for own in lists])
    jitter = np.random.default_rng(len(lists)).normal(scale=noise, size=(len(lists), toy.WIDTH))
    signs = np.array([toy.VECTORS[sign] for sign in SIGNS.values()])
    vectors = shown @ signs + 4 * toy.VECTORS["fur"] + jitter
    return np.float32(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))


def _labels(lists, several):
    if several:
        return np.array([[int(name in own) for name in SIGNS] for own in lists])
    return [(*own, "empty")[0] for own in lists]


def fitted_on_signs(folder, several):
    """A model's file. An image has any of the labels, or else one or the class "empty"."""
    lists = ([[name] for name in SIGNS] + [[]] + several * [["bird", "cat"], ["car", "cat"]]) * 30
    phrases = {text: toy.VECTORS[text] for text in (*toy.PHRASES[-20:], *SIGNS.values())}
    settings, labels = {} if several else {"normal": "empty"}, _labels(lists, several)
    labels = pd.DataFrame(labels, columns=[*SIGNS]) if several else labels
    classifier = ConceptFlowClassifier(phrases=phrases, backbone=toy.BACKBONE, settings=settings)
    classifier.fit(with_signs(lists, 0.1), labels).save(folder / "signs.whytree")
    return folder / "signs.whytree"


def scenes(path, lists, several, noise=0.01, labelled=None):
    """An embedding file of images with these signs, which are also their labels by default."""
    labels = _labels(labelled or lists, several)
    arrays = {"label_sets": labels, "classes": [*SIGNS]} if several else {"labels": labels}
    np.savez(path, embeddings=with_signs(lists, noise), backbone=toy.BACKBONE, **arrays)
    return path


def data_in(report):
    """What the page holds for its scripts."""
    html = report.read_text("utf-8")
    return json.loads(re.search('<script id="data".*?>(.*?)</script>', html)[1])


def go(page, view):
    page.evaluate(
        """(view) => new Promise((done) => {
          if (location.hash === `#${view}`) done();
          addEventListener("hashchange", () => setTimeout(done), { once: true });
          location.hash = view;
        })""",
        view,
    )
