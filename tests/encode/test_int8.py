"""`--precision int8`: what a model records of it, and the network that is calibrated once."""

import sys
from concurrent.futures import ThreadPoolExecutor

import filelock
import numpy as np
import pytest

import whytree
from whytree import WhytreeError

pytestmark = pytest.mark.usefixtures("x86")
MERGED = {"runtime": "auto", "precision": "int8", "merge_tokens": True}


def test_it_is_close_cached_apart_and_leaves_phrases_alone(vectors, scenes, capfd):
    exact, rough = (vectors(scenes, "siglip", **how) for how in ({"runtime": "auto"}, MERGED))
    assert (exact * rough).sum(axis=1).min() > 0.97
    assert not np.array_equal(exact, rough)
    phrases = (vectors((), "siglip", texts=["red"], **how) for how in ({"runtime": "auto"}, MERGED))
    assert np.array_equal(*phrases)
    assert capfd.readouterr().out == ""


@pytest.mark.parametrize(("family", "precision"), [("clip", "int8"), ("siglip", "auto")])
def test_merging_is_refused_where_it_would_do_nothing(vectors, scenes, family, precision):
    with pytest.raises(WhytreeError, match="needs precision int8 and a SigLIP encoder"):
        vectors(scenes, family, **MERGED | {"precision": precision})


@pytest.fixture
def builds(monkeypatch):
    """It counts calibrations, and skips their slow parts. Nothing reports home on import."""
    monkeypatch.setenv("NNCF_CI", "1")
    monkeypatch.setenv("OPENVINO_TELEMETRY_OPTOUT", "1")
    sys.modules.setdefault("openvino_telemetry", None)
    monkeypatch.setattr("PIL.ImageDraw.ImageDraw.regular_polygon", lambda *_, **__: None)
    made = []
    monkeypatch.setattr("nncf.quantize", lambda model, *_, **__: made.append(model) or model)
    return made


def test_a_model_encodes_as_it_was_fitted_unless_it_cannot(cli, fit, scenes):
    merged = "--precision", "int8", "--set", "encoder.merge_tokens=true"
    model = fit("siglip", *merged)

    def answers(*flags):
        return cli("predict", model, *scenes, "--json", "--no-cache", *flags).json

    assert answers() == answers(*merged) != answers("--set", "encoder.runtime=onnxruntime")


class TestTheStoredNetwork:
    @pytest.fixture
    def run(self, checkpoints, scenes, cache, tmp_path):
        def embed(name="out"):
            settings = {"encoder.precision": "int8", "encoder.cache": False}
            output, backbone = tmp_path / f"{name}.npz", checkpoints["vit"]
            whytree.embed(scenes[0], output=output, backbone=backbone, settings=settings)
            return np.load(output)["embeddings"]

        return embed

    def test_rivals_build_it_once(self, run, builds):
        with ThreadPoolExecutor(4) as pool:
            first, *others = pool.map(run, "abcd")
        assert len(builds) == 1
        assert np.array_equal(others, [first] * 3)

    def test_damage_heals(self, run, builds, cache):
        expected = run()
        for count, (file, damage) in enumerate(
            [
                ("model.xml", lambda data: data[:-3]),
                ("model.bin", lambda data: data[::-1]),
                ("checksum", lambda data: data[::-1]),
                ("model.bin", None),
            ]
        ):
            (path,) = cache.glob(f"models/*/{file}")
            path.write_bytes(damage(path.read_bytes())) if damage else path.unlink()
            assert np.array_equal([run(), run()], [expected] * 2)
            assert len(builds) == count + 2

    @pytest.mark.parametrize(
        "fault",
        [filelock.Timeout("a lock that never clears"), NotImplementedError("there is no flock")],
    )
    def test_it_is_kept_without_a_lock(self, run, builds, monkeypatch, fault):
        def acquire(*_, **__):
            raise fault

        monkeypatch.setattr(filelock.FileLock, "acquire", acquire)
        assert np.array_equal(run(), run())
        assert len(builds) == 1

    def test_one_that_cannot_be_kept_still_runs(self, run, builds, cache):
        cache.write_text("a file is in the way")
        with pytest.warns(whytree.WhytreeWarning, match="int8 encoder cannot be kept"):
            assert run().shape == (1, 32)
