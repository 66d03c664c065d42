"""Kept until its callers have moved to `concepts/files/reading.py`."""

from importlib import import_module
from typing import Any


def read_concept_file(path: Any) -> Any:
    found = import_module("whytree.concepts.files.reading").read_concept_file(path)
    owners = [found.classes[label] if label >= 0 else None for label in found.labels]
    return list(zip(found.texts, owners, strict=True))


def read_questions(path: Any) -> Any:
    return import_module("whytree.concepts.files.reading").read_concept_file(path).questions
