"""Tables of marks as people keep them, and the marks that a model keeps."""

import shutil
from dataclasses import replace
from pathlib import Path

import marked_world as world
import numpy as np
import pictures
import pytest

from whytree.data.recording import record_marks
from whytree.errors import WhytreeError, WhytreeWarning
from whytree.model.file import load_model
from whytree.workflows.mark_records import recalled, record_of
from whytree.workflows.marks import marks_for, row_keys

NAMES = ("photos/ash/1.png", "photos/birch/1.png", "photos/cedar/2.png", "photos/oak/3.png")
NAN = np.nan


@pytest.fixture
def images(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pictures.plant(tmp_path, *NAMES)
    return replace(world.images(per_class=1)[0], names=NAMES, hashes=tuple("abcd"))


def read(text, images, path="marks.csv", data="photos"):
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_bytes(text if isinstance(text, bytes) else text.encode())
    return marks_for(path, images, data)


@pytest.mark.parametrize(
    "text",
    [
        "image,moss\nphotos/ash/1.png,yes\nphotos/cedar/2.png,no\n",
        "image,moss\nash/1.png,1\n2.png,0\noak/3.png,?\n",
        "image,moss\nC:\\Users\\me\\photos\\ash\\1.png,Y\n.\\photos\\cedar\\2.png,N\n",
        "\ufeffsep=;\r\nimage;moss;\r\nash/1.png;TRUE;\r\n;;\r\ncedar/2.png;FALSE;\r\n",
        "image\tmoss\r\nash/1.png\tYes \r\ncedar/2.png\tNo\r\n".encode("utf-16"),
        "image,moss\nash/1.png,no (model)\nphotos/ash/1.png,yes\ncedar/2.png,no\n2.png,?\n",
    ],
)
def test_spellings_of_the_same_marks(images, text):
    marks = read(text, images)
    np.testing.assert_array_equal(marks.values[:, 0], [1, NAN, 0, NAN])
    assert not marks.by_model.any()


def test_paths_may_start_from_the_table_or_inside_an_archive(images):
    assert read("image,moss\n../photos/oak/3.png,yes\n", images, "notes/m.csv").known[3]
    zipped = replace(images, names=tuple(f"all.zip/{name}" for name in NAMES))
    assert read(f"image,moss\n{NAMES[3]},yes\n", zipped, data="all.zip").known[3]


def test_an_unknown_or_ambiguous_image_is_named_and_left_out(images):
    with pytest.warns(WhytreeWarning, match=r"left out 2 row.*gone\.png and 1\.png"):
        marks = read("image,moss\ngone.png,no\n1.png,no\n3.png,yes\n", images)
    np.testing.assert_array_equal(marks.values[:, 0], [NAN, NAN, NAN, 1])


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("ash/1.png,yes\nash/1.png,no", "line 3: 'moss' is 'no' for 'ash/1.png', but 'yes'"),
        ("ash/1.png,yes\nphotos/ash/1.png,no", "are one image, with different marks for 'moss'"),
        ("ash/1.png,yes\noak/3.png,maybe", "line 3: 'moss' is 'maybe'"),
        ("elsewhere.png,yes", "name none of these classes or images"),
    ],
)
def test_what_cannot_be_read_one_way_is_refused(images, rows, message):
    with pytest.raises(WhytreeError, match=message):
        read(f"image,moss\n{rows}\n", images)


def test_an_answer_goes_into_the_row_that_its_image_has(images):
    read("image,moss\n3.png,yes\n", images)
    keys = row_keys("marks.csv", images, "photos")
    record_marks("marks.csv", [(keys[3], "moss", "no"), (keys[0], "moss", "yes")])
    assert Path("marks.csv").read_text() == "image,moss\n3.png,no\nphotos/ash/1.png,yes\n"


def test_a_model_keeps_marks_through_a_rename_and_an_absence(images):
    marks = read("image,moss\nash/1.png,yes\noak/3.png,no\n", images)
    fewer = images.take(np.arange(3))
    first = record_of(marks, images)
    second = record_of(recalled(first, fewer), fewer, first)
    renamed = replace(images, names=tuple(f"new {name}" for name in NAMES))
    np.testing.assert_array_equal(recalled(second, renamed).values, marks.values)


def test_a_refit_needs_no_table(files, cli, tmp_path):
    table, first, second = (tmp_path / name for name in ("m.csv", "1.whytree", "2.whytree"))
    shutil.copy(files / "train.csv", table)
    data = files / "train.npz", "--set", "holdout.enabled=false"
    cli("fit", *data, "--from", files / "plain.whytree", "--marks", table, "-o", first)
    table.unlink()
    cli("fit", *data, "--from", first, "-o", second)
    assert load_model(second).fingerprint == load_model(first).fingerprint
    assert {part.basis for part in load_model(second).bank.blocks} == {"taught"}
