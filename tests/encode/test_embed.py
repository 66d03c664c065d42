import gc
import hashlib
import sys
import threading
import time
from contextlib import suppress

import numpy as np
import pytest
from PIL import Image

import whytree
from whytree import WhytreeError, WhytreeWarning


@pytest.fixture
def embed(cli, checkpoints, cache, tmp_path):
    def run(*arguments, status=0):
        encoder = ["--backbone", checkpoints["clip"]]
        return cli("embed", *arguments, "-o", tmp_path / "out.npz", *encoder, status=status)

    return run


def written(folder):
    with np.load(folder / "out.npz") as file:
        return {name: array.tolist() for name, array in file.items()}


def test_a_folder_becomes_an_embedding_file(embed, vectors, checkpoints, photos, tmp_path):
    paths = photos(6)
    assert embed(tmp_path / "photos").out.startswith("Wrote 6 images")
    file = written(tmp_path)
    assert (file["classes"], file["labels"]) == (["a", "b"], [0, 0, 0, 1, 1, 1])
    assert (file["ids"], file["backbone"]) == (list(map(str, paths)), str(checkpoints["clip"]))
    assert np.array_equal(file["embeddings"], vectors(paths, runtime="auto", cache=False))


def test_progress_counts_the_pictures(vectors, photos):
    seen = []
    with whytree.on_progress(lambda *step: seen.append(step)):
        vectors(photos(4)[0].parents[1])
    assert seen == [("Encoding images", done, 4) for done in range(5)]


def test_damaged_files_are_named_and_left_out_of_every_column(embed, vectors, photos, tmp_path):
    paths = photos(6)
    paths[1].write_bytes(b"")
    paths[3].write_bytes(paths[3].read_bytes()[:700])
    messages = embed(tmp_path / "photos").err
    assert messages.count(paths[1].name) == messages.count(paths[3].name) == 1
    assert "skipped 2" in messages
    file, kept = written(tmp_path), [paths[row] for row in (0, 2, 4, 5)]
    assert (file["labels"], file["ids"]) == ([0, 0, 1, 1], list(map(str, kept)))
    assert file["sha256"] == [
        hashlib.sha256(path.read_bytes()).hexdigest().encode() for path in kept
    ]
    assert np.array_equal(file["embeddings"], vectors(kept, runtime="auto", cache=False))

    before = (tmp_path / "out.npz").read_bytes()
    assert paths[1].name in embed(tmp_path / "photos", "--strict", status=2).err
    assert (tmp_path / "out.npz").read_bytes() == before


def test_files_with_more_pages_get_one_warning_even_from_the_cache(embed, scenes, tmp_path):
    paths = [tmp_path / name for name in ("first.tif", "second.tif", "whole.tif")]
    first, *others = map(Image.open, scenes)
    for path, more in zip(paths, (others, others[1:], []), strict=True):
        first.save(path, save_all=True, append_images=more)
    for _ in range(2):
        (line,) = [one for one in embed(*paths).err.splitlines() if "more pages" in one]
        assert [path.name in line for path in paths] == [True, True, False]


def test_phrases_keep_their_spelling_and_class(embed, vectors, tmp_path):
    (tmp_path / "c.json").write_text('{"dog": ["Wet Nose"], "cat": ["whiskers", "claws"]}')
    embed("--texts", tmp_path / "c.json")
    file = written(tmp_path)
    assert file["texts"] == ["Wet Nose", "whiskers", "claws"]
    assert [file["classes"][label] for label in file["labels"]] == ["dog", "cat", "cat"]
    assert np.array_equal(file["embeddings"], vectors(texts=file["texts"], runtime="auto"))


@pytest.mark.parametrize("family", ["clip", "siglip"])
def test_case_spacing_and_unicode_form_make_no_difference(vectors, encoded, family):
    phrases = "Striped  Café", "striped cafe\u0301 ", "spotted"
    first, second, other = (vectors((), family, texts=[one]) for one in phrases)
    assert np.array_equal(first, second)
    assert not np.allclose(first, other)
    assert len(encoded) == 2


