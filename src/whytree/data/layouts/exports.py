"""Turn the labelling tools' exports, and plain JSON or YAML, into a record for each image.

A record's `label` is a name, a list of names, or None if nobody has labelled the image.
"""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, TypeAlias
from xml.etree import ElementTree

from whytree.data.documents import read_document
from whytree.data.formats import IMAGE_SUFFIXES, suffix_of
from whytree.data.guards import refusing_damage
from whytree.data.layouts.coco import is_coco, read_coco
from whytree.data.layouts.columns import labels_in
from whytree.data.splits import split_named
from whytree.data.tables import CLASS_COLUMNS, column_key
from whytree.data.text import read_text
from whytree.errors import WhytreeError
from whytree.names import listed

Record: TypeAlias = dict[str, Any]

_SAGEMAKER_PATHS = {"source-ref", "image-ref"}


def read_records(path: Path) -> list[Record]:
    content: Any = None if suffix_of(path) == ".xml" else read_document(path)
    first = content[0] if isinstance(content, list) and content else None
    keys, entry = (one if isinstance(one, dict) else {} for one in (content, first))
    tools = (
        ("CVAT", suffix_of(path) == ".xml", _cvat),
        ("CVAT", {"categories", "items"} <= keys.keys(), _datumaro),
        ("COCO", is_coco(content), _coco),
        ("Label Studio", isinstance(entry.get("data"), dict), _label_studio),
        ("FiftyOne", isinstance(keys.get("labels"), dict), _fiftyone_labels),
        ("FiftyOne", "filepath" in str(keys.get("samples"))[:999], _fiftyone_samples),
        ("SageMaker", entry.keys() & _SAGEMAKER_PATHS, _sagemaker),
        ("Vertex AI", "imageGcsUri" in entry, _vertex),
        ("a list of images, each with a 'path' and a 'label',", True, _plain),
    )
    tool, read = next((tool, read) for tool, matches, read in tools if matches)
    with refusing_damage(path, f"as {tool} has it", "Save or export it again"):
        return [{**record} for record in read(content, path)]


def vertex_split(use: str) -> str:
    """Vertex AI trains on the images that were given no use, after holding some out."""
    return "train" if use.casefold() in ("", "unassigned") else use


def _plain(content: Any, path: Path) -> Iterator[Record]:
    """Accept records, paths, `{path: label}`, `{label: [paths]}` and `{split: [records]}`."""
    if isinstance(content, list):
        yield from ({"path": entry} if isinstance(entry, str) else entry for entry in content)
        return
    has_splits = any(map(split_named, content))
    for key, value in content.items():
        if suffix_of(key) in IMAGE_SUFFIXES or not isinstance(value, list):
            yield {"path": key, **(value if isinstance(value, dict) else {"label": value})}
        elif all(isinstance(entry, str) for entry in value):
            yield from ({"path": entry, "label": key} for entry in value)
        else:
            yield from ({"split": key} | entry if has_splits else entry for entry in value)


def _cvat(_: None, path: Path) -> Iterator[Record]:
    if "<!DOCTYPE" in (text := read_text(path)):  # Its entities could expand without end.
        raise WhytreeError(f"{path}: has a DOCTYPE, which CVAT never writes. Remove it.")
    images = ElementTree.fromstring(text.strip()).findall("image")
    # Subsets may also be batches of work, such as "monday".
    has_splits = any(split_named(image.get("subset", "")) for image in images)
    for image in images:
        subset = image.get("subset", "")
        yield {
            "path": _in_subset(path.parent, subset, image.get("name", "")),
            "label": [tag.get("label") for tag in image.iterfind("tag")],
            "split": subset if has_splits and subset != "default" else "",
        }


def _datumaro(content: Record, path: Path) -> Iterator[Record]:
    classes = [label["name"] for label in content["categories"]["label"]["labels"]]
    for item in content["items"]:
        tags = [one["label_id"] for one in item["annotations"] if one["type"] == "label"]
        name = item.get("image", {}).get("path") or item["id"]
        yield {
            "path": _in_subset(path.parent / "..", path.stem, name),
            "label": [classes[int(tag)] for tag in tags],
            "split": "" if path.stem == "default" else path.stem,
        }


def _coco(content: Record, path: Path) -> Iterator[Record]:
    """These are not named `label`, since beside class folders or a table they are only marks."""
    for image in read_coco(content, path):
        file = _in_subset(path.parent / "..", path.stem.rpartition("_")[2], image.file)
        yield {"path": file, "objects": json.dumps(list(image.objects))}


def _in_subset(root: Path, subset: str, name: str) -> str:
    """A CVAT project's images are in a folder for each subset, and a task's are not."""
    return f"images/{subset}/{name}" if subset and (root / "images" / subset).is_dir() else name


