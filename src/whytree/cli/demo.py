"""`whytree demo`"""

import logging
import shlex
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from whytree.cli import options
from whytree.errors import logger

if TYPE_CHECKING:
    from whytree.settings import Settings

SAMPLE = Path(__file__).parents[1] / "sample"
_EXPLAINED = 3


def demo(
    images: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="Your own images, in a folder per class."),
    ] = None,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FOLDER", help="Where the results go.")
    ] = Path("whytree-demo"),
) -> None:
    """Fit, evaluate, explain and write a report, on bundled drawings or on your own images."""
    from whytree.cli.fit import fit_and_print
    from whytree.files import check_writable
    from whytree.views.report.page import write_report

    model_file, report_file = output / "model.whytree", output / "report.html"
    check_writable(report_file)
    data = images or _copy_sample(output / "sample")
    settings = options.settings_from()

    with _saying_nothing_twice():
        _announce("fit", data, "-o", model_file)
        fit_and_print(data, model_file, settings)
        print()
        _explain_a_few(model_file, data, settings)
        _announce("report", model_file, data, "-o", report_file)
        write_report(model_file, data, report_file, settings=settings, heat_maps=1)
    print(f"Open {report_file} in a browser to explore the model.")
    if images is None:
        print("Next, try your own images, in a folder per class: whytree demo --images FOLDER")


@contextmanager
def _saying_nothing_twice() -> Iterator[None]:
    """Each step reads the same folder, and would repeat the notes and warnings about it."""
    said: set[str] = set()

    def is_new(message: str) -> bool:
        new = message not in said
        said.add(message)
        return new

    def is_new_note(record: logging.LogRecord) -> bool:
        return is_new(record.getMessage())

    logger.addFilter(is_new_note)
    try:
        with warnings.catch_warnings():
            show = warnings.showwarning
            warnings.showwarning = lambda message, *rest, **named: (
                show(message, *rest, **named) if is_new(str(message)) else None
            )
            yield
    finally:
        logger.removeFilter(is_new_note)


def _copy_sample(folder: Path) -> Path:
    """Put the drawings where the user can look at them and repeat the commands."""
    from whytree.files import write_atomically

    for file in SAMPLE.rglob("*.*"):
        write_atomically(folder / file.relative_to(SAMPLE), file.read_bytes())
    return folder


def _explain_a_few(model_file: Path, data: Path, settings: "Settings") -> None:
    import numpy as np

    from whytree.model.file import load_model
    from whytree.views.terminal.explanation import explanation_lines
    from whytree.views.terminal.lines import line, print_lines
    from whytree.workflows.inputs import ModelInputs
    from whytree.workflows.predict import Explainer

    model = load_model(model_file)
    images = ModelInputs(model, settings).test_images(data)
    # Images come class by class, so evenly spaced ones show different paths.
    rows = np.unique(np.linspace(0, len(images), _EXPLAINED + 2, dtype=int)[1:-1])
    for explanation in Explainer(model, settings)(images.take(rows)):
        if Path(explanation.id).is_file():
            _announce("explain", model_file, explanation.id)
        print_lines([*explanation_lines(explanation), line()])


def _announce(*arguments: str | Path) -> None:
    """Show the command that would do the next step alone."""
    from whytree.views.terminal.lines import line, print_lines

    print_lines([line((f"$ whytree {shlex.join(map(str, arguments))}", "bold green"))])
