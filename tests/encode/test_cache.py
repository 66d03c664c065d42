"""Nothing is encoded twice, and a cache that fails costs time, never a result."""

import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
import tiny_encoders

import whytree
from whytree import WhytreeWarning


def ours(caught):
    return [one for one in caught if one.category is WhytreeWarning]


def test_a_second_run_loads_no_network_even_with_a_damaged_file(vectors, photos, monkeypatch):
    paths = photos(5)
    images, texts = vectors(paths[:4]), vectors(texts=["red"])
    paths[4].write_bytes(b"")
    monkeypatch.delattr("onnxruntime.InferenceSession")
    monkeypatch.delattr("tokenizers.Tokenizer")
    with pytest.warns(WhytreeWarning, match=paths[4].name):
        assert np.array_equal(vectors(paths[0].parents[1]), images)
    assert np.array_equal(vectors(texts=["red"]), texts)


def test_a_cache_written_by_the_first_release_is_still_read(vectors, cache, encoded, tmp_path):
    shutil.copytree(Path(__file__).parents[1] / "formats" / "1" / "cache", cache)
    (tmp_path / "flag.ppm").write_bytes(b"P6 2 1 255\n\xff\0\0\0\0\xff")
    (image,), (text,) = vectors(tmp_path / "flag.ppm", None), vectors((), None, texts=["red"])
    assert image @ text == pytest.approx(0.07774, abs=1e-5)
    assert not encoded


def test_one_new_photo_encodes_one(vectors, photos, encoded):
    paths = photos(51)
    vectors(paths[:20] + paths[21:])
    vectors(paths)
    assert len(encoded) == 51


def test_moved_and_overwritten_files_equal_a_run_with_no_cache(vectors, photos, encoded):
    *paths, other = photos(6)
    vectors(paths)
    paths[0] = paths[0].rename(paths[4].with_name("moved.jpg"))
    shutil.copy2(other, paths[1])
    cached = vectors(paths)
    assert len(encoded) == 6
    assert np.array_equal(cached, vectors(paths, cache=False))


def test_an_interrupted_run_resumes(vectors, photos, encoded, monkeypatch):
    def interrupt(stage, done, total):
        if done == 20:
            raise KeyboardInterrupt

    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    folder = photos(60)[0].parents[1]
    with pytest.raises(KeyboardInterrupt), whytree.on_progress(interrupt):
        vectors(folder)
    encoded.clear()
    resumed = vectors(folder)
    assert 0 < len(encoded) <= 40
    assert np.array_equal(resumed, vectors(folder, cache=False))


def test_encoders_of_one_width_are_kept_apart_even_in_one_folder(vectors, scenes, tmp_path):
    results = []
    for seed in (1, 2):
        folder = tiny_encoders.tiny_clip(tmp_path / "clip", seed=seed)
        results.append((vectors(scenes, folder), vectors((), folder, texts=["red"])))
    for first, second in zip(*results, strict=True):
        assert np.abs(first - second).max() > 0.1


def test_the_cache_can_be_left_out(vectors, scenes, cache):
    vectors(scenes, cache=False)
    vectors(texts=["red"], cache=False)
    assert not cache.exists()


