"""Turning lists of phrases into candidates, so that their order never matters."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from whytree.arrays import Floats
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


class Entry(NamedTuple):
    """One mention of a phrase in a source."""

    text: str
    label: int | None = None
    """The class that it is listed under. None opens it to all."""
    priority: float | None = None


def encoded(
    entries: Iterable[Entry], encoder: Encoder, questions: Sequence[Question] = ()
) -> Candidates:
    """Candidates from phrases that have no vectors yet. An answer need not be among `entries`."""
    entries = list(entries)
    mentioned = {folded(entry.text) for entry in entries}
    answers = (answer for question in questions for answer in question.answers)
    entries += [Entry(answer) for answer in answers if folded(answer) not in mentioned]
    candidates = _distinct(entries, _vectors([entry.text for entry in entries], encoder))
    if not questions:
        return candidates
    captions = list(dict.fromkeys(chain.from_iterable(map(all_captions, questions))))
    if any(question.about for question in questions):
        captions += thing_captions().values()
    return replace(
        candidates,
        questions=tuple(questions),
        captions=dict(zip(captions, _vectors(captions, encoder), strict=True)),
        logit_scale=logit_scale(encoder),
    )


def _vectors(texts: Sequence[str], encoder: Encoder) -> Floats:
    return text_vectors([canonical(text) for text in texts], encoder)


def candidates_from(
    source: Source, classes: Sequence[str], encoder: Encoder, name: str
) -> Candidates:
    """A source's vectors, if it has any, are used as given. `name` is what messages call it."""
    owners = [source.classes[label] if label >= 0 else None for label in source.labels]
    labels = labels_of(owners, classes, name)
    rows = [row for row, owner in enumerate(owners) if owner in labels]
    priorities = source.priorities or [None] * len(owners)
    entries = [Entry(source.texts[row], labels[owners[row]], priorities[row]) for row in rows]
    if source.vectors is None:
        candidates = encoded(entries, encoder, source.questions)
    else:  # A long list is copied once, and not twice.
        is_whole = len(rows) == len(owners)
        candidates = _distinct(entries, source.vectors if is_whole else source.vectors[rows])
    return replace(candidates, origins=(source,))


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


def labels_of(
    owners: Iterable[str | None], classes: Sequence[str], source: str
) -> dict[str | None, int | None]:
    """The label for each name that a source lists phrases under. A name left out is not used."""
    # One at a time, since a file may spell one class in two ways.
    names = sorted({owner for owner in owners if owner is not None})
    matches = zip(names, match_names(names, classes), strict=True)
    found = {name: at if at >= 0 else match_names([name], classes)[0] for name, at in matches}
    labels: dict[str | None, int | None] = {name: at for name, at in found.items() if at >= 0}
    if unknown := [name for name in names if name not in labels]:
        problem = f"{source}: the data has no class {listed([repr(name) for name in unknown])}."
        if len(set(labels.values())) == len(classes):
            warn(f"{problem} Phrases listed only there are left out.")
        else:  # They may be the classes without a list, under other names.
            warn(f"{problem} Phrases listed there are open to every class. Check the spelling.")
            labels |= dict.fromkeys(unknown)
    return labels | {None: None}


def merged(parts: Sequence[Candidates]) -> Candidates:
    """All the phrases, sorted. The first part that has a phrase gives its spelling and vector."""
    holders: dict[str, list[tuple[Candidates, int]]] = defaultdict(list)
    for part in parts:
        for row, text in enumerate(part.texts):
            holders[folded(text)].append((part, row))
    groups = [holders[key] for key in sorted(holders)]
    return pooled(groups, parts)


def pooled(
    groups: Sequence[Sequence[tuple[Candidates, int]]], parts: Sequence[Candidates]
) -> Candidates:
    """One phrase for each group of rows: the first, open wherever any of the group was."""
    texts, classes, priorities, reserves = [], {}, {}, set()
    for group in groups:
        members = [(part, part.texts[row]) for part, row in group]
        texts.append(text := members[0][1])
        limits = [part.classes.get(name, frozenset()) for part, name in members]
        if all(limits):
            classes[text] = frozenset().union(*limits)
        if all(name in part.reserves for part, name in members):
            reserves.add(text)
        if ranks := [part.priorities[name] for part, name in members if name in part.priorities]:
            priorities[text] = max(ranks)
    vectors = np.array([group[0][0].vectors[group[0][1]] for group in groups], dtype=np.float32)
    return Candidates(
        tuple(texts),
        vectors.reshape(len(texts), parts[0].vectors.shape[1]),
        classes=classes,
        priorities=priorities,
        origins=tuple(origin for part in parts for origin in part.origins),
        reserves=frozenset(reserves),
        questions=tuple(dict.fromkeys(question for part in parts for question in part.questions)),
        captions={text: vector for part in parts for text, vector in part.captions.items()},
        logit_scale=next((part for part in parts if part.questions), parts[0]).logit_scale,
    )


def _distinct(entries: Sequence[Entry], vectors: Floats) -> Candidates:
    mentions = defaultdict(list)
    for row, entry in enumerate(entries):
        mentions[folded(entry.text)].append(row)
    mentions.pop("", None)

    def preference(row: int) -> tuple[int, str, bytes]:
        text = entries[row].text
        return sum(map(str.isupper, text)), text, vectors[row].tobytes()

    chosen, classes, priorities = [], {}, {}
    for _, rows in sorted(mentions.items()):
        chosen.append(min(rows, key=preference) if len(rows) > 1 else rows[0])
        text, group = entries[chosen[-1]].text, [entries[row] for row in rows]
        labels = [entry.label for entry in group if entry.label is not None]
        if len(labels) == len(group):
            classes[text] = frozenset(labels)
        if ranks := [entry.priority for entry in group if entry.priority is not None]:
            priorities[text] = max(ranks)
    texts = tuple(entries[row].text for row in chosen)
    rows_kept = np.asarray(vectors[chosen], dtype=np.float32)
    return Candidates(texts, rows_kept, classes=classes, priorities=priorities)
