"""What holds for any input, for the parsers that have no such test beside their examples."""

import io
import json
import pickle
import warnings
import zipfile

import numpy as np
import openpyxl
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from pictures import encoded, plant, put, scene
from readers import splits_of

from whytree import WhytreeError
from whytree.data.decoding.depth import own_levels
from whytree.data.finding.archives import unpack_zip
from whytree.data.finding.locating import locate
from whytree.data.labels.cells import labels_in
from whytree.data.parsing.workbooks import _filled_cells

NAMES = st.lists(st.text("ab é-,", min_size=1).map(str.strip).filter(bool), max_size=3, unique=True)


@given(NAMES.filter(bool))
def test_labels_are_found_however_a_program_prints_them(names):
    for cell in (
        json.dumps(names),
        json.dumps({"choices": names}),
        str(names),
        str(tuple(names)),
        str(np.array(names)),
    ):
        assert labels_in(cell) == tuple(names)


@given(st.sets(st.tuples(st.integers(1, 3000), st.integers(1, 16384)), max_size=5))
def test_a_sheet_is_measured_as_it_was_written(places):
    book = openpyxl.Workbook()
    for row, column in places:
        book.active.cell(row, column, '<c r="A9999">')
    book.save(stream := io.BytesIO())
    xml = zipfile.ZipFile(stream).read("xl/worksheets/sheet1.xml")
    assert {(row, column) for row, column, _ in _filled_cells(xml)} == places


@example(["a", "a/a"])
@given(st.lists(st.lists(st.sampled_from([*"a./\\é", "..", "C:"]), min_size=1).map("".join)))
def test_an_archive_writes_only_into_its_own_folder(tmp_path_factory, monkeypatch, names):
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("WHYTREE_CACHE", str(home / "cache"))
    with zipfile.ZipFile(home / "a.zip", "w") as archive:
        for name in set(names):
            archive.writestr(name, "x")
    try:
        unpack_zip(home / "a.zip")
    except WhytreeError as error:
        assert "WHYTREE_CACHE" not in str(error)  # noqa: PT017
    written = [path for path in home.rglob("*") if path.is_file() and path != home / "a.zip"]
    assert all(path.relative_to(home).parts[:4:3] == ("cache", "a.zip") for path in written)


def zip_of(folder, name, encoding):
    """A zip that does not say in which encoding a folder's name is."""
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        member = zipfile.ZipInfo("#" * len(name := name.encode(encoding)) + "/1.png")
        member.create_system = 3 if encoding == "utf-8" else 0  # Unix, or Windows
        archive.writestr(member, encoded(scene(size=(4, 4))))
        archive.writestr("x/1.png", encoded(scene(size=(5, 5))))
    return put(folder / "a.zip", stream.getvalue().replace(b"#" * len(name) + b"/", name + b"/"))


@pytest.mark.parametrize(("name", "encoding"), [("猫", "utf-8"), ("Größe", "cp850")])
def test_an_archives_names_are_read(tmp_path, monkeypatch, name, encoding):
    monkeypatch.setenv("WHYTREE_CACHE", str(tmp_path / "cache"))
    assert (unpack_zip(zip_of(tmp_path, name, encoding)) / name).is_dir()


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        ("猫", "gbk"),
        ("T恤", "gbk"),
        ("кошка", "cp866"),
        ("ёж", "cp866"),
        ("犬", "cp932"),
        ("kůň", "cp852"),
        ("łan", "cp852"),
    ],
)
def test_an_archives_names_are_not_garbled(refused, tmp_path, name, encoding):
    path = zip_of(tmp_path, name, encoding)
    assert "code page" in refused("fit", path, "-o", tmp_path / "m")


FILES = st.tuples(st.sampled_from(["cat", "dog"]), st.sampled_from(["1.jpg", "2.jpg", "b c.png"]))


@given(st.sets(FILES, min_size=1), st.sampled_from(["", "/old/", "C:/me/", "s3://b/", "../x/"]))
def test_moved_images_are_found_each_in_its_own_class(tmp_path_factory, files, old_place):
    folder = tmp_path_factory.mktemp("moved")
    paths = sorted(map("/".join, files))
    plant(folder / "new", *paths)
    found = locate(folder / "a.csv", [old_place + path for path in paths])
    assert found == [folder / "new" / path for path in paths]


@given(st.integers(0, 99), st.sampled_from([255, 1023, 4095, 16383]), st.integers(1, 3))
def test_a_few_hot_pixels_change_no_other_pixel(seed, white, count):
    values = np.random.default_rng(seed).integers(0, white + 1, 400).astype(np.uint16)
    spoiled = np.concatenate([np.uint16([65535] * count), values])
    assert own_levels(spoiled) == own_levels(values)


BATCH = pickle.dumps({"data": np.zeros((1, 3072), np.uint8), "fine_labels": [0]}, 2)
DATA_SETS = [
    {"train": BATCH, "test": BATCH, "meta": pickle.dumps({"fine_label_names": ["cat"]}, 2)},
    {
        "images.txt": b"1 a/1.jpg\n2 b/2.jpg",
        "image_class_labels.txt": b"1 1\n2 2",
        "classes.txt": b"1 a\n2 b",
        "train_test_split.txt": b"1 1\n2 0",
    },
    {"split_zhou_A.json": b'{"train": [["a/1.jpg", 0, "a"]], "val": [], "test": []}'},
    {"meta/train.json": b'{"a": ["a/1"]}', "meta/test.json": b'{"b": ["b/2"]}'},
    {"wnids.txt": b"a\nb", "words.txt": b"a\tcat\nb\tdog", "val/val_annotations.txt": b"1.jpg\ta"},
]


@pytest.mark.parametrize("files", DATA_SETS, ids=min)
@given(st.data(), st.integers(0, 9), st.binary(max_size=2))
def test_a_damaged_data_set_is_read_or_refused_in_one_line(tmp_path, files, data, cut, junk):
    plant(tmp_path, "images/a/1.jpg", "images/b/2.jpg")
    for name, content in files.items():
        put(tmp_path / name, content)
    name = data.draw(st.sampled_from(sorted(files)))
    start = data.draw(st.integers(-60, 160)) % len(files[name])
    put(tmp_path / name, files[name][:start] + junk + files[name][start + cut :])
    with warnings.catch_warnings(action="ignore"):
        try:
            message = f"{tmp_path} has {len(splits_of(tmp_path))} splits"
        except WhytreeError as error:
            message = str(error)
    assert tmp_path.name in message
    assert "\n" not in message
