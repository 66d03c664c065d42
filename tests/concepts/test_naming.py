import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from whytree import WhytreeWarning
from whytree.arrays import class_means
from whytree.concepts.groups import group_members, thing_captions
from whytree.concepts.naming import name_nodes
from whytree.concepts.shipped import text_vectors
from whytree.data.embeddings import read_embeddings
from whytree.encode.encoder import Encoder
from whytree.model.tree import Tree
from whytree.names import match_key
from whytree.settings.encoder import EncoderSettings


def pictures_of(*things):
    """Captions stand in for pictures."""
    return text_vectors([thing_captions()[thing] for thing in things], Encoder())


@pytest.fixture
def names(node_names):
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
def test_a_class_name_settles_pictures_that_could_be_either(either, other, name, noun, node_names):
    pictures = np.vstack([pictures_of(*either).mean(axis=0), pictures_of(other, "pizza")])
    assert node_names([[0, 1], 2], [name, "b", "c"], pictures)[1] == noun


def test_a_noun_that_is_a_class_name_is_passed_over(names):
    found = names([[0, 1], 2], ["sandal", "boot", "pizza"], ["Footwear", "boot", "pizza"])
    assert found[1] == "clothes and accessories"


def test_given_names_stay_and_are_not_repeated():
    tree = Tree.from_nested([[0, 1], [2, 3]]).named(["waterfowl", "hunters", ""])
    things = ["eagle", "owl", "duck", "swan"]
    found = name_nodes(tree, things, pictures_of(*things), Encoder())
    assert found.names == ("waterfowl", "hunters", "water birds")


def test_without_an_encoder_nodes_are_lists_led_by_their_largest_branches():
    tree = Tree.from_nested([[0, [1, 2], [3, 4, 5]], 6])
    classes = ["hat", "01_long_dress", "gown", "coat", "jacket", "cape", "shoe"]
    centroids = np.eye(7)
    centroids[4, 3:6] = 1
    assert name_nodes(tree, classes, centroids, None).names == (
        "all classes",
        "jacket, long dress and 4 more",
        "long dress and gown",
        "coat, jacket and cape",
    )


def test_vectors_of_another_width_get_plain_names():
    found = name_nodes(Tree.from_nested([[0, 1], 2]), ["a", "b", "c"], np.eye(3), Encoder())
    assert found.names == ("all classes", "a and b")


def test_an_encoder_that_cannot_be_loaded_costs_only_the_nouns(tmp_path):
    encoder = Encoder(EncoderSettings(backbone=str(tmp_path)))
    with pytest.warns(WhytreeWarning, match="named by lists"):
        found = name_nodes(Tree.flat(2), ["a", "b"], np.eye(2), encoder)
    assert found.names == ("all classes",)


AWKWARD = ["a", "A", "1.a", "2.a", "b", "a and a", "a and b", "All_Classes", "all classes (2)"]


@given(st.lists(st.sampled_from(AWKWARD), min_size=6, max_size=6, unique=True))
def test_names_never_repeat_each_other_or_a_class(classes):
    found = name_nodes(Tree.from_nested([[0, 1], [[2, 3], [4, 5]]]), classes, np.eye(6), None)
    keys = {match_key(name) for name in found.names}
    assert len(keys) == len(found)
    assert keys.isdisjoint(map(match_key, classes))


def test_groups_include_the_things_of_the_groups_inside_them():
    groups = group_members()
    assert "owl" in groups["birds of prey"] < groups["birds"] < groups["animals"]
    assert groups.keys().isdisjoint(thing_captions())


def test_real_photos_with_meaningless_class_names(shared, node_names):
    images = read_embeddings(shared / "embeddings" / "cifar10-train.npz")
    label = images.classes.index
    vehicles = [[label("automobile"), label("truck")], label("airplane"), label("ship")]
    animals = [[*map(label, ["cat", "dog", "deer", "horse"])], label("bird"), label("frog")]
    centroids = class_means(images.vectors, images.labels, 10)
    found = node_names([vehicles, animals], "0123456789", centroids)
    assert found == ("animals and vehicles", "vehicles", "animals", "road vehicles", "mammals")
