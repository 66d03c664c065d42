"""What holds for any input, for the parsers that have no such test beside their examples."""

import csv
import io
import json
import pickle
import stat
import zipfile

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from pictures import encoded, plant, put, scene
from readers import EXACT, distance, fit, labels_of, model, refusal_or_name, rows_of

from whytree import WhytreeWarning

NAMES = st.lists(st.text("ab é-", min_size=1).map(str.strip).filter(bool), max_size=3, unique=True)


@given(NAMES.filter(bool))
def test_labels_are_found_however_a_program_prints_them(tmp_path, names):
    cells = [json.dumps(names), json.dumps({"choices": names})]
    cells += map(str, [names, tuple(names), np.array(names)])
    rows = {f"{number}.png": cell for number, cell in enumerate(cells)}
    csv.writer(text := io.StringIO()).writerows([("path", "label"), *rows.items()])
    path = put(plant(tmp_path, *rows) / "a.csv", text.getvalue())
    assert labels_of(path, multilabel=True) == dict.fromkeys(rows, tuple(sorted(names)))


@example(["a", "a/a"])
@given(st.lists(st.lists(st.sampled_from([*"a./\\é", "..", "C:"]), min_size=1).map("".join)))
def test_an_archive_writes_only_into_its_own_folder(tmp_path_factory, monkeypatch, names):
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("WHYTREE_CACHE", str(home / "cache"))
    with zipfile.ZipFile(home / "a.zip", "w") as archive:
        for name in set(names):
            archive.writestr(name, "x")
    assert "WHYTREE_CACHE" not in refusal_or_name(fit, home / "a.zip")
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


def test_an_archives_names_are_read(tmp_path, monkeypatch):
    monkeypatch.setenv("WHYTREE_CACHE", str(tmp_path / "cache"))
    assert [row.label for row in rows_of(zip_of(tmp_path, "猫", "utf-8"))] == ["x", "猫"]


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


def test_a_link_in_an_archive_is_not_followed(tmp_path, monkeypatch):
    monkeypatch.setenv("WHYTREE_CACHE", str(tmp_path / "cache"))
    with zipfile.ZipFile(path := zip_of(tmp_path, "cat", "utf-8"), "a") as archive:
        link = zipfile.ZipInfo("cat/link.png")
        link.external_attr = (stat.S_IFLNK | 0o777) << 16
        archive.writestr(link, "../x/1.png")
    with pytest.warns(WhytreeWarning, match="links in an archive are not followed"):
        assert len(rows_of(path)) == 2


FILES = st.tuples(st.sampled_from(["cat", "dog"]), st.sampled_from(["1.jpg", "2.jpg", "b c.png"]))


@given(st.sets(FILES, min_size=1), st.sampled_from(["", "/old/", "C:/me/", "s3://b/", "../x/"]))
def test_moved_images_are_found_each_in_its_own_class(tmp_path_factory, files, old_place):
    folder = tmp_path_factory.mktemp("moved")
    paths = sorted(map("/".join, files))
    plant(folder / "new", *paths)
    table = put(folder / "a.csv", "\n".join(f"{old_place}{path},{path[:3]}" for path in paths))
    assert [row.id for row in rows_of(table)] == [str(folder / "new" / path) for path in paths]


@given(st.integers(0, 99), st.sampled_from([255, 1023, 4095, 16383]), st.integers(1, 3))
def test_a_few_hot_pixels_change_no_other_pixel(seed, white, count):
    values = np.random.default_rng(seed).integers(0, white + 1, 400).astype(np.uint16)
    spoiled = np.concatenate([np.uint16([65535] * count), values])
    expected = np.rint(np.minimum(spoiled, white).astype(np.float32) * (255 / white)).astype("u1")
    assert distance(spoiled[None], expected[None]) < EXACT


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
    message = refusal_or_name(rows_of, tmp_path)
    assert tmp_path.name in message
    assert "\n" not in message


WORDS = [
    *("questions", "answers", "labels", "samples", "data", "annotations", "**", "path", "label"),
    *("concept", "split", "train", "a.png", "1", "", "é", "\ud800", "x" * 300),
]
PIECES = st.sampled_from([*WORDS, *",;\t\n\n\"'[]{}/\\\0", ": ", "- ", "&a ", "*a", "<<", "!!int "])
VALUES = st.recursive(
    st.sampled_from([*WORDS, None, 1, True, "\0"]),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(WORDS), inner),
    max_leaves=8,
)


@settings(max_examples=60)
@given(st.lists(PIECES, max_size=14).map("".join) | VALUES.map(json.dumps))
def test_any_text_is_read_or_refused_in_one_line(tmp_path, text):
    def as_marks(path):
        model().evaluate([scene()], ["a"], marks=path)

    plant(tmp_path, "a.png")
    for suffix in ("csv", "json", "yaml", "txt"):
        path = put(tmp_path / f"any.{suffix}", text.encode("utf-8", "surrogatepass"))
        for read in (rows_of, as_marks):
            message = refusal_or_name(read, path)
            assert path.name in message
            assert "\n" not in message
