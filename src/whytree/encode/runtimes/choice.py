"""Where an encoder runs and in what precision, decided without loading one."""

import ctypes
import platform
import sys
from dataclasses import dataclass, replace
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Literal, Self

from whytree.encode.libraries import first_line, import_openvino
from whytree.encode.runtimes.quantisation import CALIBRATION, CALIBRATION_WITH_MERGING
from whytree.errors import WhytreeError, warn
from whytree.settings.encoder import EncoderSettings


@dataclass(frozen=True)
class Runtime:
    """What `auto` came to."""

    engine: Literal["openvino", "onnxruntime", "torch"]
    device: str
    precision: Literal["float32", "bfloat16", "int8"]
    merges_tokens: bool = False
    may_leave_gpu: bool = False
    """Whether the CPU takes over from a GPU that fails, as it does if nobody asked for the GPU."""

    @property
    def calibration(self) -> str | None:
        """What names the way to int8, in cache keys and in a model's record."""
        if self.precision != "int8":
            return None
        return CALIBRATION_WITH_MERGING if self.merges_tokens else CALIBRATION

    def identity(self) -> dict[str, str]:
        """What names its caches. ONNX Runtime shares those of torch on a CPU, which it equals."""
        engine = "torch" if self.engine == "onnxruntime" else self.engine
        return {"engine": engine, "device": self.device, "precision": self.precision}

    def unquantised(self) -> Self:
        """The runtime of whatever int8 leaves alone: phrases, tokens and the sensitive layers."""
        if self.precision != "int8":
            return self
        return replace(self, precision="bfloat16" if cpu_has_bfloat16() else "float32")


def choose_runtime(settings: EncoderSettings) -> Runtime:
    """A GPU if torch is there to use it, else OpenVINO on x86, else ONNX Runtime."""
    precision, device = settings.precision, settings.device
    needs_openvino = settings.runtime == "openvino" or precision == "int8"
    if device == "auto":
        device = "cpu" if needs_openvino or settings.runtime == "onnxruntime" else _best_device()
    obstacle = _obstacle_to_openvino(settings, device)
    if obstacle is None:
        if precision == "auto":
            precision = "bfloat16" if cpu_has_bfloat16() else "float32"
        return Runtime("openvino", device, precision, settings.merge_tokens)
    if needs_openvino:
        wish = "Precision int8 needs OpenVINO, which" if precision == "int8" else "OpenVINO"
        raise WhytreeError(f"{wish} {obstacle}. Leave the encoder's settings at auto.")
    precision = "float32" if precision == "auto" else precision
    needs_torch = settings.runtime == "torch" or (device, precision) != ("cpu", "float32")
    if needs_torch and settings.runtime == "onnxruntime":
        raise WhytreeError(
            "ONNX Runtime is used in float32 on a CPU only. Leave the encoder's settings at auto."
        )
    if needs_torch:
        return Runtime("torch", device, precision, may_leave_gpu=settings.device == "auto")
    return Runtime("onnxruntime", device, precision)


def is_native(precision: str | None, settings: EncoderSettings) -> bool:
    """Whether this machine can work in a precision without emulating it."""
    automatic = choose_runtime(settings)
    if precision == "int8":
        return automatic.engine == "openvino" and find_spec("nncf") is not None
    return precision in ("float32", automatic.precision)


@cache
def cpu_has_bfloat16() -> bool:
    """Linux tells at once; elsewhere OpenVINO has to be imported and asked."""
    try:
        return not {"avx512_bf16", "amx_bf16"}.isdisjoint(Path("/proc/cpuinfo").read_text().split())
    except OSError:
        return "BF16" in import_openvino().Core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")


def _obstacle_to_openvino(settings: EncoderSettings, device: str) -> str | None:
    if settings.runtime not in ("auto", "openvino"):
        return f"was ruled out by runtime={settings.runtime}"
    if device != "cpu" or platform.machine().lower() not in ("x86_64", "amd64"):
        return "is used on x86 CPUs only"
    if find_spec("openvino") is None:
        return "is not installed"
    if settings.precision == "bfloat16" and not cpu_has_bfloat16():
        return "has no bfloat16 on this CPU"
    return None


@cache
def _best_device() -> str:
    if not (_may_have_gpu() and find_spec("torch")):
        return "cpu"
    import torch

    if not (torch.cuda.is_available() or torch.backends.mps.is_available()):
        return "cpu"
    device = "cuda" if torch.cuda.is_available() else "mps"
    try:
        # torch also lists a GPU that it has no kernels for, or whose memory is full.
        square = torch.ones(2, 2, device=device)
        (square @ square).sum().item()
    except (RuntimeError, AssertionError) as error:
        warn(
            f"torch cannot use this machine's GPU ({first_line(error)}), so the CPU encodes. "
            "Install a torch built for that GPU, or pass --device cpu."
        )
        return "cpu"
    return device


def _may_have_gpu() -> bool:
    """Look for a driver first, since importing torch to ask takes seconds."""
    if sys.platform == "darwin":
        return platform.machine() == "arm64"
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return Path("/dev/kfd").exists()  # AMD's driver, which torch also calls cuda.
    return True
