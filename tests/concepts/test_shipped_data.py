"""The vocabulary's files and vectors. No command shows them whole, so they are read directly."""

import re
import runpy
from collections import Counter
from pathlib import Path

import numpy as np

from whytree.concepts.builtin import builtin_source, subject_things
from whytree.concepts.groups import group_members, thing_captions
from whytree.concepts.shipped import SHIPPED, text_vectors
from whytree.encode.encoder import Encoder
from whytree.settings.encoder import EncoderSettings

SCRIPT = runpy.run_path(str(Path(__file__).parents[2] / "scripts" / "build_vectors.py"))


def test_every_phrase_is_short_and_plain_and_stands_once_in_any_spelling():
    source = builtin_source()
    phrases = [*source.texts, *(answer for one in source.questions for answer in one.answers)]
    assert [text for text in phrases if not re.fullmatch(r"[\w'-]+( [\w'-]+){0,6}", text)] == []
    keys = Counter(re.sub(r"^(an?|the) |[-' ]", "", text.lower()) for text in phrases)
    assert [key for key, count in keys.items() if count > 1] == []


def test_every_subject_covers_things_that_can_be_recognised():
    assert {one.about for one in builtin_source().questions} - {None} == subject_things().keys()
    assert frozenset().union(*subject_things().values()) - thing_captions().keys() == set()
    assert group_members().keys().isdisjoint(thing_captions())


def test_the_shipped_vectors_are_current(shipped):
    """If this fails, run `make vocabulary`."""
    encoder, texts = Encoder(), sorted(SCRIPT["vocabulary_texts"]())
    assert shipped.keys() == {*texts, *map(encoder.spelling, texts)}
    with np.load(SHIPPED) as file:
        assert str(file["revision"]) == encoder.checkpoint.revision
    cosines = text_vectors(texts[::900], encoder) @ encoder.encode_texts(texts[::900]).T
    assert cosines.diagonal().min() > 0.998


def test_another_revision_of_the_encoder_gets_no_shipped_vectors():
    encoder = Encoder(EncoderSettings(revision="0" * 40))
    encoder.encode_texts = lambda texts: f"encoded {texts}"
    assert text_vectors(["fur"], encoder) == "encoded ['fur']"


def test_remaking_the_file_encodes_new_texts_and_drops_old_ones(shipped, encoded, tmp_path):
    SCRIPT["ship"](["fur", "a zeppelin of cheese"], SHIPPED, tmp_path / "new.npz")
    with np.load(tmp_path / "new.npz") as file:
        assert file["texts"].tolist() == ["a zeppelin of cheese", "fur"]
        new, old = file["vectors"]
    assert new @ encoded("a zeppelin of cheese")[0] > 0.998
    np.testing.assert_allclose(old, shipped["fur"], atol=1e-4)
