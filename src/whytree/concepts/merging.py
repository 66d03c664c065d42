"""Turning lists of phrases into candidates, so that their order never matters."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain, zip_longest
from typing import Any, NamedTuple

import numpy as np

from whytree.concepts.candidates import Candidates
from whytree.concepts.captions import all_captions
from whytree.concepts.groups import thing_captions
from whytree.concepts.shipped import logit_scale, text_vectors
from whytree.data.question import Question
from whytree.encode.encoder import Encoder
from whytree.encode.tokens import canonical
from whytree.errors import warn
from whytree.model.sources import FILE, Source
from whytree.names import folded, listed, match_names


class Mention(NamedTuple):
    """One phrase, as one list has it."""

    text: str
    labels: frozenset[int] = frozenset()
    """The classes that it is listed under. With none it is open to all."""
    priority: float | None = None
    vector: Any = None
    is_reserve: bool = False


def source_of(
    mentions: Iterable[tuple[str, str | None]], name: str = FILE, **fields: Any
) -> Source:
    """From phrases, each with the class that it is listed under, if any."""
    pairs = list(mentions)
    classes = tuple(sorted({owner for _, owner in pairs if owner is not None}))
    index: dict[str | None, int] = {owner: label for label, owner in enumerate(classes)}
    labels = np.array([index.get(owner, -1) for _, owner in pairs], dtype=np.int32)
    digest = hashlib.sha256(repr((pairs, fields.get("questions"))).encode()).hexdigest()
    return Source(name, digest, tuple(text for text, _ in pairs), labels, classes, **fields)


def candidates_from(
    source: Source, classes: Sequence[str], encoder: Encoder, name: str
) -> Candidates:
    """A source's vectors, if it has any, are used as given. `name` is what messages call it."""
    owners = [source.classes[label] if label >= 0 else None for label in source.labels]
    labels = _labels_of(owners, classes, name)
    vectors = np.zeros((0, 0)) if source.vectors is None else source.vectors
    rows = zip_longest(source.texts, owners, source.priorities, vectors)
    mentions = [Mention(text, labels[own], rank, v) for text, own, rank, v in rows if own in labels]
    whole = Candidates((), vectors)
    if source.vectors is None:
        known = {folded(mention.text) for mention in mentions}
        answers = (answer for question in source.questions for answer in question.answers)
        mentions += [Mention(answer) for answer in answers if folded(answer) not in known]
        whole = _encoded([mention.text for mention in mentions], source.questions, encoder)
        mentions = [m._replace(vector=v) for m, v in zip(mentions, whole.vectors, strict=True)]
    groups = [sorted(one, key=_plainness) if len(one) > 1 else one for one in _by_phrase(mentions)]
    return pooled(groups, replace(whole, origins=(source,)))


def merged(parts: Sequence[Candidates]) -> Candidates:
    """All the phrases, sorted. The first part that has a phrase gives its spelling and vector."""
    whole = replace(
        next((part for part in parts if part.questions), parts[0]),
        origins=tuple(origin for part in parts for origin in part.origins),
        questions=tuple(dict.fromkeys(question for part in parts for question in part.questions)),
        captions={text: vector for part in parts for text, vector in part.captions.items()},
    )
    return pooled(_by_phrase(chain.from_iterable(map(mentions_in, parts))), whole)


def mentions_in(part: Candidates) -> list[Mention]:
    return [
        Mention(t, part.classes.get(t, frozenset()), part.priorities.get(t), v, t in part.reserves)
        for t, v in zip(part.texts, part.vectors, strict=True)
    ]


def pooled(groups: Sequence[Sequence[Mention]], whole: Candidates) -> Candidates:
    """`whole` with one phrase for each group: the first, open wherever any of the group was."""
    texts, classes, priorities, reserves = [], {}, {}, set()
    for group in groups:
        texts.append(text := group[0].text)
        if all(one.labels for one in group):
            classes[text] = frozenset().union(*(one.labels for one in group))
        if all(one.is_reserve for one in group):
            reserves.add(text)
        if ranks := [one.priority for one in group if one.priority is not None]:
            priorities[text] = max(ranks)
    vectors = np.array([group[0].vector for group in groups], dtype=np.float32)
    vectors = vectors.reshape(len(texts), whole.vectors.shape[1])
    return replace(
        whole,
        texts=tuple(texts),
        vectors=vectors,
        classes=classes,
        priorities=priorities,
        reserves=frozenset(reserves),
    )


def _by_phrase(mentions: Iterable[Mention]) -> list[list[Mention]]:
    groups = defaultdict(list)
    for mention in mentions:
        groups[folded(mention.text)].append(mention)
    return [groups[key] for key in sorted(groups) if key]


def _plainness(mention: Mention) -> tuple[int, str, bytes]:
    return sum(map(str.isupper, mention.text)), mention.text, mention.vector.tobytes()


def _encoded(texts: Sequence[str], questions: tuple[Question, ...], encoder: Encoder) -> Candidates:
    """The texts as they come, with all that is needed to score the questions."""
    captions = list(dict.fromkeys(chain.from_iterable(map(all_captions, questions))))
    if any(question.about for question in questions):
        captions += thing_captions().values()
    plain = Candidates(tuple(texts), text_vectors(list(map(canonical, texts)), encoder))
    if not questions:
        return plain
    vectors = dict(
        zip(captions, text_vectors(list(map(canonical, captions)), encoder), strict=True)
    )
    return replace(plain, questions=questions, captions=vectors, logit_scale=logit_scale(encoder))


def _labels_of(
    owners: Iterable[str | None], classes: Sequence[str], source: str
) -> dict[str | None, frozenset[int]]:
    """The label for each name that a source lists phrases under. A name left out is not used."""
    # One at a time, since a file may spell one class in two ways.
    names = sorted({owner for owner in owners if owner is not None})
    matches = zip(names, match_names(names, classes), strict=True)
    found = {name: at if at >= 0 else match_names([name], classes)[0] for name, at in matches}
    open_to_all: list[str | None] = [None]
    if unknown := [name for name in names if found[name] < 0]:
        problem = f"{source}: the data has no class {listed([repr(name) for name in unknown])}."
        if len(set(found.values()) - {-1}) == len(classes):
            warn(f"{problem} Phrases listed only there are left out.")
        else:  # They may be the classes without a list, under other names.
            warn(f"{problem} Phrases listed there are open to every class. Check the spelling.")
            open_to_all += unknown
    labels = dict.fromkeys(open_to_all, frozenset[int]())
    return labels | {name: frozenset([at]) for name, at in found.items() if at >= 0}
