"""The layers that all the encoders share. Tokens are rows: (pictures times tokens, width)."""

from typing import Any, NamedTuple

from whytree.encode.checkpoint import Checkpoint
from whytree.encode.graph import Graph
from whytree.encode.tower import Side


class Layer(NamedTuple):
    """What a layer gives, and what its attention compared."""

    tokens: str
    queries: str
    keys: str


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

    def weight(self, name: str, array: Any = None) -> str:
        """Put one of the checkpoint's weights into the graph, or an array that was cut from one."""
        key = f"{self.checkpoint.revision[-8:]}/{self._prefix}{name}"
        if key not in self.graph.weights:
            self.graph.weights[key] = self.array(name) if array is None else array
        return key

    def linear(self, rows: str, name: str, *, bias: bool = True) -> str:
        parts = [self.weight(f"{name}.{part}") for part in ("weight", "bias")[: 1 + bias]]
        return self.graph.add("Gemm", rows, *parts, transB=1)

    def part_of_linear(self, rows: str, name: str, part: int, parts: int) -> str:
        """One of several linear layers whose weights are stacked. `name` lacks only its ending."""
        cut = []
        for whole in (f"{name}weight", f"{name}bias"):
            array = self.array(whole)
            piece = array.reshape(parts, -1, *array.shape[1:])[part]
            cut.append(self.weight(f"{whole}.{part}", piece))
        return self.graph.add("Gemm", rows, *cut, transB=1)

    def projected(self, rows: str, name: str) -> str:
        """Through one of CLIP's projections, which belong to neither side."""
        weight = self.weight(name, self.checkpoint.weight(f"{name}.weight"))
        return self.graph.add("Gemm", rows, weight, transB=1)

    def norm(self, rows: str, name: str) -> str:
        affine = self.weight(f"{name}.weight"), self.weight(f"{name}.bias")
        epsilon = float(self.config["layer_norm_eps"])
        return self.graph.add("LayerNormalization", rows, *affine, epsilon=epsilon)

    def by_head(self, rows: str, count: int | str) -> str:
        """(pictures, heads, count, width of a head)"""
        split = self.graph.reshape(rows, -1, count, self.heads, self.width // self.heads)
        return self.graph.add("Transpose", split, perm=[0, 2, 1, 3])

    def attend(self, queries: Any, keys: str, values: str, bias: Any) -> str:
        mixed = self.graph.attention(queries, keys, values, bias, self.scale)
        rows = self.graph.add("Transpose", mixed, perm=[0, 2, 1, 3])
        return self.graph.reshape(rows, -1, self.width)

    def mlp(self, rows: str, name: str) -> str:
        if self.config.get("use_swiglu_ffn"):
            gate, up = (self.part_of_linear(rows, f"{name}.weights_in.", at, 2) for at in (0, 1))
            hidden = self.graph.add("Mul", self._activated(gate, "silu"), up)
        else:
            hidden = self._activated(self.linear(rows, f"{name}.fc1"), self.config["hidden_act"])
        return self.linear(hidden, f"{name}.fc2")

    def layer(self, number: int, tokens: str, count: int | str, bias: Any = None) -> Layer:
        """Layers count from 0. Each picture has `count` tokens."""
        name = f"encoder.layers.{number}"
        normed = self.norm(tokens, f"{name}.layer_norm1")
        has_bias = self.config.get("qkv_bias", True)
        queries, keys, values = (
            self.by_head(self.linear(normed, f"{name}.self_attn.{one}_proj", bias=has_bias), count)
            for one in "qkv"
        )
        mixed = self.linear(self.attend(queries, keys, values, bias), f"{name}.self_attn.out_proj")
        tokens = self._residual(tokens, mixed, f"{name}.layer_scale1.lambda1")
        change = self.mlp(self.norm(tokens, f"{name}.layer_norm2"), f"{name}.mlp")
        return Layer(self._residual(tokens, change, f"{name}.layer_scale2.lambda1"), queries, keys)

    def _residual(self, tokens: str, change: str, scale: str) -> str:
        if self.checkpoint.model_type.startswith("dinov2"):
            change = self.graph.add("Mul", change, self.weight(scale))
        return self.graph.add("Add", tokens, change)

    def _activated(self, rows: str, activation: str) -> str:
        add = self.graph.add
        if activation in ("gelu", "gelu_new", "gelu_fast", "gelu_pytorch_tanh"):
            return self.graph.gelu(rows, tanh=activation != "gelu")
        if activation in ("quick_gelu", "silu", "swish"):
            slope = 1.702 if activation == "quick_gelu" else 1.0
            return add("Mul", rows, add("Sigmoid", add("Mul", rows, slope)))
        if activation == "relu":
            return add("Relu", rows)
        raise self.checkpoint.damaged(f"its activation {activation!r} is unknown")
