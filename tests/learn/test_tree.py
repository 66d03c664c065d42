"""The default method, on made-up embeddings whose true concepts are known."""

from typing import NamedTuple

import numpy as np
import pytest
import toy
from sklearn.preprocessing import normalize

import whytree
from whytree import WhytreeError, WhytreeWarning

WIDTH = 64
PHRASES = normalize(np.random.default_rng(0).normal(size=(150, WIDTH)))
RICH_PHRASES = {f"phrase {row}": vector for row, vector in enumerate(PHRASES)}


class Images(NamedTuple):
    vectors: np.ndarray
    names: np.ndarray

    def take(self, rows):
        return Images(self.vectors[rows], self.names[rows])


def animals(**options):
    """The world of `toy.py`."""
    data = toy.images(**options)
    return Images(data.vectors, np.array(toy.CLASSES)[data.labels])


def rich(n_classes=30, seed=0):
    """Each class is the sum of eight phrases, so that there is more to say than `nec` allows."""
    random = np.random.default_rng(0)
    means = normalize([random.permutation(PHRASES)[:8].sum(axis=0) for _ in range(n_classes)])
    labels = np.repeat(np.arange(n_classes), 12)
    jitter = np.random.default_rng(seed).normal(scale=0.12, size=(len(labels), WIDTH))
    return Images(normalize(means[labels] + jitter), np.char.add("kind", labels.astype(str)))


def fitted(images, phrases=None, **settings):
    """A dot in a setting's key is written as two underscores."""
    phrases = phrases or (RICH_PHRASES if images.vectors.shape[1] == WIDTH else toy.VECTORS)
    settings = {key.replace("__", "."): value for key, value in settings.items()}
    settings["holdout.enabled"] = False
    return whytree.ConceptFlowClassifier(phrases=phrases, settings=settings).fit(*images)


def by_reasons(model, images):
    """The accuracy of the reasons alone, since the overall look would hide their faults."""
    rows = model.answer(images.vectors, reasons_only=True)
    return np.mean([row["label"] for row in rows] == images.names)


def branches(model):
    return [branch for node in model.to_dict()["nodes"] for branch in node["branches"]]


def concepts_of(model, name):
    return {c for one in branches(model) if name in one["classes"] for c in one["weights"]}


def groups(model):
    return {frozenset(one["classes"]) for one in branches(model) if len(one["classes"]) > 1}


@pytest.fixture(scope="module")
def model():
    return fitted(animals())


def test_the_heaviest_reason_of_a_class_is_its_own_trait_and_no_group_has_that(model):
    for branch in branches(model):
        weights, traits = branch["weights"], [toy.TRAITS[name][-1] for name in branch["classes"]]
        assert min(weights.values()) > 0
        if len(traits) == 1:
            assert [max(weights, key=weights.get)] == traits
        else:
            assert weights.keys().isdisjoint(traits)
    assert by_reasons(model, animals(seed=2)) > 0.95


def test_a_phrase_scores_its_cosine_as_it_was_given(model):
    vectors = animals(per_class=1, seed=2).vectors
    phrases = np.array([toy.VECTORS[text] for text in model.get_feature_names_out()])
    assert model.transform(vectors) == pytest.approx(vectors @ phrases.T, abs=1e-5)


def test_the_overall_look_makes_up_for_too_few_reasons_and_leaves_them_as_they_are():
    train, test = rich(), rich(seed=1)
    model, probe = fitted(train, nec=2), fitted(train, method="probe")
    assert model.score(*test) > probe.score(*test) - 0.02 > by_reasons(model, test) + 0.1
    pure = fitted(train, nec=2, tree__overall_look=False).answer(test.vectors)
    alone = model.answer(test.vectors, reasons_only=True)
    assert [row["label"] for row in alone] == [row["label"] for row in pure]
    assert [row["probability"] for row in alone] == pytest.approx(
        [row["probability"] for row in pure], abs=1e-4
    )


def test_an_erased_direction_moves_neither_the_reasons_nor_the_look():
    images, hooves = animals(), toy.VECTORS["hooves"]
    mirrored = images.vectors - 2 * np.outer(images.vectors @ hooves, hooves)

    def change(model):
        return np.abs(model.predict_proba(mirrored) - model.predict_proba(images.vectors)).max()

    assert change(model := fitted(images)) > 0.5
    assert change(model.edit(*images, erase="hooves")) < 1e-3


