"""The one way from pictures to their features: from the cache, and else through their passes."""

from collections import ChainMap
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from whytree.data.cache import VectorCache
from whytree.data.features import EMBEDDING, Features
from whytree.data.images import Fingerprint, ImageSource, UnreadableImageError, fingerprint
from whytree.encode.features.base import Computed, Pass, read_each
from whytree.encode.features.whole import WholePicture
from whytree.encode.runtimes.network import Outputs
from whytree.encode.streams import batched, usable_cores

_WINDOW = 1024
"""How many pictures are looked up in the cache at a time."""
_SAVED_TOGETHER = 16
"""On each core. At most this much work is lost to an interruption."""


class Encoded(NamedTuple):
    """A picture that has been through the encoder, now or in an earlier run."""

    fingerprint: Fingerprint
    outputs: Outputs


class Job(NamedTuple):
    """A picture, and the numbers of the passes that the cache lacks of it."""

    source: ImageSource
    passes: Sequence[int]


Outcome: TypeAlias = Encoded | UnreadableImageError
Compute: TypeAlias = Callable[[Sequence[Pass], Sequence[Job]], Computed]


def compute_here(passes: Sequence[Pass], jobs: Sequence[Job]) -> Computed:
    streams = [
        one.compute([job.source for job in jobs if number in job.passes])
        for number, one in enumerate(passes)
    ]
    for job in jobs:
        results: list[Any] = [next(streams[number]) for number in job.passes]
        failures = (one for one in results if isinstance(one, UnreadableImageError))
        yield next(failures, None) or dict(ChainMap(*results))


def stream_features(
    passes: Sequence[Pass],
    sources: Iterable[ImageSource],
    compute: Compute = compute_here,
    window: int = _WINDOW,
) -> Iterator[Outcome]:
    """Each picture's features in turn, or why it has none. `compute` gets what the cache lacks."""
    caches = {name: one.cache(name) for one in passes for name in one.names}
    for some in batched(sources, window):
        identities = list(read_each(partial(fingerprint, preparation=passes[0].preparation), some))
        pairs = zip(identities, some, strict=True)
        keyed = [(one.cache_key, source) for one, source in pairs if isinstance(one, Fingerprint)]
        results = _through_cache(keyed, passes, caches, compute)
        for identity in identities:
            if isinstance(identity, UnreadableImageError):
                yield identity
            else:
                result = next(results)
                yield Encoded(identity, result) if isinstance(result, dict) else result


def gathered(passes: Sequence[Pass], encoded: Sequence[Encoded]) -> Features:
    """Without the embedding, the vectors have no columns."""
    named = {
        name: one.stacked(name, [picture.outputs[name] for picture in encoded])
        for one in passes
        for name in one.names
    }
    return Features(named.pop(EMBEDDING, np.empty((len(encoded), 0), np.float32)), named)


def _through_cache(
    keyed: Sequence[tuple[str, ImageSource]],
    passes: Sequence[Pass],
    caches: Mapping[str, VectorCache],
    compute: Compute,
) -> Computed:
    known = {name: cache.get(key for key, _ in keyed) for name, cache in caches.items()}
    found = [{name: own[key] for name, own in known.items() if key in own} for key, _ in keyed]
    keys, jobs = [], []
    for (key, source), old in zip(keyed, found, strict=True):
        if lacking := [at for at, one in enumerate(passes) if not old.keys() >= {*one.names}]:
            keys.append(key)
            jobs.append(Job(source, lacking))
    are_small = all(isinstance(one, WholePicture) for one in passes)
    together = _SAVED_TOGETHER * usable_cores() if are_small else 1
    fresh = _saved(zip(keys, compute(passes, jobs), strict=True), caches, together)
    for old in found:
        new = {} if len(old) == len(caches) else next(fresh)
        yield new | old if isinstance(new, dict) else new


def _saved(
    computed: Iterable[tuple[str, Any]], caches: Mapping[str, VectorCache], together: int
) -> Computed:
    """Each key's outputs, as the caches hand them out once they have them."""
    for batch in batched(computed, together):
        read = {key: one for key, one in batch if isinstance(one, dict)}
        kept = {
            name: cache.keep({key: one[name] for key, one in read.items() if name in one})
            for name, cache in caches.items()
        }
        for key, one in batch:
            yield {name: kept[name][key] for name in one} if isinstance(one, dict) else one
