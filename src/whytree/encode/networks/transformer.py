"""The layers that all the encoders share. Tokens are rows: (pictures times tokens, width)."""

from typing import Any, NamedTuple

import numpy as np

from whytree.encode.checkpoints.checkpoint import Checkpoint
from whytree.encode.checkpoints.hub import Side
from whytree.encode.networks.graph import Graph, Tensor


class Layer(NamedTuple):
    """What a layer gives, and what its attention compared."""

    tokens: Tensor
    queries: Tensor
    keys: Tensor


class Transformer:
    """Adds one side of a checkpoint to a graph. Weights are named from that side down."""

    def __init__(self, graph: Graph, checkpoint: Checkpoint, side: Side) -> None:
        self.graph, self.checkpoint = graph, checkpoint
        self.config = checkpoint.config(side)
        self.depth: int = self.config["num_hidden_layers"]
        self.width: int = self.config["hidden_size"]
        self.heads: int = self.config["num_attention_heads"]
        self.scale = float((self.width // self.heads) ** -0.5)
        self._prefix = "vision_model." if side == "images" else "text_model."

    def array(self, name: str) -> Any:
        return self.checkpoint.weight(self._prefix + name)

    def weight(self, name: str, array: Any = None) -> Tensor:
        """Put one of the checkpoint's weights into the graph, or an array that was cut from one."""
        key = f"{self.checkpoint.revision[-8:]}/{self._prefix}{name}"
        if key not in self.graph.weights:
            self.graph.weights[key] = self.array(name) if array is None else array
        return self.graph[key]

    def linear(self, rows: Tensor, name: str, *, bias: bool = True) -> Tensor:
        parts = [self.weight(f"{name}.{part}") for part in ("weight", "bias")[: 1 + bias]]
        return self.graph.add("Gemm", rows, *parts, transB=1)

    def part_of_linear(self, rows: Tensor, name: str, part: int, parts: int) -> Tensor:
        """One of several linear layers whose weights are stacked. `name` lacks only its ending."""
        cut = (
            self.weight(f"{whole}.{part}", np.split(self.array(whole), parts)[part])
            for whole in (f"{name}weight", f"{name}bias")
        )
        return self.graph.add("Gemm", rows, *cut, transB=1)

    def projected(self, rows: Tensor, name: str) -> Tensor:
        """Through one of CLIP's projections, which belong to neither side."""
        weight = self.weight(name, self.checkpoint.weight(f"{name}.weight"))
        return self.graph.add("Gemm", rows, weight, transB=1)

    def norm(self, rows: Tensor, name: str) -> Tensor:
        affine = self.weight(f"{name}.weight"), self.weight(f"{name}.bias")
        epsilon = float(self.config["layer_norm_eps"])
        return self.graph.add("LayerNormalization", rows, *affine, epsilon=epsilon)

    def by_head(self, rows: Tensor, count: int | Tensor) -> Tensor:
        """(pictures, heads, count, width of a head)"""
        return rows.reshape(-1, count, self.heads, self.width // self.heads).transpose(0, 2, 1, 3)

    def attend(self, queries: Tensor, keys: Tensor, values: Tensor, bias: Any) -> Tensor:
        """Each is as `by_head` gives it. `bias` is added to the logits."""
        if self.graph.style == "fused":
            biases = [] if bias is None else [bias]
            mixed = self.graph.add("Attention", queries, keys, values, *biases, scale=self.scale)
        else:
            mixed = attention_shares(queries, keys, bias, self.scale) @ values
        return mixed.transpose(0, 2, 1, 3).reshape(-1, self.width)

    def mlp(self, rows: Tensor, name: str) -> Tensor:
        if self.config.get("use_swiglu_ffn"):
            gate, up = (self.part_of_linear(rows, f"{name}.weights_in.", at, 2) for at in (0, 1))
            hidden = self._activated(gate, "silu") * up
        else:
            hidden = self._activated(self.linear(rows, f"{name}.fc1"), self.config["hidden_act"])
        return self.linear(hidden, f"{name}.fc2")

    def layer(self, number: int, tokens: Tensor, count: int | Tensor, bias: Any = None) -> Layer:
        """Layers count from 0. Each picture has `count` tokens."""
        name = f"encoder.layers.{number}"
        normed = self.norm(tokens, f"{name}.layer_norm1")
        has_bias = self.config.get("qkv_bias", True)
        queries, keys, values = (
            self.by_head(self.linear(normed, f"{name}.self_attn.{one}_proj", bias=has_bias), count)
            for one in "qkv"
        )
        mixed = self.linear(self.attend(queries, keys, values, bias), f"{name}.self_attn.out_proj")
        tokens = tokens + self._layer_scaled(mixed, f"{name}.layer_scale1")
        change = self.mlp(self.norm(tokens, f"{name}.layer_norm2"), f"{name}.mlp")
        return Layer(tokens + self._layer_scaled(change, f"{name}.layer_scale2"), queries, keys)

    def _layer_scaled(self, change: Tensor, name: str) -> Tensor:
        is_scaled = self.checkpoint.model_type.startswith("dinov2")
        return change * self.weight(f"{name}.lambda1") if is_scaled else change

    def _activated(self, rows: Tensor, activation: str) -> Tensor:
        if activation in ("gelu", "gelu_new", "gelu_fast", "gelu_pytorch_tanh"):
            return _gelu(rows, tanh=activation != "gelu")
        if activation in ("quick_gelu", "silu", "swish"):
            slope = 1.702 if activation == "quick_gelu" else 1.0
            return rows * self.graph.add("Sigmoid", rows * slope)
        if activation == "relu":
            return self.graph.add("Relu", rows)
        raise self.checkpoint.damaged(f"its activation {activation!r} is unknown")


def attention_shares(queries: Tensor, keys: Tensor, bias: Any, scale: float) -> Tensor:
    logits = queries @ keys.transpose(0, 1, 3, 2) * scale
    return logits.graph.add("Softmax", logits if bias is None else logits + bias, axis=3)


def _gelu(values: Tensor, *, tanh: bool) -> Tensor:
    add, style, slope = values.graph.add, values.graph.style, np.sqrt(2 / np.pi)
    if style == "fused":
        return add("Gelu", values, approximate="tanh" if tanh else "none")
    if tanh:
        cubic = values + add("Pow", values, 3.0) * 0.044715
        if style == "apart":
            return values * add("Sigmoid", cubic * (2 * slope))
        curve = add("Tanh", cubic * slope)
    else:
        curve = add("Erf", values / np.sqrt(2))
    return values * ((curve + 1.0) * 0.5)
