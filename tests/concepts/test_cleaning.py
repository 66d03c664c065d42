import json
import re

import numpy as np
import pytest

from whytree import WhytreeError, WhytreeWarning


@pytest.fixture
def cleaned(listed, embeddings, phrase_file):
    """What is left of phrases on a circle. A cosine of 0.9 is an angle of 25.8 degrees."""

    def clean(degrees, classes=("cat", "dog"), owners=None, **cleaning):
        angles = np.radians(list(degrees.values()))
        file = phrase_file(degrees, np.column_stack([np.cos(angles), np.sin(angles)]), owners, "")
        cleaning = {"class_names": True, "similarity": 0.9} | cleaning
        return listed(
            file, settings={"cleaning": cleaning}, data=embeddings(classes, np.eye(2), "")
        )

    return clean


@pytest.mark.filterwarnings("ignore:.*phrases name a class")
@pytest.mark.parametrize(
    ("name", "naming", "innocent"),
    [
        ("cat", ["Cat", "two cats", "a cat's paw", "cat-like eyes"], ["cattle", "delicate fur"]),
        ("dogs", ["dog collar"], ["dogwood"]),
        ("bus", ["red buses"], ["bushy tail"]),
        ("cap", ["caps"], ["capes"]),
        ("butterfly", ["butterflies"], ["fly"]),
        ("wolves", ["wolf pack"], []),
        ("mouse", ["small mice"], ["mousetrap"]),
        ("women", ["a woman"], ["man"]),
        ("001.Pickup_Truck", ["old pickup trucks"], ["truck bed"]),
        ("t-shirt", ["T shirts", "plain tshirt"], ["shirt collar"]),
        ("shorts", ["denim shorts"], ["short sleeves"]),
        ("red", ["red wings"], ["tapered wings", "reddish wings"]),
        ("a", ["A"], ["a long tail"]),
        ("1", ["1"], ["1 horn"]),
        ("no", ["no"], ["no visible cracks"]),
        ("c++", [], ["c shaped handle"]),
        ("???", [], ["anything", "the"]),
        ("caf\u00e9", ["cafe\u0301 table"], ["cafeteria"]),
        ("猫", ["猫の耳"], ["犬の耳"]),
    ],
)
def test_class_names_count_as_whole_words_in_either_number(name, naming, innocent, cleaned):
    kept = cleaned(dict.fromkeys([*naming, *innocent, "zip"], 0), [name, "emu"], similarity=None)
    assert set(kept["*"]) == {*innocent, "zip"}


def test_an_allowed_name_is_removed_only_where_it_stands_alone(cleaned):
    kept = cleaned({"red": 0, "red wings": 90, "fur": 180}, ["Red", "cat"], allowed_names=["red"])
    assert kept == {"*": ["fur", "red wings"]}


def test_losing_most_phrases_warns_and_losing_all_is_an_error(cleaned):
    with pytest.warns(WhytreeWarning, match="2 of the 3 phrases name a class"):
        cleaned({"cat": 0, "cats": 90, "fur": 180})
    with pytest.raises(WhytreeError, match="No concept survives.*cleaning.class_names=false"):
        cleaned({"cat": 0})
    assert cleaned({"cat": 0}, class_names=False) == {"*": ["cat"]}


def test_the_plainer_phrase_survives_and_is_open_wherever_either_was(cleaned):
    phrases = {"very soft fur": 20, "fur": 0, "a lot of soft fur": 40, "a big beak": 99, "beak": 90}
    # "a lot of soft fur" is close only to a phrase that is gone.
    assert cleaned(phrases, owners=["cat", "dog", None, None, "dog"]) == {
        "cat": ["fur"],
        "dog": ["fur"],
        "*": ["a lot of soft fur", "beak"],
    }
    assert len(cleaned(phrases, similarity=None)["*"]) == 5


def test_phrases_of_different_colours_are_no_duplicates(cleaned):
    phrases = {"blue throat": 0, "white throat": 5, "bluish throat": 10}
    assert cleaned(phrases) == {"*": ["blue throat", "white throat"]}
    assert cleaned(phrases, keep_colours=False) == {"*": ["blue throat"]}


@pytest.mark.parametrize("count", [60, 700])
def test_a_list_of_any_length_and_order_follows_the_plain_greedy_rule(
    count, cli, embeddings, phrase_file, tmp_path
):
    random = np.random.default_rng(count)
    vectors = random.normal(size=(count, 5))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    texts, kept, stand_ins = np.array([f"phrase {row:03}" for row in range(count)]), [], {}
    for row in range(count):
        cosines = vectors[kept] @ vectors[row]
        if (cosines > 0.9).any():
            stand_ins[texts[row]] = texts[kept[cosines.argmax()]]
        else:
            kept.append(row)

    order = random.permutation(count)
    file, data = (
        phrase_file(texts[order], vectors[order], None, ""),
        embeddings("ab", np.eye(2, 5), ""),
    )
    printed = cli("concepts", data, "--source", file, "-o", tmp_path / "out.json").out
    assert dict(re.findall("Removed '(.*)': it is too like '(.*)'", printed)) == stand_ins != {}
    assert json.loads((tmp_path / "out.json").read_text()) == {"*": texts[kept].tolist()}
