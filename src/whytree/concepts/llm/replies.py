"""Reading what a language model wrote, which is seldom just what was asked for."""

import json
import re
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple, TypeAlias

from whytree.concepts.words import without_article, without_list_marker

Mark: TypeAlias = Literal["yes", "no", "can't tell"]

_THINKING = re.compile(r"^.*</think>|<think>.*", re.DOTALL)
_WRAPPING = " \t\"'\u201c\u201d[].,;"
_PLAIN = re.compile(r"[^\W_][\w ,'\u2019/&%.-]*")
_CHATTER = re.compile(r"(i|i['\u2019]\w+|sorry|sure|certainly|here|none|okay)\b", re.IGNORECASE)
_SUBJECT = re.compile(r"^\s*(it|they|the( [\w-]+){1,3}) ha(s|ve) ", re.IGNORECASE)
_LETTERS_PER_WORD = 20

# Some models write typographic hyphens, which no keyboard has.
_HYPHEN = re.compile(r"[\u2010\u2011]|(?<=\w)[\u2012\u2013\u2212](?=\w)")
_DASH = re.compile(r"\s[-\u2012\u2013]{1,2}\s|\s?[\u2014\u2015]\s?")
_DECORATION = re.compile(r"[*\u00ad\u200b\ufeff]|(?<!\w)_+|_+(?!\w)")
_BULLET = re.compile(r"^\W*?[\u2010-\u2015\u2022\u2023\u25aa\u25cf\u25e6\u00b7]\s*")
_HEADING = re.compile(
    r"\b(traits?|features?|characteristics|parts|colou?r(s|ing|ation)?|patterns?|textures?|"
    r"materials?|shapes?|size|group|siblings|answer|list|are|include|has|have)(\s\d+)?$",
    re.IGNORECASE,
)
_PURPOSE = re.compile(
    r"(helps?|aids?|allows?|lets|enables?|gives?|makes?|keeps?|provides?|protects?|used|useful|"
    r"for|to|which|that|this|these|unlike)\b",
    re.IGNORECASE,
)

_DOUBT = re.compile(
    r"\b((can ?no?t|can['\u2019]t|unable to|hard to|difficult to|impossible to|no way to) "
    r"(tell|say|determine|be determined)|not sure|unsure|unclear|uncertain)\b"
)
_IMAGE = r"(?:image|picture|photo|photograph|attachment)s?\b(?! (?:frame|of|on|printed)\b)"
_BLIND = re.compile(
    r"(?:not|n['\u2019]t|unable|no (?:way|ability))(?: \w+){0,4}? "
    r"(?:see|view|access|process|analy[sz]e|interpret|open|load|receive|provide|attach|upload)\w* "
    rf"(?:or \w+ |to )?(?:(?:the|an?|any|this|that|your|attached|provided|actual) )*{_IMAGE}"
    rf"|\bno {_IMAGE}|\btext[- ](?:only|based) (?:ai|model|assistant|language)"
    rf"|{_IMAGE} (?:\w+ )?(?:\w*not|\w+n['\u2019]t|failed to) (?:be |been )?"
    r"(?:load|attached|provided|upload|availab|accessib|come through|visible to me)",
    re.IGNORECASE,
)
# "No image was given" and "yes or no" begin like answers, and are none.
_YES_OR_NO = re.compile(
    r"\W*(?:(?:the )?answer(?: is)?\W+)?(yes|no)"
    r"(?:\s*$|\s*[^\w\s/](?!\s*(?:or )?(?:yes|no)\s*(?:$|[,.?]|or\b))|\s+(?:it|there|the|this)\b)"
)


class Reply(NamedTuple):
    text: str
    fault: str = ""
    """`cut off`, `refused` or `empty`, if so."""

    @property
    def said(self) -> str:
        """The text without a reasoning model's thoughts."""
        return _THINKING.sub("", self.text)

    @property
    def trouble(self) -> str | None:
        """Why it is of no use, if the server said so, and the way out."""
        return {
            "cut off": "its last reply was cut off. Raise llm.max_tokens, or try another model.",
            "refused": "it refused. Try another model.",
            "empty": "its last reply was empty. Try another model.",
        }.get(self.fault)


