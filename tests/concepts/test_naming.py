import re
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pictures import scene

from whytree import ConceptFlowClassifier, WhytreeWarning


@pytest.fixture
def names(node_names, pictures_of):
    return lambda nested, things, classes=None: node_names(
        nested, classes or things, pictures_of(*things)
    )


def test_a_node_takes_the_narrowest_noun_that_covers_it(names):
    things = ["eagle", "owl", "duck", "swan"]
    assert names([[0, 1], [2, 3]], things) == ("birds", "birds of prey", "waterfowl")


def test_two_nouns_may_cover_a_node_between_them(names):
    things = ["sandal", "boot", "sneaker", "hat", "cap", "scarf"]
    assert names([[0, 1, 2, 3, 4], 5], things)[1] == "footwear and headwear"


def test_one_class_that_does_not_fit_rules_a_noun_out(names):
    things = ["eagle", "owl", "hawk", "teapot", "sandal", "pizza"]
    assert names([[0, 1, 2, 3, 4], 5], things) == ("all classes", "eagle, owl and 3 more")


def test_a_noun_that_also_fits_a_sibling_is_not_taken(names):
    things = ["sandal", "boot", "sneaker"]
    assert names([[0, 1], 2], things) == ("footwear", "sandal and boot")
    assert names([[0, 1], 2, 3], [*things, "pizza"])[1] == "sandal and boot"


def test_pictures_count_for_more_than_a_class_name(names):
    assert names([[0, 1], 2], ["sandal", "boot", "pizza"], ["eagle", "n042", "x"])[1] == "footwear"


@pytest.mark.parametrize(
    ("either", "other", "name", "noun"),
    [
        (("cat", "dog"), "poodle", "Guide_Dogs", "dogs"),
        (("cat", "dog"), "poodle", "dog-like cat", "pets"),
        (("butterfly", "parrot"), "beetle", "butterfly", "insects"),
        (("butterfly", "parrot"), "beetle", "butterflies", "insects"),
    ],
)
def test_a_class_name_settles_pictures_that_could_be_either(
    either, other, name, noun, node_names, pictures_of
):
    pictures = np.vstack([pictures_of(*either).mean(axis=0), pictures_of(other, "pizza")])
    assert node_names([[0, 1], 2], [name, "b", "c"], pictures)[1] == noun


def test_a_noun_that_is_a_class_name_is_passed_over(names):
    found = names([[0, 1], 2], ["sandal", "boot", "pizza"], ["Footwear", "boot", "pizza"])
    assert found[1] == "clothes and accessories"


def test_given_names_stay_and_are_not_repeated(names):
    found = names({"waterfowl": [{"hunters": [0, 1]}, [2, 3]]}, ["eagle", "owl", "duck", "swan"])
    assert set(found) == {"waterfowl", "hunters", "water birds"}


def test_a_noun_covers_the_things_of_the_groups_inside_it(names):
    assert names([[0, 1], 2], ["owl", "duck", "dog"])[:2] == ("animals", "birds")


def test_without_an_encoder_nodes_are_lists_led_by_their_largest_branches(node_names):
    classes = ["hat", "01_long_dress", "gown", "coat", "jacket", "cape", "shoe"]
    centroids = np.eye(7)
    centroids[4, 3:6] = 1
    assert set(node_names([[0, [1, 2], [3, 4, 5]], 6], classes, centroids, backbone="")) == {
        "all classes",
        "jacket, long dress and 4 more",
        "long dress and gown",
        "coat, jacket and cape",
    }


def test_vectors_of_another_width_get_plain_names(node_names):
    assert node_names([[0, 1], 2], "abc", np.eye(3, 100)) == ("all classes", "a and b")


def test_an_encoder_whose_text_side_cannot_be_loaded_costs_only_the_nouns(tiny_encoder, tmp_path):
    broken = shutil.copytree(tiny_encoder, tmp_path / "encoder")
    (broken / "spiece.model").write_text("damaged")
    classifier = ConceptFlowClassifier("nbdt", backbone=broken, settings={"encoder.cache": False})
    with pytest.warns(WhytreeWarning, match="named by lists"):
        classifier.fit([scene(0), scene(1)], ["a", "b"])
    assert classifier.to_dict()["nodes"][0]["name"] == "all classes"


AWKWARD = ["a", "A", "1.a", "2.a", "b", "a and a", "a and b", "All_Classes", "all classes (2)"]


@given(st.lists(st.sampled_from(AWKWARD), min_size=6, max_size=6, unique=True))
def test_names_never_repeat_each_other_or_a_class(node_names, classes):
    def key(name):
        return re.sub(r"^\d\.|[_ ]", "", name.lower())

    found = node_names([[0, 1], [[2, 3], [4, 5]]], classes, np.eye(6), backbone="")
    assert len(set(map(key, found))) == len(found) == 5
    assert set(map(key, found)).isdisjoint(map(key, classes))


def test_real_photos_with_meaningless_class_names(shared, node_names):
    with np.load(shared / "embeddings" / "cifar10-train.npz") as file:
        vectors, labels, label = file["embeddings"], file["labels"], list(file["classes"]).index
    vehicles = [[label("automobile"), label("truck")], label("airplane"), label("ship")]
    animals = [[*map(label, ["cat", "dog", "deer", "horse"])], label("bird"), label("frog")]
    centroids = [vectors[labels == one].mean(axis=0, dtype=float) for one in range(10)]
    found = node_names([vehicles, animals], "0123456789", centroids)
    assert found == ("animals and vehicles", "vehicles", "animals", "road vehicles", "mammals")