@pytest.mark.parametrize("nec", [2.5, 5, None])
def test_nec_is_reached_and_never_passed(nec):
    assert 0.9 * (nec or 10) <= fitted(rich(), nec=nec).to_dict()["nec"] <= (nec or 10)


@pytest.mark.parametrize("budget", [1, 12, 40])
def test_budget_and_nec_hold_together(budget):
    shown = fitted(rich(), budget=budget, nec=4).to_dict()
    assert 0.9 * budget <= len(shown["concepts"]) <= budget
    assert shown["nec"] <= 4


def test_too_small_a_nec_makes_the_tree_shallower():
    with pytest.warns(WhytreeWarning, match="shallower, with up to 30 branches"):
        assert fitted(rich(), nec=1).to_dict()["nec"] == 1


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"nec": 0.5}, "nec cannot be 0.5"),
        ({"nec": 2, "hierarchy__quantile": 0}, r"Use --nec \d or more"),
    ],
)
def test_settings_that_cannot_be_met_are_refused(settings, message):
    with pytest.raises(WhytreeError, match=message):
        fitted(rich(), **settings)


def test_the_order_of_candidates_does_not_matter():
    backwards = dict(reversed(RICH_PHRASES.items()))
    assert branches(fitted(rich(), backwards)) == branches(fitted(rich()))


@pytest.mark.filterwarnings("error")
def test_a_step_loss_makes_steps_favour_the_branch_taken():
    def agreement(share):
        model = fitted(rich(), nec=5, training__hierarchical_loss=share, tree__overall_look=False)
        return model.evaluate(*rich(seed=1))["agreement"]

    assert agreement(0.3) > agreement(0) + 0.03


def test_a_rare_class_is_still_predicted():
    train, test = animals(per_class=200), animals(seed=2)
    model = fitted(train.take((train.names == "dog") | (np.arange(len(train.names)) < 2)))
    cats, dogs = test.take(test.names == "cat"), test.take(test.names == "dog")
    assert min(model.score(*cats), by_reasons(model, cats), by_reasons(model, dogs)) > 0.8


def test_one_image_of_each_class_is_enough():
    model = fitted(animals(per_class=1, noise=0.05))
    assert by_reasons(model, animals(seed=2, noise=0.05)) > 0.9


@pytest.mark.parametrize("width", [1, 2, 10])
def test_raw_columns_are_their_own_concepts(width):
    labels = np.repeat([0, 1, 2], 20)
    table = np.random.default_rng(0).normal(1000, 1, size=(60, width))
    table[:, 0] += 10 * labels
    table[:, 2:] = 7
    images = Images(table, np.array(["a", "b", "c"])[labels])
    model = whytree.ConceptFlowClassifier(settings={"holdout.enabled": False}).fit(*images)
    assert by_reasons(model, images) > 0.9


@pytest.mark.filterwarnings("ignore:.*more than one class")
def test_identical_images_give_a_model_that_cannot_tell():
    vectors, names = animals(per_class=2)
    same = np.tile(vectors[0], (len(names), 1))
    assert fitted(Images(same, names)).predict_proba(same) == pytest.approx(1 / 8, abs=0.03)


def test_a_phrase_that_predicts_without_describing_needs_the_test_turned_off():
    """Within each class `glare` moves against `fur`, so adding it cancels noise."""
    random, labels = np.random.default_rng(0), np.repeat([0, 1], 200)
    noise, vectors = random.normal(size=400), np.zeros((400, WIDTH))
    glare = 0.2 * random.normal(size=400) - noise
    glare -= np.repeat(glare.reshape(2, 200).mean(axis=1), 200)
    vectors[:, :4] = np.c_[noise - labels, glare, labels + 3 * random.normal(size=400), [99] * 400]
    images = Images(vectors, np.array(["cat", "car"])[labels])
    phrases = dict(zip(("fur", "glare", "wheels"), np.eye(WIDTH), strict=False))
    assert concepts_of(fitted(images, phrases), "cat") == {"fur"}
    assert "glare" in concepts_of(fitted(images, phrases, tree__describe=False), "cat")


def test_a_branch_that_nothing_describes_has_no_concept():
    model = fitted(animals(), {text: toy.VECTORS[text] for text in ("fur", "feathers")})
    found = [concepts_of(model, name) for name in ("cat", "sparrow", "car")]
    assert found == [{"fur"}, {"feathers"}, set()]


def test_without_a_usable_phrase_the_overall_look_decides_alone():
    train, test = (Images(np.pad(v, ((0, 0), (0, 1))), n) for v, n in (rich(), rich(seed=1)))
    model = fitted(train, {"in no image": np.eye(WIDTH + 1)[-1]})
    assert not model.to_dict()["concepts"]
    assert model.score(*test) > 0.9
    assert not any(row["explained"] for row in model.answer(test.vectors))


