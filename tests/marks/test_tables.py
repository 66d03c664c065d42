"""Tables of marks as people keep them."""

import hashlib
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from pictures import encoded, put, scene
from readers import marks_of

from whytree import WhytreeError, WhytreeWarning

pytestmark = pytest.mark.filterwarnings("ignore:--method probe has no use for --marks")

NAMES = ("ash/1.png", "birch/1.png", "cedar/2.png", "oak/3.png")
PICTURES = [encoded(scene(seed)) for seed in range(len(NAMES))]
HASHES = [hashlib.sha256(content).hexdigest() for content in PICTURES]


@pytest.fixture(autouse=True)
def photos(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, content in zip(NAMES, PICTURES, strict=True):
        put(Path("photos", name), content)


def read(content, name="marks.csv", data="photos"):
    return marks_of(data, put(Path(name), content))


def of_classes(content, classes, name="a.csv"):
    vectors, hashes = np.eye(len(classes), 64), [str(n) for n in range(len(classes))]
    np.savez("a.npz", embeddings=vectors, labels=classes, sha256=hashes)
    return read(content, name, "a.npz")


@pytest.mark.parametrize(
    "text",
    [
        "image,moss\nphotos/ash/1.png,yes\nphotos/cedar/2.png,no\n",
        "image,moss\nash/1.png,ＹＥＳ\n2.png,０\n",
        "image,moss\nash/1.png,1\n2.png,0\noak/3.png,n/a\n",
        "image,moss\nC:\\Users\\me\\photos\\ash\\1.png,Y\n.\\photos\\cedar\\2.png,N\n",
        "\ufeffsep=;\r\nimage;moss;\r\nash/1.png;TRUE;\r\n;;\r\ncedar/2.png;FALSE;\r\n",
        "image\tmoss\r\nash/1.png\tYes \r\ncedar/2.png\tNo\r\n".encode("utf-16"),
        "image,moss\nash/1.png,no (model)\nphotos/ash/1.png,yes\ncedar/2.png,no\n2.png,?\n",
        "image,moss,Moss\nash/1.png,no (model),y\ncedar/2.png,,no\n",
        f"image,moss,sha256\noak/3.png,yes,{HASHES[0]}\ngone.png,no,{HASHES[2].upper()}\n",
        f"sha256,image,moss\n{HASHES[0]},,yes\n,cedar/2.png,no\n",
    ],
)
def test_spellings_of_the_same_marks(text):
    assert read(text) == {"ash/1.png": {"moss": "yes"}, "cedar/2.png": {"moss": "no"}}


def test_paths_may_start_from_the_table_or_inside_an_archive(tmp_path, monkeypatch):
    assert list(read("image,moss\n../photos/oak/3.png,yes\n", "notes/m.csv")) == ["oak/3.png"]
    monkeypatch.setenv("WHYTREE_CACHE", str(tmp_path / "cache"))
    with zipfile.ZipFile("all.zip", "w") as archive:
        for name, content in zip(NAMES, PICTURES, strict=True):
            archive.writestr(f"trees/{name}", content)
    assert list(read("image,moss\noak/3.png,yes\n", data="all.zip")) == ["trees/oak/3.png"]


def test_an_unknown_or_ambiguous_image_is_named_and_left_out():
    with pytest.warns(WhytreeWarning) as caught:
        marks = read("image,moss\ngone.png,no\n1.png,no\n3.png,yes\n")
    assert marks == {"oak/3.png": {"moss": "yes"}}
    (said,) = (str(one.message) for one in caught if "left out 2 row" in str(one.message))
    assert "gone.png and 1.png" in said


def test_beside_ticks_a_blank_is_absent_for_a_class_and_unknown_for_an_image():
    assert read("class,moss,bark\nash,x,\nbirch,,x\ncedar,?,x\noak,x,x\n") == {
        "ash": {"moss": "yes", "bark": "no"},
        "birch": {"moss": "no", "bark": "yes"},
        "cedar": {"moss": "?", "bark": "yes"},
        "oak": {"moss": "yes", "bark": "yes"},
    }
    assert read("image,moss,bark\n3.png,x,\n") == {"oak/3.png": {"moss": "yes"}}


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("ash/1.png,yes\nash/1.png,no", "line 3: 'moss' is 'no' for 'ash/1.png', but 'yes'"),
        ("ash/1.png,yes\nphotos/ash/1.png,no", "for the same one at line 2"),
        ("ash/1.png,yes\noak/3.png,maybe", "line 3: 'moss' is 'maybe'"),
        ("elsewhere.png,yes", "name none of these classes or images"),
    ],
)
def test_what_cannot_be_read_one_way_is_refused(rows, message):
    with pytest.raises(WhytreeError, match=message):
        read(f"image,moss\n{rows}\n")


