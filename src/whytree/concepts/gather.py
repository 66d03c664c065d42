"""Candidates from every source that the user named."""

import hashlib
import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from whytree.concepts.builtin import builtin_candidates
from whytree.concepts.candidates import Candidates
from whytree.concepts.conceptnet import conceptnet_source
from whytree.concepts.context import SourceContext
from whytree.concepts.llm.traits import llm_source
from whytree.concepts.merging import candidates_from, merged, source_of
from whytree.concepts.random_phrases import random_candidates
from whytree.concepts.wordnet import wordnet_bank, wordnet_source
from whytree.data.concept_files import read_concept_file, read_questions
from whytree.data.embeddings import is_embedding_file, read_embeddings
from whytree.encode.encoder import same_backbone
from whytree.errors import WhytreeError
from whytree.limits import MAX_CONCEPTS
from whytree.model.sources import FILE, TYPED, Source
from whytree.names import listed
from whytree.settings import HELD, NOT_FILES

_NAMED = ("builtin", "wordnet", "wordnet-bank", "conceptnet", "random", "llm")
"""Any other source is a file. Where two give one phrase, the earlier one here spells it."""
_LISTS: dict[str, Callable[[SourceContext], Source]] = {
    "wordnet": wordnet_source,
    "wordnet-bank": wordnet_bank,
    "conceptnet": conceptnet_source,
    "llm": llm_source,
}
"""A model keeps what these gave. It need not keep the others, since every whytree has them."""


def gather(sources: Sequence[str], context: SourceContext) -> Candidates:
    """The phrases of all the sources, merged and sorted, with a record of where they came from."""
    if not sources:
        raise WhytreeError("No source of concepts is given. Name a file, or `builtin`.")
    # Files come first: a mistake in one then shows before a server is paid, and the user's own
    # spellings and vectors win.
    paths = {_existing_file(source) for source in sources if source not in NOT_FILES}
    files = [(_read_file(path, context), str(path)) for path in paths]
    files.sort(key=lambda file: (file[0].vectors is None, file[0].sha256, file[1]))
    if HELD in sources:
        held = [one for one in context.held if one.name == FILE]
        if not (held and all(one.is_kept for one in held)):
            raise WhytreeError("The model does not hold its list. Give it again with --concepts.")
        files += [(one, "The concepts") for one in held]
    files += [(one, "The questions") for one in context.held if one.name == TYPED]
    parts = [candidates_from(one, context.classes, context.encoder, name) for one, name in files]
    own_phrases = [text for part in parts for text in part.texts]
    named = [name for name in _NAMED if name in sources]
    for name in named:
        part = _named(name, context)
        # A phrase of the user's must not be lost to a question that is on another subject.
        parts.append(replace(part, questions=part.without(own_phrases).tidied().questions))
    _check_parts(parts, [name for _, name in files] + named)
    return merged(parts)


def _named(name: str, context: SourceContext) -> Candidates:
    if held := next((one for one in context.held if one.name == name and one.is_kept), None):
        return candidates_from(held, context.classes, context.encoder, name)
    source = _LISTS[name](context) if name in _LISTS else Source(name, "")
    if name == "builtin":
        part = builtin_candidates(context.encoder)
    elif name == "random":
        part = random_candidates(
            context.settings.random.count, context.settings.seed, context.encoder
        )
    else:
        part = candidates_from(source, context.classes, context.encoder, name)
    digest = hashlib.sha256("\n".join(sorted(part.texts)).encode(errors="replace")).hexdigest()
    return replace(part, origins=(replace(source, name=name, sha256=digest),))


def _existing_file(source: str) -> Path:
    path = Path(os.path.abspath(os.path.expanduser(source)))
    if not os.path.isfile(path):
        cause = "is not a file" if os.path.exists(path) else "no such file"
        raise WhytreeError(
            f"{source}: {cause}. A source of concepts is a text, CSV, JSON, YAML or embedding "
            f"file, or one of: {', '.join(sorted(_NAMED))}."
        )
    return path


def _read_file(path: Path, context: SourceContext) -> Source:
    digest = file_digest(path)
    if not is_embedding_file(path):
        source = source_of(read_concept_file(path, context.classes))
        return replace(source, sha256=digest, questions=tuple(read_questions(path)))
    embeddings = read_embeddings(path)
    if embeddings.backbone and not same_backbone(embeddings.backbone, context.encoder.name):
        raise WhytreeError(
            f"{path}: was encoded with {embeddings.backbone}, but the images with "
            f"{context.encoder.name}. Give the phrases as text, or encode them again with "
            f"`whytree embed --texts FILE --backbone {context.encoder.name}`."
        )
    if embeddings.kind != "texts":
        raise WhytreeError(
            f"{path}: holds images, not phrases. Encode phrases with `whytree embed --texts`."
        )
    vectors, labels, classes, texts, *_ = embeddings
    return Source(FILE, digest, texts, labels.astype(np.int32), classes, vectors=vectors)


def file_digest(path: Path) -> str:
    try:
        with path.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()
    except OSError as error:
        raise WhytreeError(f"{path}: cannot be read ({error.strerror}). Check it.") from None


def _check_parts(parts: Sequence[Candidates], names: Sequence[str]) -> None:
    widths = {part.vectors.shape[1]: name for part, name in zip(parts, names, strict=True)}
    if len(widths) > 1:
        sizes = ", ".join(f"{source} has {width}" for width, source in widths.items())
        raise WhytreeError(f"The concepts' vectors differ in length: {sizes}. Use one encoder.")
    total = sum(map(len, parts))
    if not total:
        sources = listed(names)
        raise WhytreeError(f"No concepts for these classes come from {sources}. Add `builtin`.")
    if total > MAX_CONCEPTS:
        raise WhytreeError(
            f"The sources hold {total:,} phrases, past the limit of {MAX_CONCEPTS:,}. Use fewer."
        )
