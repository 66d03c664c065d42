"""Other processors, GPUs and a cluster's other nodes, which only stand-ins inside can show."""

import pickle

import numpy as np
import pytest
import torch
from PIL import Image

from whytree import WhytreeError, WhytreeWarning
from whytree.encode import cluster
from whytree.encode.encoder import Encoder
from whytree.encode.pipeline import Job, compute_here
from whytree.encode.runtimes import choice, gpu
from whytree.settings.encoder import EncoderSettings


@pytest.fixture
def machine(monkeypatch):
    def pretend(device="cpu", processor="x86_64", bfloat16=True):
        monkeypatch.setattr(choice, "_best_device", lambda: device)
        monkeypatch.setattr(choice.platform, "machine", lambda: processor)
        monkeypatch.setattr(choice, "cpu_has_bfloat16", lambda: bfloat16)
        monkeypatch.setattr(choice, "find_spec", lambda name: name)

    return pretend


@pytest.mark.parametrize(
    ("hardware", "settings", "expected"),
    [
        ({}, {}, "openvino cpu bfloat16"),
        ({"bfloat16": False}, {}, "openvino cpu float32"),
        ({"bfloat16": False}, {"precision": "bfloat16"}, "torch cpu bfloat16"),
        ({"processor": "aarch64"}, {}, "onnxruntime cpu float32"),
        ({"device": "cuda"}, {}, "torch cuda float32"),
        ({"device": "mps", "processor": "arm64"}, {}, "torch mps float32"),
        ({"device": "cuda"}, {"device": "cpu"}, "openvino cpu bfloat16"),
        ({"device": "cuda"}, {"precision": "int8"}, "openvino cpu int8"),
        ({}, {"runtime": "torch"}, "torch cpu float32"),
    ],
)
def test_what_auto_comes_to(machine, hardware, settings, expected):
    machine(**hardware)
    found = choice.choose_runtime(EncoderSettings(**settings))
    assert [found.engine, found.device, found.precision] == expected.split()


def test_int8_is_refused_where_openvino_does_not_run(machine):
    machine(processor="arm64")
    with pytest.raises(WhytreeError, match="int8 needs OpenVINO, which is used on x86"):
        choice.choose_runtime(EncoderSettings(precision="int8"))


def test_a_model_s_precision_gives_way_on_a_machine_that_lacks_it(machine):
    machine(processor="arm64")
    kept = [
        one
        for one in ("float32", "bfloat16", "int8", None)
        if choice.is_native(one, EncoderSettings())
    ]
    assert kept == ["float32"]


@pytest.mark.skipif(torch.cuda.is_available(), reason="it needs a torch that cannot use CUDA")
def test_auto_passes_over_a_gpu_that_torch_lists_but_cannot_use(monkeypatch):
    monkeypatch.setattr(choice, "_may_have_gpu", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    with pytest.warns(WhytreeWarning, match="cannot use this machine's GPU"):
        assert choice._best_device.__wrapped__() == "cpu"


def test_a_gpu_that_fails_midway_gives_way_only_if_it_was_not_asked_for(
    vectors, scenes, monkeypatch
):
    expected = vectors(scenes, runtime="torch")
    # torch's meta device takes a network and a batch, but has no values to give back.
    monkeypatch.setattr(gpu, "_present_device", lambda _: torch.device("meta"))
    with pytest.raises(WhytreeError, match="The GPU meta failed.*Free its memory"):
        vectors(scenes, device="cuda", runtime="auto", cache=False)
    with pytest.warns(WhytreeWarning, match="the CPU takes over"):
        found = vectors(scenes, device="auto", runtime="torch", cache=False)
    np.testing.assert_allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize(
    ("device", "workers", "cores"), [("cpu", 12, 1), ("cuda", 2, 6), ("mps", 1, 8)]
)
def test_a_gpu_holds_one_encoder(device, workers, cores):
    planned = cluster._plan(device, {"CPU": 12.0, "GPU": 2.0}, "local")
    assert planned == (workers, {"num_cpus": cores, "num_gpus": int(device == "cuda")})


@pytest.fixture
def encoder(checkpoints, cache):
    return Encoder(EncoderSettings(backbone=str(checkpoints["siglip"]), device="cpu"))


def test_a_worker_gives_every_feature_of_images_in_memory(encoder, scenes, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")  # So that the worker's change to it is undone.
    names = ["embedding", "patches", "regions", "tokens:layer=1:scale=1.0"]
    grey = np.asarray(Image.open(scenes[1]).convert("L"))
    jobs = [Job(Image.open(scenes[0]), (0, 1)), Job(grey, (1,))]
    expected = list(compute_here(encoder.passes(names), jobs))
    worker = cluster.EncodingWorker(pickle.loads(pickle.dumps(cluster._pinned(encoder))), names, 1)
    found = [
        cluster.load(row["outputs"])
        for row in worker({"jobs": cluster._packed(jobs, encoder.preparation)})
    ]
    assert [len(one) for one in found] == [4, 1]
    np.testing.assert_equal(found, expected)


@pytest.mark.parametrize("merges", [True, False])
def test_a_worker_is_pinned_to_the_driver_s_way_of_encoding(x86, encoder, merges):
    how = {"precision": "int8", "merge_tokens": merges}
    driver = Encoder(encoder.settings.model_copy(update=how), resample="lanczos")
    worker = pickle.loads(pickle.dumps(cluster._pinned(driver)))
    assert worker.record() == driver.record()
    assert Encoder.for_record(driver.record(), EncoderSettings()).record() == driver.record()
    assert ("merged" in worker.record().calibration) == merges
    assert worker.record().preprocessing["resample"] == "lanczos"


def test_an_image_that_only_a_worker_cannot_read_is_not_skipped(encoder, photos, tmp_path):
    passes, failure = encoder.passes(["embedding"]), WhytreeError("No such file.")
    assert "absent" in str(cluster._confirmed(passes, Job(tmp_path / "absent.jpg", [0]), failure))
    with pytest.raises(WhytreeError, match="On a Ray worker: No such file.*same paths"):
        cluster._confirmed(passes, Job(*photos(1), [0]), failure)
