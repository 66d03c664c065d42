"""`whytree predict`"""

import sys
from typing import Annotated

import typer

from whytree.cli import options


def predict(
    model_file: options.ModelFile,
    inputs: options.Inputs,
    as_json: options.AsJson = False,
    scores: Annotated[bool, typer.Option("--scores", help="Add each concept's score.")] = False,
    backbone: options.Backbone = None,
    precision: options.Precision = None,
    device: options.Device = None,
    no_cache: options.NoCache = False,
    ray: options.RayAddress = None,
    strict: options.Strict = False,
    config: options.Config = None,
    assignments: options.Assignments = None,
) -> None:
    """Classify images. Prints CSV, in input order."""
    from whytree.data.tables import csv_writer
    from whytree.model.file import load_model
    from whytree.workflows.inputs import ModelInputs
    from whytree.workflows.predict import predictions

    flags = options.encoder_flags(backbone, precision, device, no_cache)
    settings = options.settings_from(config, assignments, flags | {"strict": strict or None})
    model = load_model(model_file)
    batches = ModelInputs(model, settings).stream(inputs, ray)
    rows = (row for batch in batches for row in predictions(model, batch, settings, scores=scores))
    if as_json:
        options.print_json_list(rows)
        return
    writer = csv_writer(sys.stdout)
    for number, row in enumerate(rows):
        by_concept = row.pop("scores", {})
        if number == 0:
            writer.writerow([*row, *by_concept])
        values = [*row.values(), *by_concept.values()]
        writer.writerow([round(v, 6) if isinstance(v, float) else v for v in values])