@pytest.mark.parametrize(
    ("name", "content", "fur"),
    [
        ("a.csv", "class,fur,wings\nNA,1,0\n007,0.25,1", "0.25"),
        ("a.csv", "Rates\n;fur;wings\nNA;100 %;0\n007;0,25;1", "0.25"),
        ("a.csv", ",class,fur,wings\n0,NA,TRUE,no\n1,007,,Yes", None),
        ("a.csv", "image,label,fur,wings\nNA,cat,x,\n007,cat,,x", "no"),
        ("a.csv", "fur,wings,class\n1,0,NA\nn/a,1,007", None),
        ("a.csv", ",,,\n,class,fur,wings\n,NA,1,0\n,007,0,1", "no"),
        ("a.yaml", "NA: [fur]\n007: [wings]", "no"),
        ("a.json", '{"NA": {"fur": true, "wings": 0}, "007": {"wings": 1}}', None),
    ],
)
def test_marks_of_classes(name, content, fur):
    assert of_classes(content, ["NA", "007"], name) == {
        "NA": {"fur": "yes", "wings": "no"},
        "007": {"wings": "yes"} | ({"fur": fur} if fur else {}),
    }


def test_a_workbook_of_marks():
    book = openpyxl.Workbook()
    for row in (["image", "a", "b", "c"], ["3.png", True, 0.25]):
        book.active.append(row)
    book.save("a.xlsx")
    assert marks_of("photos", "a.xlsx") == {"oak/3.png": {"a": "yes", "b": "0.25"}}


def test_a_column_of_remarks_is_no_concept():
    with pytest.warns(WhytreeWarning) as caught:
        marks = of_classes("class,fur,Remarks\ncat,1,checked twice\nswan,0,", ["cat", "swan"])
    assert marks == {"cat": {"fur": "yes"}, "swan": {"fur": "no"}}
    assert any("a.csv: left out 'Remarks'" in str(one.message) for one in caught)


def test_a_class_that_looks_like_a_header_hides_nothing():
    assert of_classes(",round,flat\nball,1,0\ntarget,1,0.5", ["ball", "target"]) == {
        "ball": {"round": "yes", "flat": "no"},
        "target": {"round": "yes", "flat": "0.5"},
    }


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("class,fur\ncat,52", "line 2: 'fur' is '52'"),
        ("class,fur\ncat,maybe", "line 2: 'fur' is 'maybe'"),
        ("class,fur,wings\ncat,maybe,0\nswan,0,1", "line 2: 'fur' is 'maybe'"),
        ("class,fur,wings\ncat,52,0\nswan,7,1", "line 2: 'fur' is '52'"),
        ("class,fur\ncat,1\ncat,0\nswan,0", "line 3: 'fur' is 'no' for 'cat', but 'yes' .* line 2"),
        ("class,fur,fur\ncat,1,0\nswan,0,0", "line 2: 'fur' is 'no' .* 'yes' in its other"),
        ("class,,fur\ncat,1,0", "a column has no name"),
    ],
)
def test_unclear_marks_of_classes(content, cause):
    with pytest.raises(WhytreeError, match=f"a.csv.*{cause}"):
        of_classes(content, ["cat", "swan"])
