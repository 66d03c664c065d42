import re
from collections import Counter

import numpy as np
import pytest

from whytree.arrays import unit_rows
from whytree.concepts.builtin import (
    builtin_candidates,
    builtin_phrases,
    shipped_texts,
    subject_captions,
)
from whytree.concepts.shipped import SHIPPED, ship, text_vectors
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


def test_there_are_thousands_of_short_plain_phrases(candidates):
    assert len(candidates) >= 5500
    plain = re.compile(r"[\w'-]+( [\w'-]+){0,4}", re.ASCII)
    assert [text for text in candidates.texts if not plain.fullmatch(text)] == []


def test_no_phrase_repeats_in_a_file_or_in_another_spelling(candidates):
    for keys in [map(match_key, candidates.texts), *builtin_phrases().values()]:
        assert [key for key, count in Counter(keys).items() if count > 1] == []


def test_no_two_phrases_are_the_same_to_the_encoder(candidates):
    meanings = unit_rows(candidates.vectors - candidates.vectors.mean(axis=0))
    close = np.argwhere(np.triu(meanings @ meanings.T > 0.9, k=1))
    assert [(candidates.texts[a], candidates.texts[b]) for a, b in close] == []


def test_every_subject_but_the_general_ones_says_what_it_covers():
    specific = {name for name in builtin_phrases() if not name.startswith("general-")}
    assert subject_captions().keys() == specific


def test_phrases_know_their_subjects(candidates):
    assert candidates.subjects["hooked beak"] == {"birds"}
    assert candidates.subjects["fur"] == {"mammals", "cats-and-dogs"}
    assert "watermark" in candidates.texts
    assert "watermark" not in candidates.subjects
    assert candidates.subject_prompts["birds"].shape == (len(subject_captions()["birds"]), 768)


def test_the_shipped_vectors_are_current():
    """If this fails, run `make vocabulary`."""
    with np.load(SHIPPED) as file:
        assert set(file["texts"].tolist()) == shipped_texts()
        assert str(file["revision"]) == Encoder().checkpoint.revision


def test_the_shipped_vectors_are_the_default_encoders():
    texts = sorted(shipped_texts())[::400]
    cosines = (text_vectors(texts, Encoder()) * Encoder().encode_texts(texts)).sum(axis=1)
    assert cosines.min() > 0.998


def test_the_default_encoder_has_nothing_to_encode():
    encoder = Watched()
    builtin_candidates(encoder)
    assert encoder.asked == []


def test_only_a_text_that_is_not_shipped_is_encoded():
    encoder = Watched()
    texts = ["hooked beak", "a zeppelin made of cheese", "fur"]
    vectors = text_vectors(texts, encoder)
    assert encoder.asked == ["a zeppelin made of cheese"]
    assert (vectors @ Encoder().encode_texts(texts).T).diagonal().min() > 0.998


@pytest.mark.parametrize("settings", [{"backbone": "someone/another"}, {"revision": "0" * 40}])
def test_another_encoder_or_revision_gets_no_shipped_vectors(settings):
    encoder = Watched(**settings)
    text_vectors(["hooked beak", "fur"], encoder)
    assert encoder.asked == ["hooked beak", "fur"]


def test_remaking_the_file_encodes_new_texts_and_drops_old_ones(tmp_path):
    path = tmp_path / "vectors.npz"
    ship(["hooked beak", "fur"], Encoder(), path)
    encoder = Watched()
    ship(["fur", "a zeppelin made of cheese"], encoder, path)
    assert encoder.asked == ["a zeppelin made of cheese"]
    text_vectors(["hooked beak", "fur", "a zeppelin made of cheese"], encoder, path)
    assert encoder.asked[1:] == ["hooked beak"]
