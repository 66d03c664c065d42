"""`whytree export`"""

from typing import Annotated

import typer

from whytree.cli import options
from whytree.cli.setting_flags import with_settings


@with_settings("backbone")
def export(
    model_file: options.ModelFile,
    output: options.Output,
    head_only: Annotated[
        bool, typer.Option("--head-only", help="Take embeddings, not pixels.")
    ] = False,
    *,
    settings: "options.Settings",
) -> None:
    """Write the model as ONNX."""
    from whytree.tasks import export as task

    fitted = options.opened(model_file, settings)
    takes, gives = (", ".join(names) for names in task.export(fitted, output, head_only=head_only))
    print(f"Saved {output}. Input: {takes}. Outputs: {gives}.")
