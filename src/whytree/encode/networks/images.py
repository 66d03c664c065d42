"""The image network of every family. A graph holds only the layers that are read."""

from collections.abc import Collection
from typing import Any

import numpy as np

from whytree.arrays import Floats
from whytree.data.features import EMBEDDING, PATCHES, REGIONS, TOKENS
from whytree.encode.checkpoints.checkpoint import Checkpoint
from whytree.encode.networks.graph import Graph, Style, Tensor
from whytree.encode.networks.merging import merge_tokens, merges_after
from whytree.encode.networks.transformer import Transformer
from whytree.errors import WhytreeError

# Stored models depend on these numbers. Features with others would need another name.
GRID = 7
"""The side of the coarse grid over which `patches` are averaged."""
PATCH_RECIPE = "middle layers 1"
"""What cache keys call `patches` as they are computed here."""
TILE = 32
"""The most patches along a side that the network is given at once for their tokens."""


def picture_graph(
    checkpoint: Checkpoint, style: Style, names: Collection[str], *, merging: bool = False
) -> Graph:
    """From the input `pixels` to those features of the whole picture."""
    graph = Graph(style=style)
    pixels = graph.input("pixels", *checkpoint.preprocessing.shape)
    results = ImageNetwork(graph, checkpoint).whole_picture(pixels, names, merging=merging)
    for name, result in results.items():
        graph.output(name, result, *[None] * (1 if name == EMBEDDING else 3))
    return graph


def tile_graph(checkpoint: Checkpoint, style: Style, depth: int) -> Graph:
    """From the input `tile` to its tokens after `depth` layers."""
    graph = Graph(style=style)
    network, tile = ImageNetwork(graph, checkpoint), graph.input("tile", 3, "height", "width")
    graph.output(TOKENS, network.tokens(network.patches(tile), depth), None, None, None)
    return graph


