"""An encoder's image side as an ONNX graph."""

import io
from typing import TYPE_CHECKING, Any

from whytree.encode.encoder import Encoder
from whytree.encode.libraries import first_line, import_onnx, quiet_transformers
from whytree.errors import WhytreeError

if TYPE_CHECKING:
    import onnx

OPSET = 17


def image_tower_onnx(encoder: Encoder) -> "onnx.ModelProto":
    """`pixels`, (N, 3, height, width) as from `Encoder.preprocess`, to unit rows `embedding`.

    The graph is in float32, whatever precision the encoder runs in here.
    """
    parse = import_onnx().load_from_string
    import torch

    from whytree.encode.networks import load_network

    network = load_network(encoder.checkpoint, "images")
    network.register_forward_hook(lambda _, __, rows: torch.nn.functional.normalize(rows, dim=-1))
    example = torch.zeros(2, *encoder.checkpoint.preprocessing.shape)
    file: Any = io.BytesIO()
    try:
        with quiet_transformers(), torch.no_grad():
            torch.onnx.export(
                network,
                (example,),
                file,
                input_names=["pixels"],
                output_names=["embedding"],
                dynamic_axes={"pixels": {0: "batch"}, "embedding": {0: "batch"}},
                opset_version=OPSET,
                dynamo=False,  # The newer exporter needs another package, and is far slower.
            )
    except RuntimeError as error:
        raise WhytreeError(
            f"{encoder.name}: cannot be written as ONNX ({first_line(error)}). Use --head-only."
        ) from error
    model: onnx.ModelProto = parse(file.getvalue())
    model.graph.output[0].type.tensor_type.shape.dim[1].dim_value = encoder.width
    return model
