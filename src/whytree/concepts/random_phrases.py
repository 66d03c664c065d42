"""Phrases of one to five random dictionary words: the control that means nothing."""

import random
from math import ceil
from pathlib import Path

from whytree.concepts.candidates import Candidates
from whytree.concepts.shipped import text_vectors
from whytree.encode.encoder import Encoder

POOL_SIZE = 6100  # enough to match the built-in vocabulary, phrase for phrase
SHIPPED = Path(__file__).with_name("random_vectors.npz")

_DICTIONARY = Path(__file__).with_name("dictionary.txt")
_MOST_WORDS = 5


def random_candidates(count: int, seed: int, encoder: Encoder) -> Candidates:
    """Distinct phrases with their vectors. With one seed, a smaller count starts a larger one.

    As in the paper, the phrases are fixed and the seed draws from them. It uses up one pool
    before it turns to the next, so that every seed finds the same vectors ready.
    """
    phrases, draw = pooled_phrases(ceil(count / POOL_SIZE)), random.Random(seed).random
    places = sorted(range(len(phrases)), key=lambda place: (place // POOL_SIZE, draw()))
    texts = tuple(phrases[place] for place in places[:count])
    return Candidates(texts, text_vectors(texts, encoder, SHIPPED))


def pooled_phrases(pools: int = 1) -> list[str]:
    """The phrases of the first few pools."""
    lines = _DICTIONARY.read_text(encoding="utf-8").splitlines()
    words = [word for line in lines if not line.startswith("#") for word in line.split()]
    draw = random.Random(0).random  # the one method whose numbers Python promises not to change
    phrases: dict[str, None] = {}
    while len(phrases) < pools * POOL_SIZE:
        length = 1 + int(draw() * _MOST_WORDS)
        phrases[" ".join(words[int(draw() * len(words))] for _ in range(length))] = None
    return list(phrases)
