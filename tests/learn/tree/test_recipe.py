from dataclasses import replace

import numpy as np
import pytest
import toy

from whytree import WhytreeError, WhytreeWarning
from whytree.arrays import unit_rows
from whytree.concepts.candidates import Candidates
from whytree.learn.editing import blind_to, weights_in_use
from whytree.learn.recipes import recipe_for, run_recipe
from whytree.learn.task import Task
from whytree.learn.tree import problem
from whytree.learn.tree.pool import phrase_scales
from whytree.model.decoding import Decoding, decode
from whytree.model.tree import Tree
from whytree.settings import Settings

WIDTH = 64


def world(n_classes=30, per_class=12, n_phrases=150, seed=0, noise=0.12):
    """Each class is the sum of eight phrases, so that there is more to say than `nec` allows."""
    random = np.random.default_rng(0)
    phrases = unit_rows(random.normal(size=(n_phrases, WIDTH)))
    means = np.array([random.permutation(phrases)[:8].sum(axis=0) for _ in range(n_classes)])
    labels = np.repeat(np.arange(n_classes), per_class)
    jitter = np.random.default_rng(seed).normal(scale=noise, size=(len(labels), WIDTH))
    candidates = Candidates(tuple(f"phrase {row}" for row in range(n_phrases)), phrases)
    names = tuple(f"class {label}" for label in range(n_classes))
    return Task(unit_rows(unit_rows(means)[labels] + jitter), labels, names, candidates, None)


def accuracy(model, task):
    """Of the reasons alone, since the overall look would hide their faults."""
    return (model.reasons_only.predict(task.vectors) == task.labels).mean()


@pytest.fixture(scope="module")
def toy_model():
    return run_recipe(toy.task(), Settings())


def test_the_heaviest_reason_of_each_class_is_its_own_trait(toy_model):
    for label, name in enumerate(toy.CLASSES):
        index, branch = toy_model.tree.paths[label][-1]
        node = toy_model.nodes[index]
        assert node.concepts[node.concept_weights[:, branch].argmax()] == toy.TRAITS[name][-1]
    assert accuracy(toy_model, toy.task(seed=2)) > 0.95


def test_a_group_is_not_given_the_trait_of_one_member(toy_model):
    root = toy_model.nodes[0]
    for column, branch in enumerate(toy_model.tree.branches[0]):
        held = {root.concepts[row] for row in np.flatnonzero(root.concept_weights[:, column])}
        if len(branch.classes) > 1:
            assert held.isdisjoint(toy.TRAITS[toy.CLASSES[label]][-1] for label in branch.classes)


def test_directions_are_the_phrases_as_given_and_weights_are_not_negative(toy_model):
    for text, direction in toy_model.bank.phrases.items():
        assert np.array_equal(direction, toy.VECTORS[text])
    assert all((node.weights >= 0).all() for node in toy_model.nodes)
    assert toy_model.combine == "summed"


def test_a_phrase_is_present_where_its_trait_is_and_seldom_elsewhere(toy_model):
    task = toy.task(seed=2, noise=0.1)
    for node, scores in zip(toy_model.nodes, toy_model.node_scores(task.vectors), strict=True):
        for concept in set(node.concepts) & set(toy.TRUE_PHRASES):
            has_it = np.array([concept in toy.TRAITS[name] for name in toy.CLASSES])[task.labels]
            is_present = scores[:, node.concepts.index(concept)] > 0
            assert is_present[has_it].mean() > 0.9 > 0.05 > is_present[~has_it].mean()


def test_a_phrase_that_no_class_shows_is_present_in_few_images():
    cosines = np.random.default_rng(0).normal(size=(2000, 5))
    centre, spread = phrase_scales(cosines, np.arange(2000) % 2)
    assert ((cosines - centre) / spread > 0.5).mean() == pytest.approx(0.05, abs=0.01)


def test_the_overall_look_makes_up_for_too_few_reasons_and_leaves_them_as_they_are():
    task, test = world(), world(seed=1)
    model, probe = run_recipe(task, Settings(nec=2)), run_recipe(task, Settings(method="probe"))
    pure = run_recipe(task, Settings(nec=2, tree={"overall_look": False}))
    whole, best = ((one.predict(test.vectors) == test.labels).mean() for one in (model, probe))
    assert whole > best - 0.02 > accuracy(model, test) + 0.1
    assert not len(pure.bank.unnamed)
    expected = pure.probabilities(test.vectors)
    assert model.reasons_only.probabilities(test.vectors) == pytest.approx(expected, abs=1e-4)


