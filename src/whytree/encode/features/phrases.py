"""The embeddings of phrases, through the cache."""

import hashlib
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from whytree.arrays import Floats, unit_rows
from whytree.data.cache import VectorCache
from whytree.data.features import EMBEDDING
from whytree.encode.checkpoints.tokenizer import Tokenizer, canonical
from whytree.encode.networks.texts import text_graph
from whytree.encode.runtimes.runner import Runner
from whytree.encode.streams import batched, with_progress
from whytree.errors import warn

_SAVED_TOGETHER = 64
_CUT = "cut:"
"""Before a phrase's key, it names an empty entry that lets the phrase be warned about again."""


class PhraseEncoder:
    def __init__(self, runner: Runner) -> None:
        self._runner, self._cache = runner, VectorCache(runner.cache_file("texts"))

    def encode(self, texts: Sequence[str]) -> Floats:
        keys = [hashlib.sha256(canonical(text).encode()).hexdigest() for text in texts]
        by_key = dict(zip(keys, texts, strict=True))
        known = self._cache.get([*keys, *(_CUT + key for key in keys)])
        if missing := {key: canonical(text) for key, text in by_key.items() if key not in known}:
            cut = (key for key, phrase in missing.items() if self._tokenizer.cuts(phrase))
            known |= self._cache.keep({_CUT + key: np.empty(0) for key in cut})
            ids = map(self._tokenizer, missing.values())
            results = self._runner.stream(["texts"], text_graph, ids)
            results = with_progress("Encoding phrases", results, len(missing))
            for some in batched(zip(missing, results, strict=True), _SAVED_TOGETHER):
                known |= self._cache.keep({key: unit_rows(one[EMBEDDING]) for key, one in some})
        for text in (text for key, text in by_key.items() if _CUT + key in known):
            shown = text if len(text) <= 60 else f"{text[:60]}..."
            warn(f"The phrase {shown!r} is too long for the encoder, which read its start.")
        vectors = np.array([known[key] for key in keys], np.float32)
        return vectors.reshape(-1, self._runner.checkpoint.width)

    @cached_property
    def _tokenizer(self) -> Tokenizer:
        return Tokenizer(self._runner.checkpoint)
