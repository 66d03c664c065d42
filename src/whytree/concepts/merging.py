"""Turning sources into candidates, so that the order of their phrases never matters."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, zip_longest
from typing import NamedTuple, TypeAlias

import numpy as np

from whytree.arrays import Floats
from whytree.concepts.builtin import BUILTIN
from whytree.concepts.candidates import Candidates
from whytree.concepts.captions import all_captions
from whytree.concepts.groups import thing_captions
from whytree.concepts.shipped import logit_scale, text_vectors
from whytree.data.question import Question, answers_in, citing_only
from whytree.encode.encoder import Encoder
from whytree.errors import WhytreeError, warn
from whytree.limits import MAX_CONCEPTS
from whytree.model.sources import FILE, TYPED, Source
from whytree.names import folded, listed, match_names

Titled: TypeAlias = tuple[str, Source]
"""A source, and what messages call it."""


class _Mention(NamedTuple):
    """One phrase, as one source has it."""

    source: int
    text: str
    label: int = -1
    """The class that it is listed under. With -1 it is open to all."""
    priority: float | None = None
    vector: Floats | None = None
    is_reserve: bool = False

    def precedence(self) -> tuple[int, int, str, bytes]:
        """Of a phrase's mentions, the least gives its spelling and its vector."""
        vector = b"" if self.vector is None else self.vector.tobytes()
        return self.source, sum(map(str.isupper, self.text)), self.text, vector


def merged(sources: Sequence[Titled], classes: Sequence[str], encoder: Encoder) -> Candidates:
    """Each phrase once, sorted, and open to every class that any source lists it under."""
    by_phrase = defaultdict(list)
    for number, (title, source) in enumerate(sources):
        for mention in _mentions(number, source, _labels(source, classes, title)):
            by_phrase[folded(mention.text)].append(mention)
    groups = [by_phrase[key] for key in sorted(by_phrase) if key]
    titles = [title for title, _ in sources]
    if not groups:
        raise WhytreeError(
            f"No concepts for these classes come from {listed(titles)}. Add `builtin`."
        )
    if len(groups) > MAX_CONCEPTS:
        raise WhytreeError(
            f"The sources hold {len(groups):,} phrases, past the limit of {MAX_CONCEPTS:,}. "
            "Use fewer."
        )
    chosen = [min(group, key=_Mention.precedence) for group in groups]
    listings, priorities, reserves = {}, {}, set()
    for first, group in zip(chosen, groups, strict=True):
        if -1 not in (labels := frozenset(one.label for one in group)):
            listings[first.text] = labels
        if ranks := [one.priority for one in group if one.priority is not None]:
            priorities[first.text] = max(ranks)
        if all(one.is_reserve for one in group):
            reserves.add(first.text)

    # A phrase of the user's must not be lost to a question that is on another subject.
    is_own = [source.name in (FILE, TYPED) for _, source in sources]
    not_own = [one.text for one in chosen if not is_own[one.source]]
    questions = chain.from_iterable(
        source.questions if own else citing_only(not_own, source.questions)
        for (_, source), own in zip(sources, is_own, strict=True)
    )
    captions = _captions([question for _, source in sources for question in source.questions])
    return Candidates(
        tuple(one.text for one in chosen),
        _vectors(chosen, titles, encoder),
        listings,
        priorities,
        origins=tuple(source for _, source in sources),
        reserves=frozenset(reserves),
        questions=tuple(dict.fromkeys(questions)),
        captions=dict(zip(captions, _encoded(captions, encoder), strict=True)),
        logit_scale=logit_scale(encoder) if captions else Candidates.logit_scale,
    )


def _mentions(number: int, source: Source, labels: dict[int, int]) -> Iterator[_Mention]:
    """The source's rows, and then the answers that have none."""
    vectors = () if source.vectors is None else source.vectors
    rows = zip_longest(source.texts, source.labels.tolist(), source.priorities, vectors)
    unlisted = {folded(answer): answer for answer in answers_in(source.questions)}
    for text, label, priority, vector in rows:
        if label in labels:
            unlisted.pop(folded(text), None)
            yield _Mention(number, text, labels[label], priority, vector, source.name == BUILTIN)
    yield from (_Mention(number, answer) for answer in unlisted.values())


def _labels(source: Source, classes: Sequence[str], title: str) -> dict[int, int]:
    """From a source's labels to the data's. The phrases of one that is missing are not used."""
    used = sorted(set(source.labels.tolist()) - {-1})
    names = [source.classes[label] for label in used]
    # Tried alone too, since a file may spell one class in two ways.
    matches = zip(names, match_names(names, classes), strict=True)
    found = [at if at >= 0 else match_names([name], classes)[0] for name, at in matches]
    labels = dict(zip(used, found, strict=True))
    if unknown := [repr(name) for name, at in zip(names, found, strict=True) if at < 0]:
        problem = f"{title}: the data has no class {listed(unknown)}."
        if len(set(found) - {-1}) == len(classes):
            warn(f"{problem} Phrases listed only there are left out.")
            labels = {label: at for label, at in labels.items() if at >= 0}
        else:  # They may be the classes without a list, under other names.
            warn(f"{problem} Phrases listed there are open to every class. Check the spelling.")
    return labels | {-1: -1}


def _vectors(mentions: Sequence[_Mention], titles: Sequence[str], encoder: Encoder) -> Floats:
    """A source's own vectors are used as given, and the other phrases are encoded."""
    encoded = iter(_encoded([one.text for one in mentions if one.vector is None], encoder))
    rows = [next(encoded) if one.vector is None else one.vector for one in mentions]
    widths = {len(row): titles[one.source] for row, one in zip(rows, mentions, strict=True)}
    if len(widths) > 1:
        sizes = ", ".join(f"{title} has {width}" for width, title in widths.items())
        raise WhytreeError(f"The concepts' vectors differ in length: {sizes}. Use one encoder.")
    return np.array(rows, dtype=np.float32)


def _captions(questions: Sequence[Question]) -> list[str]:
    """All that the questions are scored with."""
    captions = [caption for question in questions for caption in all_captions(question)]
    if any(question.about for question in questions):
        captions += thing_captions().values()
    return list(dict.fromkeys(captions))


def _encoded(texts: Sequence[str], encoder: Encoder) -> list[Floats]:
    """With no texts the encoder is not needed, and may be one that reads none."""
    return list(text_vectors(texts, encoder)) if texts else []
