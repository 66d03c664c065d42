"""`whytree embed`: images or phrases to an embedding file."""

from pathlib import Path
from typing import Annotated

import typer

from whytree.cli import options


def embed(
    output: options.Output,
    inputs: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[INPUT]...", help="Images, folders, tables or known data sets."),
    ] = None,
    texts: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Encode this file's phrases instead.")
    ] = None,
    backbone: options.Backbone = None,
    precision: options.Precision = None,
    device: options.Device = None,
    no_cache: options.NoCache = False,
    ray: options.RayAddress = None,
    strict: options.Strict = False,
    config: options.Config = None,
    assignments: options.Assignments = None,
) -> None:
    """Encode images or phrases once, for use in any other command."""
    from whytree.data.embeddings import write_embedding_stream
    from whytree.encode.embed_files import embed_concept_file, embed_paths
    from whytree.encode.encoder import Encoder
    from whytree.errors import WhytreeError
    from whytree.files import check_writable

    if bool(inputs) == (texts is not None):
        raise WhytreeError("Give either images to encode, or phrases with --texts FILE.")
    if texts and ray:
        raise WhytreeError("--ray is for images. Leave it out: phrases are encoded here.")
    check_writable(output)
    paths = [texts] if texts else inputs or []
    if output.exists() and any(path.exists() and output.samefile(path) for path in paths):
        raise WhytreeError(f"{output}: is also the input. Give -o another name, such as out.npz.")
    flags = options.encoder_flags(backbone, precision, device, no_cache)
    settings = options.settings_from(config, assignments, flags | {"strict": strict or None})
    encoder = Encoder(settings.encoder)
    batches = (
        [embed_concept_file(encoder, texts)]
        if texts
        else embed_paths(encoder, paths, strict=settings.strict, ray_address=ray)
    )
    count = write_embedding_stream(output, batches)
    print(f"Wrote {count:,} {'phrase' if texts else 'image'}{'s' * (count != 1)} to {output}")
