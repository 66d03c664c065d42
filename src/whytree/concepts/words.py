"""English words: splitting a phrase into them, and their singulars and plurals."""

import re

from whytree.names import folded

# Chinese and Japanese have no spaces, so each of their signs counts as a word.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+")
_ARTICLE = re.compile(r"^(an?|the)\s+", re.IGNORECASE)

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
_PLURAL_ONLY = frozenset(
    "boxers briefs chaps flats glasses goods greens news overalls pants shades shorts slacks "
    "spectacles tights trunks woods".split()
)


def words_of(text: str) -> tuple[str, ...]:
    """The words of a phrase in lower case, without punctuation."""
    return tuple(_WORD.findall(folded(text)))


def without_article(text: str) -> str:
    """`a sea animal` becomes `sea animal`."""
    return _ARTICLE.sub("", text)


def plurals(word: str) -> list[str]:
    """What the plural of a word may be."""
    regular = [re.sub(one, many, word) for one, many, _, _ in _ENDINGS if re.search(one, word)]
    return [_IRREGULAR[word], *regular] if word in _IRREGULAR else regular


def singulars(word: str) -> list[str]:
    """What a word may be the plural of. Some guesses are no words, and so match nothing."""
    if word in _PLURAL_ONLY:
        return []
    regular = [re.sub(many, one, word) for _, _, many, one in _ENDINGS if re.search(many, word)]
    return [one for one, many in _IRREGULAR.items() if many == word] + regular[::-1]
