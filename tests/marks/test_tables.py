"""Reading and writing tables of marks as people keep them."""

import codecs
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pictures
import pytest
import toy
from hypothesis import given, settings
from hypothesis import strategies as st
from pictures import put
from readers import editing, marks_in, record

from whytree import WhytreeError, WhytreeWarning

NAMES = ("photos/ash/1.png", "photos/birch/1.png", "photos/cedar/2.png", "photos/oak/3.png")
HASHES = tuple(letter * 64 for letter in "abcd")
NAN = np.nan


def image_set(ids, origin="photos"):
    found = toy.image_set(
        np.eye(len(ids)), range(len(ids)), [f"c{n}" for n in range(len(ids))], ids
    )
    hashes = tuple(chr(ord("a") + row) * 64 for row in range(len(ids)))
    return replace(found, origin=origin, sources=ids, hashes=hashes)


@pytest.fixture
def images(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pictures.plant(tmp_path, *NAMES)
    return image_set(NAMES)


def rename(path, images, name):
    with editing(path, images) as sheet:
        sheet.rename("moss", name)


def read(content, images, path="marks.csv"):
    return marks_in(put(Path(path), content), images)


@pytest.mark.parametrize(
    "text",
    [
        "image,moss\nphotos/ash/1.png,yes\nphotos/cedar/2.png,no\n",
        "image,moss\nash/1.png,1\n2.png,0\noak/3.png,?\n",
        "image,moss\nC:\\Users\\me\\photos\\ash\\1.png,Y\n.\\photos\\cedar\\2.png,N\n",
        "\ufeffsep=;\r\nimage;moss;\r\nash/1.png;TRUE;\r\n;;\r\ncedar/2.png;FALSE;\r\n",
        "image\tmoss\r\nash/1.png\tYes \r\ncedar/2.png\tNo\r\n".encode("utf-16"),
        "image,moss\nash/1.png,no (model)\nphotos/ash/1.png,yes\ncedar/2.png,no\n2.png,?\n",
        "image,moss,Moss\nash/1.png,no (model),y\ncedar/2.png,,no\n",
        f"image,moss,sha256\noak/3.png,yes,{HASHES[0]}\ngone.png,no,{HASHES[2].upper()}\n",
        f"sha256,image,moss\n{HASHES[0]},,yes\n,cedar/2.png,no\n",
    ],
)
def test_spellings_of_the_same_marks(images, text):
    marks = read(text, images)
    assert marks.concepts == ("moss",)
    np.testing.assert_array_equal(marks.values[:, 0], [1, NAN, 0, NAN])
    assert not marks.by_model.any()


def test_paths_may_start_from_the_table_or_inside_an_archive(images):
    assert read("image,moss\n../photos/oak/3.png,yes\n", images, "notes/m.csv").known[3]
    zipped = image_set(tuple(f"all.zip/{name}" for name in NAMES), "all.zip")
    assert read(f"image,moss\n{NAMES[3].removeprefix('photos/')},yes\n", zipped).known[3]


def test_an_unknown_or_ambiguous_image_is_named_and_left_out(images):
    with pytest.warns(WhytreeWarning, match=r"left out 2 row.*gone\.png and 1\.png"):
        marks = read("image,moss\ngone.png,no\n1.png,no\n3.png,yes\n", images)
    np.testing.assert_array_equal(marks.values[:, 0], [NAN, NAN, NAN, 1])


def test_beside_ticks_a_blank_is_absent_for_a_class_and_unknown_for_an_image(images):
    of_classes = read("class,moss,bark\nc0,x,\nc1,,x\nc2,?,x\nc3,x,x\n", images)
    np.testing.assert_array_equal(of_classes.values[:3], [[1, 0], [0, 1], [NAN, 1]])
    np.testing.assert_array_equal(read("image,moss,bark\n3.png,x,\n", images).values[3], [1, NAN])


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("ash/1.png,yes\nash/1.png,no", "line 3: 'moss' is 'no' for 'ash/1.png', but 'yes'"),
        ("ash/1.png,yes\nphotos/ash/1.png,no", "for the same one at line 2"),
        ("ash/1.png,yes\noak/3.png,maybe", "line 3: 'moss' is 'maybe'"),
        ("elsewhere.png,yes", "name none of these classes or images"),
    ],
)
def test_what_cannot_be_read_one_way_is_refused(images, rows, message):
    with pytest.raises(WhytreeError, match=message):
        read(f"image,moss\n{rows}\n", images)