def as_plain_list(reply: Reply) -> Reply:
    """A list of traits without its typography, and without the remark that may follow a trait.

    This is done before a reply is saved, and `phrases_in` after. Later prompts quote the phrases
    found so far, so a change in how a saved reply is read would orphan the replies after it.
    """
    lines = _HYPHEN.sub("-", reply.said).splitlines()
    return reply._replace(text="\n".join(map(_plain_item, lines)))


def says_it_cannot_see(text: str) -> bool:
    """Whether a model says that the image itself, not something in it, is hidden from it."""
    return bool(_BLIND.search(_DECORATION.sub("", text)))


def mark_in(reply: Reply) -> Mark | None:
    """The answer to a yes-or-no question, or None if the reply is not one."""
    if says_it_cannot_see(reply.said):
        return None
    text = _DECORATION.sub("", reply.said).strip().lower()
    sentence = re.split(r"(?<=[.!])\s|\n(?=\w)", re.sub(r"```\w*", "", text).strip())[0]
    answer = _YES_OR_NO.match(sentence)
    if _DOUBT.search(sentence):
        return None if {"yes", "no"} <= set(re.findall(r"\w+", sentence)) else "can't tell"
    if answer is None:
        return None
    return "yes" if answer[1] == "yes" else "no"


def phrases_in(reply: Reply, max_words: int) -> Iterator[str]:
    """The short phrases of a list, without its numbers, headings and small talk."""
    lines = reply.said.splitlines()
    for line in lines[:-1] if reply.fault == "cut off" else lines:
        if line.lstrip().startswith(("#", "```")):
            continue
        item = without_list_marker(line).replace("**", "").replace("`", "")
        item = re.sub(r"\([^()]*\)", "", item).rpartition(":")[2]
        if _CHATTER.match(item.strip()) or says_it_cannot_see(item):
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


def phrase_in(value: object, max_words: int, *, keep_article: bool = False) -> str | None:
    """A JSON value as a tidy phrase, if it is a short one."""
    if not isinstance(value, str):
        return None
    text = " ".join(_DECORATION.sub("", _HYPHEN.sub("-", value)).split()).strip(_WRAPPING)
    phrase = text if keep_article else _tidied(text)
    return phrase if is_short_phrase(phrase, max_words) else None


def objects_in(reply: Reply) -> Iterator[dict[str, Any]]:
    """Each whole JSON object, be it in a code fence, among other words or inside another."""
    text = reply.said
    for brace in re.finditer(r'\{\s*"', text):
        try:
            yield dict(json.JSONDecoder().raw_decode(text, brace.start())[0])
        except (ValueError, RecursionError):
            continue


def _plain_item(line: str) -> str:
    """Of "Long neck: helps it reach leaves" the trait comes first; of "Eyes: green", last."""
    item = _DECORATION.sub("", without_list_marker(_BULLET.sub("", line))).strip()
    item = without_list_marker(item)  # The number may have been in bold with the rest.
    before, colon, after = (part.strip() for part in _DASH.sub(": ", item, 1).partition(":"))
    if not (colon and after) or _CHATTER.match(before):
        return item
    label = re.sub(r"\([^()]*\)", "", before).strip()
    is_heading = len(label.split()) < 2 or _HEADING.search(label)
    return after if is_heading and not _PURPOSE.match(after) else before


def _tidied(item: str) -> str:
    words = without_article(item.strip(_WRAPPING).removeprefix("and ")).split()
    # Capitals that only begin a line or a word go; those of "V-neck" or "LED" stay.
    return " ".join(word.lower() if re.match(r"[A-Z][a-z]", word) else word for word in words)
