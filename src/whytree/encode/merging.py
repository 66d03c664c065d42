"""Merging similar tokens in the later layers of SigLIP's image network.

As in Token Merging (Bolya et al., 2023), tokens are compared by their keys, and a merged token
draws the attention of all its patches. Unlike there, any two tokens may merge, and those that
draw little attention go first, which keeps the embedding much closer to the plain network's.
"""

from typing import Any

import numpy as np

from whytree.encode.transformer import Layer, Transformer

_NEVER = 1e4
_TINY = 1e-6


def merges_after(depth: int) -> set[int]:
    """After how many layers. Merging earlier costs more exactness for the same speed."""
    return {round(depth / 2), round(2 * depth / 3)}


def merge_tokens(network: Transformer, layer: Layer, sizes: Any, count: int) -> tuple[str, ...]:
    """Halve one picture's tokens, whose `sizes` in patches are (1, count).

    Returns the merged tokens, their sizes, and the new place of each old token.
    """
    graph, add, half = network.graph, network.graph.add, -(-count // 2)
    shares = graph.attention_shares(layer.queries, layer.keys, add("Log", sizes), network.scale)
    attention = add("ReduceMean", shares, axes=[0, 1], keepdims=0)
    lightness = add("Reciprocal", add("Add", add("MatMul", sizes, attention), _TINY))
    keys = graph.reshape(add("Transpose", layer.keys, perm=[0, 2, 1, 3]), count, -1)
    directions = add("Div", keys, add("ReduceL2", keys, axes=[1]))
    distances = add("Sub", 1.0, add("Gemm", directions, directions, transB=1))

    # Ward's criterion, with attention for mass. Of two twins, only the later one looks cheap.
    costs = add("Div", distances, add("Add", lightness, add("Transpose", lightness)))
    costs = add("Add", costs, np.triu(np.full((count, count), _NEVER)))
    kept = add("TopK", add("ReduceMin", costs, axes=[1], keepdims=0), [half], results=2)
    places = add("ArgMin", add("Gather", distances, kept), axis=0, keepdims=0)

    members = add("Where", add("Equal", places, np.arange(half)[:, None]), sizes, 0.0)
    sizes = add("Max", add("ReduceSum", members, [1]), _TINY)  # A twin is left with no members.
    merged = add("Div", add("MatMul", members, layer.tokens), sizes)
    return merged, add("Transpose", sizes), places
