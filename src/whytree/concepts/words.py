"""English words: splitting a phrase into them, their singulars and plurals, and plainness."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from whytree.arrays import Ints
from whytree.names import folded, readable

# Chinese and Japanese have no spaces, so each of their signs counts as a word.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+")
_ARTICLE = re.compile(r"^(an?|the)\s+", re.IGNORECASE)
_LIST_MARKER = re.compile(r"^\s*([-*+\u2022\u2013]|\(?\d{1,4}[.)])\s+")

_IRREGULAR = {
    "cactus": "cacti",
    "child": "children",
    "foot": "feet",
    "fungus": "fungi",
    "goose": "geese",
    "larva": "larvae",
    "louse": "lice",
    "mouse": "mice",
    "ox": "oxen",
    "person": "people",
    "tooth": "teeth",
}
_ENDINGS = (
    (r"(s|x|z|ch|sh|o)$", r"\1es", r"(s|x|z|ch|sh|o)es$", r"\1"),
    (r"([^aeiou])y$", r"\1ies", r"([^aeiou])ies$", r"\1y"),
    (r"(l|ea|oa|oo|ar)f$", r"\1ves", r"(l|ea|oa|oo|ar)ves$", r"\1f"),
    (r"ife$", "ives", r"ives$", "ife"),
    (r"man$", "men", r"men$", "man"),
    (r"([^s])$", r"\1s", r"([^s])s$", r"\1"),
)
# Without its last letters each is another word: shorts are not "short", nor glasses "glass".
_PLURAL_ONLY = re.compile(
    "boxers|briefs|chaps|flats|glasses|goods|greens|news|overalls|pants|shades|shorts|slacks|"
    "spectacles|tights|trunks|woods"
)
_COLOUR = re.compile(
    r"\b(?:(black)|(white|whitish)|(gr[ae]y)|(silvery?)|(gold|golden)|(brown)|(beige|tan)|"
    r"(red|reddish)|(orange)|(yellow)|(green)|(blue|bluish)|(purple|violet)|(pink))(?:ish)?\b"
)


def words_of(text: str) -> tuple[str, ...]:
    """The words of a phrase in lower case, without punctuation."""
    return tuple(_WORD.findall(folded(text)))


def without_article(text: str) -> str:
    """`a sea animal` becomes `sea animal`."""
    return _ARTICLE.sub("", text)


def without_list_marker(line: str) -> str:
    """An item of a list without its bullet or number."""
    return _LIST_MARKER.sub("", line)


def colours_in(text: str) -> int:
    """A bit for each basic colour that the phrase names."""
    return sum({1 << (match.lastindex or 0) for match in _COLOUR.finditer(text.lower())})


def plurals(word: str) -> list[str]:
    """What the plural of a word may be."""
    regular = [re.sub(one, many, word) for one, many, _, _ in _ENDINGS if re.search(one, word)]
    return [_IRREGULAR[word], *regular] if word in _IRREGULAR else regular


def singulars(word: str) -> list[str]:
    """What a word may be the plural of. Some guesses are no words, and so match nothing."""
    if _PLURAL_ONLY.fullmatch(word):
        return []
    regular = [re.sub(many, one, word) for _, _, many, one in _ENDINGS if re.search(many, word)]
    return [one for one, many in _IRREGULAR.items() if many == word] + regular[::-1]


def dictionary_forms(name: str) -> Iterator[list[str]]:
    """How a dictionary may list a class: the whole name, then ever shorter endings of it.

    Each step gives several spellings, with words joined by underscores.
    """
    words = [word for word in words_of(readable(name).replace("'", "")) if not word.isdigit()]
    for start in range(len(words)):
        *first, last = words[start:]
        if len(last) < 2:
            return
        spellings = []
        for ending in (last, *(one for one in singulars(last) if len(one) > 2)):
            plain = "_".join((*first, ending))
            spellings += [plain, plain.replace("_", "-", 1), plain.replace("_", "")]
        yield list(dict.fromkeys(spellings))


def plainest_first(texts: Sequence[str]) -> Ints:
    """An order that depends on the phrases alone: fewest words, fewest letters, the alphabet."""
    keys = [(len(text.split()), len(text), text) for text in texts]
    return np.array(sorted(range(len(texts)), key=keys.__getitem__), dtype=np.intp)
