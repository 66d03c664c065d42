"""What marks say of a model, and the questions that ask for more."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any

from rich.text import Text

from whytree.model.model import Model
from whytree.model.teaching import BESIDE_TRUTH
from whytree.names import folded, listed
from whytree.views.terminal.lines import line, percent, table

_MOST_ROWS = 20
_MOST_NAMES = 6
_CLICK = "if it lies in one spot, a click teaches more than a yes. Write 'yes @ X Y', in pixels."


def teaching_lines(model: Model) -> list[Text]:
    """How the marked concepts stand. A model that no marks taught has no lines."""
    if (found := model.card.teaching) is None:
        return []
    lines, states = [], found.states(model.places)
    if found.truth is not None:
        lines += [_truth_line("Held-out truth", vars(found)), *table(beside_truth(vars(found)))]
    used = sum(one.used for one in states)
    lines.append(line(f"Taught {len(found.concepts):,} concept(s), and the model weighs {used:,}."))
    by_state = sorted(states, key=lambda one: (one.state != "sound", one.label))
    groups = groupby(by_state, lambda one: one.label)
    lines += table(
        [[f"{label}:", listed([c.concept for c in own], _MOST_NAMES)] for label, own in groups]
    )
    if slow := [one.concept for one in states if one.wants_click]:
        lines.append(line(f"For {listed(slow, _MOST_NAMES)}: {_CLICK}"))
    return [*lines, line(found.advice)]


def beside_truth(figures: Mapping[str, Any]) -> list[list[str]]:
    """The rows that say how much of a truth could be had without looking."""
    return [
        [title, "-", "not measured"] if figures[key] is None else [title, f"{figures[key]:.2f}", ""]
        for key, title in BESIDE_TRUTH.items()
        if figures["truth"] is not None
    ]


def truth_lines(result: Mapping[str, Any]) -> list[Text]:
    """What `--marks` adds to an evaluation."""
    if "truth" not in result:
        return []
    lines = [line("Truth: not measured, as no main reason has a mark.")]
    if result["truth"] is not None:
        lines = [_truth_line("Truth", result)]
        remark = f"  That is {result['truth_coverage']:.0%} of all main reasons."
        if (chance := result["truth_by_chance"]) is not None:
            remark += f" Reasons picked at random would get {chance:.2f}."
        if result["truth_rows"] == "classes":
            remark += " Each counts as its rate in the image's class."
        lines += [line((remark, "dim")), *table(beside_truth(result))]
        if result["seen_where_there"] is None and result["truth_rows"] == "images":
            lines.append(line(("  A further `whytree ask --check` draws what these need.", "dim")))
    return [*lines, *_concept_lines(result), *_intervention_lines(result["interventions"])]


def question_lines(questions: Sequence[Mapping[str, Any]]) -> list[Text]:
    """The images to look at for each concept, with a vision-language model's answers if any."""
    lines = []
    for concept in dict.fromkeys(one["concept"] for one in questions):
        own = [one for one in questions if one["concept"] == concept]
        lines.append(line("Can you see: ", (concept, "bold"), "?"))
        if own[0].get("click"):
            lines.append(line((f"  Yes and no teach this slowly: {_CLICK}", "dim")))
        lines += table([[one["id"], one.get("answer") or ""] for one in own])
    return lines


def _truth_line(title: str, figures: Mapping[str, Any]) -> Text:
    low, high = figures["truth_interval"]
    count, by_model = figures["truth_reasons"], figures["truth_by_model"]
    labelled = f", {'all' if by_model == count else f'{by_model:,}'} model-labelled" * bool(
        by_model
    )
    where = f" on {count:,} marked main reasons{labelled} (95% interval {low:.2f} to {high:.2f})"
    return line(f"{title}: ", (f"{figures['truth']:.2f}", "bold"), where)


def _concept_lines(result: Mapping[str, Any]) -> list[Text]:
    aucs, within = result["concept_auc"], result["concept_auc_within_class"]
    cited = {folded(name): figures for name, figures in result["truth_by_concept"].items()}

    def row(concept: str) -> list[str]:
        own = cited.get(folded(concept))
        figures = (aucs[concept], within[concept], own and own["truth"])
        cells = ["-" if figure is None else f"{figure:.2f}" for figure in figures]
        return [concept, *cells, f"{own['reasons']:,}" if own else "0"]

    measured = (name for name in aucs if aucs[name] is not None or folded(name) in cited)
    weakest = sorted(measured, key=lambda concept: (aucs[concept] is None, aucs[concept]))
    if not weakest:
        return []
    header = ["", "AUC", "within a class", "truth", "reasons"]
    lines = [line(("By concept, weakest first", "bold"))]
    lines += table([header, *map(row, weakest[:_MOST_ROWS])])
    if len(weakest) > _MOST_ROWS:
        lines.append(
            line((f"  … and {len(weakest) - _MOST_ROWS} more: --json has them all", "dim"))
        )
    return [
        *lines,
        line(("  Near 0.50 within a class, a concept only recognises the class.", "dim")),
    ]


def _intervention_lines(curve: Sequence[Mapping[str, Any]]) -> list[Text]:
    title = line(("Accuracy with some concepts set to their true values", "bold"))
    rows = [[str(point["concepts"]), percent(point["accuracy"])] for point in curve]
    return [title, *table(rows)] if rows else []
