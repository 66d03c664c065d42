"""The manifests of Amazon's SageMaker and of Google's Vertex AI."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from whytree.data.documents import parse_literal
from whytree.data.splits import split_named
from whytree.data.tables import Row

NAME = "SageMaker or Vertex AI"
_SAGEMAKER_PATHS = ("source-ref", "image-ref")


def matches(content: Any) -> bool:
    """Say whether a document is one of these manifests."""
    first = content[0] if isinstance(content, list) and content else None
    return isinstance(first, dict) and bool(first.keys() & {*_SAGEMAKER_PATHS, "imageGcsUri"})


def records(lines: list[Any], path: Path) -> Iterator[dict[str, Any]]:
    """Yield a record for each image."""
    return map(_from_vertex, lines) if "imageGcsUri" in lines[0] else _from_sagemaker(lines)


def vertex_rows(rows: Sequence[Row]) -> list[Row] | None:
    """Return `[SPLIT,]PATH[,LABEL...]` as split, path and label, or None for any other list."""
    if not all(any(cell.startswith("gs://") for cell in row.cells[:2]) for row in rows):
        return None
    found = []
    for row in rows:
        use, path, *labels = ("", *row.cells) if row.get(0).startswith("gs://") else row.cells
        label = json.dumps(labels) if len(labels) > 1 else "".join(labels)
        found.append(Row(row.line, (_vertex_split(use), path, label)))
    return found if all(split_named(row.get(0)) for row in found) else None


def _vertex_split(use: str) -> str:
    """Vertex AI trains on the images that were given no use, after holding some out."""
    return "train" if use.casefold() in ("", "unassigned") else use


def _from_vertex(line: dict[str, Any]) -> dict[str, Any]:
    answers = [line.get("classificationAnnotation", {}), *line.get("classificationAnnotations", [])]
    use = line.get("dataItemResourceLabels", {}).get("aiplatform.googleapis.com/ml_use", "")
    labels = [answer["displayName"] for answer in answers if answer]
    return {"path": line["imageGcsUri"], "label": labels, "split": _vertex_split(use)}


def _from_sagemaker(lines: list[Any]) -> Iterator[dict[str, Any]]:
    """Under a job's name is a class's number, or a list. Under `JOB-metadata` may be its name."""
    kinds = {
        key.removesuffix("-metadata"): about.get("type", "image-classification")
        for line in lines
        for key, about in line.items()
        if key.endswith("-metadata")
    }
    others = [key for key in lines[0] if key not in _SAGEMAKER_PATHS]
    jobs = [job for job, kind in kinds.items() if "image-classification" in kind]
    jobs = jobs if kinds else others if len(others) == 1 else ["class"] * ("class" in others)
    labels = [_sagemaker_labels(lines, job) for job in jobs]
    for line, *answers in zip(lines, *labels, strict=True):
        record = {key: v for key, v in line.items() if isinstance(v, str) and key not in jobs}
        record["path"] = line.get("source-ref") or line["image-ref"]
        yield record | ({"label": answers} if jobs or kinds else {})


def _sagemaker_labels(lines: list[Any], job: str) -> list[list[str]]:
    """A line that gives only a number takes the name that another line gives it."""
    names: dict[str, str] = {}
    numbers: list[list[str]] = []
    for line in lines:
        about, given = line.get(f"{job}-metadata", {}), line.get(job)
        given = given or about.get("class-name") or list(about.get("class-map", {}))
        numbers.append(given if isinstance(given, list) else parse_literal(given) or [given])
        names |= about.get("class-map", {})
        if name := about.get("class-name"):
            names |= dict.fromkeys(numbers[-1], name)
            numbers[-1] = [name]
    if not names and all(len(own) > 1 and {*own} <= {"0", "1"} for own in numbers):  # Multi-hot.
        numbers = [[str(at) for at, flag in enumerate(own) if flag == "1"] for own in numbers]
    return [[names.get(number, number) for number in own] for own in numbers]
