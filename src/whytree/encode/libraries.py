"""The heavy libraries, imported late and with their reporting switched off.

Import them through here only: `import openvino` by itself sends an analytics event.
"""

import importlib
import os
import sys
from typing import Any

from whytree.errors import missing_extra


def import_openvino() -> Any:
    """Return `openvino`, which will then neither report home nor write a consent file."""
    os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
    # Older releases ignore the variable, but all fall back to a stub if this import fails.
    sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]
    return importlib.import_module("openvino")


def import_nncf() -> Any:
    """Return `nncf`, OpenVINO's quantiser, with its reporting off."""
    import_openvino()
    os.environ["NNCF_CI"] = "1"
    return _import_extra("nncf", extra="int8", purpose="Precision int8")


def import_hub() -> Any:
    """Return `huggingface_hub`, with its telemetry off."""
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    for part in ("constants", "errors", "utils"):  # The package does not load these itself.
        importlib.import_module(f"huggingface_hub.{part}")
    return importlib.import_module("huggingface_hub")


def import_onnxruntime() -> Any:
    """Return `onnxruntime`, with its telemetry off."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    onnxruntime = _import_extra("onnxruntime", extra="onnx", purpose="ONNX Runtime")
    onnxruntime.disable_telemetry_events()
    return onnxruntime


def import_torch(purpose: str) -> Any:
    """Return `torch`, or say how to install it."""
    return _import_extra("torch", extra="torch", purpose=purpose)


def import_ray() -> Any:
    """Return `ray`, with its usage reporting off."""
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    _import_extra("ray.data", extra="ray", purpose="--ray")
    return importlib.import_module("ray")


def first_line(error: BaseException) -> str:
    """Shorten a library's error to what fits in one of our messages."""
    lines = str(error).strip().splitlines()
    return lines[0].rstrip(".")[:200] if lines else type(error).__name__


def _import_extra(module: str, *, extra: str, purpose: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise missing_extra(purpose, extra) from error
