import time

import numpy as np
import pytest
import torch

from whytree import WhytreeError, WhytreeWarning
from whytree.encode import runtime, torch_engine
from whytree.encode.libraries import import_openvino
from whytree.encode.runtime import Runtime, choose_runtime, is_native
from whytree.settings.encoder import EncoderSettings


@pytest.fixture
def machine(monkeypatch):
    def pretend(device="cpu", processor="x86_64", bfloat16=True):
        monkeypatch.setattr(runtime, "_best_device", lambda: device)
        monkeypatch.setattr(runtime.platform, "machine", lambda: processor)
        monkeypatch.setattr(runtime, "cpu_has_bfloat16", lambda: bfloat16)
        monkeypatch.setattr(runtime, "find_spec", lambda name: name)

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
    assert choose_runtime(EncoderSettings(**settings)) == Runtime(*expected.split())


def test_int8_is_refused_where_openvino_does_not_run(machine):
    machine(processor="arm64")
    with pytest.raises(WhytreeError, match="int8 needs OpenVINO, which is used on x86"):
        choose_runtime(EncoderSettings(precision="int8"))


def test_a_model_s_precision_gives_way_on_a_machine_that_lacks_it(machine):
    machine(processor="arm64")
    kept = [
        one for one in ("float32", "bfloat16", "int8", None) if is_native(one, EncoderSettings())
    ]
    assert kept == ["float32"]


def test_an_absent_device_is_named(tiny, scenes):
    with pytest.raises(WhytreeError, match="no device cuda:99"):
        tiny(device="cuda:99").encode_images(scenes)


@pytest.mark.skipif(torch.cuda.is_available(), reason="it needs a torch that cannot use CUDA")
def test_auto_passes_over_a_gpu_that_torch_lists_but_cannot_use(monkeypatch):
    monkeypatch.setattr(runtime, "_may_have_gpu", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    with pytest.warns(WhytreeWarning, match="cannot use this machine's GPU"):
        assert runtime._best_device.__wrapped__() == "cpu"


def test_a_gpu_that_fails_midway_gives_way_only_if_it_was_not_asked_for(tiny, scenes, monkeypatch):
    expected = tiny(runtime="torch").encode_images(scenes)
    # torch's meta device takes a network and a batch, but has no values to give back.
    monkeypatch.setattr(torch_engine, "_present_device", lambda _: torch.device("meta"))
    with pytest.raises(WhytreeError, match="The GPU meta failed.*Free its memory"):
        tiny(device="cuda", cache=False).encode_images(scenes)
    with pytest.warns(WhytreeWarning, match="the CPU takes over"):
        vectors = tiny(device="auto", runtime="torch", cache=False).encode_images(scenes)
    np.testing.assert_allclose(vectors, expected, atol=1e-5)


def test_openvino_s_first_run_is_alone(tiny, photos, monkeypatch):
    """Two threads in a process's first inference can deadlock inside OpenVINO's bindings."""
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    encoder = tiny(runtime="auto")
    if encoder.runtime.engine != "openvino":
        pytest.skip("OpenVINO is used on x86 only")
    events, request = [], import_openvino().InferRequest
    infer = request.infer

    def slow_at_first(self, inputs):
        events.append("start")
        time.sleep(0.2 if len(events) == 1 else 0)
        result = infer(self, inputs)
        events.append("end")
        return result

    monkeypatch.setattr(request, "infer", slow_at_first)
    encoder.encode_images(photos(4))
    assert events[:2] == ["start", "end"]
