import io
import zipfile

import numpy as np
import pytest
import toy
from pictures import peak_memory, put

from whytree import WhytreeError
from whytree.arrays import unit_rows
from whytree.data.embeddings import (
    EmbeddingFile,
    read_embeddings,
    write_embedding_stream,
)
from whytree.data.reading import read_images

VECTORS = unit_rows(np.random.default_rng(0).normal(size=(3, 8)))
WHOLE = {
    "embeddings": VECTORS,
    "labels": [1, -1, 0],
    "classes": ["z", "é"],
    "backbone": "some/encoder",
    "ids": ["a", "bb", "c"],
}


@pytest.fixture
def read(tmp_path):
    def with_changes(**changes):
        arrays = {key: value for key, value in (WHOLE | changes).items() if value is not None}
        np.savez_compressed(tmp_path / "x.npz", **arrays)
        return read_embeddings(tmp_path / "x.npz")

    return with_changes


def batch(labels, classes, names="abc", vectors=VECTORS, backbone="e"):
    return EmbeddingFile(vectors, np.array(labels), tuple(classes), tuple(names), backbone)


def spelled(embeddings):
    return [(*embeddings.classes, None)[label] for label in embeddings.labels]


@pytest.mark.parametrize("key", ["ids", "texts"])
def test_written_files_follow_the_format(tmp_path, read, key):
    toy.written(tmp_path / "out", read(**{"ids": None, key: WHOLE["ids"]}))
    with np.load(tmp_path / "out") as saved:
        assert {name: array.tolist() for name, array in saved.items()} == {
            key if name == "ids" else name: np.asarray(value).tolist()
            for name, value in WHOLE.items()
        }


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", ">f4"])
def test_unit_rows_are_used_as_given(read, dtype):
    given = np.asfortranarray(VECTORS.astype(dtype))
    vectors = read(embeddings=given).vectors
    assert vectors.dtype == np.float32
    assert (vectors == given).all()


def test_other_rows_are_scaled(read):
    long = (VECTORS * [[1], [300], [0.1]]).astype(np.float16)
    assert read(embeddings=long).vectors == pytest.approx(VECTORS, abs=1e-3)


def test_only_the_vectors_are_required(read):
    found = read(labels=None, classes=None, backbone=None, ids=None)
    assert (spelled(found), found.names, found.backbone) == ([None] * 3, ("0", "1", "2"), "")


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"labels": [[1.0], [-1.0], [0.0]]}, ["é", None, "z"]),
        ({"labels": np.uint8([1, 1, 0]), "classes": [b"z", "é".encode()]}, ["é", "é", "z"]),
        ({"labels": ["dog", "", "cat"], "classes": None}, ["dog", None, "cat"]),
        ({"labels": [10, -1, 2], "classes": None}, ["10", None, "2"]),
    ],
)
def test_labels_in_other_forms(read, changes, expected):
    assert spelled(read(**changes)) == expected


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"embeddings": None}, "no array named 'embeddings'"),
        ({"embeddings": VECTORS[0]}, "not rows of floats"),
        ({"embeddings": VECTORS[:0]}, "not rows of floats"),
        ({"embeddings": VECTORS * [[1], [np.nan], [1]]}, "row 1 .*NaN"),
        ({"embeddings": VECTORS * [[1], [1], [0]]}, "row 2 .*zeros"),
        ({"labels": [0, 1]}, "'labels' has shape"),
        ({"labels": [0, 1, 2]}, "label 2 but 2 classes"),
        ({"labels": [0, -2, 1]}, "whole numbers"),
        ({"labels": [0, 0.5, 1]}, "whole numbers"),
        ({"ids": ["a"]}, "'ids' has shape"),
        ({"ids": np.array(["a", "b", "c"], dtype=object)}, "pickled"),
        ({"classes": ["a", "a"]}, "'a' twice"),
        ({"classes": np.arange(10_001)}, "past the limit"),
        ({"backbone": ["a", "b"]}, "2 names"),
    ],
)
def test_wrong_contents_are_refused_by_name(read, changes, cause):
    with pytest.raises(WhytreeError, match=f"x.npz: .*{cause}"):
        read(**changes)


def test_a_cut_or_a_flipped_byte_is_refused_or_harmless(tmp_path, read):
    whole = read()
    content = (tmp_path / "x.npz").read_bytes()
    for position in range(0, len(content), 3):
        with pytest.raises(WhytreeError, match="cut.npz"):
            read_embeddings(put(tmp_path / "cut.npz", content[:position]))
        flipped = bytearray(content)
        flipped[position] ^= 0x55
        try:
            found = read_embeddings(put(tmp_path / "flipped.npz", flipped))
        except WhytreeError:
            continue
        assert (found.vectors == whole.vectors).all()
        assert (spelled(found), found.names) == (spelled(whole), whole.names)


def npz_stating(path, shape, megabytes):
    header = io.BytesIO()
    fields = {"descr": "<f4", "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(header, fields)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("embeddings.npy", header.getvalue() + bytes(megabytes * 2**20))
    return path


@pytest.mark.parametrize("rows", [10**3, 10**9])
def test_a_lying_header_is_refused(tmp_path, rows):
    with pytest.raises(WhytreeError, match="damaged"):
        read_embeddings(npz_stating(tmp_path / "x.npz", (rows, 768), 1))


def test_a_zip_bomb_costs_no_memory(tmp_path):
    path = npz_stating(tmp_path / "x.npz", (80 * 2**10, 256), 80)

    def refuse():
        with pytest.raises(WhytreeError, match="would unpack to 80 MiB"):
            read_embeddings(path)

    assert peak_memory(refuse) < 1e6


def test_phrases_are_not_images(tmp_path, read):
    read(ids=None, texts=["a", "b", "c"])
    with pytest.raises(WhytreeError, match="holds phrases"):
        read_images((tmp_path / "x.npz").rename(tmp_path / "renamed"))


def test_stream_joins_batches_by_class_name(tmp_path):
    batches = [batch([0, 1, -1], "zb"), batch([0, 0, 1], "ab", ["long name", "e", "f"])]
    assert write_embedding_stream(tmp_path / "x.npz", batches) == 6
    found = read_embeddings(tmp_path / "x.npz")
    assert (found.classes, found.names) == (tuple("abz"), (*"abc", "long name", *"ef"))
    assert spelled(found) == ["z", "b", None, "a", "a", "b"]
    assert (found.vectors == np.vstack([VECTORS, VECTORS])).all()


def test_stream_holds_one_batch_at_a_time(tmp_path):
    vectors = unit_rows(np.ones((100, 768)))
    batches = (batch([0] * 100, "a", "x" * 100, vectors.copy()) for _ in range(200))
    peak = peak_memory(lambda: write_embedding_stream(tmp_path / "x.npz", batches))
    assert peak < (tmp_path / "x.npz").stat().st_size / 2  # NumPy copies 16 MiB at a time.


@pytest.mark.parametrize(
    ("backbones", "cause"), [([], "no input could be read"), (["one", "two"], "cannot hold both")]
)
def test_a_failed_stream_leaves_the_old_file(tmp_path, backbones, cause):
    path = put(tmp_path / "x.npz", "old")
    with pytest.raises(WhytreeError, match=cause):
        write_embedding_stream(path, (batch([0] * 3, "a", backbone=name) for name in backbones))
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