def test_an_answer_goes_into_the_row_that_its_image_has_and_all_else_is_kept(images):
    before = 'My marks\r\nnote;image;moss\r\n"café; two\nlines";3.png;X\r\n;2.png;0,5\r\n'
    path = put(Path("marks.csv"), before.encode("utf-16"))
    record(path, images, (3, "Moss", "no", True), (3, "=bark", "?", True), (0, "moss", "no"))
    rename(path, images, "lichen")
    assert path.read_bytes().startswith(codecs.BOM_UTF8)
    assert path.read_text("utf-8-sig").splitlines() == [
        "My marks",
        "note;image;lichen;'=bark;sha256",
        '"café; two',
        f'lines";3.png;X;? (model);{HASHES[3]}',
        f";2.png;0,5;;{HASHES[2]}",
        f";photos/ash/1.png;no;;{HASHES[0]}",
    ]


@pytest.mark.parametrize("content", [None, "", "\ufeff\r\n", "image\n", "image;moss\n"])
def test_a_table_without_marks_takes_them(images, content):
    path = Path("a.csv") if content is None else put(Path("a.csv"), content)
    assert not marks_in(path, images, may_miss=True).answered.any()
    record(path, images, (1, "moss", "no"))
    np.testing.assert_array_equal(marks_in(path, images).values[:, 0], [NAN, 0, NAN, NAN])


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("a.xlsx", lambda path, images: record(path, images, (3, "moss", "no")), "Save it as CSV"),
        ("a.csv", lambda path, images: record(path, images, (3, "note", "no")), "is 'blurred'"),
        ("a.csv", lambda path, images: rename(path, images, "Note"), "already has a column"),
    ],
)
def test_a_refusal_changes_nothing(images, name, change, cause):
    content = "image,moss,note\n3.png,yes,blurred\n"
    path = put(Path(name), content)
    with pytest.raises(WhytreeError, match=f"{name}.*{cause}"):
        change(path, images)
    assert path.read_text() == content


def test_writers_at_once_lose_nothing(images):
    path = Path("new/a.tsv")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: record(path, images, (n % 4, f"c{n % 3}", "yes")), range(12)))
    assert marks_in(path, images).known.sum() == 12
    assert path.read_text().startswith("image\t")


ODD = image_set(("a.jpg", "=b, c.jpg", "0", "1", 'é;"x".png', "'+d.jpg", "photo", "e\r=f.jpg"))
CONCEPTS = st.sampled_from(["fur", "-1 leg", "a;b", "a\tb|c", "target", "image", 'x "y", z', "no"])
ANSWERS = st.sampled_from(["yes", "no", "?", ""])


@settings(max_examples=60)
@given(st.lists(st.tuples(st.integers(0, 7), CONCEPTS, ANSWERS, st.booleans()), max_size=6))
def test_what_is_recorded_is_read_back(tmp_path, clicks):
    path, expected = tmp_path / "a.csv", {}
    path.unlink(missing_ok=True)
    for picture, concept, answer, by_model in clicks:
        record(path, ODD, (picture, concept, answer, by_model))
        old_answer, old_by_model = expected.get((picture, concept), ("", True))
        if not by_model or old_by_model or not old_answer:
            expected[picture, concept] = answer, by_model
    marks = marks_in(path, ODD, may_miss=True)
    words = np.select([marks.values == 1, marks.values == 0], ["yes", "no"], "?")
    assert {
        (row, marks.concepts[column]): (words[row, column], marks.by_model[row, column])
        for row, column in np.argwhere(marks.answered)
    } == {key: mark for key, mark in expected.items() if mark[0]}