def test_an_erased_direction_moves_neither_the_reasons_nor_the_look(toy_model):
    task, blind = toy.task(), blind_to(toy_model, [toy.VECTORS["hooves"]])
    blind = recipe_for(Settings()).refit(blind, weights_in_use(blind), task, Settings())
    plain, hoofed = task.vectors, task.vectors + toy.VECTORS["hooves"]
    assert np.abs(toy_model.class_scores(hoofed) - toy_model.class_scores(plain)).max() > 1
    assert blind.class_scores(hoofed) == pytest.approx(blind.class_scores(plain), abs=1e-3)


@pytest.mark.parametrize("nec", [2.5, 5, None])
def test_nec_is_reached_and_never_passed(nec):
    model = run_recipe(world(), Settings(nec=nec))
    assert 0.9 * (nec or 10) <= model.nec <= (nec or 10)


@pytest.mark.parametrize("budget", [1, 12, 40])
def test_budget_and_nec_hold_together(budget):
    model = run_recipe(world(), Settings(budget=budget, nec=4))
    assert 0.9 * budget <= len(model.concepts) <= budget
    assert model.nec <= 4


def test_too_small_a_nec_makes_the_tree_shallower():
    with pytest.warns(WhytreeWarning, match="shallower, with up to 30 branches"):
        model = run_recipe(world(), Settings(nec=1))
    assert model.nec == 1


def test_the_order_of_candidates_does_not_matter():
    task = world()
    shuffled = task.candidates.take(np.random.default_rng(1).permutation(len(task.candidates)))
    first = run_recipe(task, Settings())
    second = run_recipe(replace(task, candidates=shuffled), Settings())
    for ours, theirs in zip(first.nodes, second.nodes, strict=True):
        assert ours.concepts == theirs.concepts
        assert np.array_equal(ours.weights, theirs.weights)


def test_a_step_loss_makes_steps_favour_the_branch_taken():
    def agreement(share):
        model = run_recipe(world(), Settings(nec=5, training={"hierarchical_loss": share}))
        model, vectors = model.reasons_only, world(seed=1).vectors
        taken = model.tree.branch_of[0][model.predict(vectors)]
        return (model.branch_scores(vectors)[0].argmax(axis=1) == taken).mean()

    assert agreement(0.3) > agreement(0) + 0.05


def test_a_rare_class_is_still_predicted():
    task = toy.task(per_class=200)
    rare = task.take((task.labels == 1) | (np.arange(len(task.labels)) < 2))
    model = run_recipe(replace(rare, classes=("cat", "dog")), Settings())
    test = toy.task(seed=2)
    assert (model.predict(test.vectors[test.labels == 0]) == 0).mean() > 0.8
    assert accuracy(model, test.take(test.labels == 0)) > 0.8
    assert accuracy(model, test.take(test.labels == 1)) > 0.8


def test_one_image_of_each_class_is_enough():
    model = run_recipe(toy.task(per_class=1, noise=0.05), Settings())
    assert accuracy(model, toy.task(seed=2, noise=0.05)) > 0.9


def named(task, names):
    return replace(task, class_vectors=lambda: unit_rows(names), reads_class_names=True)


def test_class_names_help_with_one_image_each_and_meaningless_ones_do_no_harm():
    task, test = world(per_class=1, noise=0.15), world(seed=1, noise=0.15)
    true_names, no_names = (
        world(noise=0).centroids,
        np.random.default_rng(3).normal(size=(30, WIDTH)),
    )
    alone = accuracy(run_recipe(task, Settings()), test)
    assert accuracy(run_recipe(named(task, true_names), Settings()), test) > alone + 0.05
    assert accuracy(run_recipe(named(task, no_names), Settings()), test) > alone - 0.04


@pytest.mark.parametrize(("per_class", "class_names"), [(4, True), (1, False)])
def test_class_names_are_not_encoded_with_enough_images_or_when_turned_off(per_class, class_names):
    encoded = []
    task = replace(
        toy.task(per_class), class_vectors=lambda: encoded.append(1), reads_class_names=True
    )
    run_recipe(task, Settings(tree={"class_names": class_names}))
    assert not encoded


@pytest.mark.parametrize("per_class", [1, 3, 20])
def test_a_refit_that_changes_nothing_keeps_the_answers(per_class):
    task, settings = named(world(per_class=per_class), world(noise=0).centroids), Settings()
    model, test = run_recipe(task, settings), world(seed=1).vectors
    again = recipe_for(settings).refit(model, weights_in_use(model), task, settings)
    assert np.array_equal(again.predict(test), model.predict(test))
    assert again.probabilities(test) == pytest.approx(model.probabilities(test), abs=0.03)


def test_choosing_on_a_sample_loses_little(monkeypatch):
    task, test = world(per_class=40), world(seed=1)
    whole = accuracy(run_recipe(task, Settings()), test)
    monkeypatch.setattr(problem, "_MOST_SCORES", 5 * 30 * 42)
    assert accuracy(run_recipe(task, Settings()), test) > whole - 0.04


