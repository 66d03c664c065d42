"""`whytree fit`"""

import os
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from whytree.cli import options
from whytree.names import displayable

if TYPE_CHECKING:
    from whytree.data.image_set import ImageSet
    from whytree.settings import Settings
    from whytree.tasks.fitted import FittedModel


def fit(
    data: options.Data,
    output: options.Output,
    method: Annotated[
        str | None,
        typer.Option(
            help="tree (the default), cfm, cbm, probe, pcbm, pcbm-h, labo, lf-cbm, nbdt, "
            "res-cbm or independent."
        ),
    ] = None,
    concepts: options.Sources = None,
    nec: Annotated[float | None, typer.Option(help="At most this many concepts a class.")] = None,
    budget: Annotated[int | None, typer.Option(help="At most this many concepts in all.")] = None,
    nodes: Annotated[int | None, typer.Option(help="The number of inner nodes.")] = None,
    shots: Annotated[int | None, typer.Option(help="Use only this many images a class.")] = None,
    seed: options.Seed = None,
    marks: options.Marks = None,
    start_from: Annotated[
        Path | None,
        typer.Option(
            "--from", metavar="MODEL", help="Keep this model's settings, marks, edits and names."
        ),
    ] = None,
    groups: options.Groups = None,
    none_of_these: Annotated[
        Path | None,
        typer.Option(
            metavar="FOLDER", help="Images of none of the classes, to flag others like them."
        ),
    ] = None,
    keep_to_classes: Annotated[
        bool | None, typer.Option(help="Use each phrase only for the classes that list it.")
    ] = None,
    reasons_only: options.ReasonsOnly = False,
    keep_crops: Annotated[
        bool | None, typer.Option(help="Keep crops of training pictures in the model.")
    ] = None,
    concept_backbone: Annotated[
        str | None, typer.Option(help="For lf-cbm: the encoder that scores the concepts.")
    ] = None,
    backbone: options.Backbone = None,
    precision: options.Precision = None,
    device: options.Device = None,
    no_cache: options.NoCache = False,
    strict: options.Strict = False,
    config: options.Config = None,
    assignments: options.Assignments = None,
) -> None:
    """Fit a model on labelled images."""
    flags = {
        "method": method,
        "concepts": concepts or None,
        "nec": nec,
        "budget": budget,
        "nodes": nodes,
        "shots": shots,
        "seed": seed,
        "marks": marks,
        "groups": groups,
        "none_of_these": none_of_these,
        "tree.keep_to_classes": keep_to_classes,
        "tree.overall_look": False if reasons_only else None,
        "parts.keep_crops": keep_crops,
        "concept_backbone": concept_backbone,
        "strict": strict or None,
        **options.encoder_flags(backbone, precision, device, no_cache),
    }
    settings = options.settings_from(config, assignments, flags)
    _, images = fit_and_print(data, output, settings, start_from, config)
    photo = images.ids[0] if os.path.isfile(images.ids[0]) else "PHOTO.jpg"
    print(f"\nSaved {output}. Next, try:")
    print("  " + displayable(shlex.join(["whytree", "explain", str(output), photo])))


def fit_and_print(
    data: Path,
    output: Path,
    settings: "Settings",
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
