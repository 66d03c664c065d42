"""Calls in a fit go down the layers, as imports do, and tests stay outside them."""

import re
import sys
import threading
import tomllib
from pathlib import Path

import pytest
from tiny_encoders import tiny_siglip
from web_helpers import draw_tiles

import whytree

TESTS = Path(__file__).parent
PYPROJECT = tomllib.loads((TESTS.parent / "pyproject.toml").read_text())
LAYERS = PYPROJECT["tool"]["importlinter"]["contracts"][0]["layers"]
DEPTH = {name: depth for depth, layer in enumerate(LAYERS) for name in layer.split(" | ")}


def depth_of(frame):
    package, *inside = frame.f_globals.get("__name__", "").split(".")
    return DEPTH[inside[0]] if package == "whytree" and inside else None


@pytest.fixture
def climbs():
    """The calls from a lower layer to a higher one, also by way of another library."""
    found = set()

    def watch(frame, event, _):
        name = frame.f_code.co_qualname
        # A generator expression is a list that its reader has not yet unrolled.
        if event != "call" or name.endswith("<genexpr>") or (depth := depth_of(frame)) is None:
            return
        caller = frame.f_back
        while caller and depth_of(caller) is None:
            caller = caller.f_back
        if caller and depth_of(caller) > depth:
            found.add((caller.f_code.co_qualname, name))

    threading.setprofile(watch)
    sys.setprofile(watch)
    yield found
    sys.setprofile(None)
    threading.setprofile(None)


def test_a_fit_with_words_parts_and_marks_never_calls_upwards(tmp_path, request):
    encoder, photos = tiny_siglip(tmp_path / "encoder"), draw_tiles(tmp_path / "tiles")
    paths = sorted(photos.rglob("*.png"))
    labels = [path.parent.name for path in paths]
    marks = {"brown": [label == "rust" for label in labels]}
    classifier = whytree.ConceptFlowClassifier(phrases=["red", "round"], backbone=encoder)
    found = request.getfixturevalue("climbs")
    classifier.fit(paths, labels, marks=marks).fit(paths, labels, start_from=classifier)
    assert not found

    with whytree.on_progress(lambda *_: classifier.to_dict()):  # The watch does see a climb.
        classifier.fit(paths, labels)
    assert any(callee.endswith("to_dict") for _, callee in found)


INTERNAL_IMPORT = re.compile(r"^ *from whytree(\.(?!cli\.main )| import .*limits)", re.MULTILINE)
NEED_INTERNALS = {
    "cli/test_demo.py": "swaps the sample for a smaller one",
    "cli/test_streams.py": "raises a warning on demand",
    "concepts/test_shipped_data.py": "reads the shipped files whole",
    "data/test_exports.py": "lowers limits that are too large to reach",
    "data/test_folders.py": "lowers limits that are too large to reach",
    "data/test_text_and_documents.py": "reads a limit",
    "encode/test_cluster.py": "starts Ray on this machine alone",
    "encode/test_other_hardware.py": "stands in for GPUs and other processors",
    "releases/surface.py": "lists every flag and setting",
    "toy_models.py": "builds models that no fit would give",
    "views/report/models.py": "builds models that no fit would give",
}


def test_only_tests_of_mathematics_import_internals():
    files = (path for path in TESTS.rglob("*.py") if INTERNAL_IMPORT.search(path.read_text()))
    names = {path.relative_to(TESTS).as_posix() for path in files}
    assert {name for name in names if "mathematics" not in name} == NEED_INTERNALS.keys()
