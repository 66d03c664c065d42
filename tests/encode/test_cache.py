import shutil
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
import tiny_encoders
from filelock import FileLock

from whytree import WhytreeWarning
from whytree.encode import cache as cache_module
from whytree.encode import converted
from whytree.encode import encoder as encoder_module
from whytree.encode.cache import VectorCache
from whytree.encode.converted import stored_model
from whytree.encode.libraries import import_openvino
from whytree.settings.encoder import EncoderSettings


def test_a_second_run_loads_no_network_even_with_a_damaged_file(tiny, photos, monkeypatch):
    paths = photos(5)
    images, texts = tiny().encode_images(paths[:4]), tiny().encode_texts(["red"])
    paths[4].write_bytes(b"")
    monkeypatch.delattr(encoder_module.Encoder, "_load_tower")
    monkeypatch.delattr(encoder_module, "Tokenizer")
    *found, failure = tiny().stream_images(paths)
    assert np.array_equal([one.outputs["embedding"] for one in found], images)
    assert paths[4].name in str(failure)
    assert np.array_equal(tiny().encode_texts(["red"]), texts)


def test_a_cache_written_by_the_first_release_is_still_read(cache, tmp_path, monkeypatch):
    shutil.copytree(Path(__file__).parents[1] / "formats" / "1" / "cache", cache)
    (tmp_path / "flag.ppm").write_bytes(b"P6 2 1 255\n\xff\0\0\0\0\xff")
    monkeypatch.delattr(encoder_module.Encoder, "_load_tower")
    encoder = encoder_module.Encoder(EncoderSettings(runtime="torch", device="cpu"))
    (image,), (text,) = (
        encoder.encode_images([tmp_path / "flag.ppm"]),
        encoder.encode_texts(["red"]),
    )
    assert image @ text == pytest.approx(0.07774, abs=1e-5)


def test_one_new_photo_encodes_one(tiny, photos, encoded):
    paths = photos(51)
    tiny().encode_images(paths[:20] + paths[21:])
    tiny().encode_images(paths)
    assert len(encoded) == 51


def test_moved_and_overwritten_files_equal_a_run_with_no_cache(tiny, photos, encoded):
    *paths, other = photos(6)
    tiny().encode_images(paths)
    paths[0] = paths[0].rename(paths[4].with_name("moved.jpg"))
    shutil.copy2(other, paths[1])
    cached = tiny().encode_images(paths)
    assert len(encoded) == 6
    assert np.array_equal(cached, tiny(cache=False).encode_images(paths))


