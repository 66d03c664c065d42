"""Measured figures: held-out accuracy, and an evaluation."""

from collections.abc import Mapping, Sequence
from typing import Any

from rich.text import Text

from whytree.model.card import HeldOutFigures
from whytree.model.model import Model
from whytree.names import listed
from whytree.views.terminal.lines import line, percent, table
from whytree.views.terminal.marks import truth_lines

_MOST_ROWS = 20
_MOST_IN_MATRIX = 12
_UNEQUAL = 0.02
_HANDED_OVER = (0, 0.05, 0.1, 0.2, 0.3, 0.5)
_EACH_LABEL = "Each label alone, with yes and no counting alike"
_SCHEMES = {
    "val": "the {:,} images of the val split",
    "split": "{:,} held-out images",
    "cross-validation": "{:,} images, by cross-validation",
    "refit": "{:,} images, held out from the weights but not from the choice of concepts",
}


def held_out_lines(model: Model) -> list[Text]:
    """What `fit` measured before the final fit."""
    held, data = model.card.held_out, model.card.data
    if not held:
        why = ", as no class has a second image" if data.images == len(model.classes) else ""
        return [line(f"Held-out accuracy: not measured{why}.")]
    probe = "" if held.probe is None else f" (a linear probe: {percent(held.probe)})"
    where = held_out_images(held)
    both = _two_figures(held.accuracy, held.right_and_explained)
    lines = [line("Held-out accuracy: ", *both, f" on {where}{probe}")]
    if model.is_multilabel:
        lines.append(
            line(f"That needs every label right. {_EACH_LABEL}: {percent(held.balanced_accuracy)}")
        )
    elif abs(held.balanced_accuracy - held.accuracy) > _UNEQUAL:
        lines.append(line(f"With every class counting alike: {percent(held.balanced_accuracy)}"))
    if data.copies or data.named_groups:
        groups = f"The {data.images:,} images form {data.groups:,} groups"
        lines.append(line(f"{groups}, and no group was both fitted on and held out."))
    if untested := held.untested:
        lines.append(line(f"Untested, for lack of images to hold out: {listed(untested, 6)}."))
    return lines


def held_out_images(held: HeldOutFigures) -> str:
    """Which images a card's `held_out` figures were measured on."""
    return _SCHEMES.get(held.scheme, _SCHEMES["split"]).format(held.images)


def accuracy_line(title: str, result: Mapping[str, Any]) -> Text:
    """An evaluation in one line."""
    where = f" on {result['images']:,} images (95% interval {span(result['interval'])})"
    if result["trained_on"] > result["left_out"]:
        title += " on its own training images"
    return line(
        f"{title}: ", *_two_figures(result["accuracy"], result["right_and_explained"]), where
    )


def _two_figures(accuracy: float, explained: float | None) -> list[tuple[str, str]]:
    right = [(percent(accuracy), "bold")]
    if explained is None:
        return right
    return [*right, (" right, ", ""), (percent(explained), "bold"), (" right and explained,", "")]


def evaluation_lines(result: Mapping[str, Any]) -> list[Text]:
    by_class = {"accuracy": result["per_class"]}
    if labels := result.get("per_label"):
        by_class = {
            title: {name: own[title.lower()] for name, own in labels.items()}
            for title in ("recall", "precision", "AUC")
        }
    if "coverage" in result:
        passed = {"wrongly passed": result["wrongly_passed_per_class"]}
        by_class = {"coverage": result["coverage_per_class"]} | by_class | passed
    by_step = {"accuracy": {node["name"]: node["accuracy"] for node in result["per_node"]}}
    return [
        accuracy_line("Accuracy", result),
        *_overlap_lines(result),
        *table(_overall_rows(result)),
        *_coverage_lines(result),
        *_handover_lines(result["handover"]),
        *_ranked("By label" if labels else "By class", by_class),
        *([] if labels else _ranked("By step", by_step)),
        *_confusion_lines(result["confusion"], list(result["per_class"])),
        *truth_lines(result),
    ]


def span(interval: Sequence[float]) -> str:
    return f"{interval[0]:.1%} to {interval[1]:.1%}"


def _overlap_lines(result: Mapping[str, Any]) -> list[Text]:
    """A warning says this too, but the figures are often saved without the warnings."""
    trained_on, same_group, left_out = (result[k] for k in ("trained_on", "same_group", "left_out"))
    lines = []
    if left_out:
        what = (
            "on them, on near copies or on their groups" if same_group else "on them or on copies"
        )
        lines.append(f"  Left out {left_out:,} more, as the model was fitted {what}.")
    if trained_on + same_group > left_out:
        what = (
            "them, or on near copies" if trained_on > left_out else "other images of their groups"
        )
        lines.append(f"  Too good: the model was fitted on {what}.")
    return [line((text, "yellow")) for text in lines]


