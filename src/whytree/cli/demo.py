"""`whytree demo`"""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from whytree.cli.setting_flags import settings_from

if TYPE_CHECKING:
    from whytree.data.image_set import ImageSet
    from whytree.tasks.fitted import FittedModel

SAMPLE = Path(__file__).parents[1] / "sample"
_EXPLAINED = 3
_SHOTS = 6
"""Of the drawings in each class. The rest would double the wait, and get no more answers right."""


def demo(
    images: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="Your own images, in a folder per class."),
    ] = None,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FOLDER", help="Where the results go.")
    ] = Path("whytree-demo"),
) -> None:
    """Fit, explain, evaluate and write a report, on bundled drawings or on your own images."""
    from whytree.cli.fit import fit_and_print
    from whytree.files import check_writable
    from whytree.tasks.evaluate import evaluate
    from whytree.tasks.report import report
    from whytree.views.terminal.evaluation import evaluation_lines
    from whytree.views.terminal.lines import line, print_lines

    model_file, report_file = output / "model.whytree", output / "report.html"
    check_writable(report_file, kind="report")
    data = images or _copy_sample(output / "sample")

    if images:
        _announce("fit", data, "-o", model_file)
        fitted, found = fit_and_print(data, model_file, settings_from())
    else:  # The test split is encoded only once there is something to read.
        _announce("fit", data / "train", "--shots", _SHOTS, "-o", model_file)
        settings = settings_from(flags={"shots": _SHOTS})
        fitted, _ = fit_and_print(data / "train", model_file, settings)
        found = fitted.read(data)
    print()
    _explain_a_few(fitted, model_file, found.to_measure())
    if not images:
        _announce("evaluate", model_file, data)
        print_lines([*evaluation_lines(evaluate(fitted, found)), line()])
    _announce("report", model_file, data, "-o", report_file)
    report(fitted, found, output=report_file)
    print(f"Open {report_file} in a browser to explore the model.")
    if images is None:
        print("Try your own images, in a folder per class: whytree demo --images FOLDER")
    teach = ["whytree", "teach", str(data), "-o", str(model_file)]
    print(f"To check and teach its reasons in the app, run: {shlex.join(teach)}")


def _copy_sample(folder: Path) -> Path:
    """Put the drawings where the user can look at them and repeat the commands."""
    from whytree.files import write_atomically

    for file in SAMPLE.rglob("*.*"):
        if not (copy := folder / file.relative_to(SAMPLE)).exists():
            write_atomically(copy, file.read_bytes())
    return folder


def _explain_a_few(fitted: "FittedModel", model_file: Path, images: "ImageSet") -> None:
    import numpy as np

    from whytree.tasks.explain import explain
    from whytree.views.terminal.explanation import explanation_lines
    from whytree.views.terminal.lines import line, print_lines

    # Images come class by class, so evenly spaced ones show different paths.
    rows = np.unique(np.linspace(0, len(images), _EXPLAINED + 2, dtype=int)[1:-1])
    for explanation in explain(fitted, [images.take(rows)]):
        if Path(explanation.id).is_file():
            _announce("explain", model_file, explanation.id)
        print_lines([*explanation_lines(explanation), line()])


def _announce(*arguments: object) -> None:
    """Show the command that would do the next step alone."""
    from whytree.views.terminal.lines import line, print_lines

    print_lines([line((f"$ whytree {shlex.join(map(str, arguments))}", "bold green"))])
