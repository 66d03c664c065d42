"""Reading what a language model wrote, which is seldom just what was asked for."""

import json
import re
from collections.abc import Iterator
from typing import Any

from whytree.concepts.llm.chat import Reply
from whytree.concepts.words import without_article
from whytree.data.text import without_list_marker

_THINKING = re.compile(r"^.*</think>|<think>.*", re.DOTALL)
_WRAPPING = " \t\"'\u201c\u201d[].,;"
_PLAIN = re.compile(r"[^\W_][\w ,'\u2019/&%.-]*")
_CHATTER = re.compile(r"(i|i['\u2019]\w+|sorry|sure|certainly|here|none|okay)\b", re.IGNORECASE)
_SUBJECT = re.compile(r"^\s*(it|they|the( [\w-]+){1,3}) ha(s|ve) ", re.IGNORECASE)
_LETTERS_PER_WORD = 20


def phrases_in(reply: Reply, max_words: int) -> Iterator[str]:
    """The short phrases of a list, without its numbers, headings and small talk."""
    lines = _THINKING.sub("", reply.text).splitlines()
    for line in lines[:-1] if reply.fault == "cut off" else lines:
        if line.lstrip().startswith(("#", "```")):
            continue
        item = without_list_marker(line).replace("**", "").replace("`", "")
        item = re.sub(r"\([^()]*\)", "", item).rpartition(":")[2]
        if _CHATTER.match(item.strip()):
            continue
        item = _SUBJECT.sub("", item)
        # A short line with a comma is one phrase: "long, narrow wings".
        joint = '", *"' if len(item.split()) <= max_words else "[,;]"
        parts = [_tidied(part) for part in re.split(joint, item.strip(_WRAPPING))]
        if all(is_short_phrase(part, max_words) for part in parts):
            yield from parts


def is_short_phrase(text: str, max_words: int) -> bool:
    """Whether this is a few ordinary words."""
    short = len(text.split()) <= max_words and len(text) <= max_words * _LETTERS_PER_WORD
    return short and bool(_PLAIN.fullmatch(text)) and any(map(str.isalpha, text))


def object_in(reply: Reply) -> dict[str, Any]:
    """The first JSON object, be it in a code fence or among other words; else an empty one."""
    text = _THINKING.sub("", reply.text)
    for brace in re.finditer(r'\{\s*"', text):
        try:
            return dict(json.JSONDecoder().raw_decode(text, brace.start())[0])
        except (ValueError, RecursionError):
            continue
    return {}


def _tidied(item: str) -> str:
    words = without_article(item.strip(_WRAPPING).removeprefix("and ")).split()
    # Capitals that only begin a line or a word go; those of "V-neck" or "LED" stay.
    return " ".join(word.lower() if re.match(r"[A-Z][a-z]", word) else word for word in words)