def _overall_rows(result: Mapping[str, Any]) -> list[list[str]]:
    rows = [
        ["Explained by seen reasons", percent(result["explained"])],
        [
            _EACH_LABEL if "per_label" in result else "Mean over classes",
            percent(result["balanced_accuracy"]),
        ],
        ["Calibration error", percent(result["calibration_error"])],
        ["Unfamiliar images", percent(result["unfamiliar"])],
        ["Concepts", str(result["concepts"])],
        ["NEC (non-zero weights on a path)", f"{result['nec']:.1f}"],
        [f"NEC (weights over {result['nec_weights_threshold']})", f"{result['nec_weights']:.1f}"],
        ["Steps whose own scores agree", percent(result["agreement"])],
        ["Carried by the overall look", percent(result["unexplained"])],
    ]
    if result["cue"] is not None:
        rows.append(["CUE by letters, by words", f"{result['cue']:.2f}, {result['cue_words']:.2f}"])
    if "stopped" in result:
        rows.append(["Stopped at an inner node", percent(result["stopped"])])
        rows.append(["Right, counting those stops", percent(result["accuracy_with_stops"])])
    if result["unknown_class"]:
        rows.append(["Left out, of classes that it lacks", f"{result['unknown_class']:,}"])
    if result["skipped"]:
        rows.append(["Unreadable files skipped", str(result["skipped"])])
    return rows


def _coverage_lines(result: Mapping[str, Any]) -> list[Text]:
    if "coverage" not in result:
        return []

    def with_interval(key: str) -> list[str]:
        bounds = result[f"{key}_interval"]
        return [percent(result[key]), f"95% interval {span(bounds)}" if bounds else ""]

    rows = [
        ["The set holds the true class", *with_interval("coverage")],
        ["Classes in a set", f"{result['set_size']:.2f}", ""],
        ["Handed over for review", percent(result["reviewed"]), ""],
        ["Accuracy on the rest", *with_interval("accuracy_unreviewed")],
    ]
    lines = [
        line((f"With sets at a coverage of {result['coverage_asked']:g}", "bold")),
        *table(rows),
    ]
    if few := result["shared_bar"]:
        lines.append(line(f"  Too few held-out images for a bar of their own: {listed(few, 6)}."))
    if result["coverage_interval"][1] < result["coverage_asked"]:
        short = (
            "  Less than was asked: these differ from the training images, or few were held out."
        )
        lines.append(line((short, "yellow")))
    return lines


def _handover_lines(curve: Sequence[Mapping[str, float]]) -> list[Text]:
    nearest = (min(curve, key=lambda p: abs(p["reviewed"] - share)) for share in _HANDED_OVER)
    points = {point["reviewed"]: point["accuracy_unreviewed"] for point in nearest}
    rows = [
        ["Handed over", *(percent(share, 0) for share in points)],
        ["Accuracy on the rest", *map(percent, points.values())],
    ]
    return [line(("If a person takes the most doubtful images", "bold")), *table(rows)]


def _ranked(title: str, columns: Mapping[str, Mapping[str, float | None]]) -> list[Text]:
    """The weakest in the first column first, then those that had no image."""
    shares = next(iter(columns.values()))
    tested = sorted((share, name) for name, share in shares.items() if share is not None)
    rows = [[n, *(percent(own[n]) for own in columns.values())] for _, n in tested[:_MOST_ROWS]]
    untested = [name for name, share in shares.items() if share is None]
    rows += [[name, *["untested"] * len(columns)] for name in untested[:_MOST_ROWS]]
    header = [["", *columns]] if len(columns) > 1 else []
    heading = line((f"{title}, weakest first", "bold"))
    return [heading, *table(header + rows), *_more(len(shares) - len(rows))]


def _confusion_lines(
    confusion: Mapping[str, Mapping[str, int]], classes: Sequence[str]
) -> list[Text]:
    """The matrix, or the commonest mistakes where it would not fit a terminal."""
    mistakes = [
        (count, true, answer)
        for true, answers in confusion.items()
        for answer, count in answers.items()
        if answer != true
    ]
    if not mistakes:
        return []
    if len(classes) <= _MOST_IN_MATRIX:
        rows = [["", "", *(str(number) for number in range(1, len(classes) + 1))]]
        rows += [
            [str(number), true, *(str(confusion[true].get(answer, "·")) for answer in classes)]
            for number, true in enumerate(classes, 1)
            if true in confusion
        ]
        heading = "Confusion: a row for each true class, a column for each answer"
        return [line((heading, "bold")), *table(rows)]
    mistakes.sort(key=lambda mistake: -mistake[0])
    rows = [
        [true, answer, f"{count:,} of {sum(confusion[true].values()):,}"]
        for count, true, answer in mistakes[:_MOST_ROWS]
    ]
    heading = "Confusion, the commonest mistakes first"
    rest = _more(len(mistakes) - len(rows))
    return [line((heading, "bold")), *table([["true class", "taken for", "images"], *rows]), *rest]


def _more(count: int) -> list[Text]:
    return [line((f"  … and {count:,} more: --json has them all", "dim"))] if count else []
