"""WordNet's nouns, read straight from its database files.

NLTK's reader would add a large dependency, and needs a file that Debian's package lacks.
"""

import os
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from whytree.errors import WhytreeError


class Field(IntEnum):
    """Some of the lexicographers' files, which sort all senses into broad fields."""

    TOP_LEVEL = 3
    ANIMAL = 5
    ARTEFACT = 6
    BODY = 8
    FOOD = 13
    NATURAL_OBJECT = 17
    PERSON = 18
    PLANT = 20
    SHAPE = 25
    SUBSTANCE = 27


PHYSICAL = frozenset(Field) - {Field.TOP_LEVEL}

_USUAL_PLACES = (
    "/usr/share/wordnet",
    "/usr/share/wordnet-3.0/dict",
    "/usr/local/WordNet-3.0/dict",
    "/opt/homebrew/opt/wordnet/dict",
    "~/nltk_data",
    "~/AppData/Roaming/nltk_data",
    "/usr/share/nltk_data",
    "/usr/local/share/nltk_data",
)
_INSIDE_A_PLACE = ("", "dict", "wordnet", "wordnet.zip", "corpora/wordnet", "corpora/wordnet.zip")
_MAX_FILE_BYTES = 128 * 2**20  # The largest file of WordNet 3.1 has 15 MB.


class Synset(NamedTuple):
    """One meaning of a noun. Other synsets are given by their offsets."""

    offset: int
    field: int
    name: str
    kinds: tuple[int, ...]
    """What it is a kind of. None for one particular person or place."""
    parts: tuple[int, ...]
    """What it has, and what it is made of."""


class WordNet:
    def __init__(self, folder: str | None) -> None:
        chosen = folder or os.environ.get("WNSEARCHDIR")
        nltk_data = filter(None, os.environ.get("NLTK_DATA", "").split(os.pathsep))
        places = [chosen] if chosen else [*nltk_data, *_USUAL_PLACES]
        candidates = (
            Path(place, inside).expanduser() for place in places for inside in _INSIDE_A_PLACE
        )
        found = next(filter(None, map(_database_at, candidates)), None)
        if found is None:
            cause = f"{chosen}: holds no data.noun" if chosen else "WordNet is not installed"
            raise WhytreeError(
                f"{cause}. Install WordNet (on Debian: apt install wordnet-base), or set "
                "wordnet.folder to the folder or zip file of its database."
            )
        self._folder = found

    def senses(self, lemma: str) -> list[Synset]:
        """The meanings of a noun such as `pickup_truck`, the commonest first."""
        with self._reading("index.noun"):
            fields = self._index.get(lemma.encode(errors="replace"), b"n 0").split()
            offsets = [int(offset) for offset in fields[len(fields) - int(fields[1]) :]]
        return [self.synset(offset) for offset in offsets]

    def synset(self, offset: int) -> Synset:
        with self._reading("data.noun"):
            line = self._data[offset : self._data.index(b"|", offset)]
            number, field, _, lemmas, *rest = line.decode().split()
            if int(number) != offset:
                raise ValueError(number)
            pointers = rest[2 * int(lemmas, 16) + 1 :]
            links = list(zip(pointers[::4], map(int, pointers[1::4]), strict=True))
            return Synset(
                offset,
                int(field),
                name=rest[0].replace("_", " "),
                kinds=tuple(target for sign, target in links if sign == "@"),
                parts=tuple(target for sign, target in links if sign in ("%p", "%s")),
            )

    def ancestors(self, synset: Synset) -> dict[Synset, int]:
        """The synset and all that it is a kind of, nearest first, each with its distance."""
        distances, queue = {synset: 0}, [synset]
        for current in queue:
            for kind in map(self.synset, current.kinds):
                if kind not in distances:
                    distances[kind] = distances[current] + 1
                    queue.append(kind)
        return distances

    def common_words(self) -> list[str]:
        """Adjectives and the nouns for physical things, the commonest first."""
        uses: Counter[str] = Counter()
        with self._reading("cntlist.rev"):
            for line in self._bytes_of("cntlist.rev").decode().splitlines():
                key, _, count = line.split()
                lemma, sense = key.split("%")
                part, field = map(int, sense.split(":")[:2])
                is_adjective = part in (3, 5) and field == 0 and ":cardinal:" not in sense
                if (is_adjective or field in PHYSICAL - {Field.PERSON}) and len(lemma) > 2:
                    uses[lemma.replace("_", " ")] += int(count)
        words = [word for word in uses if word.replace(" ", "").isalpha()]
        return sorted(words, key=lambda word: (-uses[word], word))

    @cached_property
    def _index(self) -> dict[bytes, bytes]:
        lines = self._bytes_of("index.noun").splitlines()
        return dict(line.partition(b" ")[::2] for line in lines if not line.startswith(b" "))

    @cached_property
    def _data(self) -> bytes:
        # Offsets count one byte for a line's end, even where a copy has been given two.
        return self._bytes_of("data.noun").replace(b"\r\n", b"\n")

    def _bytes_of(self, name: str) -> bytes:
        with (self._folder / name).open("rb") as stream:
            content: bytes = stream.read(_MAX_FILE_BYTES + 1)
        if len(content) > _MAX_FILE_BYTES:
            raise ValueError(name)
        return content

    @contextmanager
    def _reading(self, name: str) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError, LookupError, RuntimeError, zipfile.BadZipFile, zlib.error):
            raise _damaged(self._folder / name) from None


def _database_at(place: Path) -> Path | zipfile.Path | None:
    """The folder that holds the database: the place itself, or one inside it if it is a zip."""
    if os.path.isfile(place / "data.noun"):
        return place
    if not (os.path.isfile(place) and place.suffix.lower() == ".zip"):
        return None
    try:
        archive = zipfile.ZipFile(place)
    except (OSError, zipfile.BadZipFile):
        raise _damaged(place) from None
    nouns = [name for name in archive.namelist() if name.rpartition("/")[2] == "data.noun"]
    return zipfile.Path(archive, nouns[0].removesuffix("data.noun")) if nouns else None


def _damaged(path: Path | zipfile.Path) -> WhytreeError:
    return WhytreeError(f"{path}: is missing or damaged. Install WordNet again.")
