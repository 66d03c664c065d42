"""Read JSON, JSON Lines and YAML, refusing what is too deep, too large or says a key twice."""

import json
import re
from collections import Counter
from typing import Any

import yaml

from whytree import limits
from whytree.data.formats import suffix_of
from whytree.data.guards import refusing_damage
from whytree.data.text import read_text
from whytree.errors import WhytreeError
from whytree.files import PathLike

_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson", ".manifest")
DOCUMENT_SUFFIXES = (*_JSON_SUFFIXES, ".yaml", ".yml")
_VISIBLE = re.compile(r"\S")
_TAG = "tag:yaml.org,2002:"
_WRAPPED_FROM = 72


def read_document(path: PathLike) -> Any:
    """Return the file's lists and dictionaries; JSON Lines gives a list of its records.

    Scalars are text, so `no`, `007` and `1.0` come back as written. A null value is None.
    """
    try:
        if suffix_of(path) not in _JSON_SUFFIXES:
            return _Yaml(read_text(path), path).content()
        values = _json_values(_json_text(path), path)
    except RecursionError:
        raise WhytreeError(
            f"{path} nests deeper than the limit of {limits.MAX_NESTING} levels. Flatten it."
        ) from None
    except json.JSONDecodeError as error:
        raise WhytreeError(
            f"{path}, line {error.lineno}, column {error.colno}: not valid JSON ({error.msg}). "
            "Use straight double quotes, double each backslash, and remove comments and any "
            "comma after a last item."
        ) from None
    except yaml.YAMLError as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", None)
        raise WhytreeError(
            f"{path}{f', line {mark.line + 1}' if mark else ''}: not valid YAML "
            f"({problem or 'a control character'}). Indent with spaces, start each item with "
            "'- ', and put text that holds punctuation or a backslash in single quotes."
        ) from None
    whole = len(values) == 1 and (suffix_of(path) == ".json" or isinstance(values[0], list))
    return values[0] if whole else values


def read_json(path: PathLike) -> Any:
    """Return what a program wrote as JSON, with its numbers as numbers."""
    with refusing_damage(path, "JSON"):
        return json.loads(_json_text(path))


def _json_text(path: PathLike) -> str:
    if not _VISIBLE.search(text := read_text(path)):
        raise WhytreeError(f"{path} is empty. Check that it is the right file.")
    return text


def _json_values(text: str, path: PathLike) -> list[Any]:
    """Parse one value after another, which reads JSON and JSON Lines alike."""

    def mapping(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(found := dict(pairs)) < len(pairs):
            ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
            raise WhytreeError(f"{path}: the key {key!r} appears twice. Merge or rename one.")
        return found

    def checked(value: Any, depth: int) -> Any:
        if depth > limits.MAX_NESTING:
            raise RecursionError
        if isinstance(value, list):
            return [checked(item, depth + 1) for item in value]
        if isinstance(value, dict):
            return {key: checked(item, depth + 1) for key, item in value.items()}
        if isinstance(value, str | None):
            return value
        return json.dumps(value) if value == value else None  # pandas writes a gap as NaN.

    decoder = json.JSONDecoder(object_pairs_hook=mapping, parse_int=str, parse_float=str)
    values, position = [], 0
    while start := _VISIBLE.search(text, position):
        value, position = decoder.raw_decode(text, start.start())
        values.append(checked(value, 1))
    return values


class _Yaml(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
    """PyYAML parses. Its constructors are not used, as they would turn `no` into False."""

    def __init__(self, text: str, path: PathLike) -> None:
        # Pasted text has no-break spaces, which YAML takes for letters.
        self._text = re.sub(r"(?m)^[- \xa0]+|:\xa0", lambda at: at[0].replace("\xa0", " "), text)
        self._path, self._depth, self._size = path, 0, 0
        super().__init__(self._text)

    def content(self) -> Any:
        found = [self._value(self.get_node()) for _ in iter(self.check_node, False)]
        if len(found := [one for one in found if one is not None]) > 1:
            raise WhytreeError(f"{self._path} holds {len(found)} YAML documents. Join them.")
        return found[0] if found else None

    def descend_resolver(self, *_: object) -> None:
        """The compiled parser recurses without a bound of its own."""
        self._depth += 1
        if self._depth > limits.MAX_NESTING:
            raise RecursionError

    def ascend_resolver(self) -> None:
        self._depth -= 1

    def _value(self, node: Any, in_list: bool = False) -> Any:
        self._size += 1 + len(node.value) // 100  # Each alias counts in full.
        if self._size > limits.MAX_YAML_VALUES:
            raise self._error(node, f"expands to more than {limits.MAX_YAML_VALUES:,} values")
        if not node.tag.startswith(_TAG) or node.tag.startswith(_TAG + "python"):
            raise self._error(node, f"the tag {node.tag} is not read. Remove it, or add quotes")
        if isinstance(node, yaml.ScalarNode):
            is_name = in_list and node.value.isalpha()  # A class may be called "null".
            return None if node.tag == _TAG + "null" and not is_name else self._scalar(node)
        self.descend_resolver()
        is_list = isinstance(node, yaml.SequenceNode)
        value = [self._value(item, True) for item in node.value] if is_list else self._mapping(node)
        self.ascend_resolver()
        return value

    def _mapping(self, node: Any) -> dict[str, Any]:
        own: dict[str, Any] = {}
        for key, value in node.value:
            if not isinstance(key.value, str):
                raise self._error(key, "a key must be plain text. Put it in quotes")
            if key.value in own:
                raise self._error(key, f"the key {key.value!r} appears twice. Merge or rename one")
            own[key.value] = self._value(value)
        parents = own.pop("<<", [])
        for parent in parents if isinstance(parents, list) else [parents]:
            if not isinstance(parent, dict):
                raise self._error(node, "<< needs a mapping. Give it one")
            own = parent | own
        return own

    def _scalar(self, node: Any) -> Any:
        text, start, end = node.value, node.start_mark, node.end_mark
        if node.style and node.style != ">":  # Quotes and `|` keep the text as it is.
            return text
        # Short lines were typed as a list; a program wraps only long ones.
        typed_as = self._text[start.index - start.column : end.index].strip("\n")
        if any(len(line) < _WRAPPED_FROM for line in typed_as.split("\n")[bool(node.style) : -1]):
            raise self._error(node, "lines without a dash are joined, so start each item with '- '")
        if re.match(r" #\d", self._text[end.index : end.index + 3]):
            raise self._error(node, f"the # would leave only {text!r}. Put the text in quotes")
        return text

    def _error(self, node: Any, problem: str) -> WhytreeError:
        return WhytreeError(f"{self._path}, line {node.start_mark.line + 1}: {problem}.")
