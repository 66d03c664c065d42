"""`whytree evaluate`"""

from whytree.cli import options
from whytree.cli.setting_flags import ANSWERING, READING, with_settings


@with_settings("groups", *ANSWERING, *READING)
def evaluate(
    model_file: options.ModelFile,
    data: options.Data,
    as_json: options.AsJson = False,
    marks: options.Marks = None,
    *,
    settings: "options.Settings",
) -> None:
    """Measure accuracy on labelled images: overall, by class and by step."""
    from whytree.tasks import evaluate as task
    from whytree.views.terminal.evaluation import evaluation_lines
    from whytree.views.terminal.lines import print_lines

    fitted = options.opened(model_file, settings)
    result = task.evaluate(fitted, fitted.read(data), marks=options.marks_in(marks))
    if as_json:
        options.print_json(result)
    else:
        print_lines(evaluation_lines(result))
