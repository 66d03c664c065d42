"""Node names from a language model: breadth first, with siblings named in one request."""

from collections.abc import Sequence

from whytree.concepts.llm.chat import Chat, Prompt
from whytree.concepts.llm.prompts import group_prompt, is_copied_name, siblings_prompt
from whytree.concepts.llm.replies import is_short_phrase, objects_in, with_plain_hyphens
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
    load = f"up to {most} requests for the names of nodes, with class names and no images"
    chat = Chat(settings, lambda: load)

    def ask(turns: tuple[str, ...], attempt: int = 0) -> dict[str, object]:
        return next(objects_in(chat.ask(Prompt(turns, attempt=attempt), with_plain_hyphens)), {})

    def accept(node: int, offer: object) -> str | None:
        """Take a valid name. One that is well-formed but of no use is handed back."""
        if isinstance(offer, str) and is_short_phrase(name := offer.strip(), _MAX_WORDS):
            in_use = match_key(name) in map(match_key, [*classes, *names])
            if in_use or is_copied_name(name, members[node]):
                return name
            names[node] = name
        return None

    def name_alone(node: int) -> None:
        taken = list(filter(None, names))
        for attempt in (attempt for attempt in range(1, tries) if not names[node]):
            answer = ask(group_prompt(members[node], taken, _MAX_WORDS), attempt)
            if (refused := accept(node, answer.get("name"))) and refused not in taken:
                taken.append(refused)

    try:
        for family in filter(None, families):
            answer = ask(siblings_prompt([members[node] for node in family], _MAX_WORDS))
            # With more names than groups it has named the members, or something else altogether.
            for number, node in enumerate(family if len(answer) <= len(family) else (), 1):
                accept(node, answer.get(f"group_{number}"))
            for node in family:
                name_alone(node)
    except WhytreeError as error:  # No reason to lose a fitted model.
        warn(f"{error} The remaining nodes get built-in names.")
    else:
        if left := names[1:].count(""):
            warn(
                f"{chat} gave no valid name for {left} of {len(tree) - 1} nodes in {tries} tries. "
                "They get built-in names."
            )
    return tree.named(names)