@pytest.mark.filterwarnings("ignore::whytree.errors.WhytreeWarning")
@pytest.mark.parametrize(
    "damage",
    [
        lambda data, _: b"not a database" * 100,
        lambda data, _: data[: len(data) // 2],
        lambda data, _: data[:4096] + b"\xff" * (len(data) - 4096),
        lambda data, _: data.replace(b"checksum", b"\xff\xfeecksum"),
        lambda data, vector: data.replace(vector.tobytes(), (-vector).tobytes()),
    ],
    ids=["garbage", "cut short", "pages", "schema", "one value"],
)
def test_a_damaged_cache_heals(vectors, scenes, cache, encoded, damage):
    expected = vectors(scenes)
    (file,) = cache.glob("vectors/*")
    file.write_bytes(damage(file.read_bytes(), expected[0]))
    assert np.array_equal(vectors(scenes), expected)
    assert len(encoded) > 3
    encoded.clear()
    assert np.array_equal(vectors(scenes), expected)
    assert not encoded


def test_a_full_disk_warns_once_and_keeps_what_was_there(vectors, photos, encoded, monkeypatch):
    def cramped(*arguments, connect=sqlite3.connect, **options):
        database = connect(*arguments, **options)
        database.execute("PRAGMA max_page_count = 1")  # It cannot go below the present size.
        return database

    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    paths = photos(80)
    old = vectors(paths[:2])
    monkeypatch.setattr(sqlite3, "connect", cramped)
    with pytest.warns(WhytreeWarning, match="disk is full") as caught:
        assert len(vectors(paths[0].parents[1])) == 80
    assert len(ours(caught)) == 1
    assert np.array_equal(vectors(paths[:2]), old)
    assert len(encoded) == 80


def test_a_cache_that_cannot_be_made_does_not_stop_the_work(vectors, scenes, cache):
    cache.write_text("a file is in the way")
    with pytest.warns(WhytreeWarning, match="set WHYTREE_CACHE"):
        assert vectors(scenes, runtime="auto").shape == (3, 16)


def test_a_lock_that_never_clears_is_waited_for_once(vectors, scenes, cache, monkeypatch):
    expected, connect = vectors(scenes), sqlite3.connect
    monkeypatch.setattr(sqlite3, "connect", lambda path, timeout: connect(path, timeout=0.05))
    with closing(connect(*cache.glob("vectors/*"))) as holder:
        holder.execute("BEGIN EXCLUSIVE")
        with pytest.warns(WhytreeWarning, match="stays locked") as caught:
            results = [vectors(scenes) for _ in range(2)]
    assert len(ours(caught)) == 1
    assert np.array_equal(results, [expected] * 2)


WRITER = """
import sys, time, whytree

def report(stage, done, total):
    print(done, flush=True)
    time.sleep(0.002)

with whytree.on_progress(report):
    settings = {"encoder.runtime": "onnxruntime"}
    whytree.embed(sys.argv[2], output=sys.argv[2] + ".npz", backbone=sys.argv[1], settings=settings)
"""


def test_two_processes_share_it_and_a_kill_loses_nothing_saved(
    vectors, checkpoints, photos, encoded, monkeypatch
):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    paths = photos(120)
    command = [sys.executable, "-W", "error::UserWarning", "-c", WRITER, checkpoints["clip"]]
    with (
        subprocess.Popen([*command, paths[0].parent], stdout=subprocess.PIPE) as first,
        subprocess.Popen([*command, paths[-1].parent], stdout=subprocess.PIPE) as second,
    ):
        done = [int([*islice(writer.stdout, 21)][-1]) for writer in (first, second)]
        first.kill()
        second.kill()
    assert done == [20, 20]
    saved = vectors(paths[:20] + paths[60:80])
    assert not encoded
    assert np.array_equal(saved[19:21], vectors([paths[19], paths[60]], cache=False))


class TestWithParts:
    """Each picture takes two passes: one for its embedding, and one for its tokens."""

    @pytest.fixture(scope="class")
    @staticmethod
    def model(checkpoints, tmp_path_factory):
        folder = tmp_path_factory.mktemp("parts")
        for seed in range(32):
            colour = ("magenta", "yellow")[seed % 2]
            tiny_encoders.spotted(folder / "train" / colour / f"{seed}.png", colour, seed)
        settings = {"encoder.precision": "float32", "holdout.enabled": False}
        classifier = whytree.ConceptFlowClassifier(
            backbone=checkpoints["dinov2"], settings=settings
        )
        classifier.fit(folder / "train").save(folder / "model")
        return folder / "model"

    @pytest.fixture
    def scores(self, cli, model, checkpoints, cache):
        def predict(folder, *flags):
            flags += "--scores", "--json", "--set", "encoder.runtime=onnxruntime"
            rows = cli("predict", model, folder, "--backbone", checkpoints["dinov2"], *flags).json
            assert "yellow part 1" in rows[0]["scores"]
            return [[row["probability"], *row["scores"].values()] for row in rows]

        return predict

    def test_only_what_the_cache_lacks_is_encoded(self, scores, vectors, photos, encoded):
        paths = photos(4)
        vectors(paths[:3], "dinov2")
        scores(paths[0].parent)
        cached = scores(paths[0].parents[1])
        assert len(encoded) == 4 + 4 * 2  # Each has two tiles.
        assert cached == scores(paths[0].parents[1], "--no-cache")

    def test_an_unreadable_picture_keeps_its_place(self, scores, photos):
        paths = photos(4)
        first, _, *others = scores(paths[0].parents[1], "--no-cache")
        paths[1].write_bytes(paths[1].read_bytes()[:700])
        assert scores(paths[0].parents[1]) == [pytest.approx(one) for one in (first, *others)]

    def test_tokens_that_cannot_be_kept_give_the_same_scores(self, scores, scenes, cache):
        expected = scores(scenes[0].parent)
        shutil.rmtree(cache / "vectors")
        (cache / "vectors").write_text("a file is in the way")
        assert scores(scenes[0].parent) == expected
