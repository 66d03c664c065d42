"""Read phrases as people type them or paste them from a chat: with bullets, headings and commas."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeAlias

from whytree.concepts.words import without_list_marker
from whytree.errors import note, warn
from whytree.names import listed

Concept: TypeAlias = tuple[str, str | None]
"""A phrase, and the name of its class."""
IsClass: TypeAlias = Callable[[str], bool]

# What `without_list_marker` leaves: quotation, other bullets and numbers, and tick boxes.
_MARKER = re.compile(
    r"(?:>\s+(?:[-*]\s+|(?=\D)))?"
    r"(?:[\u00b7\u2022\u2023\u2043\u2190-\u21ff\u25a0-\u27bf\uf0a7\uf0b7\uf0d8\U0001f534-\U0001f539]"
    r"\ufe0f?\s*|\(?(?:[a-z]|[ivx]{2,4})\)\s+|\u2014\s+|\d{1,3}(?:\t|:\s| [-\u2013] )\s*(?=\D)"
    r"|(?:[-\u2013\u2014]|\*(?!.*\*)|\d{1,3}[.)])(?=[^\W\d]|\*))?(?:\[[ xX]\]\s+)?"
)
# These number a list only where they count up: "e. coli" and "2 wheels" are phrases.
_COUNTER = re.compile(r"(?im)^([ \t]*)([a-z]\.|[ivx]+\.|\d\.\d+\.?|\d{1,3}) +")
_COUNTS_UP = re.compile(r"\b(a\. b\.|i\. ii\.|1\.1\.? 1\.2|1 2 3\b)", re.IGNORECASE)
_EMPHASIS = re.compile(r"(?<!\w)(\*{1,3}|_{1,2}|`)(?=\S)([^*`]{1,300}?)(?<=\S)\1(?!\w)")
_LINK = re.compile(r"\[([^\[\]]{1,300})\]\([^()\s]{1,999}\)")
_QUOTED = re.compile('["\'\u201c\u2018]([^"\u201c\u201d]*)["\'\u201d\u2019]')
_BRACKETED = re.compile(r"\[([^\[\]]*)\],?")
_PLAINLY_A_LIST = re.compile(rf'{_BRACKETED.pattern}|("[^"]*",? ?)+')
_FENCED = re.compile(r"^```\w*\n(.*?)^```", re.MULTILINE | re.DOTALL)
_SEPARATORS = ("\t", ";", "|", "\u2022", "\u00b7", "\uff1b", "\u3001", "\uff0c", ",")
_ENCLOSED = r'\([^()]*\)|"[^"]*"|\u201c[^\u201c\u201d]*\u201d|\d,\d|\w\u00b7\w'
# Comments, rules, code fences, lone brackets, and items that are struck out.
_NO_PHRASE = re.compile(
    r"(#+(\s|$)|#[^\W\d]|//|```).*|<!--.*-->|[-=*_\u2014 \[\],]*|~~.*~~|\w+ *= *\["
)
_TITLE = re.compile(r"\b(concepts|phrases|attributes|traits|concept list)\b|:$", re.IGNORECASE)
_SET_OFF = re.compile(r"\*\*[^*]+\*\*|\[[^\[\],\"']+\]")
_EXPLAINED = re.compile(r"\*\*([^*]+?)(?::\*\*|\*\*\s*[:(\u2013\u2014-])\s*\S.*")
_NAMED_LIST = re.compile(r"([^:,;]{1,60}?)(?::\s+| = )(\S.*)")
_AFTER_A_CLASS = re.compile(r"(.{1,60}?)(?:\s*[:=\t;|,]|\s[-\u2013\u2014]>?\s)\s*(\S.*)")


class _Line(NamedTuple):
    text: str
    """Without its bullet or number, and without a comment."""
    indent: int
    has_marker: bool
    is_title: bool
    """Whether it is a heading by its own form, whatever the other lines are."""


def concepts_in_text(text: str, where: object, is_class: IsClass) -> list[Concept]:
    """Return the phrases, each with the heading or the name that it stands under."""
    if len(blocks := _FENCED.findall(text)) == 1 and len(blocks[0]) > len(text) / 4:
        text = blocks[0]  # What surrounds it is a chat's talk.
    if _COUNTS_UP.search(" ".join(counter for _, counter in _COUNTER.findall(text))):
        text = _COUNTER.sub(r"\1- ", text)
    lines, entries, titles, heading = _lines(text, is_class), list[Concept](), [], None
    for line, is_heading in zip(lines, _are_headings(lines, is_class), strict=True):
        if not is_heading:
            entries.append((line.text, heading))
        elif not is_class(heading := _name(line.text)):
            titles.append(repr(line.text))
    if titles:
        note(f"{where}: not taken as concepts, for they look like headings: {listed(titles)}.")
    if named := _named_lists([without_emphasis(line) for line, _ in entries], is_class):
        return [
            (phrase, clean(match[1]) if match else owner)
            for match, (line, owner) in zip(named, entries, strict=True)
            for phrase in (_split(match[2]) if match else [clean(line)])
        ]
    # In "**Long skirt**: reaches the ankles", the rest only explains the phrase.
    entries = [(m[1] if (m := _EXPLAINED.fullmatch(line)) else line, of) for line, of in entries]
    return split_or_keep(entries, where)


def split_or_keep(entries: Sequence[Concept], where: object) -> list[Concept]:
    """Commas part phrases if every line has some, or most have several, or each class one line."""
    lists = [_split(text) for text, _ in entries]
    one_each = len({owner for _, owner in entries} - {None}) == len(entries)
    are_lists = all(len(own) > 1 for own in lists) or _mostly(
        [len(own) > (1 if one_each else 2) for own in lists]
    )
    if are_lists and entries:
        longest = max(lists, key=len)
        warn(
            f"{where}: read several phrases from one line, such as "
            f"{listed([*map(repr, longest)])}. "
            "To keep a phrase whole, put it in quotes, or in a YAML or JSON list."
        )
    return [
        (phrase, owner)
        for own, (text, owner) in zip(lists, entries, strict=True)
        for phrase in (own if are_lists or _PLAINLY_A_LIST.fullmatch(text) else [clean(text)])
    ]


def split_lines(text: str) -> list[str]:
    """Return each line of a cell or a value, without its bullet or number."""
    return [line for line in map(_without_marker, text.splitlines()) if line]


def is_title(line: str) -> bool:
    return bool(_TITLE.search(line))


def clean(phrase: str) -> str:
    """Return a phrase without Markdown's emphasis, a comma after it, or quotes around it."""
    phrase = without_emphasis(phrase.strip()).rstrip(",;").strip()
    return quoted[1] if (quoted := _QUOTED.fullmatch(phrase)) else phrase


