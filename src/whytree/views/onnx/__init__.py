"""A model as an ONNX graph, from embeddings or from pixels."""

import json
from typing import Any, NamedTuple

from whytree.data.features import EMBEDDING
from whytree.encode.encoder import Encoder
from whytree.encode.networks.graph import Graph
from whytree.encode.networks.onnx_file import serialised
from whytree.errors import note
from whytree.model.decoding import Decoding
from whytree.model.model import Model
from whytree.model.redaction import public_name
from whytree.views.onnx.answers import add_answers, add_unfamiliar
from whytree.views.onnx.features import encoding_graph, given_features


class Exported(NamedTuple):
    content: bytes
    inputs: list[str]
    outputs: list[str]


def to_onnx(model: Model, encoder: Encoder | None = None, how: Decoding | None = None) -> Exported:
    """What `decode` gives, from pixels with an encoder and else from what the encoder gives."""
    how, needs = how or Decoding(), model.bank.needs
    head = Graph("head")
    add_answers(head, model, how)
    if encoder and not _is_needed(encoder, head, needs):
        note(
            f"No answer depends on {public_name(encoder.name)}, so it is left out, and with it "
            "the output `unfamiliar`. --coverage keeps both."
        )
    else:
        needs = (EMBEDDING, *needs)
        if "unfamiliar" not in head.outputs:
            add_unfamiliar(head, model)
    graph, inputs = encoding_graph(encoder, needs) if encoder else (given_features(model), {})
    graph.steps += head.steps
    graph.constants |= head.constants
    # A program may take the first outputs by their places.
    first = ("probabilities", "concept_scores", "unfamiliar", "contributions", "explained")
    graph.outputs = {name: head.outputs[name] for name in first if name in head.outputs}
    graph.outputs |= head.outputs

    record = encoder.record() if encoder else model.encoder
    about: dict[str, Any] = {
        "classes": model.classes,
        "concepts": model.concepts,
        "nodes": model.tree.names,
        "method": model.method,
        "model": model.fingerprint,
        "inference": vars(how),
        "backbone": public_name(record.name),
        "revision": record.revision,
        "preprocessing": record.preprocessing,
        "inputs": inputs,
    }
    content = serialised(graph, metadata={key: json.dumps(value) for key, value in about.items()})
    return Exported(content, [*graph.inputs], [*graph.outputs])


def _is_needed(encoder: Encoder, head: Graph, needs: tuple[str, ...]) -> bool:
    """Whether an answer reads the embedding, or tokens from the network that gives it."""
    lends_tokens = any(one.checkpoint == encoder.checkpoint for one in encoder.passes(needs))
    return lends_tokens or any(EMBEDDING in step.inputs for step in head.steps)
