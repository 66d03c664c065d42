"""What holds for any input, for the parsers that have no such test beside their examples."""

import io
import json
import pickle
import warnings
import zipfile

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from pictures import encoded, plant, put, scene
from readers import csv_writer, labels_of, prepare_image, read_images, splits_of

from whytree import WhytreeError

NAMES = st.lists(st.text("ab é-", min_size=1).map(str.strip).filter(bool), max_size=3, unique=True)


@given(NAMES.filter(bool))
def test_labels_are_found_however_a_program_prints_them(tmp_path, names):
    for cell in (
        json.dumps(names),
        json.dumps({"choices": names}),
        str(names),
        str(tuple(names)),
        str(np.array(names)),
    ):
        csv_writer(text := io.StringIO()).writerow(["a.png", cell])
        path = put(plant(tmp_path, "a.png") / "a.csv", "path,label\n" + text.getvalue())
        assert labels_of(path, multilabel=True) == {"a.png": tuple(sorted(names))}


@example(["a", "a/a"])
@given(st.lists(st.lists(st.sampled_from([*"a./\\é", "..", "C:"]), min_size=1).map("".join)))
def test_an_archive_writes_only_into_its_own_folder(tmp_path_factory, monkeypatch, names):
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("WHYTREE_CACHE", str(home / "cache"))
    with zipfile.ZipFile(home / "a.zip", "w") as archive:
        for name in set(names):
            archive.writestr(name, "x")
    try:
        read_images(home / "a.zip")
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


@pytest.mark.parametrize(("name", "encoding"), [("猫", "utf-8")])
def test_an_archives_names_are_read(tmp_path, monkeypatch, name, encoding):
    monkeypatch.setenv("WHYTREE_CACHE", str(tmp_path / "cache"))
    assert name in read_images(zip_of(tmp_path, name, encoding)).classes


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        ("Größe", "cp850"),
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
    table = put(folder / "a.csv", "\n".join(f"{old_place}{path},{path[:3]}" for path in paths))
    assert read_images(table).sources == tuple(folder / "new" / path for path in paths)


@given(st.integers(0, 99), st.sampled_from([255, 1023, 4095, 16383]), st.integers(1, 3))
def test_a_few_hot_pixels_change_no_other_pixel(seed, white, count):
    values = np.random.default_rng(seed).integers(0, white + 1, 400).astype(np.uint16)
    spoiled = np.concatenate([np.uint16([65535] * count), values])
    with_them, without = (np.asarray(prepare_image(one[None])) for one in (spoiled, values))
    assert (with_them[:, count:] == without).all()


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