class ImageNetwork(Transformer):
    """A vision transformer. A class token and registers, if it has any, precede its patches."""

    def __init__(self, graph: Graph, checkpoint: Checkpoint) -> None:
        super().__init__(graph, checkpoint, "images")
        self._family = checkpoint.family
        positions = self.array("embeddings.position_embedding.weight").reshape(-1, self.width)
        self._leaders = np.zeros((0, self.width), np.float32)
        if self._family != "siglip":
            self._leaders = self.array("embeddings.class_embedding").reshape(1, -1) + positions[:1]
            positions = positions[1:]
        self._has_registers = checkpoint.model_type == "dinov2_with_registers"
        if self._has_registers:
            self._leaders = np.vstack([self._leaders, self.array("embeddings.register_tokens")[0]])
        self._side = round(len(positions) ** 0.5)
        self._positions = positions.reshape(self._side, -1)

    def whole_picture(
        self, pixels: Tensor, names: Collection[str], *, merging: bool = False
    ) -> dict[str, Tensor]:
        """Those features, by name. With `merging`, a batch is one picture."""
        graph, (rows, columns) = self.graph, self.checkpoint.grid
        tokens = self._embedded(self.patches(pixels), rows, columns, rows * columns)
        count = len(self._leaders) + rows * columns
        # After each layer: the tokens and, once some have merged, where each first token went.
        states: list[tuple[Tensor, Tensor | None]] = [(tokens, None)]
        sizes: Any = np.ones((1, count))
        places = bias = None
        for number in range(self.depth):
            layer = self.layer(number, tokens, count, bias)
            tokens = layer.tokens
            states.append((tokens, places))
            if merging and number + 1 in merges_after(self.depth):
                tokens, sizes, moves = merge_tokens(layer, sizes, count, self.scale)
                places = moves if places is None else moves.take(places)
                count, bias = -(-count // 2), graph.add("Log", sizes)

        def of_patches(tokens: Tensor, places: Tensor | None) -> Tensor:
            """A row for each patch, which stands for the token that it was merged into."""
            unmerged = tokens if places is None else tokens.take(places)
            return self._without_leaders(unmerged, len(self._leaders) + rows * columns)

        results = {}
        if EMBEDDING in names:
            results[EMBEDDING] = self._pooled(tokens, count, bias)
        if PATCHES in names:
            layers = -(-self.depth // 2), -(-3 * self.depth // 4)  # Half and three quarters.
            tapped = [self._standardised(of_patches(*states[at])) for at in layers]
            both = graph.add("Concat", *tapped, axis=1).reshape(-1, rows * columns, 2 * self.width)
            cells = np.kron(_averaging(rows), _averaging(columns)) @ both
            results[PATCHES] = cells.reshape(-1, GRID, GRID, 2 * self.width)
        if REGIONS in names:
            state = states[-2] if self._family == "clip" else (tokens, places)
            regions = self._regions(of_patches(*state))
            results[REGIONS] = regions.reshape(-1, rows, columns, self.checkpoint.width)
        return results

    def patches(self, pixels: Tensor) -> Tensor:
        """(pictures, rows, columns, width): each patch by itself, before any layer."""
        parts = ("weight",) if self._family == "clip" else ("weight", "bias")
        weights = (self.weight(f"embeddings.patch_embedding.{part}") for part in parts)
        patches = self.graph.add("Conv", pixels, *weights, strides=[self.checkpoint.patch_size] * 2)
        return patches.transpose(0, 2, 3, 1)

    def tokens(self, patches: Tensor, depth: int) -> Tensor:
        """The standardised tokens after `depth` layers, for `patches` of at most a tile's size."""
        if depth > self.depth:
            raise WhytreeError(f"{self.checkpoint.name}: has {self.depth} layers, not {depth}.")
        rows, columns = patches.length(1), patches.length(2)
        area = rows * columns
        tokens, count = self._embedded(patches, rows, columns, area), area + len(self._leaders)
        for number in range(depth):
            tokens = self.layer(number, tokens, count).tokens
        tokens = self._standardised(self._without_leaders(tokens, count))
        return tokens.reshape(-1, rows, columns, self.width)

    def _embedded(
        self, patches: Tensor, rows: int | Tensor, columns: int | Tensor, area: int | Tensor
    ) -> Tensor:
        positions = self.weight("positions", self._positions)
        if not rows == columns == self._side:
            positions = (self._resampling(rows) @ positions).reshape(-1, self._side, self.width)
            positions = self._resampling(columns) @ positions
        tokens, positions = patches.reshape(-1, area, self.width), positions.reshape(-1, self.width)
        if len(self._leaders):
            tokens = self.graph.add("Pad", tokens, [0, len(self._leaders), 0, 0, 0, 0])
            positions = self.graph.add("Concat", self._leaders, positions, axis=0)
        tokens = (tokens + positions).reshape(-1, self.width)
        return self.norm(tokens, "pre_layrnorm") if self._family == "clip" else tokens

    def _resampling(self, length: int | Tensor) -> Any:
        """Looked up in a table where it varies: opset 17's Resize cannot antialias."""
        if isinstance(length, int):
            return _bicubic(length, self._side, self._has_registers)
        table = np.zeros((TILE + 1, TILE, self._side))
        for count in range(1, TILE + 1):
            table[count, :count] = _bicubic(count, self._side, self._has_registers)
        matrix = self.graph.add("Gather", table, length).reshape(TILE, self._side)
        return self.graph.add("Slice", matrix, [0], length, [0])

    def _without_leaders(self, tokens: Tensor, count: int | Tensor) -> Tensor:
        tokens = tokens.reshape(-1, count, self.width)
        patches = self.graph.add("Slice", tokens, [len(self._leaders)], [2**31], [1])
        return patches.reshape(-1, self.width)

    def _standardised(self, tokens: Tensor) -> Tensor:
        return self.graph.add("LayerNormalization", tokens, np.ones(self.width), epsilon=1e-5)

    def _pooled(self, tokens: Tensor, count: int, bias: Tensor | None) -> Tensor:
        if self._family != "siglip":
            return self._ending(tokens.reshape(-1, count, self.width).take(0, axis=1))
        tokens = self.norm(tokens, "post_layernorm")
        probe = self.weight("probe", self.array("head.probe")[0])
        query, keys, values = (
            self.by_head(self.part_of_linear(rows, "head.attention.in_proj_", part, 3), length)
            for part, (rows, length) in enumerate([(probe, 1), (tokens, count), (tokens, count)])
        )
        return self._siglip_head(self.attend(query, keys, values, bias))

    def _regions(self, tokens: Tensor) -> Tensor:
        """The embedding that each patch would give if it were all that the pooling attended to."""
        if self._family == "siglip":
            tokens = self.norm(tokens, "post_layernorm")
            return self._siglip_head(self.part_of_linear(tokens, "head.attention.in_proj_", 2, 3))
        if self._family == "clip":
            # Its last patch tokens are never trained (Zhou et al., 2022, MaskCLIP), so take what
            # each patch offers the class token in the last attention.
            last = f"encoder.layers.{self.depth - 1}"
            tokens = self.norm(tokens, f"{last}.layer_norm1")
            tokens = self.linear(tokens, f"{last}.self_attn.v_proj")
            tokens = self.linear(tokens, f"{last}.self_attn.out_proj")
        return self._ending(tokens)

    def _ending(self, tokens: Tensor) -> Tensor:
        tokens = self.norm(tokens, "post_layernorm")
        return self.projected(tokens, "visual_projection") if self._family == "clip" else tokens

    def _siglip_head(self, attended: Tensor) -> Tensor:
        pooled = self.linear(attended, "head.attention.out_proj")
        return pooled + self.mlp(self.norm(pooled, "head.layernorm"), "head.mlp")


def _averaging(count: int) -> Floats:
    """(GRID, count): along one side, the share of each coarse cell that each token covers."""
    slices = np.repeat(np.eye(count), GRID, axis=0).reshape(GRID, count, count)
    return np.asarray(slices.mean(axis=1))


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
