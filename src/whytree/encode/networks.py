"""Each encoder's networks as graphs, which hold only the layers that are read."""

from collections.abc import Collection
from typing import Any

import numpy as np

from whytree.arrays import Floats
from whytree.data.features import EMBEDDING, PATCHES, REGIONS
from whytree.encode.checkpoint import Checkpoint
from whytree.encode.graph import Graph
from whytree.encode.merging import merge_tokens, merges_after
from whytree.encode.patches import GRID, averaging_matrix, tapped_layers
from whytree.encode.tiles import TILE
from whytree.encode.transformer import Transformer
from whytree.errors import WhytreeError


def text_network(graph: Graph, checkpoint: Checkpoint) -> dict[str, str]:
    """From the input `ids` to the embedding."""
    text, add = Transformer(graph, checkpoint, "texts"), graph.add
    count, is_clip = text.config["max_position_embeddings"], checkpoint.family == "clip"
    ids = graph.input("ids", count, kind=np.int64)
    tokens = add("Gather", text.weight("embeddings.token_embedding.weight"), ids)
    tokens = add("Add", tokens, text.weight("embeddings.position_embedding.weight"))
    tokens = graph.reshape(tokens, -1, text.width)
    causal = np.triu(np.full((1, 1, count, count), -1e9), 1) if is_clip else None
    for number in range(text.depth):
        tokens = text.layer(number, tokens, count, causal).tokens
    tokens = graph.reshape(tokens, -1, count, text.width)
    if not is_clip:
        last = text.norm(add("Gather", tokens, count - 1, axis=1), "final_layer_norm")
        return {EMBEDDING: text.linear(last, "head")}
    # The tokenizer pads with -1, which Gather allows, so the last other id is the end marker.
    is_text = add("Cast", add("Greater", ids, -1), to=1)
    is_end = add("MatMul", is_text, np.eye(count) - np.eye(count, k=-1))
    end = graph.reshape(add("MatMul", graph.reshape(is_end, -1, 1, count), tokens), -1, text.width)
    return {EMBEDDING: text.projected(text.norm(end, "final_layer_norm"), "text_projection")}


