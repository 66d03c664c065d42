"""`whytree ask`"""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from whytree.cli import options
from whytree.cli.setting_flags import with_settings


@with_settings("seed", "device", "no_cache", "strict", "config", "set")
def ask(
    model_file: options.ModelFile,
    data: options.Data,
    marks: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The answers so far. It need not exist.")
    ] = None,
    count: Annotated[int, typer.Option(min=1, help="How many questions.")] = 20,
    concept: Annotated[
        str | None, typer.Option(metavar="PHRASE", help="Ask about this concept alone.")
    ] = None,
    check: Annotated[
        bool, typer.Option("--check", help="Draw cited reasons at random, to measure truth.")
    ] = False,
    llm: Annotated[
        bool, typer.Option("--llm", help="Have a vision-language model answer into --marks.")
    ] = False,
    as_json: options.AsJson = False,
    *,
    settings: "options.Settings",
) -> None:
    """Choose the yes-or-no questions whose answers would teach the model most."""
    from whytree.tasks import ask as task
    from whytree.views.terminal.lines import line, print_lines
    from whytree.views.terminal.marks import question_lines

    fitted = options.opened(model_file, settings)
    images = fitted.read(data)
    questions = task.ask(
        fitted, images, marks=marks, count=count, check=check, llm=llm, concept=concept
    )
    if as_json:
        options.print_json(questions)
    elif questions:
        table = str(marks or "marks.csv")
        if check:
            command = ["evaluate", str(model_file), str(data), "--marks", table]
        else:
            command = ["fit", str(data), "--from", str(model_file), "--marks", table]
            command += ["-o", str(model_file)]
        how = f"Write yes, no or ? in {table}, a row for each image, a column for each concept."
        advice = [] if llm else [line(how)]
        if check and not llm:
            advice.append(
                line("End each with (check), as in 'yes (check)': it was drawn at random.")
            )
        advice.append(line(f"Then run: whytree {shlex.join(command)}"))
        print_lines([*question_lines(questions), line(), *advice])
