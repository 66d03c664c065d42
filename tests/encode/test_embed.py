import hashlib
import logging

import numpy as np
import pytest

from whytree import WhytreeWarning, progress
from whytree.data.embeddings import read_embeddings
from whytree.data.image_set import ImageSet
from whytree.encode.embed import encode
from whytree.encode.encoder import WINDOW


@pytest.fixture
def embed(cli, checkpoints, cache, tmp_path):
    def run(*arguments, status=0):
        encoder = ["--backbone", checkpoints["clip"]]
        return cli("embed", *arguments, "-o", tmp_path / "out.npz", *encoder, status=status)

    return run


def test_a_folder_becomes_an_embedding_file(embed, tiny, photos, tmp_path):
    paths = photos(6)
    assert embed(tmp_path / "photos").out.startswith("Wrote 6 images")
    file = read_embeddings(tmp_path / "out.npz")
    assert (file.classes, file.labels.tolist()) == (("a", "b"), [0, 0, 0, 1, 1, 1])
    assert file.names == tuple(map(str, paths))
    assert file.backbone == tiny().name
    np.testing.assert_allclose(file.vectors, tiny(cache=False).encode_images(paths), atol=1e-7)


def test_progress_tells_the_time_left(embed, photos, tmp_path, monkeypatch):
    monkeypatch.setattr(progress, "_SECONDS_BETWEEN_LINES", 0)
    photos(4)
    assert "2 of 4, 0:0" in embed(tmp_path / "photos").err
    assert not logging.getLogger("whytree").disabled


def test_damaged_files_are_named_and_counted_and_labels_stay_aligned(embed, photos, tmp_path):
    paths = photos(6)
    paths[1].write_bytes(b"")
    paths[3].write_bytes(paths[3].read_bytes()[:700])
    messages = embed(tmp_path / "photos").err
    assert messages.count(paths[1].name) == messages.count(paths[3].name) == 1
    assert "skipped 2" in messages
    assert read_embeddings(tmp_path / "out.npz").labels.tolist() == [0, 0, 1, 1]

    before = (tmp_path / "out.npz").read_bytes()
    assert paths[1].name in embed(tmp_path / "photos", "--strict", status=2).err
    assert (tmp_path / "out.npz").read_bytes() == before


def test_files_with_more_pages_get_one_warning_even_from_the_cache(embed, scenes, tmp_path):
    paths = [tmp_path / name for name in ("first.tif", "second.tif", "whole.tif")]
    for path, more in zip(paths, (scenes[1:], scenes[2:], []), strict=True):
        scenes[0].save(path, save_all=True, append_images=more)
    for _ in range(2):
        (line,) = [one for one in embed(*paths).err.splitlines() if "more pages" in one]
        assert [path.name in line for path in paths] == [True, True, False]


def test_phrases_keep_their_spelling_and_class(embed, tiny, tmp_path):
    (tmp_path / "c.json").write_text('{"dog": ["Wet Nose"], "cat": ["whiskers", "claws"]}')
    embed("--texts", tmp_path / "c.json")
    file = read_embeddings(tmp_path / "out.npz")
    assert (file.kind, file.names) == ("texts", ("Wet Nose", "whiskers", "claws"))
    assert [file.classes[label] for label in file.labels] == ["dog", "cat", "cat"]
    np.testing.assert_allclose(file.vectors, tiny().encode_texts(file.names), atol=1e-7)


def test_embedding_files_join_new_images_of_the_same_encoder(embed, photos, tmp_path, toy_files):
    paths = photos(4)
    embed(*paths[:3])
    old = (tmp_path / "out.npz").rename(tmp_path / "old.npz")
    embed(old, paths[3])
    assert read_embeddings(tmp_path / "out.npz").names == tuple(map(str, paths))
    assert "another encoder" in embed(toy_files / "train.npz", status=2).err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("-o out.npz", "Give either"),
        ("photos --texts c.txt -o out.npz", "Give either"),
        ("absent -o out.npz", "absent: there is no such"),
        ("photos -o photos", "is a folder"),
        ("--texts c.txt -o c.txt", "an input too"),
        ("--texts c.txt --ray local -o out.npz", "--ray is for images"),
        ("photos --precision half -o out.npz", "precision"),
        ("photos --device tpu -o out.npz", "device"),
        ("photos --ray nonsense -o out.npz", "not HOST:PORT"),
    ],
)
def test_mistakes_get_one_line(refused, photos, tmp_path, monkeypatch, arguments, message):
    photos(2)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "c.txt").write_text("red")
    assert message in refused("embed", *arguments.split())
    assert not (tmp_path / "out.npz").exists()


def test_a_stream_reads_a_bounded_way_ahead(tiny, photos):
    (path,) = photos(1)
    tiny().encode_images([path])
    numbers = iter(range(10**6))
    next(tiny().stream_images(path for _ in numbers))
    assert next(numbers) <= WINDOW


def test_all_that_is_known_of_an_unreadable_image_is_left_out_together(tiny, photos):
    paths = photos(3)
    paths[1].write_bytes(b"not a photo")
    images = ImageSet.of_pictures(paths, "abc").labelled(["zebra", "moth", "ant"])
    with pytest.warns(WhytreeWarning, match=paths[1].name):
        found = encode(tiny(), images, ["patches"])
    assert (found.ids, found.skipped, found.label_names) == (("a", "c"), ("b",), ["zebra", "ant"])
    assert found.hashes == tuple(hashlib.sha256(one.read_bytes()).hexdigest() for one in paths[::2])
    expected = tiny(cache=False).encode(paths[::2], ["patches"])
    assert np.array_equal(found.features.named["patches"], expected.named["patches"])