class ImageNetwork(Transformer):
    """A vision transformer. A class token and registers, if it has any, precede its patches."""

    def __init__(self, graph: Graph, checkpoint: Checkpoint) -> None:
        super().__init__(graph, checkpoint, "images")
        positions = self.array("embeddings.position_embedding.weight").reshape(-1, self.width)
        self._leaders = np.zeros((0, self.width), np.float32)
        if checkpoint.family != "siglip":
            self._leaders = self.array("embeddings.class_embedding").reshape(1, -1) + positions[:1]
            positions = positions[1:]
        self._has_registers = checkpoint.model_type == "dinov2_with_registers"
        if self._has_registers:
            self._leaders = np.vstack([self._leaders, self.array("embeddings.register_tokens")[0]])
        self._side = round(len(positions) ** 0.5)
        self._positions = positions.reshape(self._side, -1)

    def whole_picture(self, names: Collection[str], *, merging: bool = False) -> dict[str, str]:
        """From the input `pixels` to those features. With `merging`, a batch is one picture."""
        graph, shape = self.graph, self.checkpoint.preprocessing.shape
        rows, columns = (length // self.checkpoint.patch_size for length in shape[1:])
        patches = self.patches(graph.input("pixels", *shape))
        tokens = self._embedded(patches, rows, columns, rows * columns)
        count, taps = len(self._leaders) + rows * columns, tapped_layers(self.depth)
        states: list[tuple[str, str | None]] = [(tokens, None)]
        sizes: Any = np.ones((1, count))
        places = bias = None
        for number in range(max(taps) if set(names) == {PATCHES} else self.depth):
            layer = self.layer(number, tokens, count, bias)
            tokens = layer.tokens
            states.append((tokens, places))
            if merging and number + 1 in merges_after(self.depth):
                tokens, sizes, moves = merge_tokens(self, layer, sizes, count)
                places = moves if places is None else graph.add("Gather", moves, places)
                count, bias = -(-count // 2), graph.add("Log", sizes)

        def of_patches(tokens: str, places: str | None) -> str:
            """A row for each patch, which stands for the token that it was merged into."""
            unmerged = tokens if places is None else graph.add("Gather", tokens, places)
            return self._without_leaders(unmerged, len(self._leaders) + rows * columns)

        results = {}
        if EMBEDDING in names:
            results[EMBEDDING] = self._pooled(tokens, count, bias)
        if PATCHES in names:
            tapped = [self._standardised(of_patches(*states[at])) for at in taps]
            both = graph.add("Concat", *tapped, axis=1)
            both = graph.reshape(both, -1, rows * columns, 2 * self.width)
            cells = graph.add("MatMul", averaging_matrix(rows, columns), both)
            results[PATCHES] = graph.reshape(cells, -1, GRID, GRID, 2 * self.width)
        if REGIONS in names:
            state = states[-2] if self.checkpoint.family == "clip" else (tokens, places)
            regions = self._regions(of_patches(*state))
            results[REGIONS] = graph.reshape(regions, -1, rows, columns, self.checkpoint.width)
        return results

    def patches(self, pixels: str) -> str:
        """(pictures, rows, columns, width): each patch by itself, before any layer."""
        parts = ("weight",) if self.checkpoint.family == "clip" else ("weight", "bias")
        weights = (self.weight(f"embeddings.patch_embedding.{part}") for part in parts)
        patches = self.graph.add("Conv", pixels, *weights, strides=[self.checkpoint.patch_size] * 2)
        return self.graph.add("Transpose", patches, perm=[0, 2, 3, 1])

    def tokens(self, patches: str, depth: int) -> str:
        """The standardised tokens after `depth` layers, for `patches` of at most a tile's size."""
        if depth > self.depth:
            raise WhytreeError(f"{self.checkpoint.name}: has {self.depth} layers, not {depth}.")
        graph = self.graph
        rows, columns = graph.length(patches, 1), graph.length(patches, 2)
        area = graph.add("Mul", rows, columns)
        tokens = self._embedded(patches, rows, columns, area)
        count = graph.add("Add", area, len(self._leaders))
        for number in range(depth):
            tokens = self.layer(number, tokens, count).tokens
        tokens = self._standardised(self._without_leaders(tokens, count))
        return graph.reshape(tokens, -1, rows, columns, self.width)

    def _embedded(self, patches: str, rows: int | str, columns: int | str, area: int | str) -> str:
        graph, add = self.graph, self.graph.add
        positions = self.weight("positions", self._positions)
        if not rows == columns == self._side:
            positions = add("MatMul", self._resampling(rows), positions)
            positions = graph.reshape(positions, -1, self._side, self.width)
            positions = add("MatMul", self._resampling(columns), positions)
        tokens = graph.reshape(patches, -1, area, self.width)
        positions = graph.reshape(positions, -1, self.width)
        if len(self._leaders):
            tokens = add("Pad", tokens, [0, len(self._leaders), 0, 0, 0, 0])
            positions = add("Concat", self._leaders, positions, axis=0)
        tokens = graph.reshape(add("Add", tokens, positions), -1, self.width)
        return self.norm(tokens, "pre_layrnorm") if self.checkpoint.family == "clip" else tokens

    def _resampling(self, length: int | str) -> Any:
        """Looked up in a table where it varies: opset 17's Resize cannot antialias."""
        if isinstance(length, int):
            return _bicubic(length, self._side, self._has_registers)
        table = np.zeros((TILE + 1, TILE, self._side))
        for count in range(1, TILE + 1):
            table[count, :count] = _bicubic(count, self._side, self._has_registers)
        matrix = self.graph.reshape(self.graph.add("Gather", table, length), TILE, self._side)
        return self.graph.add("Slice", matrix, [0], length, [0])

    def _without_leaders(self, tokens: str, count: int | str) -> str:
        tokens = self.graph.reshape(tokens, -1, count, self.width)
        patches = self.graph.add("Slice", tokens, [len(self._leaders)], [2**31], [1])
        return self.graph.reshape(patches, -1, self.width)

    def _standardised(self, tokens: str) -> str:
        return self.graph.add("LayerNormalization", tokens, np.ones(self.width), epsilon=1e-5)

    def _pooled(self, tokens: str, count: int, bias: str | None) -> str:
        if self.checkpoint.family != "siglip":
            tokens = self.graph.reshape(tokens, -1, count, self.width)
            return self._ending(self.graph.add("Gather", tokens, 0, axis=1))
        tokens = self.norm(tokens, "post_layernorm")
        query, keys, values = (
            self.by_head(self.part_of_linear(rows, "head.attention.in_proj_", part, 3), length)
            for part, (rows, length) in enumerate(
                [(self.weight("probe", self.array("head.probe")[0]), 1), *[(tokens, count)] * 2]
            )
        )
        return self._siglip_head(self.attend(query, keys, values, bias))

    def _regions(self, tokens: str) -> str:
        """The embedding that each patch would give if it were all that the pooling attended to."""
        if self.checkpoint.family == "siglip":
            tokens = self.norm(tokens, "post_layernorm")
            return self._siglip_head(self.part_of_linear(tokens, "head.attention.in_proj_", 2, 3))
        if self.checkpoint.family == "clip":
            # Its last patch tokens are never trained (Zhou et al., 2022, MaskCLIP), so take what
            # each patch offers the class token in the last attention.
            last = f"encoder.layers.{self.depth - 1}"
            tokens = self.linear(
                self.norm(tokens, f"{last}.layer_norm1"), f"{last}.self_attn.v_proj"
            )
            tokens = self.linear(tokens, f"{last}.self_attn.out_proj")
        return self._ending(tokens)

    def _ending(self, tokens: str) -> str:
        tokens = self.norm(tokens, "post_layernorm")
        is_clip = self.checkpoint.family == "clip"
        return self.projected(tokens, "visual_projection") if is_clip else tokens

    def _siglip_head(self, attended: str) -> str:
        pooled = self.linear(attended, "head.attention.out_proj")
        return self.graph.add(
            "Add", pooled, self.mlp(self.norm(pooled, "head.layernorm"), "head.mlp")
        )


def _bicubic(length: int, source: int, antialias: bool) -> Floats:
    """(length, source): torch's bicubic interpolation, which transformers gives the positions."""
    step = source / length
    slope, stretch = (-0.5, max(step, 1)) if antialias else (-0.75, 1)
    taps = np.arange(source) if antialias else np.arange(-2, source + 2)
    away = abs((np.arange(length)[:, None] + 0.5) * step - 0.5 - taps) / stretch
    near = ((slope + 2) * away - slope - 3) * away**2 + 1
    far = slope * (((away - 5) * away + 8) * away - 4)
    shares = (
        np.select([away <= 1, away < 2], [near, far]) @ np.eye(source)[taps.clip(0, source - 1)]
    )
    return np.asarray(shares / shares.sum(axis=1, keepdims=True), dtype=np.float32)