@pytest.mark.parametrize("family", ["clip", "siglip"])
@pytest.mark.parametrize("phrase", ["very " * 30 + "long", " ".join(map(str, range(900, 940)))])
def test_a_long_phrase_is_cut_with_a_warning_even_from_the_cache(vectors, encoded, family, phrase):
    for _ in range(2):
        with pytest.warns(WhytreeWarning, match=f"'{phrase[:20]}.*too long") as caught:
            vectors((), family, texts=["short", phrase])
        assert len([one for one in caught if one.category is WhytreeWarning]) == 1
    assert len(encoded) == 2


def test_an_encoder_of_images_refuses_phrases(vectors):
    with pytest.raises(WhytreeError, match="dinov2: encodes images only"):
        vectors((), "dinov2", texts=["red"])


def test_embedding_files_join_new_images_of_the_same_encoder(embed, photos, tmp_path, toy_files):
    paths = photos(4)
    embed(*paths[:3])
    old = (tmp_path / "out.npz").rename(tmp_path / "old.npz")
    embed(old, paths[3])
    assert written(tmp_path)["ids"] == list(map(str, paths))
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
        ("photos --device cuda:99 --no-cache -o out.npz", "no device cuda:99"),
        ("photos --ray nonsense -o out.npz", "not HOST:PORT"),
    ],
)
def test_mistakes_get_one_line(refused, photos, tmp_path, monkeypatch, arguments, message):
    photos(2)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "c.txt").write_text("red")
    assert message in refused("embed", *arguments.split())
    assert not (tmp_path / "out.npz").exists()


def test_a_large_folder_is_read_a_bounded_way_ahead(vectors, photos, monkeypatch):
    def stop(stage, done, total):
        raise KeyboardInterrupt

    (path,), hashed, digest = photos(1), [], hashlib.file_digest
    vectors(path)
    for number in range(1500):
        path.with_stem(f"copy{number}").hardlink_to(path)
    monkeypatch.setattr(hashlib, "file_digest", lambda *given: hashed.append(1) or digest(*given))
    with pytest.raises(KeyboardInterrupt), whytree.on_progress(stop):
        vectors(path.parent)
    assert 0 < len(hashed) < 1100


def test_openvino_s_first_run_is_alone(x86, vectors, photos, monkeypatch):
    """Two threads in a process's first inference can deadlock inside OpenVINO's bindings."""
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    paths = photos(4)
    vectors(paths[0], runtime="auto", cache=False)  # It imports OpenVINO with its reporting off.
    events, request = [], sys.modules["openvino"].InferRequest
    infer = request.infer

    def slow_at_first(self, inputs):
        events.append("start")
        time.sleep(0.2 if len(events) == 1 else 0)
        result = infer(self, inputs)
        events.append("end")
        return result

    monkeypatch.setattr(request, "infer", slow_at_first)
    vectors(paths[0].parents[1], runtime="auto")
    assert events[:2] == ["start", "end"]


def test_an_abandoned_run_is_cleared_away_without_waiting(vectors, photos, encoded, monkeypatch):
    """The garbage collector may clear it in a thread that is starting, where a wait never ends."""
    session = sys.modules["onnxruntime"].InferenceSession
    started, released, gave_up, run = threading.Event(), threading.Event(), [], session.run

    def stuck_after_the_first_save(*arguments):
        if len(encoded) == 16:
            started.set()
            gave_up.append(not released.wait(20))
        return run(*arguments)

    def stop(stage, done, total):
        assert started.wait(20)
        raise KeyboardInterrupt

    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    monkeypatch.setattr(session, "run", stuck_after_the_first_save)
    with suppress(KeyboardInterrupt), whytree.on_progress(stop):
        vectors(photos(20)[0].parents[1])
    gc.collect()
    released.set()
    assert not any(gave_up)
