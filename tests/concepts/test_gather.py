import hashlib
import json

import numpy as np
import pytest
import toy

from whytree import WhytreeError, WhytreeWarning
from whytree.concepts.gather import gather
from whytree.concepts.merging import candidates_from, source_of
from whytree.concepts.random_phrases import POOL_SIZE, random_candidates, random_phrases
from whytree.encode.encoder import Encoder


@pytest.fixture
def lists(tmp_path):
    def write(content, name="lists.json"):
        (tmp_path / name).write_text(json.dumps(content))
        return str(tmp_path / name)

    return write


def test_a_phrase_is_open_to_every_class_that_lists_it(lists, context):
    file = lists(
        {"Tabby_Cat": ["four legs", "long whiskers"], "dog": ["Four  Legs"], "*": ["hooves"]}
    )
    found = gather([file], context(["tabby cat", "dog", "horse"]))
    assert found.texts == ("four legs", "hooves", "long whiskers")
    assert found.classes == {"four legs": {0, 1}, "long whiskers": {0}}
    assert found.open_to([2]).tolist() == [False, True, False]


def test_the_order_of_files_and_of_their_lines_makes_no_difference(lists, context):
    phrases = ["Bushy Tail", "hooves", "bushy Tail", "four legs"]
    other = lists({"dog": ["Hooves", "floppy ears"]}, "other.json")
    one = gather([lists({"cat": phrases, "dog": ["four legs"]}), other], context())
    assert (
        gather([other, lists({"cat": phrases, "dog": ["four legs"]})], context()).texts == one.texts
    )
    two = gather([other, lists({"dog": ["four legs"], "cat": phrases[::-1]})], context())
    assert (one.texts, one.classes) == (two.texts, two.classes)
    np.testing.assert_array_equal(one.vectors, two.vectors)


def test_the_users_spelling_wins_and_frees_a_phrase_from_its_subject(lists, context):
    builtin = gather(["builtin"], context())
    found = gather(["builtin", lists(["A Bushy Tail", "Zigzag Lines"])], context())
    assert len(found) == len(builtin)
    assert "a bushy tail" in builtin.take(builtin.is_answer).texts
    assert "zigzag lines" in builtin.reserves
    assert {"A Bushy Tail", "Zigzag Lines"} <= set(
        found.take(~found.is_answer).texts
    ) - found.reserves


def test_lists_for_other_classes_are_left_out_if_every_class_has_its_own(lists, context):
    file = lists({"cat": ["long whiskers"], "dog": ["floppy ears"], "horse": ["hooves"]})
    with pytest.warns(WhytreeWarning, match="no class 'horse'.*left out"):
        assert gather([file], context()).texts == ("floppy ears", "long whiskers")


def test_a_list_that_may_be_misnamed_is_open_to_all(lists, context):
    file = lists({"cat": ["long whiskers"], "hound": ["floppy ears"]})
    with pytest.warns(WhytreeWarning, match="no class 'hound'.*open to every class"):
        found = gather([file], context())
    assert found.open_to([1]).tolist() == [True, False]


def test_an_embedding_files_vectors_are_used_as_given(toy_files, lists, context, monkeypatch):
    monkeypatch.chdir(toy_files)
    found = gather([lists(["four legs"]), "concepts.npz"], context())
    given = [toy.VECTORS[text] for text in found.texts]
    np.testing.assert_allclose(found.vectors, given, atol=1e-3)
    path = toy_files / "concepts.npz"
    digest = hashlib.sha256(path.read_bytes()).hexdigest()
    assert (found.origins[0].name, found.origins[0].sha256) == ("file", digest)


def test_phrases_in_memory_match_their_classes_by_name():
    mentions = [("fur", "dog"), ("beak", "swan"), ("fur", "cat"), ("wheels", None)]
    source = source_of(mentions, vectors=np.eye(4))
    found = candidates_from(source, ["cat", "dog", "swan"], Encoder(), "phrases")
    assert found.texts == ("beak", "fur", "wheels")
    assert found.classes == {"beak": {2}, "fur": {0, 1}}


@pytest.mark.parametrize(
    ("embeddings", "message"),
    [
        (toy.phrases()._replace(backbone="other/clip"), "with other/clip, but the images with"),
        (toy.images(1), "holds images, not phrases"),
        (toy.phrases(["fur"])._replace(vectors=np.eye(1, 8), backbone=""), "differ in length"),
    ],
)
def test_an_unsuitable_embedding_file_is_refused(embeddings, message, tmp_path, context):
    toy.written(tmp_path / "c.npz", embeddings)
    with pytest.raises(WhytreeError, match=message):
        gather([str(tmp_path / "c.npz"), "random"], context())


def test_an_unknown_source_gets_the_list_of_sources(context):
    with pytest.raises(WhytreeError, match="wordnett: no such file.*builtin, conceptnet, llm"):
        gather(["wordnett"], context())


def test_random_phrases_are_distinct_and_of_one_to_five_words():
    phrases = random_phrases(2 * POOL_SIZE + 1, seed=0)
    assert len(set(phrases)) == 2 * POOL_SIZE + 1
    assert {len(phrase.split()) for phrase in phrases} == {1, 2, 3, 4, 5}


def test_fewer_random_phrases_are_the_start_of_more():
    assert random_phrases(50, seed=3) == random_phrases(POOL_SIZE + 50, seed=3)[:50]
    assert len(set(random_phrases(50, seed=3)) & set(random_phrases(50, seed=4))) < 10


def test_the_shipped_random_vectors_are_the_encoders_own(real_encoder, monkeypatch):
    with monkeypatch.context() as patched:
        patched.delattr(Encoder, "encode_texts")
        shipped = random_candidates(POOL_SIZE, 7, Encoder())
    cosines = np.sum(shipped.vectors[:3] * real_encoder.encode_texts(shipped.texts[:3]), axis=1)
    assert cosines.min() > 0.999