def without_emphasis(text: str) -> str:
    return _EMPHASIS.sub(r"\2", _LINK.sub(r"\1", text))


def _lines(text: str, is_class: IsClass) -> list[_Line]:
    """Return the lines that say something."""
    lines, raw_lines = list[_Line](), text.splitlines()
    for raw, below in zip(raw_lines, [*raw_lines[1:], "."], strict=False):
        typed = re.sub(r"\s(#|//)\s.*", "", raw.strip())
        is_hashed = typed.startswith("##") and is_class(_name(typed))
        is_numbered_class = typed[:1].isdigit() and is_class(re.split("[:\t]", typed)[0])
        bare = typed if is_numbered_class else _without_marker(typed)
        if is_hashed or not (_NO_PHRASE.fullmatch(typed) or _NO_PHRASE.fullmatch(bare)):
            has_marker, indent = not typed.startswith(bare), len(raw) - len(raw.lstrip())
            stands_apart = below.startswith("---") or (not below.strip() and is_title(bare))
            is_top = stands_apart and not (lines or has_marker)
            item = bare.removesuffix(".") if has_marker else bare
            lines.append(_Line(item, indent, has_marker, is_hashed or is_top or below[:3] == "==="))
    return lines


def _are_headings(lines: Sequence[_Line], is_class: IsClass) -> Iterator[bool]:
    """Say of each line whether it is a heading, a title or a remark, and so no phrase."""
    # A class's name is no concept, so two or more of them must be headings.
    named = [not line.has_marker and is_class(_name(line.text)) for line in lines]
    by_name = sum(named) > 1 and not named[-1] and any(named[:2])
    marked = [at for at, line in enumerate(lines) if line.has_marker]
    is_marked_list = len(marked) >= max(2, len(lines) / 2)
    for at, line in enumerate(lines):
        following = lines[at + 1 : at + 3]
        introduces = following and ((by_name and named[at]) or _heads(line, following, lines[0]))
        is_aside = is_marked_list and not line.has_marker
        is_remark = is_aside and (at < marked[-1] or line.text[-1] in ".!?")
        yield bool(line.is_title or introduces or is_remark)


def _heads(line: _Line, following: Sequence[_Line], first: _Line) -> bool:
    """Say whether a line heads the next ones: by their indent, by its colon, or by being bold."""
    below, deeper = following[0], [one.indent > line.indent for one in following]
    by_indent = deeper == [True, True] or (deeper[0] and below.has_marker)
    is_bold = _SET_OFF.fullmatch(line.text) and _SET_OFF.fullmatch(first.text)
    stands_out = not line.has_marker and (below.has_marker or not _SET_OFF.fullmatch(below.text))
    return by_indent or line.text.rstrip("*_").endswith(":") or bool(is_bold and stands_out)


def _named_lists(lines: Sequence[str], is_class: IsClass) -> list[re.Match[str] | None]:
    """If most lines read like "dress: hem, straps", return each one's name and list."""
    matches = map(_AFTER_A_CLASS.match, lines)
    if _mostly(by_class := [m if m and is_class(clean(m[1])) else None for m in matches]):
        return by_class
    by_form = list(map(_NAMED_LIST.match, lines))
    are_lists = [len(_split(m[2])) > 1 or _BRACKETED.match(m[2]) for m in by_form if m]
    return by_form if _mostly(are_lists) and 2 * len(are_lists) >= len(lines) else []


def _split(text: str) -> list[str]:
    """Split a line at its strongest separator, but not within brackets, quotes or numbers."""
    text = inside[1] if (inside := _BRACKETED.fullmatch(text)) else text
    for separator in _SEPARATORS:
        if separator in text.rstrip(",; "):
            pieces = re.findall(rf"(?:{_ENCLOSED}|[^{separator}])+", text)
            if len(phrases := list(filter(None, map(clean, pieces)))) > 1:
                return [*phrases[:-1], phrases[-1].removeprefix("and ").removesuffix(".")]
    return [clean(text)]


def _without_marker(line: str) -> str:
    return _MARKER.sub("", without_list_marker(line.strip()), count=1).strip()


def _name(heading: str) -> str:
    return clean(heading.lstrip("# ")).strip("[]: ")


def _mostly(votes: Sequence[object]) -> bool:
    return 2 * sum(map(bool, votes)) > len(votes)
