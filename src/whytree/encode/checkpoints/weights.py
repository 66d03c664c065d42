"""A checkpoint's weights as arrays, under the names that CLIP gives them."""

import json
import pickle
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from whytree.encode.libraries import import_torch

SAFETENSORS, PICKLED = "model.safetensors", "pytorch_model.bin"

_TYPES = {"F64": "<f8", "F32": "<f4", "F16": "<f2", "BF16": "<u2"}
# From the names of ViT and DINOv2, in their old and new spellings.
_RENAMINGS = (
    (r"^(vit\.|dinov2\.|dinov2_with_registers\.)?", "vision_model."),
    (r"\.(encoder\.layer|layers)\.", ".encoder.layers."),
    (r"\.(attention\.)+([qkv])(uery|ey|alue|_proj)\.", r".self_attn.\2_proj."),
    (r"\.attention\.(output\.dense|o_proj)\.", ".self_attn.out_proj."),
    (r"\.intermediate\.dense\.", ".mlp.fc1."),
    (r"\.(output\.dense|mlp\.weights_out)\.", ".mlp.fc2."),
    (r"\.(norm1|layernorm_before)\.", ".layer_norm1."),
    (r"\.(norm2|layernorm_after)\.", ".layer_norm2."),
    (r"\.layernorm\.", ".post_layernorm."),
    (r"patch_embeddings\.projection", "patch_embedding"),
    (r"position_embeddings", "position_embedding.weight"),
    (r"cls_token", "class_embedding"),
)


def weight_files(folder: Path, *formats: str) -> list[Path]:
    """The file of weights, or all its shards, in the first format that the folder has whole."""
    for file in formats or (SAFETENSORS, PICKLED):
        if (folder / file).is_file():
            return [folder / file]
        with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
            index = json.loads((folder / f"{file}.index.json").read_bytes())
            shards = [folder / Path(one).name for one in sorted({*index["weight_map"].values()})]
            if all(path.is_file() for path in shards):
                return shards
    return []


def read_weights(files: list[Path], *, images_only: bool) -> dict[str, NDArray[Any]]:
    """Safetensors are mapped, so that only the weights in use are ever read from the disk."""
    weights = {}
    for path in files:
        weights.update(_mapped(path) if path.suffix == ".safetensors" else _unpickled(path))
    return {_renamed(name): one for name, one in weights.items()} if images_only else weights


def as_float32(weight: NDArray[Any]) -> NDArray[np.float32]:
    """NumPy has no bfloat16, which is the upper half of a float32."""
    if weight.dtype == np.uint16:
        return (weight.astype(np.uint32) << 16).view(np.float32)
    return np.require(weight, np.float32, ["ALIGNED", "C_CONTIGUOUS"])


def _mapped(path: Path) -> dict[str, NDArray[Any]]:
    content = np.asarray(np.memmap(path, np.uint8, mode="c"))
    start = 8 + int(content[:8].view("<u8")[0])
    data = content[start:]
    return {
        name: data[slice(*one["data_offsets"])].view(_TYPES[one["dtype"]]).reshape(one["shape"])
        for name, one in json.loads(content[8:start].tobytes()).items()
        if one.get("dtype") in _TYPES
    }


def _unpickled(path: Path) -> dict[str, NDArray[Any]]:
    torch = import_torch(f"Reading {path.name}")
    try:
        weights = torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError:  # Its own message advises switching the check off.
        raise ValueError("its .bin file holds something other than weights") from None
    return {name: one.detach().float().numpy() for name, one in weights.items()}


def _renamed(name: str) -> str:
    for pattern, replacement in _RENAMINGS:
        name = re.sub(pattern, replacement, name, count=1)
    return name
