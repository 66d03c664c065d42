"""`whytree evaluate`"""

from whytree.cli import options


def evaluate(
    model_file: options.ModelFile,
    data: options.Data,
    as_json: options.AsJson = False,
    marks: options.Marks = None,
    coverage: options.Coverage = None,
    reasons_only: options.ReasonsOnly = False,
    groups: options.Groups = None,
    backbone: options.Backbone = None,
    precision: options.Precision = None,
    device: options.Device = None,
    no_cache: options.NoCache = False,
    strict: options.Strict = False,
    config: options.Config = None,
    assignments: options.Assignments = None,
) -> None:
    """Measure accuracy on labelled images: overall, by class and by step."""
    from whytree.tasks import evaluate as task
    from whytree.views.terminal.figures import evaluation_lines
    from whytree.views.terminal.lines import print_lines

    flags = options.encoder_flags(backbone, precision, device, no_cache)
    flags |= {"strict": strict or None, "groups": groups}
    fitted = options.opened(model_file, config, assignments, flags)
    result = task.evaluate(
        fitted,
        fitted.read(data),
        marks=options.marks_in(marks),
        coverage=coverage,
        reasons_only=reasons_only,
    )
    if as_json:
        options.print_json(result)
    else:
        print_lines(evaluation_lines(result))
