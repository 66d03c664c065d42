"""The JSON Lines manifests of Amazon's SageMaker Ground Truth and Google's Vertex AI."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from whytree.data.examples import split_named

NAME = "SageMaker or Vertex AI"


def matches(content: Any) -> bool:
    """Say whether a document is one of these manifests."""
    first = content[0] if isinstance(content, list) and content else None
    return isinstance(first, dict) and bool(first.keys() & {"source-ref", "imageGcsUri"})


def records(lines: list[Any], path: Path) -> Iterator[dict[str, Any]]:
    """Yield a record for each image."""
    return map(_from_sagemaker if "source-ref" in lines[0] else _from_vertex, lines)


def _from_sagemaker(line: dict[str, Any]) -> dict[str, Any]:
    labels = []
    for job in (value for key, value in line.items() if key.endswith("-metadata")):
        labels += [job.get("class-name"), *job.get("class-map", {}).values()]
    return {"path": line["source-ref"], "label": list(filter(None, labels))}


def _from_vertex(line: dict[str, Any]) -> dict[str, Any]:
    answers = [line.get("classificationAnnotation", {}), *line.get("classificationAnnotations", [])]
    use = line.get("dataItemResourceLabels", {}).get("aiplatform.googleapis.com/ml_use", "")
    return {
        "path": line["imageGcsUri"],
        "label": [answer["displayName"] for answer in answers if answer],
        "split": split_named(use) or "train",
    }
