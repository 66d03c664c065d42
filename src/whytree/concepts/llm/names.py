"""Node names from a language model: breadth first, with siblings named in one request."""

from collections.abc import Sequence

from whytree.concepts.llm.chat import Chat, Prompt, Reply
from whytree.concepts.llm.prompts import NAME_EXAMPLES, names_prompt, numbered
from whytree.concepts.llm.replies import is_short_phrase, object_in
from whytree.errors import WhytreeError, note, warn
from whytree.model.tree import Tree
from whytree.names import match_key, readable
from whytree.settings import Settings

_MAX_WORDS = 4


def llm_names(tree: Tree, classes: Sequence[str], settings: Settings) -> Tree:
    """Name the unnamed nodes below the root. One without a valid answer stays unnamed."""
    naming = _Naming(tree, classes, Chat(settings), settings.naming.tries)
    try:
        for children in naming.families:
            naming.name(children)
    except WhytreeError as error:  # No reason to lose a fitted model.
        warn(f"{error} The remaining nodes get built-in names.")
    else:
        if left := naming.names[1:].count(""):
            warn(
                f"{naming.chat} gave no valid name for {left} of {len(tree) - 1} nodes in "
                f"{settings.naming.tries} tries. They get built-in names."
            )
    return tree.named(naming.names)


class _Naming:
    def __init__(self, tree: Tree, classes: Sequence[str], chat: Chat, tries: int) -> None:
        self.chat = chat
        self.names = list(tree.names)
        below = ([b.node for b in node if b.node is not None] for node in tree.branches)
        self.families = [nodes for nodes in below if not all(self.names[node] for node in nodes)]
        self._tree, self._classes, self._tries = tree, classes, tries
        self._announced = False

    def name(self, children: Sequence[int]) -> None:
        """Keep each valid name, and ask again for the rest."""
        refused: list[str] = []
        for attempt in range(self._tries):
            unnamed = [node for node in children if not self.names[node]]
            if not unnamed:
                return
            taken = list(dict.fromkeys([*filter(None, self.names), *refused])) if attempt else []
            turns = names_prompt(list(map(self._members, unnamed)), taken, _MAX_WORDS)
            answer = _names_in(self._ask(Prompt(turns, attempt=attempt)))
            for number, node in enumerate(unnamed, 1):
                if (name := answer.get(str(number))) and self._is_free(name):
                    self.names[node] = name
                elif name:
                    refused.append(name)

    def _members(self, node: int) -> list[str]:
        return [readable(self._classes[label]) for label in self._tree.classes_at(node)]

    def _is_free(self, name: str) -> bool:
        return match_key(name) not in map(match_key, [*self._classes, *self.names])

    def _ask(self, prompt: Prompt) -> Reply:
        if not self._announced and self.chat.recall(prompt) is None:
            self._announced = True
            note(
                f"Naming nodes: sending up to {len(self.families) * self._tries} requests, with "
                f"class names and no images, to {self.chat}."
            )
        return self.chat.ask(prompt)


def _names_in(reply: Reply) -> dict[str, str]:
    """The well-formed names, by their groups' numbers."""
    answer = object_in(reply)
    if answer in map(numbered, NAME_EXAMPLES):
        return {}
    return {
        key.lower().strip("group _"): name.strip()
        for key, name in answer.items()
        if isinstance(name, str) and is_short_phrase(name.strip(), _MAX_WORDS)
    }
