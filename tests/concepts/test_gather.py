import hashlib
import json

import numpy as np
import pytest
import toy

from whytree import ConceptFlowClassifier, WhytreeError, WhytreeWarning
from whytree.concepts.gather import gather
from whytree.concepts.random_phrases import POOL_SIZE, random_candidates, random_phrases
from whytree.encode.encoder import Encoder


@pytest.fixture
def lists(tmp_path):
    def write(content, name="lists.json"):
        (tmp_path / name).write_text(json.dumps(content))
        return str(tmp_path / name)

    return write


def test_a_phrase_is_open_to_every_class_that_lists_it(lists, listed):
    file = lists(
        {"Tabby_Cat": ["four legs", "long whiskers"], "dog": ["Four  Legs"], "*": ["hooves"]}
    )
    assert listed(file, ["tabby cat", "dog", "horse"]) == {
        "tabby cat": ["four legs", "long whiskers"],
        "dog": ["four legs"],
        "horse": [],
        "*": ["hooves"],
    }


def test_the_order_of_files_and_of_their_lines_makes_no_difference(lists, listed):
    phrases = ["Bushy Tail", "hooves", "bushy Tail", "four legs"]
    other = lists({"dog": ["hooves", "floppy ears"]}, "other.json")
    found = listed([lists({"cat": phrases, "dog": ["four legs"]}), other])
    assert found["cat"] == ["bushy Tail", "four legs", "hooves"]
    assert listed([other, lists({"dog": ["four legs"], "cat": phrases[::-1]})]) == found


def test_the_users_spelling_wins_and_frees_a_phrase_from_its_subject(lists, context):
    builtin = gather(["builtin"], context())
    found = gather(["builtin", lists(["A Bushy Tail", "Zigzag Lines"])], context())
    assert len(found) == len(builtin)
    assert "a bushy tail" in builtin.take(builtin.is_answer).texts
    assert "zigzag lines" in builtin.reserves
    assert {"A Bushy Tail", "Zigzag Lines"} <= set(
        found.take(~found.is_answer).texts
    ) - found.reserves


def test_lists_for_other_classes_are_left_out_if_every_class_has_its_own(lists, listed):
    own = {"cat": ["long whiskers"], "dog": ["floppy ears"]}
    with pytest.warns(WhytreeWarning, match="no class 'horse'.*left out"):
        assert listed(lists(own | {"horse": ["hooves"]})) == own


def test_a_list_that_may_be_misnamed_is_open_to_all(lists, listed):
    file = lists({"cat": ["long whiskers"], "hound": ["floppy ears"]})
    with pytest.warns(WhytreeWarning, match="no class 'hound'.*open to every class"):
        assert listed(file) == {"cat": ["long whiskers"], "dog": [], "*": ["floppy ears"]}


def test_an_embedding_files_vectors_are_used_as_given(toy_files, lists, monkeypatch):
    monkeypatch.chdir(toy_files)
    sources, settings = [lists(["four legs"]), "concepts.npz"], {"holdout.enabled": False}
    fitted = ConceptFlowClassifier("cbm", concepts=sources, settings=settings).fit("train.npz")
    given = np.array([toy.VECTORS[text] for text in fitted.get_feature_names_out()])
    assert len(given) == len(toy.PHRASES)
    np.testing.assert_allclose(fitted.transform(given).diagonal(), 1, atol=1e-3)
    digest = hashlib.sha256((toy_files / "concepts.npz").read_bytes()).hexdigest()
    assert fitted.to_dict()["card"]["sources"][0] == {"source": "file", "sha256": digest}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (toy.phrases()._replace(backbone="other/clip"), "with other/clip, but the images with"),
        (toy.images(1), "holds images, not phrases"),
        (toy.phrases(["fur"])._replace(vectors=np.eye(1, 8), backbone=""), "differ in length"),
    ],
)
def test_an_unsuitable_embedding_file_is_refused(content, message, tmp_path, listed):
    toy.written(tmp_path / "c.npz", content)
    with pytest.raises(WhytreeError, match=message):
        listed([tmp_path / "c.npz", "random"])


def test_an_unknown_source_gets_the_list_of_sources(listed):
    with pytest.raises(WhytreeError, match="wordnett: no such file.*builtin, conceptnet, llm"):
        listed("wordnett")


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
