"""A pydicom plugin for JPEG Lossless.

Of pydicom's own two, one is under the GPL, and the other aborts the process on a damaged file.
"""

from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from typing import Any

import numpy as np

DECODER_DEPENDENCIES = dict.fromkeys(
    ("1.2.840.10008.1.2.4.57", "1.2.840.10008.1.2.4.70"), ("imagecodecs",)
)


def is_available(syntax: str) -> bool:
    return syntax in DECODER_DEPENDENCIES and find_spec("imagecodecs") is not None


@cache
def plugin_for(syntax: str) -> str:
    """The name of the plugin to ask for; empty for any that pydicom has."""
    from pydicom.pixels.decoders.base import get_decoder

    if not is_available(syntax):
        return ""
    with suppress(ValueError):  # Another thread has added it.
        get_decoder(syntax).add_plugin("whytree", (__name__, "decode_frame"))
    return "whytree"


def decode_frame(frame: bytes, runner: Any) -> bytes:
    from imagecodecs import jpeg8_decode

    space = "RGB" if runner.samples_per_pixel == 3 else "GRAYSCALE"  # So nothing is converted.
    values = jpeg8_decode(frame, colorspace=space, outcolorspace=space)
    runner.set_option("planar_configuration", 0)
    return np.asarray(values, f"<u{runner.bits_allocated // 8}").tobytes()
