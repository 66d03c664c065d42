"""`whytree export`"""

from typing import Annotated

import typer

from whytree.cli import options
from whytree.cli.setting_flags import ANSWERING, with_settings


@with_settings(*ANSWERING, "backbone", "config", "set")
def export(
    model_file: options.ModelFile,
    output: options.Output,
    head_only: Annotated[
        bool, typer.Option("--head-only", help="Take embeddings, not pixels.")
    ] = False,
    *,
    settings: "options.Settings",
) -> None:
    """Write the model as ONNX, to answer as `predict` does."""
    from whytree.tasks import export as task

    fitted = options.opened(model_file, settings)
    content, *names = task.export(fitted, output, head_only=head_only)
    takes, gives = map(", ".join, names)
    print(f"Saved {output} ({len(content) / 1e6:.1f} MB). Input: {takes}. Outputs: {gives}.")
