"""Names of any script in a figure. Matplotlib shapes and orders letters, but looks for no font."""

import logging
import re
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from warnings import catch_warnings, filterwarnings

from matplotlib import font_manager, patheffects
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

from whytree.errors import warn

_LEFT_TO_RIGHT = "\N{LEFT-TO-RIGHT MARK}"
# A line's start, and our own figures and colons, which a right-to-left name would carry off.
_OUR_TURN = re.compile(r"^|(?=: | \(?[<>]?\d+%| [-+−]\d)")
# As text in a PDF, the mark shifts its neighbours, and an OpenType font is embedded as TrueType.
_OUTLINES: list[patheffects.AbstractPathEffect] = [patheffects.Normal()]
_CJK = {"CJK", "HIRAGANA", "KATAKANA", "HANGUL", "IDEOGRAPHIC", "FULLWIDTH", "HALFWIDTH"}


def letters_that_fit(text: str, latin_letters: int) -> int:
    """How many of this text's letters take the room of so many Latin ones."""
    wide = sum(unicodedata.east_asian_width(letter) in "WF" for letter in text)
    return latin_letters * len(text) // (len(text) + wide) if wide else latin_letters


@contextmanager
def any_script(figure: Figure, output: Path) -> Iterator[None]:
    """Save a finished figure inside this, so that each text has its direction and its fonts."""
    lacking: set[str] = set()
    texts = []
    for text in figure.findobj(Text):
        words = text.get_text()
        if any(unicodedata.bidirectional(letter) in ("R", "AL") for letter in words):
            text.set(text=_OUR_TURN.sub(_LEFT_TO_RIGHT, words), path_effects=_OUTLINES)
        font = font_manager.get_font(font_manager.findfont(text.get_fontproperties()))
        if absent := set(words) - _letters_in(font, set(words)):
            lacking |= absent
            texts.append(text)
    families, lacking = _families_for(lacking) if lacking else ([], lacking)
    for text in texts:
        text.set(family=[*text.get_fontfamily(), *families], style="normal", path_effects=_OUTLINES)

    log = logging.getLogger(font_manager.__name__)  # It reports each font that has no bold.
    level = log.level
    log.setLevel(logging.ERROR)
    try:
        with catch_warnings():
            filterwarnings("ignore", "Glyph .* missing from font")
            yield
    finally:
        log.setLevel(level)
    if lacking:
        letter = min(lacking, key=lambda one: (not one.isalpha(), one))
        warn(f"{output}: no font here has “{letter}”. Install {_font_for(letter)}, and draw again.")


def _letters_in(font: FT2Font, letters: set[str]) -> set[str]:
    return {letter for letter in letters if font.get_char_index(ord(letter))}


def _families_for(letters: set[str]) -> tuple[list[str], set[str]]:
    """A few families that have these letters between them, and the letters that none has."""
    offered = {name: _letters_in(font, letters) for name, font in _installed_fonts()}
    region = "JP" if {"HIRAGANA", "KATAKANA"} & set(map(_script, letters)) else "SC"

    def rank(name: str) -> tuple[int, bool, bool, str]:
        """The fullest come first, so that a word is seldom split between two fonts."""
        return -len(offered[name]), "Sans" not in name, not name.endswith(region), name

    families = []
    for name in sorted(offered, key=rank):
        if offered[name] & letters:
            families.append(name)
            letters = letters - offered[name]
    return families, letters


def _installed_fonts() -> Iterator[tuple[str, FT2Font]]:
    """Each family's name and regular face. Matplotlib's own list misses fonts installed since."""
    manager = font_manager.fontManager
    for path in set(font_manager.findSystemFonts()) - {entry.fname for entry in manager.ttflist}:
        with suppress(OSError, RuntimeError):  # A font that it cannot draw, such as one of bitmaps.
            manager.addfont(path)
    upright = (entry for entry in manager.ttflist if entry.style == "normal")
    by_weight = sorted(upright, key=lambda entry: -abs(int(entry.weight) - 400))
    for name, entry in {entry.name: entry for entry in by_weight}.items():
        # A "last resort" font has a box for every letter.
        if "lastresort" not in name.lower().replace(" ", "") and Path(entry.fname).exists():
            yield name, FT2Font(entry.fname, face_index=entry.index)


def _script(letter: str) -> str:
    return re.split("[ -]", unicodedata.name(letter, ""))[0]


def _font_for(letter: str) -> str:
    script = _script(letter)
    if script in _CJK:
        return "Noto Sans CJK (fonts-noto-cjk on Debian)"
    if script and letter.isalpha():
        return f"Noto Sans {script.title()} (fonts-noto-core on Debian)"
    return "Symbola (fonts-symbola on Debian)"
