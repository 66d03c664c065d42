"""`whytree fit`"""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from whytree.cli import options

if TYPE_CHECKING:
    from whytree.settings import Settings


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
    concept_labels: options.ConceptLabels = None,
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
        "concept_labels": concept_labels,
        "concept_backbone": concept_backbone,
        "strict": strict or None,
        **options.encoder_flags(backbone, precision, device, no_cache),
    }
    example = fit_and_print(data, output, options.settings_from(config, assignments, flags))
    print(f"\nSaved {output}. Next, try:")
    print("  " + shlex.join(["whytree", "explain", str(output), example or "PHOTO.jpg"]))


def fit_and_print(data: Path, output: Path, settings: "Settings") -> str | None:
    """Fit, save, and print the tree and its accuracy. Returns an image to try the model on."""
    from whytree.data.checks import warn_about_repeats
    from whytree.data.discovery import open_dataset
    from whytree.errors import warn
    from whytree.files import check_writable
    from whytree.model.file import save_model
    from whytree.settings.parsing import is_default
    from whytree.views.terminal.figures import accuracy_line
    from whytree.views.terminal.lines import print_lines
    from whytree.views.terminal.tree import model_lines
    from whytree.workflows.evaluate import evaluate
    from whytree.workflows.fit import fit as fit_model
    from whytree.workflows.inputs import ModelInputs
    from whytree.workflows.predict import decoding_of
    from whytree.workflows.training_set import training_set

    check_writable(output, inputs=[data, *settings.concepts])
    if not is_default(settings.inference):
        warn("inference.* is not saved in the model. Give it to predict, explain and evaluate too.")
    dataset = open_dataset(data, training=True)
    training = training_set(dataset, data, settings)
    model = fit_model(training, settings)
    save_model(model, output)
    print_lines(model_lines(model, brief=True))

    names = training.embeddings.names
    if "test" in dataset.splits:
        test = ModelInputs(model, settings, training.encoder).embed(dataset.splits["test"], data)
        warn_about_repeats({"train": training.embeddings, "test": test})
        result = evaluate(model, test, data, decoding_of(settings))
        print_lines([accuracy_line("Test accuracy", result)])
        names = test.names
    return names[0] if Path(names[0]).is_file() else None
