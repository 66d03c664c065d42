"""What marks say of a model, and the questions that ask for more."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any

from rich.text import Text

from whytree.model.model import Model
from whytree.model.teaching import BESIDE_TRUTH
from whytree.names import folded, listed
from whytree.views.terminal.lines import MOST_ROWS, line, percent, section, table

_CLICK = "if it lies in one spot, a click teaches more than a yes. Write 'yes @ X Y', in pixels."


def truth_lines(title: str, figures: Mapping[str, Any]) -> Iterator[Text]:
    """Truth, and beside it how much of that could be had without looking."""
    if figures["truth"] is None:
        yield line(f"{title}: not measured, as no main reason has a mark.")
        return
    count, by_model = figures["truth_reasons"], figures["truth_by_model"]
    whose = f", {'all' if by_model == count else f'{by_model:,}'} model-labelled" * bool(by_model)
    low, high = figures["truth_interval"]
    basis = f" on {count:,} marked main reasons{whose} (95% interval {low:.2f} to {high:.2f})"
    yield line(f"{title}: ", (f"{figures['truth']:.2f}", "bold"), basis)
    if figures.get("truth_coverage") is not None:
        remark = f"  That is {figures['truth_coverage']:.0%} of all main reasons."
        if (chance := figures["truth_by_chance"]) is not None:
            remark += f" Reasons picked at random would get {chance:.2f}."
        if figures["truth_rows"] == "classes":
            remark += " Each counts as its rate in the image's class."
        yield line((remark, "dim"))
    rows = [
        [name, "-", "not measured"] if figures[key] is None else [name, f"{figures[key]:.2f}", ""]
        for key, name in BESIDE_TRUTH.items()
    ]
    yield from table(rows)


def teaching_lines(model: Model) -> Iterator[Text]:
    """How the marked concepts stand. A model that no marks taught has no lines."""
    if (found := model.card.teaching) is None:
        return
    if found.truth is not None:
        yield from truth_lines("Held-out truth", vars(found))
    states = found.states(model.positions)
    used = sum(one.used for one in states)
    yield line(f"Taught {len(found.concepts):,} concept(s), and the model weighs {used:,}.")
    by_state = sorted(states, key=lambda one: (one.state != "sound", one.label))
    groups = groupby(by_state, lambda one: one.label)
    yield from table([[f"{label}:", listed([c.concept for c in own], 6)] for label, own in groups])
    if slow := [one.concept for one in states if one.wants_click]:
        yield line(f"For {listed(slow, 6)}: {_CLICK}")
    yield line(found.advice)


def marks_lines(result: Mapping[str, Any]) -> Iterator[Text]:
    """What `--marks` adds to an evaluation."""
    yield from truth_lines("Truth", result)
    is_of_images = result["truth"] is not None and result["truth_rows"] == "images"
    if is_of_images and result["seen_where_there"] is None:
        yield line(("  A further `whytree ask --check` draws what these need.", "dim"))
    yield from _concept_lines(result)
    rows = [[str(one["concepts"]), percent(one["accuracy"])] for one in result["interventions"]]
    yield from section("Accuracy with some concepts set to their true values", rows)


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


def _concept_lines(result: Mapping[str, Any]) -> Iterator[Text]:
    aucs, within = result["concept_auc"], result["concept_auc_within_class"]
    cited = {folded(name): figures for name, figures in result["truth_by_concept"].items()}

    def row(concept: str) -> list[str]:
        own = cited.get(folded(concept))
        figures = (aucs[concept], within[concept], own and own["truth"])
        cells = ["-" if figure is None else f"{figure:.2f}" for figure in figures]
        return [concept, *cells, f"{own['reasons']:,}" if own else "0"]

    measured = (name for name in aucs if aucs[name] is not None or folded(name) in cited)
    weakest = sorted(measured, key=lambda concept: (aucs[concept] is None, aucs[concept]))
    if weakest:
        rows = [["", "AUC", "within a class", "truth", "reasons"], *map(row, weakest[:MOST_ROWS])]
        yield from section("By concept, weakest first", rows, len(weakest) - MOST_ROWS)
        yield line(("  Near 0.50 within a class, a concept only recognises the class.", "dim"))
