import io
import zipfile

import numpy as np
import pytest
from pictures import peak_memory, put
from readers import embedded, model, rows_of

import whytree
from whytree import WhytreeError

VECTORS = np.random.default_rng(0).normal(size=(3, 8)).astype(np.float32)
VECTORS /= np.linalg.norm(VECTORS, axis=1, keepdims=True)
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
        return embedded(tmp_path / "x.npz")

    return with_changes


def spelled(arrays):
    return [(*arrays["classes"], None)[label] for label in arrays["labels"]]


def test_written_files_follow_the_format(read):
    assert {name: array.tolist() for name, array in read().items()} == {
        name: np.asarray(value).tolist() for name, value in WHOLE.items()
    }


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", ">f4"])
def test_unit_rows_are_used_as_given(read, dtype):
    given = np.asfortranarray(VECTORS.astype(dtype))
    vectors = read(embeddings=given)["embeddings"]
    assert vectors.dtype == np.float32
    assert (vectors == given).all()


def test_other_rows_are_scaled(read):
    long = (VECTORS * [[1], [300], [0.1]]).astype(np.float16)
    assert read(embeddings=long)["embeddings"] == pytest.approx(VECTORS, abs=1e-3)


def test_only_the_vectors_are_required(read):
    found = read(labels=None, classes=None, backbone=None, ids=None)
    assert (spelled(found), [*found["ids"]], found["backbone"]) == ([None] * 3, [*"012"], "")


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
        ({"label_sets": np.eye(3)}, "'label_sets' is not"),
        ({"backbone": ["a", "b"]}, "2 names"),
    ],
)
def test_wrong_contents_are_refused_by_name(read, changes, cause):
    with pytest.raises(WhytreeError, match=f"x.npz: .*{cause}"):
        read(**changes)


def test_a_cut_or_a_flipped_byte_is_refused_or_harmless(tmp_path, read):
    whole = read()
    content = (tmp_path / "x.npz").read_bytes()
    for position in range(0, len(content), 7):
        with pytest.raises(WhytreeError, match="cut.npz"):
            embedded(put(tmp_path / "cut.npz", content[:position]))
        flipped = bytearray(content)
        flipped[position] ^= 0x55
        try:
            found = embedded(put(tmp_path / "flipped.npz", flipped))
        except WhytreeError:
            continue
        assert (found["embeddings"] == whole["embeddings"]).all()
        assert (spelled(found), [*found["ids"]]) == (spelled(whole), WHOLE["ids"])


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
        embedded(npz_stating(tmp_path / "x.npz", (rows, 768), 1))


def test_a_zip_bomb_costs_no_memory(tmp_path):
    model()  # So that nothing is imported while the memory is measured.
    path = npz_stating(tmp_path / "x.npz", (80 * 2**10, 256), 80)

    def refuse():
        with pytest.raises(WhytreeError, match="would unpack to 80 MiB"):
            model().predict(path)

    assert peak_memory(refuse) < 1e6


def test_phrases_are_not_images(tmp_path):
    np.savez(tmp_path / "x.npz", embeddings=VECTORS, texts=["a", "b", "c"])
    with pytest.raises(WhytreeError, match="holds phrases"):
        embedded((tmp_path / "x.npz").rename(tmp_path / "renamed"))


@pytest.fixture
def join(tmp_path):
    def arguments(*changes):
        for number, own in enumerate(changes):
            np.savez(tmp_path / f"{number}.npz", **WHOLE | own)
        inputs = (tmp_path / f"{number}.npz" for number in range(len(changes)))
        return "embed", *inputs, "-o", tmp_path / "all.npz"

    return arguments


def test_files_are_joined_by_class_name(cli, join, tmp_path):
    cli(*join({}, {"labels": [0, 0, 1], "classes": ["a", "z"], "ids": ["long name", "e", "f"]}))
    found = embedded(tmp_path / "all.npz")
    assert ([*found["classes"]], [*found["ids"][3:]]) == ([*"azé"], ["long name", "e", "f"])
    assert spelled(found) == ["é", None, "z", "a", "a", "z"]
    assert (found["embeddings"] == np.vstack([VECTORS, VECTORS])).all()


def test_several_labels_are_kept(cli, join, tmp_path):
    cli(*join({"label_sets": [[1, 1], [0, 0], [-1, -1]]}, {}))
    expected = [("z", "é"), (), None, ("é",), None, ("z",)]
    assert [row.label for row in rows_of(tmp_path / "all.npz")] == expected


def test_a_failed_join_leaves_the_old_file(cli, refused, join, tmp_path):
    cli(*join({}))
    before = (tmp_path / "all.npz").read_bytes()
    assert "cannot hold both" in refused(*join({}, {"backbone": "another"}))
    assert (tmp_path / "all.npz").read_bytes() == before
    assert len(list(tmp_path.iterdir())) == 3


def test_writing_holds_no_second_copy_of_the_vectors(tmp_path):
    vectors = np.tile(np.eye(100, 768, dtype="f4"), (200, 1))
    np.savez(tmp_path / "x.npz", embeddings=vectors)
    peak = peak_memory(lambda: whytree.embed(tmp_path / "x.npz", output=tmp_path / "out.npz"))
    assert peak < 1.6 * vectors.nbytes  # NumPy copies 16 MiB at a time.
