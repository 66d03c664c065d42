"""`whytree audit`"""

from pathlib import Path
from typing import Annotated

import typer

from whytree.cli import options


def audit(
    model_file: options.ModelFile,
    train: Annotated[Path, typer.Option(metavar="DATA", help="What the model was fitted on.")],
    test: Annotated[Path, typer.Option(metavar="DATA", help="Images that it has not seen.")],
    as_json: options.AsJson = False,
    concepts: options.Sources = None,
    random: Annotated[
        str | None, typer.Option(metavar="SOURCE", help="Your own random phrases.")
    ] = None,
    truth: Annotated[
        Path | None, typer.Option(metavar="FILE.csv", help="Each concept's rate in each class.")
    ] = None,
    resamples: Annotated[int, typer.Option(min=0, help="Fits that measure stability.")] = 3,
    anec: Annotated[
        bool, typer.Option("--anec", help="Also fit at NEC 5, 10, ... 30, and give the accuracies.")
    ] = False,
    strict: options.Strict = False,
    assignments: options.Assignments = None,
) -> None:
    """Check whether the concepts carry meaning, against random phrases."""
    from whytree.data.discovery import open_dataset
    from whytree.model.file import load_model
    from whytree.views.terminal.figures import audit_lines
    from whytree.views.terminal.lines import print_lines
    from whytree.workflows.audit import audit as run_audit
    from whytree.workflows.config import settings_of
    from whytree.workflows.inputs import ModelInputs
    from whytree.workflows.training_set import training_set_for, with_known_labels

    model = load_model(model_file)
    flags = {"concepts": concepts or None, "strict": strict or None}
    settings = options.settings_from(None, assignments, flags, base=settings_of(model))
    data = training_set_for(model, open_dataset(train, training=True), train, settings)
    unseen = ModelInputs(model, settings, data.encoder).test_images(test)
    result = run_audit(
        model,
        data,
        with_known_labels(unseen, model.classes, test),
        settings,
        random_sources=[random] if random else [],
        truth_table=truth,
        resamples=resamples,
        anec=anec,
    )
    if as_json:
        options.print_json(result)
    else:
        print_lines(audit_lines(result))
