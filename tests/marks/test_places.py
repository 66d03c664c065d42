"""A yes may say where: in a cell of the table, or in COCO's JSON."""

import json
from pathlib import Path

import pytest
from pictures import encoded, put, scene
from PIL import Image
from readers import marks_of

from whytree import WhytreeError

pytestmark = pytest.mark.filterwarnings("ignore:--method probe has no use for --marks")


@pytest.fixture(autouse=True)
def photos(tmp_path, monkeypatch):
    """Two pictures of 48 by 32, and one that is stored so but stands 32 by 48."""
    monkeypatch.chdir(tmp_path)
    sideways = Image.Exif()
    sideways[0x0112] = 6
    put(Path("photos/bad/a.png"), encoded(scene(1)))
    put(Path("photos/bad/turned.jpg"), encoded(scene(2), "JPEG", exif=sideways))
    put(Path("photos/good/c.png"), encoded(scene(3)))


def places(path):
    return [
        (image, concept, *map(int, place.split()))
        for image, cells in marks_of("photos", path).items()
        for concept, cell in cells.items()
        for place in cell.removesuffix(" (check)").split("@")[1:]
    ]


def with_cell(cell, image="a.png"):
    return put(Path("marks.csv"), f'image;dent\nc.png;no\n{image};"{cell}"\n')


@pytest.mark.parametrize(
    ("cell", "boxes"),
    [
        ("yes @ 12 7", [(12, 7, 12, 7)]),
        ("Yes@12,7", [(12, 7, 12, 7)]),
        ("x @ (12, 7) (check)", [(12, 7, 12, 7)]),
        ("yes @ 12.2 6.9", [(12, 7, 12, 7)]),
        ("yes @ 12,2 6,9", [(12, 7, 12, 7)]),
        ("yes @ 12,2; 7", [(12, 7, 12, 7)]),
        ("yes @ 0 0 48 32", [(0, 0, 48, 32)]),
        ("yes @ 1,2,30,20", [(1, 2, 30, 20)]),
        ("yes @ 1,2 2,1 30,4 20", [(1, 2, 30, 20)]),
        ("yes @ 1 2 @ 3 4 5 6", [(1, 2, 1, 2), (3, 4, 5, 6)]),
    ],
)
def test_places_as_people_write_them(cell, boxes):
    assert places(with_cell(cell)) == [("bad/a.png", "dent", *box) for box in boxes]


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        *(
            (cell, "Write whole pixels")
            for cell in (
                *("yes @", "yes @ 3", "yes @ 1 2 3", "yes @ top left", "yes @ nan 3", "no @ 3 4"),
                "yes @ 30 20 5 5",  # A corner and a size.
                "yes @ 0.5 0.25",  # Shares of the sides.
                "yes @ 10,20 30,25",  # Two corners, or a point with decimals.
            )
        ),
        ("yes @ 49 3", r"outside a.png \(48 by 32\)"),
        ("yes @ 3 3 @ -2 3", "outside a.png"),
        ("yes @ 3 3 9 33", "outside a.png"),
    ],
)
def test_a_wrong_place_stops_with_the_row_and_the_cause(cell, cause):
    with pytest.raises(WhytreeError, match=f"marks.csv, line 3: 'dent' is .*{cause}"):
        places(with_cell(cell))


def test_a_place_is_in_the_upright_picture():
    assert places(with_cell("yes @ 5 45", "turned.jpg")) == [
        ("bad/turned.jpg", "dent", 5, 45, 5, 45)
    ]
    with pytest.raises(WhytreeError, match="32 by 48"):
        places(with_cell("yes @ 45 5", "turned.jpg"))


def test_a_class_has_no_place():
    with pytest.raises(WhytreeError, match="line 2: 'bad' is a class"):
        places(put(Path("marks.csv"), "class,dent\nbad,yes @ 3 4\ngood,no"))


def test_the_places_of_two_rows_about_one_picture_are_joined():
    path = put(Path("marks.csv"), "image,dent\na.png,yes @ 1 2\nbad/a.png,yes @ 3 4 (check)")
    assert marks_of("photos", path) == {"bad/a.png": {"dent": "yes @ 1 2 1 2 @ 3 4 3 4 (check)"}}


def coco(annotations, name="bad/a.png", size=(48, 32)):
    content = {
        "images": [{"id": 7, "file_name": name, "width": size[0], "height": size[1]}],
        "categories": [
            {"id": 0, "name": "default", "keypoints": ["rust", "hole"]},
            {"id": 1, "name": "dent"},
        ],
        "annotations": [{"image_id": 7, "category_id": 1} | one for one in annotations],
    }
    return put(Path("export/result.json"), json.dumps(content))


@pytest.mark.parametrize(
    ("annotation", "expected"),
    [
        ({"bbox": [2.2, 3, 10, 20.9], "segmentation": []}, [("dent", 2, 3, 12, 24)]),
        ({"bbox": [40, -0.6, 9.1, 8]}, [("dent", 40, 0, 48, 7)]),
        ({"bbox": [2, 3, 4, 5], "segmentation": {"counts": "x"}}, [("dent", 2, 3, 6, 8)]),
        ({"segmentation": [[5, 9, 20, 3, 11, 30]]}, [("dent", 5, 3, 20, 30)]),
        ({"keypoints": [4, 5, 2, 0, 0, 0], "bbox": [4, 5, 0, 0]}, [("dent", 4, 5, 4, 5)]),
        ({"keypoints": [0, 0, 0, 6, 7, 2], "category_id": 0}, [("hole", 6, 7, 6, 7)]),
    ],
)
def test_cocos_boxes_polygons_and_points(annotation, expected):
    assert places(coco([annotation])) == [("bad/a.png", *one) for one in expected]


@pytest.mark.parametrize(
    "name", ["a.png", "images\\a.png", "images/0a1b2c3d-a.png", "../../upload/1/0a1b2c3d-a.png"]
)
def test_cocos_names_find_their_pictures(name):
    assert list(marks_of("photos", coco([{"bbox": [1, 1, 2, 2]}] * 2, name))) == ["bad/a.png"]


@pytest.mark.parametrize(
    ("annotation", "options", "cause"),
    [
        ({"bbox": [40, 3, 30, 5]}, {}, "image 'bad/a.png': 'dent' .*outside"),
        ({"bbox": [1, 2, 3]}, {}, "annotation 1 is not as COCO has it"),
        ({"category_id": 9}, {}, "annotation 1 is not as COCO has it"),
        ({"bbox": [1, 2, 3, 4]}, {"name": "turned.jpg"}, "marked at 48 by 32, but is 32 by 48"),
    ],
)
def test_wrong_coco_stops_with_the_cause(annotation, options, cause):
    with pytest.raises(WhytreeError, match=f"result.json.*{cause}"):
        places(coco([annotation], **options))
