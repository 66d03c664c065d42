"""Merging similar tokens in the later layers of SigLIP's image network.

As in Token Merging (Bolya et al., 2023), tokens are compared by their keys, and a merged token
draws the attention of all its patches. Unlike there, any two tokens may merge, and those that
draw little attention go first, which keeps the embedding much closer to the plain network's.
"""

from typing import Any

import numpy as np

from whytree.encode.networks.graph import Tensor
from whytree.encode.networks.transformer import Layer, attention_shares

_NEVER = 1e4
_TINY = 1e-6


def merges_after(depth: int) -> set[int]:
    """After how many layers. Merging earlier costs more exactness for the same speed."""
    return {round(depth / 2), round(2 * depth / 3)}


def merge_tokens(layer: Layer, sizes: Any, count: int, scale: float) -> tuple[Tensor, ...]:
    """Halve one picture's tokens, whose `sizes` in patches are (1, count).

    Returns the merged tokens, their sizes, and the new place of each old token.
    """
    add, half = layer.keys.graph.add, -(-count // 2)
    shares = attention_shares(layer.queries, layer.keys, add("Log", sizes), scale)
    attention = add("ReduceMean", shares, axes=[0, 1], keepdims=0)
    lightness = add("Reciprocal", sizes @ attention + _TINY)
    keys = layer.keys.transpose(0, 2, 1, 3).reshape(count, -1)
    directions = keys / add("ReduceL2", keys, axes=[1])
    distances = 1.0 - add("Gemm", directions, directions, transB=1)

    # Ward's criterion, with attention for mass. Of two twins, only the later one looks cheap.
    costs = distances / (lightness + lightness.transpose(1, 0))
    costs = costs + np.triu(np.full((count, count), _NEVER))
    kept = add("TopK", add("ReduceMin", costs, axes=[1], keepdims=0), [half], results=2)
    places = add("ArgMin", distances.take(kept), axis=0, keepdims=0)

    members = add("Where", add("Equal", places, np.arange(half)[:, None]), sizes, 0.0)
    sizes = add("Max", add("ReduceSum", members, [1]), _TINY)  # A twin is left with no members.
    return members @ layer.tokens / sizes, sizes.transpose(1, 0), places
