"""Node names from a language model: breadth first, with siblings named in one request."""

from collections.abc import Sequence

from whytree.concepts.llm.chat import Chat, Prompt
from whytree.concepts.llm.prompts import group_prompt, is_copied_name, siblings_prompt
from whytree.concepts.llm.replies import objects_in, phrase_in
from whytree.errors import WhytreeError, warn
from whytree.model.tree import Tree
from whytree.names import match_key, readable
from whytree.settings import Settings

_MAX_WORDS = 4


def llm_names(tree: Tree, classes: Sequence[str], settings: Settings) -> Tree:
    """Name the unnamed nodes below the root. One without a valid answer stays unnamed."""
    names, tries = list(tree.names), settings.naming.tries
    members = [[readable(classes[n]) for n in tree.classes_at(node)] for node in range(len(tree))]
    families = [[b.node for b in node if b.node and not names[b.node]] for node in tree.branches]
    most = sum(1 + len(family) * (tries - 1) for family in families if family)
    plan = f"up to {most} requests for the names of nodes, with class names and no images"
    chat = Chat(settings, lambda: plan)

    def ask(turns: tuple[str, ...], attempt: int = 0) -> dict[str, str | None]:
        answer = next(objects_in(chat.ask(Prompt(turns, attempt=attempt))), {})
        return {key: phrase_in(name, _MAX_WORDS, keep_article=True) for key, name in answer.items()}

    def accept(node: int, name: str | None) -> bool:
        in_use = name and match_key(name) in map(match_key, [*classes, *names])
        if name and not in_use and not is_copied_name(name, members[node]):
            names[node] = name
        return bool(names[node])

    def name_alone(node: int) -> None:
        taken = list(filter(None, names))
        for attempt in range(1, tries):
            name = ask(group_prompt(members[node], taken, _MAX_WORDS), attempt).get("name")
            if accept(node, name):
                return
            if name and name not in taken:
                taken.append(name)

    try:
        for family in filter(None, families):
            answer = ask(siblings_prompt([members[node] for node in family], _MAX_WORDS))
            # With more names than groups it has named the members, or something else altogether.
            for number, node in enumerate(family if len(answer) <= len(family) else (), 1):
                accept(node, answer.get(f"group_{number}"))
            for node in (node for node in family if not names[node]):
                name_alone(node)
    except WhytreeError as error:  # No reason to lose a fitted model.
        warn(f"{error} The remaining nodes get built-in names.")
    else:
        if left := names[1:].count(""):
            warn(
                f"{chat.server} gave no valid name for {left} of {len(tree) - 1} nodes in "
                f"{tries} tries. They get built-in names."
            )
    return tree.named(names)
