"""One run: fit a `ConceptFlowClassifier` and measure it."""

import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from timeit import repeat
from typing import Any

import numpy as np

from whytree.data.embeddings import read_image_embeddings
from whytree.estimator import ConceptFlowClassifier
from whytree.names import match_names
from whytree.research.experiments.file import RunSpec
from whytree.research.experiments.results import METRICS, Row

MISTAKE = "a mistake"
"""In a run's `explain`, the first test image that the model gets wrong."""
_TIMINGS = 7
_REASONS = 3


def measured(spec: RunSpec, settings: Mapping[str, Any], train: Path, test: Path) -> Row:
    """The run's metrics, and the `paths` of the images that it explains."""
    started = time.process_time()
    validating = spec.measure == "validation"
    holdout = {"holdout.enabled": validating, "holdout.probe": False}
    classifier = ConceptFlowClassifier(settings=holdout | dict(settings)).fit(train)
    nodes = classifier.to_dict()["nodes"]
    figures: dict[str, Any] = {"inner_nodes": len(nodes)}
    if validating:  # a search never sees the test images
        figures["validation_accuracy"] = (classifier.held_out_ or {}).get("accuracy")
    else:
        figures |= classifier.evaluate(test)
    if spec.measure == "audit":
        figures |= classifier.audit(train, test, resamples=0)
    if figures.get("concepts") == 0:  # a probe's NEC is not a small one: it has none
        figures |= dict.fromkeys(("nec", "nec_weights", "concepts"))
    if spec.measure == "cost":
        figures["multiply_adds"] = multiply_adds(nodes, classifier.n_features_in_)
        vectors = read_image_embeddings(test).vectors
        times = repeat(
            lambda: classifier.predict(vectors), timer=time.process_time, number=1, repeat=_TIMINGS
        )
        figures["microseconds"] = 1e6 * min(times) / len(vectors)
    figures["paths"] = spec.explain and list(_paths(classifier, test, spec.explain))
    figures["seconds"] = time.process_time() - started
    return {name: figures[name] for name in (*METRICS, "paths") if figures.get(name) is not None}


def multiply_adds(nodes: Sequence[Mapping[str, Any]], width: int) -> float:
    """The cost of the concepts on one class's path, on average (the paper's C.2)."""
    total = 0
    for node in nodes:
        branches = node["branches"]
        concepts = {concept for branch in branches for concept in branch["weights"]}
        classes = sum(len(branch["classes"]) for branch in branches)
        total += classes * len(concepts) * (width + len(branches))
    return total / sum(len(branch["classes"]) for branch in nodes[0]["branches"])


def _paths(classifier: ConceptFlowClassifier, file: Path, wanted: Sequence[str]) -> Iterator[Row]:
    """For each wanted class that this data set has, the first test image that is got right."""
    test = read_image_embeddings(file)
    test = test.take(test.labels >= 0)
    right = test.labels == match_names(classifier.predict(test.vectors).tolist(), test.classes)
    for name, label in zip(wanted, match_names(wanted, test.classes), strict=True):
        fitting = ~right if name == MISTAKE else right & (test.labels == label)
        for row in np.flatnonzero(fitting)[:1]:
            answer = classifier.explain(test.vectors[[row]])[0].to_dict()
            verdict = "" if right[row] else f": taken for {answer['label']}"
            steps = list(map(_brief, answer["path"]))
            yield {"truth": test.classes[test.labels[row]], "verdict": verdict, "steps": steps}


def _brief(step: Mapping[str, Any]) -> dict[str, Any]:
    """A step with its strongest concepts that are both seen and in its favour, as in the paper."""
    seen = [one for one in step["reasons"] if one["present"] and one["contribution"] > 0]
    reasons = [(one["concept"], one["contribution"]) for one in seen[:_REASONS]]
    return {"branch": step["branch"], "probability": step["probability"], "reasons": reasons}
