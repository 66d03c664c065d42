"""A model's tree, with the concepts that each branch looks for."""

from collections.abc import Iterator

from rich.text import Text

from whytree.model.model import Model
from whytree.model.summary import branch_weights, seen_rates
from whytree.views.terminal.evaluation import held_out_lines
from whytree.views.terminal.lines import line
from whytree.views.terminal.marks import teaching_lines
from whytree.views.wording import counted

_MOST_BRANCHES_IN_BRIEF = 40


def model_lines(model: Model, top: int = 3, *, brief: bool = False) -> list[Text]:
    """Each branch with its `top` main concepts. `brief` cuts a large tree short."""
    cut = brief and model.tree.spans[-1].stop > _MOST_BRANCHES_IN_BRIEF
    branches = list(_branches(model, 0, "", top, cut))
    if cut:
        del branches[_MOST_BRANCHES_IN_BRIEF:]
        branches.append(line(("… cut short: `whytree show` prints the whole tree", "dim")))
    tree = [line((model.tree.names[0], "bold")), *branches]
    return [_headline(model), *tree, line(), *held_out_lines(model), *teaching_lines(model)]


def _headline(model: Model) -> Text:
    concepts = f"{len(model.concepts)} concepts ({model.nec:.1f} a class)"
    look = ", and the overall look" * bool(model.is_gated and len(model.bank.unnamed))
    shape = f"{len(model.classes)} classes, {counted(len(model.nodes), 'decision')}"
    if model.is_multilabel:
        shape = f"{len(model.labels)} labels, each a yes or a no"
    return line(f"{model.method} model: {shape}, {concepts}{look}")


def _branches(model: Model, node: int, indent: str, top: int, root_only: bool) -> Iterator[Text]:
    branches = model.tree.branches[node]
    for index, (classes, below) in enumerate(branches):
        is_last = index == len(branches) - 1
        yield line(
            (indent + ("└─ " if is_last else "├─ "), "dim"),
            (model.branch_name(node, index), "bold cyan" if below is None else "bold"),
            (f" ({len(classes)} classes)" if root_only and below is not None else "", "dim"),
            ": ",
            *_concepts(model, node, index, top),
        )
        if below is not None and not root_only:
            yield from _branches(model, below, indent + ("   " if is_last else "│  "), top, False)


def _concepts(model: Model, node: int, branch: int, top: int) -> list[tuple[str, str]]:
    if model.tree.branches[node][branch].classes == (model.normal,):
        return [("what is left when no sign is seen", "dim")]
    weights = branch_weights(model, node, branch)
    main, rates = list(weights), seen_rates(model, node, branch)
    if rates is None:
        # The heaviest answer may be hardly ever seen, so answers go by what they add.
        usual = dict(zip(model.nodes[node].concepts, model.nodes[node].usual, strict=True))
        is_answer = {name: model.bank.block_of[name].basis == "answer" for name in weights}
        main.sort(key=lambda c: -weights[c] * (usual[c] if is_answer[c] else 1))
    shown = [name if weights[name] > 0 else f"not {name}" for name in main[:top]]
    rest = [f"+{len(weights) - top} more"] if len(weights) > top else []
    if model.nodes[node].unnamed and not model.is_gated:
        rest.append("unexplained directions")
    remark = ", ".join(rest) or ("" if shown else "no concepts")
    return [(", ".join(shown), ""), (f" ({remark})" if shown and remark else remark, "dim")]
