"""FiftyOne's exports: `labels.json` for classification, and a whole data set's `samples.json`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from whytree.data.splits import split_named
from whytree.errors import WhytreeError
from whytree.names import listed

NAME = "FiftyOne"
_CLASSIFICATIONS = ("Classification", "Classifications")


def files_in(folder: Path) -> list[Path]:
    """Return the files that would hold an export's labels."""
    return [folder / "labels.json", folder / "samples.json"] if (folder / "data").is_dir() else []


def matches(content: Any) -> bool:
    """Say whether a document is one of these exports."""
    if not isinstance(content, dict):
        return False
    samples = content.get("samples")
    if isinstance(samples, list) and samples and isinstance(samples[0], dict):
        return "filepath" in samples[0] and "tags" in samples[0]
    return isinstance(content.get("labels"), dict)


def records(content: dict[str, Any], path: Path) -> Iterator[dict[str, Any]]:
    """Yield a record for each image."""
    if "samples" in content:
        yield from _from_samples(content["samples"], path)
        return
    classes = content.get("classes") or []
    for image, given in content["labels"].items():
        targets = given if isinstance(given, list) else [given]
        if any(isinstance(target, dict) and "bounding_box" in target for target in targets):
            raise WhytreeError(
                f"{path}: labels objects and not whole images. Export it for classification."
            )
        labels = (target["label"] if isinstance(target, dict) else target for target in targets)
        numbered = (classes[int(one)] if classes and _is_number(one) else one for one in labels)
        yield {"path": image, "label": None if given is None else list(numbered)}


def _is_number(label: str | None) -> bool:
    return label is not None and label.replace(".", "").isdecimal()


def _from_samples(samples: list[Any], path: Path) -> Iterator[dict[str, Any]]:
    fields = {
        name
        for sample in samples
        for name, value in sample.items()
        if isinstance(value, dict) and value.get("_cls") in _CLASSIFICATIONS
    }
    names = sorted(fields & {"ground_truth"} or fields)
    if len(names) > 1:
        raise WhytreeError(
            f"{path}: has the classifications {listed(names)}. Name the true one 'ground_truth'."
        )
    for sample in samples:
        record = {name: value for name, value in sample.items() if isinstance(value, str)}
        if tags := [tag for tag in sample["tags"] if split_named(tag)]:
            record["split"] = min(tags, key=lambda tag: split_named(tag) != "test")
        yield record | {"label": sample.get(names[0]) if names else None}
