import hashlib
import json

import numpy as np
import pytest
import toy

from whytree import ConceptFlowClassifier, WhytreeError, WhytreeWarning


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


def test_the_users_spelling_wins_and_frees_a_phrase_from_its_subject(
    lists, listed, embeddings, pictures_of
):
    def answers(written):
        return {answer for question in written["questions"] for answer in question["answers"]}

    data = embeddings(["fox", "horse"], pictures_of("fox", "horse"))
    builtin = listed("builtin", data=data)
    found = listed(["builtin", lists(["A Bushy Tail", "Zigzag Lines"])], data=data)
    assert answers(builtin) - answers(found) == {"a bushy tail"}
    # The vocabulary keeps "zigzag lines" for classes that no question is about.
    assert (builtin.get("*"), found["*"]) == (None, ["A Bushy Tail", "Zigzag Lines"])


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


def test_an_unsuitable_embedding_file_is_refused(phrase_file, toy_files, listed):
    with pytest.raises(WhytreeError, match="with other/clip, but the images with"):
        listed(phrase_file(["fur"], np.eye(1, toy.WIDTH), backbone="other/clip"))
    with pytest.raises(WhytreeError, match="holds images, not phrases"):
        listed(toy_files / "train.npz")
    with pytest.raises(WhytreeError, match="differ in length: .*phrases.npz has 8"):
        listed([phrase_file(["fur"], np.eye(1, 8), backbone=""), "random"])


def test_an_unknown_source_gets_the_list_of_sources(listed):
    with pytest.raises(WhytreeError, match="wordnett: no such file.*builtin, conceptnet, llm"):
        listed("wordnett")


def test_random_phrases_are_distinct_and_of_one_to_five_words_also_past_the_shipped_ones(listed):
    phrases = listed("random", settings={"random.count": 6103})["*"]
    assert len(phrases) == 6103
    assert {len(phrase.split()) for phrase in phrases} == {1, 2, 3, 4, 5}


def test_fewer_random_phrases_are_among_more_with_the_same_seed(listed):
    def drawn(count, seed):
        return set(listed("random", settings={"random.count": count, "seed": seed})["*"])

    assert drawn(50, seed=3) < drawn(100, seed=3)
    assert len(drawn(50, seed=3) & drawn(50, seed=4)) < 10


def test_the_shipped_random_vectors_are_the_encoders_own(toy_files, encoded):
    settings = {"random.count": 3, "holdout.enabled": False}
    fitted = ConceptFlowClassifier("cbm", concepts="random", settings=settings)
    phrases = fitted.fit(toy_files / "train.npz").get_feature_names_out()
    assert fitted.transform(encoded(*phrases)).diagonal().min() > 0.999
