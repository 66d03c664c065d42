"""`whytree export`"""

from typing import Annotated

import typer

from whytree.cli import options


def export(
    model_file: options.ModelFile,
    output: options.Output,
    head_only: Annotated[
        bool, typer.Option("--head-only", help="Take embeddings, not pixels.")
    ] = False,
    backbone: options.Backbone = None,
) -> None:
    """Write the model as ONNX."""
    from whytree.files import check_writable, write_atomically
    from whytree.model.file import load_model
    from whytree.views.onnx import to_onnx
    from whytree.workflows.inputs import ModelInputs

    model = load_model(model_file)
    check_writable(output, inputs=[model_file])
    settings = options.settings_from(flags=options.encoder_flags(backbone))
    encoder = None if head_only else ModelInputs(model, settings).encoder
    write_atomically(output, to_onnx(model, encoder).SerializeToString())
    takes = "embedding" if head_only else "pixels"
    print(f"Saved {output}. Input: {takes}. Outputs: probabilities, concept_scores.")
