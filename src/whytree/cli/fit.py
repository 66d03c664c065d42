"""`whytree fit`"""

import os
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from whytree.cli import options
from whytree.cli.setting_flags import READING, with_settings
from whytree.names import displayable

if TYPE_CHECKING:
    from whytree.data.image_set import ImageSet
    from whytree.tasks.fitted import FittedModel


@with_settings(
    "method",
    "concepts",
    "nec",
    "budget",
    "nodes",
    "shots",
    "seed",
    "marks",
    "normal",
    "multilabel",
    "scale",
    "groups",
    "none_of_these",
    "keep_to_classes",
    "reasons_only",
    "keep_crops",
    "concept_backbone",
    *READING,
)
def fit(
    data: options.Data,
    output: options.Output,
    start_from: Annotated[
        Path | None,
        typer.Option(
            "--from", metavar="MODEL", help="Keep this model's settings, marks, edits and names."
        ),
    ] = None,
    *,
    config: Path | None,
    settings: "options.Settings",
) -> None:
    """Fit a model on labelled images."""
    _, images = fit_and_print(data, output, settings, start_from, config)
    photo = images.ids[0] if os.path.isfile(images.ids[0]) else "PHOTO.jpg"
    print(f"\nSaved {output}. Next, try:")
    print("  " + displayable(shlex.join(["whytree", "explain", str(output), photo])))


def fit_and_print(
    data: Path,
    output: Path,
    settings: "options.Settings",
    start_from: Path | None = None,
    config: Path | None = None,
) -> "tuple[FittedModel, ImageSet]":
    """Fit, save, and print the tree, its accuracy, and what differs from a previous model."""
    from whytree.errors import warn
    from whytree.model.file import load_model
    from whytree.settings.parsing import is_default
    from whytree.tasks import fit as task
    from whytree.tasks.save import check_replaceable, save, work_in
    from whytree.views.terminal.figures import accuracy_line
    from whytree.views.terminal.lines import line, print_lines
    from whytree.views.terminal.tree import model_lines

    files = [*settings.concepts, settings.marks, settings.hierarchy.taxonomy]
    previous = load_model(start_from) if start_from else None
    kept = work_in(previous) if previous else set()
    check_replaceable(output, kept, [data, config, *files], marks_to_come=bool(settings.marks))
    if not is_default(settings.inference):
        warn("inference.* is not saved in the model. Give it to predict, explain and evaluate too.")
    images = task.read_for_fit(data, settings, previous)
    result = task.fit(images, settings, start_from=previous)
    save(result.fitted.model, output, kept)
    result.fitted.path = output
    print_lines(model_lines(result.fitted.model, brief=True))
    if figures := task.on_test_split(result.fitted, images):
        print_lines([accuracy_line("Test accuracy", figures)])
    if result.changes:
        changes = (line(f"  {sentence}") for sentence in result.changes)
        print_lines([line(), line((f"Compared with {start_from}", "bold")), *changes])
    return result.fitted, images