def test_an_interrupted_run_resumes(tiny, photos, encoded, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    paths = photos(60)
    stream = tiny().stream_images(paths)
    first = [one.outputs["embedding"] for one in islice(stream, 20)]
    stream.close()
    encoded.clear()
    assert np.array_equal(tiny().encode_images(paths)[:20], first)
    assert 0 < len(encoded) <= 40


def test_encoders_of_one_width_are_kept_apart_even_in_one_folder(tiny, scenes, tmp_path):
    results = []
    for seed in (1, 2):
        encoder = tiny(backbone=str(tiny_encoders.tiny_clip(tmp_path / "clip", seed=seed)))
        results.append((encoder.encode_images(scenes), encoder.encode_texts(["red"])))
    for first, second in zip(*results, strict=True):
        assert np.abs(first - second).max() > 0.1


def test_the_cache_can_be_left_out(tiny, scenes, cache):
    tiny(cache=False).encode_images(scenes)
    tiny(cache=False).encode_texts(["red"])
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
def test_a_damaged_cache_heals(tiny, scenes, cache, encoded, damage):
    expected = tiny().encode_images(scenes)
    (file,) = cache.glob("vectors/*")
    file.write_bytes(damage(file.read_bytes(), expected[0]))
    assert np.array_equal(tiny().encode_images(scenes), expected)
    assert len(encoded) > 3
    encoded.clear()
    assert np.array_equal(tiny().encode_images(scenes), expected)
    assert not encoded


def test_a_full_disk_warns_once_and_keeps_what_was_there(tmp_path, monkeypatch):
    store, connect = VectorCache(tmp_path / "v.sqlite"), sqlite3.connect
    store.put({"old": np.ones(4)})

    def cramped(*arguments, **options):
        database = connect(*arguments, **options)
        database.execute("PRAGMA max_page_count = 4")
        return database

    monkeypatch.setattr(sqlite3, "connect", cramped)
    with pytest.warns(WhytreeWarning, match="disk is full") as caught:
        [store.put({key: np.ones(9000)}) for key in "ab"]
    assert len(caught) == 1
    assert list(store.get(["old", "a", "b"])) == ["old"]


def test_a_cache_that_cannot_be_made_does_not_stop_the_work(tiny, scenes, cache):
    cache.write_text("a file is in the way")
    with pytest.warns(WhytreeWarning, match="set WHYTREE_CACHE"):
        assert tiny(runtime="auto").encode_images(scenes).shape == (3, 16)


def test_a_lock_that_never_clears_is_waited_for_once(tiny, scenes, cache, monkeypatch):
    expected = tiny().encode_images(scenes)
    monkeypatch.setattr(cache_module, "_SECONDS_TO_WAIT_FOR_A_WRITER", 0.05)
    with closing(sqlite3.connect(*cache.glob("vectors/*"))) as holder:
        holder.execute("BEGIN EXCLUSIVE")
        with pytest.warns(WhytreeWarning, match="stays locked") as caught:
            results = [tiny().encode_images(scenes) for _ in range(2)]
    assert len([one for one in caught if one.category is WhytreeWarning]) == 1
    assert np.array_equal(results, [expected] * 2)


WRITER = """
import itertools, pathlib, sys, time, numpy as np
from whytree.encode.cache import VectorCache
store = VectorCache(pathlib.Path(sys.argv[1]))
for batch in itertools.count():
    store.put({f"{sys.argv[2]}{batch}.{row}": np.full(768, batch) for row in range(20)})
    print(batch, flush=True)
    time.sleep(0.002)
"""


def test_two_processes_share_it_and_a_kill_loses_nothing_saved(tmp_path):
    path = tmp_path / "v.sqlite"
    command = [sys.executable, "-W", "error", "-c", WRITER, path]
    with (
        subprocess.Popen([*command, "a"], stdout=subprocess.PIPE) as first,
        subprocess.Popen([*command, "b"], stdout=subprocess.PIPE) as second,
    ):
        saved = [len(list(islice(writer.stdout, 10))) for writer in (first, second)]
        first.kill()
        second.kill()
    assert saved == [10, 10]
    expected = {f"{name}{batch}.19": batch for name in "ab" for batch in range(10)}
    assert {key: row[0] for key, row in VectorCache(path).get(expected).items()} == expected


class TestConvertedModels:
    @pytest.fixture
    def build(self, cache):
        try:
            openvino = import_openvino()
        except ImportError:
            pytest.skip("OpenVINO is used on x86 only")

        def make():
            make.calls += 1
            inputs = openvino.opset13.parameter([4], np.float32)
            return openvino.Model([inputs * np.arange(4, dtype=np.float32)], [inputs])

        make.calls = 0
        return make

    def test_rivals_build_it_once(self, build):
        with ThreadPoolExecutor(4) as pool:
            models = list(pool.map(stored_model, ["m"] * 4, [build] * 4))
        assert build.calls == 1
        assert all(list(model.input().shape) == [4] for model in models)

    @pytest.mark.parametrize("file", ["model.xml", "model.bin", "checksum"])
    @pytest.mark.parametrize("damage", [lambda data: data[:-3], lambda data: data[::-1], None])
    def test_damage_heals(self, build, cache, file, damage):
        stored_model("m", build)
        path = cache / "models" / "m" / file
        path.write_bytes(damage(path.read_bytes())) if damage else path.unlink()
        stored_model("m", build)
        stored_model("m", build)
        assert build.calls == 2

    def test_it_is_kept_where_a_lock_never_clears(self, build, cache, monkeypatch):
        monkeypatch.setattr(converted, "_SECONDS_TO_WAIT_FOR_A_BUILDER", 0.05)
        (cache / "models").mkdir(parents=True)
        with FileLock(cache / "models" / "m.lock"), ThreadPoolExecutor(1) as pool:
            list(pool.map(stored_model, ["m"] * 2, [build] * 2))
        assert build.calls == 1

    def test_it_is_kept_where_there_are_no_locks(self, build, monkeypatch):
        def as_filelock_3_16_does(*_, **__):
            raise NotImplementedError("FileSystem does not appear to support flock")

        monkeypatch.setattr(FileLock, "acquire", as_filelock_3_16_does)
        stored_model("m", build)
        stored_model("m", build)
        assert build.calls == 1

    def test_what_a_killed_conversion_left_is_cleared(self, build, cache):
        (cache / "models" / "m.draft").mkdir(parents=True)
        (cache / "models" / "m.draft" / "model.bin").write_bytes(b"half")
        stored_model("m", build)
        stored_model("m", build)
        assert build.calls == 1
        assert not (cache / "models" / "m.draft").exists()
