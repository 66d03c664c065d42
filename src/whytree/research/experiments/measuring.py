"""One run: fit a `ConceptFlowClassifier` and measure it."""

import time
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from whytree.data.embeddings import read_image_embeddings
from whytree.data.image_set import ImageSet
from whytree.estimator import ConceptFlowClassifier
from whytree.names import match_names
from whytree.research.experiments.datasets import Splits
from whytree.research.experiments.file import RunSpec
from whytree.research.experiments.metrics import METRICS

MISTAKE = "a mistake"
"""In a run's `explain`, the first test image that the model gets wrong."""
_TIMINGS = 7
_REASONS = 3


def measured(spec: RunSpec, settings: Mapping[str, Any], splits: Splits) -> dict[str, Any]:
    """The run's `metrics`, and the `paths` of the images that it explains."""
    started = time.process_time()
    validating = spec.measure == "validation"
    holdout = {"holdout.enabled": validating, "holdout.probe": False}
    classifier = ConceptFlowClassifier(settings=holdout | dict(settings)).fit(splits.train)
    nodes = classifier.to_dict()["nodes"]
    figures: dict[str, Any] = {"inner_nodes": len(nodes)}
    if validating:  # a search never sees the test images
        figures["validation_accuracy"] = (classifier.held_out_ or {}).get("accuracy")
    else:
        figures |= classifier.evaluate(splits.test)
    if spec.measure == "audit":
        figures |= classifier.audit(splits.train, splits.test, resamples=0)
    if figures.get("concepts") == 0:  # a probe's NEC is not a small one: it has none
        figures |= dict.fromkeys(("nec", "nec_weights", "concepts"))
    if spec.measure == "cost":
        figures["multiply_adds"] = multiply_adds(nodes, classifier.n_features_in_)
        figures["microseconds"] = _microseconds(classifier, read_image_embeddings(splits.test))
    paths = (
        _paths(classifier, read_image_embeddings(splits.test), spec.explain) if spec.explain else []
    )
    figures["seconds"] = time.process_time() - started
    metrics = {name: figures[name] for name in METRICS if figures.get(name) is not None}
    return {"metrics": metrics, "paths": paths}


def multiply_adds(nodes: Sequence[Mapping[str, Any]], width: int) -> float:
    """The cost of the concepts on one class's path, on average (the paper's C.2)."""
    total = 0
    for node in nodes:
        branches = node["branches"]
        concepts = {concept for branch in branches for concept in branch["weights"]}
        classes = sum(len(branch["classes"]) for branch in branches)
        total += classes * len(concepts) * (width + len(branches))
    return total / sum(len(branch["classes"]) for branch in nodes[0]["branches"])


def _microseconds(classifier: ConceptFlowClassifier, test: ImageSet) -> float:
    """Processor time per image of the quickest of a few passes over the whole batch."""
    times = []
    for _ in range(_TIMINGS):
        started = time.process_time()
        classifier.predict(test.vectors)
        times.append(time.process_time() - started)
    return 1e6 * min(times) / len(test)


def _paths(
    classifier: ConceptFlowClassifier, test: ImageSet, wanted: Sequence[str]
) -> list[dict[str, Any]]:
    """For each wanted class that this data set has, the first test image that is got right."""
    test = test.take(test.labels >= 0)
    predicted = np.array(match_names(classifier.predict(test.vectors).tolist(), test.classes))
    right, paths = predicted == test.labels, []
    for name, label in zip(wanted, match_names(wanted, test.classes), strict=True):
        fitting = ~right if name == MISTAKE else right & (test.labels == label)
        for row in np.flatnonzero(fitting)[:1]:
            explanation = classifier.explain(test.vectors[[row]])[0].to_dict()
            steps = [_brief(step) for step in explanation["path"]]
            truth = test.classes[test.labels[row]]
            paths.append({"truth": truth, "label": explanation["label"], "steps": steps})
    return paths


def _brief(step: Mapping[str, Any]) -> dict[str, Any]:
    """A step with its strongest concepts that are both seen and in its favour, as in the paper."""
    seen = [one for one in step["reasons"] if one["present"] and one["contribution"] > 0]
    reasons = [(one["concept"], one["contribution"]) for one in seen[:_REASONS]]
    return {"branch": step["branch"], "probability": step["probability"], "reasons": reasons}
