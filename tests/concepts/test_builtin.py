import re
from collections import Counter

import numpy as np
import pytest

from whytree.concepts.builtin import (
    builtin_candidates,
    builtin_questions,
    shipped_texts,
    subject_things,
)
from whytree.concepts.groups import thing_captions
from whytree.concepts.shipped import SHIPPED, ship, text_vectors
from whytree.concepts.words import without_article
from whytree.encode.encoder import Encoder
from whytree.names import match_key
from whytree.settings.encoder import EncoderSettings


class Watched(Encoder):
    """The real encoder, which notes what it is asked for."""

    def __init__(self, **settings):
        super().__init__(EncoderSettings(**settings))
        self.asked = []

    def encode_texts(self, texts):
        self.asked += texts
        return Encoder().encode_texts(texts)


@pytest.fixture(scope="module")
def candidates():
    return builtin_candidates(Encoder())


def test_every_phrase_is_short_and_plain(candidates):
    plain = re.compile(r"[\w'-]+( [\w'-]+){0,6}")
    assert [text for text in candidates.texts if not plain.fullmatch(text)] == []


def test_no_phrase_stands_twice_in_any_spelling(candidates):
    answers = [answer for question in builtin_questions() for answer in question.answers]
    keys = (match_key(without_article(text)) for text in (*answers, *candidates.reserves))
    assert [key for key, count in Counter(keys).items() if count > 1] == []


def test_every_subject_covers_things_that_can_be_recognised():
    assert {one.about for one in builtin_questions()} - {None} == subject_things().keys()
    assert frozenset().union(*subject_things().values()) - thing_captions().keys() == set()


def test_the_shipped_vectors_are_current():
    """If this fails, run `make vocabulary`."""
    with np.load(SHIPPED) as file:
        assert set(file["texts"].tolist()) == shipped_texts() | set(
            map(Encoder().spelling, shipped_texts())
        )
        assert str(file["revision"]) == Encoder().checkpoint.revision


def test_the_shipped_vectors_are_the_default_encoders():
    texts = sorted(shipped_texts())[::900]
    cosines = (text_vectors(texts, Encoder()) * Encoder().encode_texts(texts)).sum(axis=1)
    assert cosines.min() > 0.998


def test_the_default_encoder_has_nothing_to_encode():
    encoder = Watched()
    builtin_candidates(encoder)
    assert encoder.asked == []


def test_only_a_text_that_is_not_shipped_is_encoded():
    encoder = Watched()
    texts = ["a hooked beak", "a zeppelin made of cheese", "fur"]
    vectors = text_vectors(texts, encoder)
    assert encoder.asked == ["a zeppelin made of cheese"]
    assert (vectors @ Encoder().encode_texts(texts).T).diagonal().min() > 0.998


@pytest.mark.parametrize("settings", [{"backbone": "someone/another"}, {"revision": "0" * 40}])
def test_another_encoder_or_revision_gets_no_shipped_vectors(settings):
    encoder = Watched(**settings)
    text_vectors(["a hooked beak", "fur"], encoder)
    assert encoder.asked == ["a hooked beak", "fur"]


def test_remaking_the_file_encodes_new_texts_and_drops_old_ones(tmp_path):
    path = tmp_path / "vectors.npz"
    ship(["a hooked beak", "fur"], Encoder(), path)
    encoder = Watched()
    ship(["fur", "a zeppelin made of cheese"], encoder, path)
    assert encoder.asked == ["a zeppelin made of cheese"]
    text_vectors(["a hooked beak", "fur", "a zeppelin made of cheese"], encoder, path)
    assert encoder.asked[1:] == ["a hooked beak"]
