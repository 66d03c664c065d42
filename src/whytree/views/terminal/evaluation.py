"""Measured figures: held-out accuracy, and an evaluation."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from rich.text import Text

from whytree.model.card import HeldOutFigures
from whytree.model.model import Model
from whytree.names import listed
from whytree.views.terminal.lines import MOST_ROWS, line, percent, section, span, table
from whytree.views.terminal.marks import marks_lines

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


def held_out_lines(model: Model) -> Iterator[Text]:
    """What `fit` measured before the final fit."""
    held, data = model.card.held_out, model.card.data
    if not held:
        why = ", as no class has a second image" if data.images == len(model.classes) else ""
        yield line(f"Held-out accuracy: not measured{why}.")
        return
    probe = "" if held.probe is None else f" (a linear probe: {percent(held.probe)})"
    both = _two_figures(held.accuracy, held.right_and_explained)
    yield line("Held-out accuracy: ", *both, f" on {held_out_images(held)}{probe}")
    balanced = percent(held.balanced_accuracy)
    if model.is_multilabel:
        yield line(f"That needs every label right. {_EACH_LABEL}: {balanced}")
    elif abs(held.balanced_accuracy - held.accuracy) > _UNEQUAL:
        yield line(f"With every class counting alike: {balanced}")
    if data.copies or data.named_groups:
        groups = f"The {data.images:,} images form {data.groups:,} groups"
        yield line(f"{groups}, and no group was both fitted on and held out.")
    if held.untested:
        yield line(f"Untested, for lack of images to hold out: {listed(held.untested, 6)}.")


def held_out_images(held: HeldOutFigures) -> str:
    """Which images a card's `held_out` figures were measured on."""
    return _SCHEMES.get(held.scheme, _SCHEMES["split"]).format(held.images)


def accuracy_line(title: str, result: Mapping[str, Any]) -> Text:
    """An evaluation in one line."""
    where = f" on {result['images']:,} images (95% interval {span(result['interval'])})"
    if result["trained_on"] > result["left_out"]:
        title += " on its own training images"
    both = _two_figures(result["accuracy"], result["right_and_explained"])
    return line(f"{title}: ", *both, where)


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
        *(_coverage_lines(result) if "coverage" in result else ()),
        *section("If a person takes the most doubtful images", _handover_rows(result["handover"])),
        *_ranked("By label" if labels else "By class", by_class),
        *_ranked("By step", by_step),
        *_confusion_lines(result["confusion"], list(result["per_class"])),
        *(marks_lines(result) if "truth" in result else ()),
    ]


def _overlap_lines(result: Mapping[str, Any]) -> Iterator[Text]:
    """A warning says this too, but the figures are often saved without the warnings."""
    trained_on, same_group, left_out = (result[k] for k in ("trained_on", "same_group", "left_out"))
    if left_out:
        what = "them, on near copies or on their groups" if same_group else "them or on copies"
        yield line((f"  Left out {left_out:,} more, as the model was fitted on {what}.", "yellow"))
    if trained_on > left_out:
        yield line(("  Too good: the model was fitted on them, or on near copies.", "yellow"))
    elif trained_on + same_group > left_out:
        yield line(("  Too good: the model was fitted on other images of their groups.", "yellow"))


def _overall_rows(result: Mapping[str, Any]) -> list[list[str]]:
    balanced = _EACH_LABEL if "per_label" in result else "Mean over classes"
    rows = [
        ["Explained by seen reasons", percent(result["explained"])],
        [balanced, percent(result["balanced_accuracy"])],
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


def _coverage_lines(result: Mapping[str, Any]) -> Iterator[Text]:
    def with_interval(key: str) -> list[str]:
        bounds = result[f"{key}_interval"]
        return [percent(result[key]), f"95% interval {span(bounds)}" if bounds else ""]

    rows = [
        ["The set holds the true class", *with_interval("coverage")],
        ["Classes in a set", f"{result['set_size']:.2f}", ""],
        ["Handed over for review", percent(result["reviewed"]), ""],
        ["Accuracy on the rest", *with_interval("accuracy_unreviewed")],
    ]
    yield from section(f"With sets at a coverage of {result['coverage_asked']:g}", rows)
    if few := result["shared_bar"]:
        yield line(f"  Too few held-out images for a bar of their own: {listed(few, 6)}.")
    if result["coverage_interval"][1] < result["coverage_asked"]:
        cause = "these differ from the training images, or few were held out"
        yield line((f"  Less than was asked: {cause}.", "yellow"))


def _handover_rows(curve: Sequence[Mapping[str, float]]) -> list[list[str]]:
    nearest = (min(curve, key=lambda p: abs(p["reviewed"] - share)) for share in _HANDED_OVER)
    points = {point["reviewed"]: point["accuracy_unreviewed"] for point in nearest}
    return [
        ["Handed over", *(percent(share, 0) for share in points)],
        ["Accuracy on the rest", *map(percent, points.values())],
    ]


def _ranked(title: str, columns: Mapping[str, Mapping[str, float | None]]) -> list[Text]:
    """The weakest in the first column first, then those that had no image."""
    shares = next(iter(columns.values()))
    tested = sorted((share, name) for name, share in shares.items() if share is not None)
    rows = [[n, *(percent(own[n]) for own in columns.values())] for _, n in tested[:MOST_ROWS]]
    untested = [name for name, share in shares.items() if share is None]
    rows += [[name, *["untested"] * len(columns)] for name in untested[:MOST_ROWS]]
    header = [["", *columns]] if len(columns) > 1 else []
    return section(f"{title}, weakest first", header + rows, len(shares) - len(rows))


def _confusion_lines(
    confusion: Mapping[str, Mapping[str, int]], classes: Sequence[str]
) -> list[Text]:
    """The matrix, or the commonest mistakes where it would not fit a terminal."""
    mistakes = [(true, taken) for true in confusion for taken in confusion[true] if taken != true]
    if not mistakes:
        return []
    if len(classes) <= _MOST_IN_MATRIX:
        rows = [["", "", *(str(number) for number in range(1, len(classes) + 1))]]
        rows += [
            [str(number), true, *(str(confusion[true].get(answer, "·")) for answer in classes)]
            for number, true in enumerate(classes, 1)
            if true in confusion
        ]
        return section("Confusion: a row for each true class, a column for each answer", rows)
    mistakes.sort(key=lambda pair: -confusion[pair[0]][pair[1]])
    rows = [["true class", "taken for", "images"]] + [
        [true, taken, f"{confusion[true][taken]:,} of {sum(confusion[true].values()):,}"]
        for true, taken in mistakes[:MOST_ROWS]
    ]
    return section("Confusion, the commonest mistakes first", rows, len(mistakes) - MOST_ROWS)
