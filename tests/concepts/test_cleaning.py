import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from whytree import WhytreeError, WhytreeWarning
from whytree.arrays import unit_rows
from whytree.concepts import cleaning
from whytree.concepts.candidates import Candidates
from whytree.concepts.cleaning import ClassNames, clean
from whytree.settings.sources import CleaningSettings


def at_angles(degrees, **fields):
    """Phrases on a circle. A cosine of 0.9 is an angle of 25.8 degrees."""
    angles = np.radians(list(degrees.values()))
    vectors = unit_rows(np.column_stack([np.cos(angles), np.sin(angles)]))
    return Candidates(tuple(degrees), vectors, **fields)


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
def test_class_names_count_as_whole_words_in_either_number(name, naming, innocent):
    names = ClassNames([name])
    assert [phrase for phrase in naming + innocent if names.named_in(phrase) == name] == naming


def test_an_allowed_name_is_removed_only_where_it_stands_alone():
    phrases = at_angles({"red": 0, "red wings": 90, "fur": 180})
    kept, _ = clean(phrases, ["Red", "cat"], CleaningSettings(allowed_names=("red",)))
    assert kept.texts == ("red wings", "fur")


def test_losing_most_phrases_warns_and_losing_all_is_an_error():
    with pytest.warns(WhytreeWarning, match="2 of the 3 phrases name a class"):
        clean(at_angles({"cat": 0, "cats": 90, "fur": 180}), ["cat"], CleaningSettings())
    with pytest.raises(WhytreeError, match="No concept survives.*cleaning.class_names=false"):
        clean(at_angles({"cat": 0}), ["cat"], CleaningSettings())
    assert len(clean(at_angles({"cat": 0}), ["cat"], CleaningSettings(class_names=False))[0]) == 1


def test_the_plainer_phrase_survives_and_inherits():
    phrases = at_angles(
        {"very soft fur": 20, "fur": 0, "a lot of soft fur": 40, "a hard beak": 100, "beak": 90},
        classes={"very soft fur": {0}, "fur": {1}, "beak": {1}},
        priorities={"very soft fur": 3.0, "fur": 1.0},
    )
    kept, removals = clean(phrases, ["cat", "dog"], CleaningSettings())
    # "a lot of soft fur" is close only to a phrase that is gone.
    assert kept.texts == ("fur", "a lot of soft fur", "beak")
    assert kept.classes == {"fur": {0, 1}}
    assert kept.priorities == {"fur": 3.0}
    assert [(removal.text, removal.why) for removal in removals] == [
        ("very soft fur", "is too like 'fur' (cosine 0.94)"),
        ("a hard beak", "is too like 'beak' (cosine 0.98)"),
    ]
    assert len(clean(phrases, [], CleaningSettings(), near_duplicates=False)[0]) == 5
    assert len(clean(phrases, [], CleaningSettings(similarity=None))[0]) == 5


def test_phrases_of_different_colours_are_no_duplicates():
    phrases = at_angles({"blue throat": 0, "white throat": 5, "bluish throat": 10})
    assert clean(phrases, [], CleaningSettings())[0].texts == ("blue throat", "white throat")
    assert clean(phrases, [], CleaningSettings(keep_colours=False))[0].texts == ("blue throat",)


@given(seed=st.integers(0, 1000), count=st.integers(0, 60), block=st.integers(1, 16))
def test_blocks_agree_with_the_plain_greedy_rule_in_any_order(seed, count, block):
    random = np.random.default_rng(seed)
    vectors = unit_rows(random.normal(size=(count, 3)))
    texts = tuple(f"phrase {row:02}" for row in range(count))
    kept, stand_ins = [], {}
    for row in range(count):
        cosines = vectors[kept] @ vectors[row]
        if (cosines > 0.9).any():
            stand_ins[texts[row]] = texts[kept[cosines.argmax()]]
        else:
            kept.append(row)

    shuffled = Candidates(texts, vectors).take(random.permutation(count))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cleaning, "_BLOCK", block)
        survivors, removals = clean(shuffled, [], CleaningSettings())
    assert sorted(survivors.texts) == [texts[row] for row in kept]
    assert {removal.text: removal.match for removal in removals} == stand_ins
