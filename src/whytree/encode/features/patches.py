"""The few bits in which `patches` are kept. Only the taught concepts of format 2 read them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from whytree.arrays import Floats
from whytree.encode.networks.graph import Tensor
from whytree.encode.networks.images import GRID

_BYTES_PER_IMAGE = 46_000  # With the image's vector, that is 50 KB in the cache.
_RANGE = np.dtype("<f2")
_LEAST_STEP = np.float32(1e-6)


def pack_patches(patches: Floats) -> NDArray[np.uint8]:
    """Round one image's (GRID, GRID, depth) features to evenly spaced levels.

    Each channel has its own range in each image, as a few channels are far larger than the rest.
    """
    cells = patches.reshape(GRID * GRID, -1)
    bits = _bits_per_value(cells.shape[1])
    ranges = np.stack([cells.min(axis=0), cells.max(axis=0)]).astype(_RANGE)
    low, step = _levels(ranges, bits)
    codes = np.rint((cells - low) / step).clip(0, 2**bits - 1).astype(np.uint8)
    planes = [np.packbits(codes & (1 << bit)) for bit in range(bits)]
    return np.concatenate([ranges.view(np.uint8).ravel(), *planes])


def unpack_patches(kept: Sequence[NDArray[Any]], depth: int) -> NDArray[np.float16]:
    """(images, GRID, GRID, depth)"""
    bits, start = _bits_per_value(depth), 2 * _RANGE.itemsize * depth
    patches = np.empty((len(kept), GRID, GRID, depth), np.float16)
    for own, packed in zip(patches, kept, strict=True):
        low, step = _levels(packed[:start].view(_RANGE).reshape(2, depth), bits)
        planes = np.unpackbits(packed[start:].reshape(bits, -1), axis=1, count=own.size)
        codes = sum(plane * np.uint8(1 << bit) for bit, plane in enumerate(planes))
        own[:] = low + step * np.reshape(codes, own.shape)
    return patches


def patches_as_kept(patches: Tensor, depth: int) -> Tensor:
    """Packed and unpacked, in a graph."""
    add, top = patches.graph.add, 2.0 ** _bits_per_value(depth) - 1
    low, high = (
        add(end, patches, axes=[1, 2]).astype(np.float16).astype(np.float32)
        for end in ("ReduceMin", "ReduceMax")
    )
    step = add("Max", (high - low) / top, _LEAST_STEP)
    return low + step * add("Clip", add("Round", (patches - low) / step), 0.0, top)


def _bits_per_value(depth: int) -> int:
    """As many as there is room for: 4 for a ViT-B, and 3 for a ViT-L."""
    room = _BYTES_PER_IMAGE - 2 * _RANGE.itemsize * depth
    return min(max(8 * room // (GRID * GRID * depth), 2), 8)


def _levels(ranges: NDArray[Any], bits: int) -> tuple[Floats, Floats]:
    """Each channel's lowest level, and the distance between its levels."""
    low, high = ranges.astype(np.float32)
    return low, np.maximum((high - low) / (2**bits - 1), _LEAST_STEP)
