"""The text network of CLIP and of SigLIP."""

import numpy as np

from whytree.data.features import EMBEDDING
from whytree.encode.checkpoints.checkpoint import Checkpoint
from whytree.encode.networks.graph import Graph, Style
from whytree.encode.networks.transformer import Transformer


def text_graph(checkpoint: Checkpoint, style: Style) -> Graph:
    """From the input `ids` to the embedding."""
    graph = Graph(style=style)
    text, is_clip = Transformer(graph, checkpoint, "texts"), checkpoint.family == "clip"
    count = text.config["max_position_embeddings"]
    ids = graph.input("ids", count, kind=np.int64)
    words = text.weight("embeddings.token_embedding.weight").take(ids)
    tokens = (words + text.weight("embeddings.position_embedding.weight")).reshape(-1, text.width)
    causal = np.triu(np.full((1, 1, count, count), -1e9), 1) if is_clip else None
    for number in range(text.depth):
        tokens = text.layer(number, tokens, count, causal).tokens
    tokens = tokens.reshape(-1, count, text.width)
    if is_clip:
        # The tokenizer pads with -1, which Gather allows, so the last other id is the end marker.
        is_end = (ids > -1).astype(np.float32) @ (np.eye(count) - np.eye(count, k=-1))
        end = (is_end.reshape(-1, 1, count) @ tokens).reshape(-1, text.width)
        embedding = text.projected(text.norm(end, "final_layer_norm"), "text_projection")
    else:
        embedding = text.linear(text.norm(tokens.take(count - 1, 1), "final_layer_norm"), "head")
    graph.output(EMBEDDING, embedding, None)
    return graph