@pytest.mark.parametrize("width", [1, 2, 10])
def test_raw_columns_with_their_axes_as_candidates(width):
    labels = np.repeat([0, 1, 2], 20)
    vectors = np.random.default_rng(0).normal(1000, 1, size=(60, width)).astype(np.float32)
    vectors[:, 0] += 10 * labels
    vectors[:, 2:] = 7
    axes = np.vstack([np.eye(width), -np.eye(width)]).astype(np.float32)
    candidates = Candidates(tuple(f"axis {row}" for row in range(len(axes))), axes)
    task = Task(vectors, labels, ("a", "b", "c"), candidates, None)
    assert accuracy(run_recipe(task, Settings()), task) > 0.9


def test_identical_images_give_a_model_that_cannot_tell():
    task = toy.task(per_class=2)
    task = replace(task, vectors=np.tile(task.vectors[0], (len(task.labels), 1)))
    model = run_recipe(task, Settings())
    assert model.probabilities(task.vectors) == pytest.approx(1 / 8, abs=0.03)


def test_a_phrase_that_predicts_without_describing_needs_the_test_turned_off():
    """Within each class `glare` moves against `fur`, so adding it cancels noise."""
    random = np.random.default_rng(0)
    labels, noise = np.repeat([0, 1], 200), random.normal(size=400)
    vectors = np.c_[noise - labels, 0.2 * random.normal(size=400) - noise, labels + 0.0]
    vectors[:, 2] += 3 * random.normal(size=400)
    vectors[labels == 0, 1] -= vectors[labels == 0, 1].mean()
    vectors[labels == 1, 1] -= vectors[labels == 1, 1].mean()
    candidates = Candidates(("fur", "glare", "wheels"), np.eye(3, dtype=np.float32))
    task = Task(vectors.astype(np.float32), labels, ("cat", "car"), candidates, None)
    assert run_recipe(task, Settings()).concepts_of(0) == {"fur"}
    assert "glare" in run_recipe(task, Settings(tree={"describe": False})).concepts_of(0)


def test_a_branch_that_nothing_describes_has_no_concept():
    task = toy.task()
    few = task.candidates.take(np.isin(task.candidates.texts, ["fur", "feathers"]))
    model = run_recipe(replace(task, candidates=few), Settings())
    assert [model.concepts_of(label) for label in (0, 3, 5)] == [{"fur"}, {"feathers"}, set()]


def test_listed_signs_keep_to_their_class_and_those_left_out_are_named(caplog):
    ties = {"whiskers": {0}, "hooves": {1}, "fur": {0}}
    listed = toy.phrases(tuple(ties))
    candidates = Candidates(tuple(ties), listed.vectors, {k: frozenset(v) for k, v in ties.items()})
    with caplog.at_level("INFO", logger="whytree"):
        model = run_recipe(replace(toy.task(noise=0.05), candidates=candidates), Settings())
    assert "whiskers" in model.concepts_of(0)
    assert not any(model.concepts_of(label) for label in range(1, 8))
    assert "does not see them in that class: 'hooves' (dog)." in caplog.text
    assert "'whiskers'" not in caplog.text


def test_a_taxonomy_and_a_node_count_are_honoured():
    taxonomy = Tree.from_nested([[0, 5, 3], [1, 2, 4, [6, 7]]])
    assert run_recipe(replace(world(8), taxonomy=taxonomy), Settings()).tree == taxonomy
    assert len(run_recipe(world(), Settings(nodes=3)).tree) == 3


def test_a_selector_of_the_papers_stocks_the_nodes():
    from whytree.research.flow.selection import select_concepts

    task = world(n_classes=5)
    task = replace(task, candidates=task.candidates.take(np.arange(10)))
    settings = Settings(budget=6, selection={"selector": "random"})
    model = run_recipe(task, settings)
    (stock,) = select_concepts(task, model.tree, 6, settings)
    assert set(model.concepts) <= {task.candidates.texts[row] for row in stock}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"nec": 0.5}, "nec cannot be 0.5"),
        ({"nec": 2, "hierarchy": {"quantile": 0}}, r"Use --nec \d or more"),
    ],
)
def test_settings_that_cannot_be_met_are_refused(settings, message):
    with pytest.raises(WhytreeError, match=message):
        run_recipe(world(), Settings(**settings))


def test_without_candidates_the_overall_look_decides_alone():
    task, test = world(), world(seed=1)
    model = run_recipe(replace(task, candidates=task.candidates.take(np.arange(0))), Settings())
    decoded = decode(model, test.vectors, Decoding())
    assert not model.concepts
    assert (decoded.labels == test.labels).mean() > 0.9
    assert not decoded.explained.any()
