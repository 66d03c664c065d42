"""Which encoder runs, and how."""

from typing import Literal

from whytree.settings.base import Group


class EncoderSettings(Group):
    backbone: str | None = None
    """A hub name or a folder. None means the data's own encoder, else the default one."""
    revision: str | None = None
    precision: Literal["auto", "float32", "bfloat16", "int8"] = "auto"
    device: str = "auto"
    cache: bool = True
