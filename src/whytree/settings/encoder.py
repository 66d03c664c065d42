"""Which encoder runs, and how."""

from typing import Literal

from pydantic import Field, field_validator

from whytree.settings.base import Group


class EncoderSettings(Group):
    backbone: str | None = None
    """A hub name or a folder. None means the data's own encoder, else the default one."""
    revision: str | None = None
    """A commit, tag or branch of a hub encoder."""
    precision: Literal["auto", "float32", "bfloat16", "int8"] = "auto"
    """`auto` is bfloat16 where OpenVINO runs on a CPU that has it, else float32."""
    merge_tokens: bool = False
    """With int8 and a SigLIP encoder, merge similar tokens: faster, and less exact."""
    device: str = Field(default="auto", pattern=r"^(auto|cpu|mps|cuda(:\d+)?)$")
    """`cpu`, `cuda`, `cuda:N` or `mps`. `auto` takes a GPU, given the `torch` extra."""
    runtime: Literal["auto", "openvino", "onnxruntime", "torch"] = "auto"
    """`auto` is torch on a GPU, OpenVINO on an x86 CPU, and else ONNX Runtime."""
    cache: bool = True
    """Keep vectors on disk, so that nothing is encoded twice."""
    levels: tuple[float, float] | None = None
    """Black and white for deep pictures whose tags give none. None finds them from the data."""

    @field_validator("levels")
    @classmethod
    def _rising(cls, levels: tuple[float, float] | None) -> tuple[float, float] | None:
        if levels and not -1e38 < levels[0] < levels[1] < 1e38:
            raise ValueError("give black and then a higher white")
        return levels
