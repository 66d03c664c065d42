"""Candidates from every source that the user named."""

import hashlib
import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from whytree.arrays import Floats
from whytree.concepts.builtin import builtin_source
from whytree.concepts.candidates import Candidates
from whytree.concepts.conceptnet import conceptnet_source
from whytree.concepts.files.reading import read_concept_file
from whytree.concepts.llm.traits import llm_source
from whytree.concepts.merging import Titled, merged
from whytree.concepts.random_phrases import random_candidates
from whytree.concepts.wordnet import wordnet_bank, wordnet_source
from whytree.data.embeddings import is_embedding_file, read_phrase_embeddings
from whytree.data.image_set import ImageSet
from whytree.data.question import answers_in
from whytree.encode.encoder import Encoder, same_backbone
from whytree.errors import WhytreeError
from whytree.model.sources import FILE, TYPED, Source
from whytree.model.tree import Tree
from whytree.names import folded
from whytree.settings import HELD, NOT_FILES, Settings

_NAMED = ("builtin", "wordnet", "wordnet-bank", "conceptnet", "random", "llm")
"""Any other source is a file. Where two give one phrase, the earlier one here spells it."""
_NOT_KEPT = ("builtin", "random")
"""A model need not keep what these gave, since every whytree has them."""


def gather_candidates(
    names: Sequence[str],
    images: ImageSet,
    encoder: Encoder,
    settings: Settings,
    *,
    centroids: Floats | None = None,
    tree: Tree | None = None,
    held: Sequence[Source] = (),
    offline: bool = False,
) -> Candidates:
    """The phrases of all the sources, merged and sorted, with a record of where they came from.

    The classes' `centroids` tell `wordnet` which sense of a name is meant, and a named `tree` tells
    `llm` their parents and siblings. `held` are the lists that a model kept, or that were given in
    memory. `offline` uses saved replies only, for settings that come from a model file.
    """
    if not names:
        raise WhytreeError("No source of concepts is given. Name a file, or `builtin`.")
    flat = Tree.flat(len(images.classes))
    makers: dict[str, Callable[[], Source]] = {
        "builtin": builtin_source,
        "wordnet": lambda: wordnet_source(images.classes, centroids, encoder, settings.wordnet),
        "wordnet-bank": lambda: wordnet_bank(settings.wordnet),
        "conceptnet": lambda: conceptnet_source(images.classes, settings, offline),
        "random": lambda: _random_source(settings, encoder),
        "llm": lambda: llm_source(images, tree or flat, settings, offline),
    }
    # Files come first: a mistake in one then shows before a server is paid, and the user's own
    # spellings and vectors win.
    sources = _own_sources(names, held, images.classes, encoder)
    kept = {source.name: source for source in held if source.is_kept}
    for name in (name for name in _NAMED if name in names):
        source = kept.get(name) or makers[name]()
        sources.append((name, replace(source, name=name, sha256=_digest(source))))
    found = merged(sources, images.classes, encoder)
    origins = (Source(s.name, s.sha256) if s.name in _NOT_KEPT else s for s in found.origins)
    return replace(found, origins=tuple(origins))


def file_digest(path: Path) -> str:
    try:
        with path.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()
    except OSError as error:
        raise WhytreeError(f"{path}: cannot be read ({error.strerror}). Check it.") from None


def _own_sources(
    names: Sequence[str], held: Sequence[Source], classes: Sequence[str], encoder: Encoder
) -> list[Titled]:
    """The user's files, the lists that are held in their place, and the app's questions."""
    paths = {_existing_file(name) for name in names if name not in NOT_FILES}
    files = [(str(path), _read_file(path, classes, encoder)) for path in sorted(paths)]
    files.sort(key=lambda file: (file[1].vectors is None, file[1].sha256))
    if HELD in names:
        lists = [source for source in held if source.name == FILE]
        if not (lists and all(source.is_kept for source in lists)):
            raise WhytreeError("The model does not hold its list. Give it again with --concepts.")
        files += [("The concepts", source) for source in lists]
    return files + [("The questions", source) for source in held if source.name == TYPED]


def _existing_file(name: str) -> Path:
    path = Path(os.path.abspath(os.path.expanduser(name)))
    if not os.path.isfile(path):
        cause = "is not a file" if os.path.exists(path) else "no such file"
        raise WhytreeError(
            f"{name}: {cause}. A source of concepts is a text, CSV, JSON, YAML or embedding "
            f"file, or one of: {', '.join(sorted(_NAMED))}."
        )
    return path


def _read_file(path: Path, classes: Sequence[str], encoder: Encoder) -> Source:
    digest = file_digest(path)
    if not is_embedding_file(path):
        return replace(read_concept_file(path, classes), sha256=digest)
    file = read_phrase_embeddings(path)
    if file.backbone and not same_backbone(file.backbone, encoder.name):
        raise WhytreeError(
            f"{path}: was encoded with {file.backbone}, but the images with {encoder.name}. "
            "Give the phrases as text, or encode them again with "
            f"`whytree embed --texts FILE --backbone {encoder.name}`."
        )
    labels = file.labels.astype(np.int32)
    return Source(FILE, digest, file.texts, labels, file.classes, vectors=file.vectors)


def _random_source(settings: Settings, encoder: Encoder) -> Source:
    drawn = random_candidates(settings.random.count, settings.seed, encoder)
    return Source.of(((text, None) for text in drawn.texts), vectors=drawn.vectors)


def _digest(source: Source) -> str:
    """Of its distinct phrases, each with the fewest capitals. Stored models are checked by it."""
    texts = sorted(source.texts, key=lambda text: (sum(map(str.isupper, text)), text), reverse=True)
    spellings = {folded(text): text for text in (*answers_in(source.questions), *texts)}
    lines = "\n".join(sorted(spellings.values()))
    return hashlib.sha256(lines.encode(errors="replace")).hexdigest()
