"""`whytree fit`"""

import os
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from whytree.cli import options
from whytree.cli.setting_flags import MARKS, READING, REASONS_ONLY, Flag, with_settings
from whytree.errors import warn
from whytree.names import displayable

if TYPE_CHECKING:
    from whytree.data.image_set import ImageSet
    from whytree.tasks.fitted import FittedModel


_METHODS = "cfm, cbm, probe, pcbm, pcbm-h, labo, lf-cbm, nbdt, res-cbm or independent"


@with_settings(
    *("concepts", "seed", "normal", "multilabel", "scale", "groups", *READING),
    method=Flag("method", str, f"tree (the default), {_METHODS}."),
    marks=Flag("marks", Path, MARKS, "FILE"),
    nec=Flag("nec", float, "At most this many concepts a class."),
    budget=Flag("budget", int, "At most this many concepts in all."),
    nodes=Flag("nodes", int, "The number of inner nodes."),
    shots=Flag("shots", int, "Use only this many images a class."),
    none_of_these=Flag(
        "none_of_these", Path, "Images of none of the classes, to flag others like them.", "FOLDER"
    ),
    keep_to_classes=Flag(
        "tree.keep_to_classes", bool, "Use each phrase only for the classes that list it."
    ),
    reasons_only=Flag("tree.overall_look", False, REASONS_ONLY),
    keep_crops=Flag("parts.keep_crops", bool, "Keep crops of training pictures in the model."),
    concept_backbone=Flag("concept_backbone", str, "For lf-cbm: the concepts' own encoder."),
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
    from whytree.model.file import load_model
    from whytree.settings.parsing import is_default
    from whytree.tasks import fit as task
    from whytree.tasks.evaluate import evaluate
    from whytree.tasks.save import check_replaceable, save, work_in
    from whytree.views.terminal.evaluation import accuracy_line
    from whytree.views.terminal.lines import line, print_lines
    from whytree.views.terminal.tree import model_lines

    files = [*settings.concepts, settings.marks, settings.hierarchy.taxonomy]
    previous = load_model(start_from) if start_from else None
    kept = work_in(previous) if previous else set()
    check_replaceable(output, kept, [data, config, *files], marks_to_come=bool(settings.marks))
    if not is_default(settings.inference):
        warn("inference.* is not saved in the model. Give it to predict, explain and evaluate too.")
    images = task.read_for_fit(data, settings, previous)
    fitted, changes = task.fit(images, settings, start_from=previous)
    save(fitted.model, output, kept)
    fitted.path = output
    print_lines(model_lines(fitted.model, brief=True))
    if "test" in images.splits:
        print_lines([accuracy_line("Test accuracy", evaluate(fitted, images.split("test")))])
    if changes:
        print_lines([line(), line((f"Compared with {start_from}", "bold"))])
        print_lines(line(f"  {sentence}") for sentence in changes)
    return fitted, images
