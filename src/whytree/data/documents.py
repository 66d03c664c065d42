"""Read JSON, JSON Lines and YAML, refusing what is too deep, too large or says a key twice."""

import ast
import json
import re
import warnings
from collections import Counter
from contextlib import suppress
from typing import Any

from whytree import limits
from whytree.data.formats import suffix_of
from whytree.data.text import read_text
from whytree.errors import WhytreeError
from whytree.files import PathLike

_JSON_LINES_SUFFIXES = (".jsonl", ".ndjson", ".manifest")
DOCUMENT_SUFFIXES = (".json", *_JSON_LINES_SUFFIXES, ".yaml", ".yml")
_LONGEST_PYTHON = 1_000_000
_VISIBLE = re.compile(r"\S")
# Text from a web page or a word processor has no-break spaces, which YAML takes for letters.
_PASTED_SPACE = re.compile("^[- \u00a0]+|:\u00a0", re.MULTILINE)


def read_document(path: PathLike, *, typed: bool = False) -> Any:
    """Return the file's lists and dictionaries; JSON Lines gives a list of its records.

    Keys are always text, and so are other scalars unless `typed`: `no`, `007` and `1.0` come
    back as written. A null value is None.
    """
    return parse_document(read_text(path), path, suffix_of(path), typed=typed)


def parse_document(text: str, path: PathLike, suffix: str, *, typed: bool = False) -> Any:
    """Read the text of the file at `path`, in the format that `suffix` names."""
    try:
        if suffix != ".json" and suffix not in _JSON_LINES_SUFFIXES:
            return _parse_yaml(text, path, typed)
        values = _parse_json(text, path, typed)
    except RecursionError:
        raise WhytreeError(
            f"{path} nests deeper than the limit of {limits.MAX_NESTING} levels. Flatten it."
        ) from None
    except WhytreeError:
        raise
    except ValueError:
        raise WhytreeError(f"{path} holds a number with too many digits. Shorten it.") from None
    if not values:
        raise WhytreeError(f"{path} is empty. Check that it is the right file.")
    whole = len(values) == 1 and (suffix == ".json" or isinstance(values[0], list))
    return values[0] if whole else values


def parse_literal(text: str) -> Any:
    """Return the list or mapping that text spells in JSON or in Python, or else None."""
    if text[:1] + text[-1:] not in ("[]", "{}"):
        return None
    with suppress(ValueError, RecursionError):
        (content,) = _parse_json(text, "", typed=False)
        return content
    with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        with warnings.catch_warnings(action="ignore"):
            as_json = json.dumps(ast.literal_eval(text[:_LONGEST_PYTHON]))
        return _parse_json(as_json, "", typed=False)[0]
    return None


def _parse_yaml(text: str, path: PathLike, typed: bool) -> Any:
    import yaml

    from whytree.data.parsing.yaml_documents import Loader

    text = _PASTED_SPACE.sub(lambda found: found[0].replace("\u00a0", " "), text)
    try:
        loaded = yaml.load_all(text, lambda text: Loader(text, typed=typed))  # type: ignore[arg-type]
        documents = [document for document in loaded if document is not None]
    except yaml.MarkedYAMLError as error:
        if "nesting depth" in str(error.problem):  # Newer parsers look ahead and notice first.
            raise RecursionError from None
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        cause = error.note or (
            f"not valid YAML ({error.problem}). Indent with spaces, start each item with '- ', "
            "and put text that holds punctuation or a backslash in single quotes."
        )
        raise WhytreeError(f"{path}{line}: {cause}") from None
    except yaml.YAMLError:
        raise WhytreeError(f"{path} holds a control character. Remove it.") from None
    if len(documents) > 1:
        raise WhytreeError(f"{path} holds {len(documents)} YAML documents. Join them into one.")
    _check_expansion(documents, path)
    return documents[0] if documents else None


def _check_expansion(level: list[Any], path: PathLike) -> None:
    """Measure a document as its reader will walk it, with every alias followed."""
    size = 0
    for _ in range(limits.MAX_NESTING + 1):
        size += sum(len(text) // 100 for text in level if isinstance(text, str))
        level = [value for value in level if isinstance(value, list | dict)]
        if not level and size <= limits.MAX_YAML_VALUES:
            return
        if (size := size + sum(map(len, level))) > limits.MAX_YAML_VALUES:
            raise WhytreeError(
                f"{path} expands to more than the limit of {limits.MAX_YAML_VALUES:,} values. "
                "Use fewer aliases, or save it as JSON."
            )
        level = [item for one in level for item in (one if isinstance(one, list) else one.values())]
    raise RecursionError


def _parse_json(text: str, path: PathLike, typed: bool) -> list[Any]:
    """Parse one JSON value after another, which reads JSON and JSON Lines alike."""

    def unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(mapping := dict(pairs)) < len(pairs):
            ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
            raise WhytreeError(f"{path}: the key {key!r} appears twice. Merge or rename one.")
        return mapping

    number = None if typed else str
    decoder = json.JSONDecoder(
        object_pairs_hook=unique_keys,
        parse_int=number,
        parse_float=number,
        # pandas writes a missing value as NaN.
        parse_constant=None if typed else lambda name: None if name == "NaN" else name,
    )
    values, position = [], 0
    try:
        while start := _VISIBLE.search(text, position):
            value, position = decoder.raw_decode(text, start.start())
            values.append(_checked(value, typed, depth=0))
    except json.JSONDecodeError as error:
        raise WhytreeError(
            f"{path}, line {error.lineno}, column {error.colno}: not valid JSON ({error.msg}). "
            "Use straight double quotes, double each backslash, and remove comments and any "
            "comma after a last item."
        ) from None
    return values


def _checked(value: Any, typed: bool, depth: int) -> Any:
    """Enforce the nesting limit, and spell out booleans unless `typed`."""
    if not isinstance(value, dict | list):
        return json.dumps(value) if isinstance(value, bool) and not typed else value
    if depth >= limits.MAX_NESTING:
        raise RecursionError
    if isinstance(value, list):
        return [_checked(item, typed, depth + 1) for item in value]
    return {key: _checked(item, typed, depth + 1) for key, item in value.items()}