def _label_studio(tasks: list[Record], path: Path) -> Iterator[Record]:
    """Yield a record for each annotation that was not skipped. A model's predictions are none."""
    answers = [list(map(_choices, _annotations(task))) for task in tasks]
    questions = {name for given in answers for one in given for name in one}
    name = _the_one(questions, ("label", "choice", "class"), path)
    taken = set(map(column_key, CLASS_COLUMNS))  # A task may come with a label to be checked.
    for task, given in zip(tasks, answers, strict=True):
        data = {key: value for key, value in task["data"].items() if column_key(key) not in taken}
        for number, label in enumerate([one.get(name, []) for one in given] or [None]):
            yield data | {"annotator": number, "label": label}


def _annotations(task: Record) -> list[Record]:
    annotations = task.get("annotations") or task.get("completions") or []
    kept = [one for one in annotations if "true" not in map(one.get, ("was_cancelled", "skipped"))]
    return [one for one in kept if one.get("ground_truth") == "true"] or kept


def _choices(annotation: Record) -> Record:
    return {
        result.get("from_name", ""): result["value"]
        for result in annotation["result"]
        if result.get("value", {}).keys() & {"choices", "taxonomy"} and "x" not in result["value"]
    }


def _fiftyone_labels(content: Record, path: Path) -> Iterator[Record]:
    classes = {str(number): name for number, name in enumerate(content.get("classes") or ())}
    for image, given in content["labels"].items():
        targets = given if isinstance(given, list) else [given]
        if any(isinstance(target, dict) and "bounding_box" in target for target in targets):
            raise WhytreeError(f"{path}: labels objects, not whole images. Export it as COCO.")
        names = [target["label"] if isinstance(target, dict) else target for target in targets]
        numbered = (classes[n] if classes and n.replace(".", "").isdecimal() else n for n in names)
        yield {"path": image, "label": None if given is None else list(numbered)}


def _fiftyone_samples(content: Record, path: Path) -> Iterator[Record]:
    fields = {
        name
        for sample in content["samples"]
        for name, value in sample.items()
        if isinstance(value, dict) and value.get("_cls") in ("Classification", "Classifications")
    }
    field = _the_one(fields, ("ground_truth",), path) or "label"
    for sample in content["samples"]:
        record = {name: value for name, value in sample.items() if isinstance(value, str)}
        if tags := [tag for tag in sample.get("tags", ()) if split_named(tag)]:
            record["split"] = min(tags, key=lambda tag: split_named(tag) != "test")
        yield record | {"label": sample.get(field)}


def _the_one(fields: set[str], usual: tuple[str, ...], path: Path) -> str:
    if len(names := sorted(fields & {*usual} or fields)) > 1:
        raise WhytreeError(
            f"{path}: has several sets of labels, {listed(names)}. Name the true one {usual[0]!r}."
        )
    return "".join(names)


def _vertex(lines: list[Record], path: Path) -> Iterator[Record]:
    for line in lines:
        given = [line.get("classificationAnnotation"), *line.get("classificationAnnotations", [])]
        use = line.get("dataItemResourceLabels", {}).get("aiplatform.googleapis.com/ml_use", "")
        labels = [answer["displayName"] for answer in given if answer]
        yield {"path": line["imageGcsUri"], "label": labels, "split": vertex_split(use)}


def _sagemaker(lines: list[Record], path: Path) -> Iterator[Record]:
    """Under a job's name is a class's number, or a list. Under `JOB-metadata` may be its name."""
    kinds = {
        key.removesuffix("-metadata"): about.get("type", "image-classification")
        for line in lines
        for key, about in line.items()
        if key.endswith("-metadata")
    }
    jobs = [job for job, kind in kinds.items() if "image-classification" in kind]
    if not kinds:  # A manifest for training has its label under any one key, or under `class`.
        others = [key for key in lines[0] if key not in _SAGEMAKER_PATHS]
        jobs = [key for key in others if len(others) == 1 or key == "class"]
    for line, *answers in zip(lines, *(_job_labels(lines, job) for job in jobs), strict=True):
        record = {key: v for key, v in line.items() if isinstance(v, str) and key not in jobs}
        record["path"] = line.get("source-ref") or line["image-ref"]
        is_done = any(job in line or f"{job}-metadata" in line for job in jobs)
        yield record | ({"label": answers if is_done else None} if jobs or kinds else {})


def _job_labels(lines: Iterable[Record], job: str) -> list[list[str]]:
    """A line that gives only a number takes the name that another line gives it."""
    names: dict[str, str] = {}
    numbers: list[list[str]] = []
    for line in lines:
        about = line.get(f"{job}-metadata", {})
        given = line.get(job) or about.get("class-name") or list(about.get("class-map", {}))
        numbers.append(given if isinstance(given, list) else labels_in(given) or [])
        names |= about.get("class-map", {})
        if name := about.get("class-name"):
            names |= dict.fromkeys(numbers[-1], name)
            numbers[-1] = [name]
    if not names and all(len(own) > 1 and {*own} <= {"0", "1"} for own in numbers):  # Multi-hot.
        numbers = [[str(at) for at, flag in enumerate(own) if flag == "1"] for own in numbers]
    return [[names.get(number, number) for number in own] for own in numbers]
