"""A model as ONNX."""

from whytree.files import PathLike, check_writable, write_atomically
from whytree.tasks.fitted import FittedModel
from whytree.tasks.predict import name_shared_bars
from whytree.views.onnx import Exported, to_onnx


def export(fitted: FittedModel, output: PathLike, *, head_only: bool = False) -> Exported:
    """The graph answers as `predict` would. With `head_only` it takes features, and not pixels."""
    check_writable(output, [fitted.path], "ONNX export")
    how = fitted.decoding()
    name_shared_bars(fitted)
    exported = to_onnx(fitted.model, None if head_only else fitted.encoder, how)
    write_atomically(output, exported.content)
    return exported
