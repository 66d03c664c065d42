"""A model as ONNX."""

from typing import NamedTuple

from whytree.files import PathLike, check_writable, write_atomically
from whytree.tasks.fitted import FittedModel


class Export(NamedTuple):
    inputs: list[str]
    outputs: list[str]


def export(fitted: FittedModel, output: PathLike, *, head_only: bool = False) -> Export:
    """With `head_only` the graph takes embeddings, and not pixels."""
    from whytree.views.onnx import to_onnx

    check_writable(output, [fitted.path], "ONNX export")
    proto = to_onnx(fitted.model, None if head_only else fitted.encoder)
    write_atomically(output, proto.SerializeToString())
    return Export([one.name for one in proto.graph.input], [one.name for one in proto.graph.output])