def beside_whiskers(text, distance):
    nudge = normalize(np.random.default_rng(5).normal(size=(1, toy.WIDTH)))[0]
    return {text: toy.VECTORS["whiskers"] + distance * nudge, **toy.VECTORS}


def test_of_two_equal_phrases_the_plainer_wins():
    wordy = "a set of long hairs by the nose"
    concepts = fitted(animals(), beside_whiskers(wordy, 0.05)).to_dict()["concepts"]
    assert ("whiskers" in concepts, wordy in concepts) == (True, False)


@pytest.mark.parametrize(("text", "distance"), [("bristles", 0.6), ("long whiskers", 1.2)])
def test_near_synonyms_do_not_share_a_list(text, distance):
    phrases = beside_whiskers(text, distance)
    assert len({"whiskers", text} & concepts_of(fitted(animals(), phrases), "cat")) == 1
    del phrases["whiskers"]
    assert text in concepts_of(fitted(animals(), phrases), "cat")


def test_listed_signs_keep_to_their_class_and_those_left_out_are_named(cli, tmp_path):
    signs = toy.phrases(("whiskers", "hooves", "fur"))
    signs = signs._replace(labels=np.array([0, 1, 0]), classes=toy.CLASSES[:2])
    data = toy.written(tmp_path / "images.npz", toy.images(noise=0.05))
    flags = "--concepts", toy.written(tmp_path / "signs.npz", signs), "-o", tmp_path / "m.whytree"
    said = cli("fit", data, *flags, "--set", "holdout.enabled=false").err
    model = whytree.load(tmp_path / "m.whytree")
    assert "whiskers" in concepts_of(model, "cat")
    assert not any(concepts_of(model, name) for name in toy.CLASSES[1:])
    assert "does not see them in that class: 'hooves' (dog)." in said
    assert "'whiskers'" not in said


def test_a_selector_of_the_papers_stocks_the_nodes():
    """The default method chooses among what `cfm` would take with the same budget."""
    images, options = rich(n_classes=5), {"budget": 6, "selection__selector": "random", "nodes": 1}
    phrases = dict(list(RICH_PHRASES.items())[:10])
    ours = fitted(images, phrases, **options).to_dict()["concepts"]
    theirs = fitted(images, phrases, method="cfm", **options).to_dict()["concepts"]
    assert set() < set(ours) <= set(theirs)


def test_similar_classes_share_a_branch_unless_the_settings_say_otherwise(model):
    families = {frozenset(toy.CLASSES[start:end]) for start, end in ((0, 3), (3, 5), (5, 8))}
    assert groups(fitted(animals(), tree__branches=3)) == families
    assert families <= groups(fitted(animals(), hierarchy__quantile=0))
    assert len(fitted(animals(), nodes=3).to_dict()["nodes"]) == 3
    first, again, other = (
        groups(fitted(animals(), hierarchy__source="random", seed=seed)) for seed in (0, 0, 1)
    )
    assert groups(model) != first == again != other


def with_taxonomy(folder, text, **settings):
    (folder / "taxonomy.yaml").write_text(text)
    images = animals(per_class=8)
    three = images.take(np.isin(images.names, ["cat", "dog", "swan"]))
    return fitted(three, hierarchy__taxonomy=str(folder / "taxonomy.yaml"), **settings)


def test_a_taxonomy_keeps_its_names_loses_its_groups_of_one_and_is_never_pruned(tmp_path):
    with pytest.warns(WhytreeWarning, match="used as it is"):
        model = with_taxonomy(
            tmp_path, "all: {pets: [Cat, dog], wild: {birds: [swan]}}", hierarchy__depth=1
        )
    assert [node["name"] for node in model.to_dict()["nodes"]] == ["all", "pets"]
    assert groups(model) == {frozenset(["cat", "dog"])}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[cat, dog]", "lacks 'swan'"),
        ("[cat, {pets: [dog, cat]}, swan]", "'cat' is in 2 places"),
        ("[cat, dog, swam]", "'swam' is not a class of the data. Did you mean 'swan'"),
        ("[cat, dog, swan, emu]", "'emu' is not a class of the data. Remove it"),
    ],
)
def test_a_taxonomy_must_hold_each_class_once(tmp_path, text, message):
    with pytest.raises(WhytreeError, match=message):
        with_taxonomy(tmp_path, text)
