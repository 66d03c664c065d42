"""Warn about labels that will mislead: look-alike class names, and repeated images."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from whytree.data.embeddings import Embeddings
from whytree.errors import warn
from whytree.names import listed, match_key


class _Sighting(NamedTuple):
    split: str
    label: str | None
    name: str


def warn_about_similar_names(classes: Iterable[str], where: object) -> None:
    """Warn about classes that differ only in case, spacing or a number in front."""
    spellings = defaultdict(list)
    for name in sorted(set(classes)):
        spellings[match_key(name)].append(name)
    for names in spellings.values():
        if len(names) > 1:
            warn(
                f"{where}: {listed([repr(name) for name in names])} are kept as separate classes. "
                "If they are one class, spell it one way."
            )


def warn_about_repeats(splits: Mapping[str, Embeddings]) -> None:
    """Warn about an image that is in two classes, or in two splits, going by its vector."""
    sightings: dict[int, list[_Sighting]] = defaultdict(list)
    for split, images in splits.items():
        classes = (*images.classes, None)
        for vector, label, name in zip(images.vectors, images.labels, images.names, strict=True):
            sightings[hash(vector.tobytes())].append(_Sighting(split, classes[label], name))
    repeats = [group for group in sightings.values() if len(group) > 1]
    _warn(repeats, "label", "in more than one class", "Keep each in its right class only.")
    _warn(repeats, "split", "in more than one split", "That flatters accuracy; remove the copies.")


def _warn(repeats: list[list[_Sighting]], field: str, problem: str, advice: str) -> None:
    pairs = []
    for group in repeats:
        names = {getattr(seen, field): seen.name for seen in reversed(group)}
        names.pop(None, None)
        if len(names) > 1:
            pairs.append(" = ".join(sorted(names.values())[:2]))
    if pairs:
        subject = "1 image is" if len(pairs) == 1 else f"{len(pairs)} images are"
        warn(f"{subject} {problem}: {listed(pairs)}. {advice}")
