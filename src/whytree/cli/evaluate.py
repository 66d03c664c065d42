"""`whytree evaluate`"""

from whytree.cli import options


def evaluate(
    model_file: options.ModelFile,
    data: options.Data,
    as_json: options.AsJson = False,
    concept_labels: options.ConceptLabels = None,
    backbone: options.Backbone = None,
    precision: options.Precision = None,
    device: options.Device = None,
    no_cache: options.NoCache = False,
    strict: options.Strict = False,
    config: options.Config = None,
    assignments: options.Assignments = None,
) -> None:
    """Measure accuracy on labelled images: overall, by class and by step."""
    from whytree.model.file import load_model
    from whytree.views.terminal.figures import evaluation_lines
    from whytree.views.terminal.lines import print_lines
    from whytree.workflows.evaluate import evaluate as measure
    from whytree.workflows.inputs import ModelInputs
    from whytree.workflows.predict import decoding_of

    flags = options.encoder_flags(backbone, precision, device, no_cache)
    settings = options.settings_from(config, assignments, flags | {"strict": strict or None})
    model = load_model(model_file)
    images = ModelInputs(model, settings).test_images(data)
    result = measure(model, images, data, decoding_of(settings), concept_labels)
    if as_json:
        options.print_json(result)
    else:
        print_lines(evaluation_lines(result))
