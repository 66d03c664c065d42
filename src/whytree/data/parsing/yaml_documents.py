"""A YAML loader that builds only lists, dictionaries and scalars, and keeps names as written."""

import re
from typing import Any

import yaml

from whytree import limits

_TAG = "tag:yaml.org,2002:"
# YAML 1.1 reads 1e-3 as text and 010 as eight; nobody who writes a setting means either.
_WHOLE = re.compile(r"[-+]?\d+(_\d+)*")
_DECIMAL = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_WRAPPED_FROM = 72


class Loader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
    """Aliases are not copied, so a document costs no more than its text until it is walked."""

    def __init__(self, text: str, *, typed: bool) -> None:
        super().__init__(text)
        self._text, self._typed, self._depth = text, typed, 0
        self._built: dict[yaml.Node, Any] = {}

    def descend_resolver(self, *_: object) -> None:
        """The compiled parser recurses without a bound of its own."""
        self._depth += 1
        if self._depth > limits.MAX_NESTING + 1:
            raise RecursionError

    def ascend_resolver(self) -> None:
        self._depth -= 1

    def construct_object(self, node: Any) -> Any:
        if not node.tag.startswith(_TAG) or node.tag.startswith(_TAG + "python"):
            raise _error(node, f"the tag {node.tag} is not read. Remove it, or add quotes.")
        if isinstance(node, yaml.ScalarNode):
            return self._scalar(node)
        if node not in self._built:
            is_list = isinstance(node, yaml.SequenceNode)
            self._built[node] = self._list(node) if is_list else self._mapping(node)
        return self._built[node]

    def _list(self, node: yaml.Node) -> list[Any]:
        """In a list, `null` is a name like any other."""
        return [
            item.value
            if item.value in ("null", "Null", "NULL") and not self._typed
            else self.construct_object(item)
            for item in node.value
        ]

    def _mapping(self, node: yaml.Node) -> dict[str, Any]:
        own: dict[str, Any] = {}
        inherited: dict[str, Any] = {}
        for key, value in node.value:
            content = self.construct_object(value)
            if key.tag == _TAG + "merge":
                for parent in content if isinstance(content, list) else [content]:
                    if not isinstance(parent, dict):
                        raise _error(key, "<< needs a mapping. Give it one.")
                    inherited = parent | inherited
            elif not isinstance(key.value, str):
                raise _error(key, "a key must be plain text. Put it in quotes.")
            elif key.value in own:
                raise _error(key, f"the key {key.value!r} appears twice. Merge or rename one.")
            else:
                own[key.value] = content
        return inherited | own

    def _scalar(self, node: Any) -> Any:
        text, start, end = node.value, node.start_mark, node.end_mark
        if node.tag == _TAG + "null":
            return None
        if node.style and (self._typed or node.style != ">"):
            return text
        if self._typed:
            if node.tag == _TAG + "bool":
                return self.bool_values.get(text.lower(), text)
            number = int if _WHOLE.fullmatch(text) else float if _DECIMAL.fullmatch(text) else str
            return number(text)
        # Short lines were typed as a list; a program wraps only long ones.
        typed_as = self._text[start.index - start.column : end.index].strip("\n")
        joined = typed_as.split("\n")[bool(node.style) : -1]
        if any(len(line) < _WRAPPED_FROM for line in joined):
            raise _error(node, "lines without a dash are joined, so start each item with '- '.")
        if re.match(r" #\d", self._text[end.index : end.index + 3]):
            raise _error(node, f"the # would leave only {text!r}. Put the text in quotes.")
        return text


def _error(node: yaml.Node, message: str) -> yaml.YAMLError:
    return yaml.MarkedYAMLError(problem_mark=node.start_mark, note=message)
