"""The embeddings of phrases, through the cache."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from whytree.arrays import Floats, unit_rows
from whytree.data.features import EMBEDDING
from whytree.encode.cache import VectorCache, vectors_file
from whytree.encode.checkpoints.checkpoint import Checkpoint
from whytree.encode.checkpoints.tokenizer import Tokenizer, canonical
from whytree.encode.networks.texts import text_graph
from whytree.encode.runtimes.choice import Runtime
from whytree.encode.runtimes.loading import LoadedNetworks, load_network
from whytree.encode.runtimes.network import Network, stream_through
from whytree.encode.streams import batched, with_progress
from whytree.errors import warn

_SAVED_TOGETHER = 64
_CUT = "cut:"
"""Before a phrase's key, it names an empty entry that lets the phrase be warned about again."""


@dataclass
class PhraseEncoder:
    checkpoint: Checkpoint
    runtime: Runtime
    networks: LoadedNetworks
    uses_cache: bool

    def encode(self, texts: Sequence[str]) -> Floats:
        keys = [hashlib.sha256(canonical(text).encode()).hexdigest() for text in texts]
        by_key = dict(zip(keys, texts, strict=True))
        known = self._cache.get([*keys, *(_CUT + key for key in keys)])
        if missing := {key: canonical(text) for key, text in by_key.items() if key not in known}:
            cut = (key for key, phrase in missing.items() if self._tokenizer.cuts(phrase))
            known |= self._cache.keep({_CUT + key: np.empty(0) for key in cut})
            network = partial(self.networks.giving, ["texts"], self._load)
            results = stream_through(network, map(self._tokenizer, missing.values()))
            results = with_progress("Encoding phrases", results, len(missing))
            for some in batched(zip(missing, results, strict=True), _SAVED_TOGETHER):
                known |= self._cache.keep({key: unit_rows(one[EMBEDDING]) for key, one in some})
        for text in (text for key, text in by_key.items() if _CUT + key in known):
            shown = text if len(text) <= 60 else f"{text[:60]}..."
            warn(f"The phrase {shown!r} is too long for the encoder, which read its start.")
        return np.array([known[key] for key in keys], np.float32).reshape(-1, self.checkpoint.width)

    @cached_property
    def _tokenizer(self) -> Tokenizer:
        return Tokenizer(self.checkpoint)

    @cached_property
    def _cache(self) -> VectorCache:
        identity = {"revision": self.checkpoint.revision, **self.runtime.identity()}
        path = vectors_file(f"{self.checkpoint.label}-texts", identity)
        return VectorCache(path if self.uses_cache else None)

    def _load(self) -> Network:
        with self.checkpoint.reading():
            return load_network(partial(text_graph, self.checkpoint), self.runtime)
