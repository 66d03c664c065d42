"""Names as people spell them: making them readable and safe to show, and matching them."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache

from whytree.errors import WhytreeError, nearest

_NUMBER_PREFIX = re.compile(r"^\d+[._]\s*(?=[^\W\d_])")
_CAMEL_CASE_JOINT = re.compile(r"(?<=[a-z]{2})(?=[A-Z][a-z])")
_INVISIBLE = re.compile("[\u00ad\u200b\u2060]")  # Text that is copied from a web page has these.
_NOT_DISPLAYABLE = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u2028\u2029"  # control characters and line breaks
    r"\u061c\u200e\u200f\u202a-\u202e\u2066-\u206f"  # changes of writing direction
    r"\ud800-\udfff\ufffe\uffff]"  # not allowed in XML
)


def readable(name: str) -> str:
    """A name as an encoder should see it: `001.Black_footed_Albatross` loses number and joints."""
    words = _NUMBER_PREFIX.sub("", unicodedata.normalize("NFC", name)).replace("_", " ")
    return " ".join(_CAMEL_CASE_JOINT.sub(" ", words).split()) or name


def displayable(text: str) -> str:
    """Text that cannot drive a terminal, reverse its neighbours or make an SVG file invalid.

    Such characters are spelled out as Python spells them. Letters of every script are kept.
    """
    return _NOT_DISPLAYABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def printable(name: str) -> str:
    """Spell out the bytes of a file name that are not UTF-8, which no stream would accept."""
    try:
        return name.encode("utf-8", "surrogateescape").decode("utf-8", "backslashreplace")
    except UnicodeEncodeError:
        return name.encode("utf-8", "backslashreplace").decode()


def composed(name: str) -> str:
    """A name in one Unicode form, however its accents were stored."""
    return unicodedata.normalize("NFC", printable(name))


def tidy(phrase: str) -> str:
    """A phrase in one Unicode form, with single spaces between its words."""
    return composed(" ".join(_INVISIBLE.sub("", phrase).split()))


@lru_cache(maxsize=2**14)  # A fit asks for the vocabulary's phrases again and again.
def folded(text: str) -> str:
    """Text without its differences of case, spacing and Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def match_key(name: str) -> str:
    """What two spellings of one class have in common."""
    return re.sub(r"(?<=\w)[-' ]+(?=[^\W\d_])", "", folded(readable(name)))


def match_names(names: Sequence[str], known: Sequence[str]) -> list[int]:
    """For each name its index in `known`, or -1.

    An exact spelling wins. A looser one counts only where it fits one name on each side,
    so that `001.a` and `002.a` never fall together.
    """
    found: dict[str, int] = {}
    for key in (str, folded, match_key):
        theirs, ours = defaultdict(list), defaultdict(list)
        for index, name in enumerate(known):
            theirs[key(name)].append(index)
        for name in set(names):
            ours[key(name)].append(name)
        for shared in ours.keys() & theirs.keys():
            name, index = ours[shared][0], theirs[shared][0]
            if len(ours[shared]) == len(theirs[shared]) == 1 and _numbered_alike(
                name, known[index]
            ):
                found[name] = index
    return [found.get(name, -1) for name in names]


def find_name(name: str, known: Sequence[str], kind: str) -> int:
    """The index of a class, concept or node that the user named, or an error with a suggestion."""
    (index,) = match_names([name], known)
    if index < 0:
        suggestion = nearest(name, known)
        advice = f"Did you mean {suggestion!r}?" if suggestion else "It has none."
        raise WhytreeError(f"The model has no {kind} {name!r}. {advice}")
    return index


def listed(names: Sequence[str], most: int = 3) -> str:
    """`a, b and c`, or `a, b and 4 more`."""
    shown = (
        list(names) if len(names) <= most else [*names[: most - 1], f"{len(names) - most + 1} more"]
    )
    return f"{', '.join(shown[:-1])} and {shown[-1]}" if len(shown) > 1 else "".join(shown)


def _numbered_alike(first: str, second: str) -> bool:
    """A number in front may be left off, but two different ones mean two classes."""
    prefixes = filter(None, map(_NUMBER_PREFIX.match, (first, second)))
    return len({prefix[0].rstrip("._ ").lstrip("0") for prefix in prefixes}) < 2
