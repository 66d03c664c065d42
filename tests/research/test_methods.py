"""The papers' methods on the toy world, and what is peculiar to each."""

import json
import subprocess
import sys

import numpy as np
import pytest
import toy
from sklearn.linear_model import LogisticRegression

import whytree
from whytree import WhytreeError, WhytreeWarning

WITH_CONCEPTS = ["cbm", "pcbm", "pcbm-h", "labo", "lf-cbm", "res-cbm", "independent"]
METHODS = ["probe", "nbdt", "cfm", *WITH_CONCEPTS]
QUICK = {
    "cfm": {"training.epochs": 60},
    "res-cbm": {"res_cbm.residuals": 2, "res_cbm.round_epochs": 3},
}
TEST = toy.images(per_class=10, seed=2)
TRUTH = np.array([[p in toy.TRAITS[c] for p in toy.TRUE_PHRASES] for c in toy.CLASSES])
BASE = ("fur", "feathers", "wheels", "unrelated thing 0")
"""A bank that tells three groups apart, and so 3 classes in 8."""


def names(images):
    return np.take(toy.CLASSES, images.labels)


def fit(method, per_class=20, texts=toy.PHRASES, more=(), marked=lambda truth: truth, **settings):
    images, given = toy.images(per_class), {}
    marks = marked(TRUTH[images.labels].astype(object))
    if method == "independent" and marks is not None:
        given["marks"] = dict(zip(toy.TRUE_PHRASES, marks.T.tolist(), strict=True))
    has_phrases = method not in ("probe", "nbdt", "independent")
    return whytree.ConceptFlowClassifier(
        method,
        phrases={text: toy.VECTORS[text] for text in texts} | dict(more) if has_phrases else None,
        backbone=toy.BACKBONE,
        settings={"holdout.enabled": False} | QUICK.get(method, {}) | settings,
    ).fit(images.vectors, names(images), **given)


def accuracy(classifier):
    return classifier.score(TEST.vectors, names(TEST))


def concepts(classifier):
    return tuple(classifier.get_feature_names_out())


def weights(classifier):
    """For each node, each branch's weights by concept."""
    return [[one["weights"] for one in node["branches"]] for node in classifier.to_dict()["nodes"]]


@pytest.mark.parametrize("method", METHODS)
def test_it_learns_repeats_itself_and_survives_a_file(method, tmp_path):
    classifier = fit(method)
    assert accuracy(classifier) > 0.8
    classifier.save(tmp_path / "model")
    chances = whytree.load(tmp_path / "model").predict_proba(TEST.vectors)
    np.testing.assert_array_equal(chances, fit(method).predict_proba(TEST.vectors))


@pytest.mark.parametrize("method", METHODS)
def test_one_image_a_class_is_enough_to_beat_chance(method):
    assert accuracy(fit(method, 1, shots=1)) > 0.3


@pytest.mark.parametrize("method", WITH_CONCEPTS)
def test_budget_and_nec_are_caps(method):
    classifier = fit(method, budget=12, nec=2)
    assert len(concepts(classifier)) <= 12
    assert 1 <= classifier.to_dict()["nec"] <= 2
    assert len(concepts(fit(method, budget=5))) <= 5


@pytest.mark.parametrize(
    ("method", "settings", "message"),
    [
        ("pcbm", {"nec": 0.5}, "--nec 0.5 .* 1 or more"),
        ("pcbm", {"pcbm.strength": 10}, "No concept got a weight"),
        ("cfm", {"nec": 0.01}, "No concept got a weight"),
        ("cfm", {"training.penalty": 1e4}, "No concept got a weight"),
        ("cfm", {"training.learning_rate": 1e4}, "No concept got a weight"),
        ("cfm", {"budget": 2}, "budget of 2 is too small for 4 nodes"),
        ("lf-cbm", {"lf_cbm.max_length": 1}, "lf_cbm.max_length. Raise it"),
        ("res-cbm", {"res_cbm.rounds": 3}, "raise res_cbm.residuals"),
        ("res-cbm", {"budget": 3}, "Raise --budget"),
    ],
)
def test_impossible_settings_are_refused(method, settings, message):
    with pytest.raises(WhytreeError, match=message):
        fit(method, **settings)


def test_a_bank_takes_what_sets_the_classes_apart():
    assert set(concepts(fit("cbm", 30, budget=12))) <= set(toy.TRUE_PHRASES)


def test_a_bank_follows_the_sources_lists(tmp_path):
    texts = ("hooves", "unrelated thing 0", "whiskers", "unrelated thing 1")
    lists = toy.phrases(texts)._replace(labels=[0, 0, 1, 1], classes=("cat", "horse"))
    images = toy.images().take(np.isin(names(toy.images()), lists.classes))
    classifier = whytree.ConceptFlowClassifier(
        "cbm", concepts=toy.written(tmp_path / "lists.npz", lists), budget=2, backbone=toy.BACKBONE
    )
    assert concepts(classifier.fit(images.vectors, names(images))) == (texts[1], texts[3])


def test_the_hybrid_keeps_pcbms_weights_and_makes_up_for_them():
    plain, hybrid = fit("pcbm", budget=2), fit("pcbm-h", budget=2)
    assert weights(hybrid) == weights(plain)
    assert accuracy(hybrid) > accuracy(plain) + 0.2


def test_labos_weights_are_a_scaled_softmax():
    for own in weights(fit("labo", labo={"scale": 200}))[0]:
        assert min(own.values()) > 0
        assert sum(own.values()) == pytest.approx(200, rel=1e-3)


def test_nbdt_is_binary_and_hard_inference_is_greedy():
    soft, hard = fit("nbdt"), fit("nbdt", nbdt={"inference": "hard"})
    assert weights(soft) == [[{}, {}]] * 7
    assert hard.evaluate(TEST.vectors, names(TEST))["nodes_evaluated"] < 4
    assert len(weights(fit("nbdt", nodes=3))) == 3
    smooth = fit("nbdt", nbdt={"penalty": 100}).to_dict()["nodes"]
    assert ["cat", "dog", "horse"] in [one["classes"] for n in smooth for one in n["branches"]]


def test_nbdts_tree_loss_raises_the_true_paths_probability():
    images = toy.images(20)

    def log_probability(weight):
        classifier = fit("nbdt", nbdt={"tree_loss": weight})
        is_true = classifier.classes_ == names(images)[:, None]
        return np.log(classifier.predict_proba(images.vectors)[is_true]).mean()

    assert log_probability(0) < log_probability(1) < log_probability(10)


def test_label_free_filters_drop_long_phrases_class_lookalikes_and_inactive_phrases(tmp_path):
    (tmp_path / "cat.txt").write_text("a photo of a cat.")
    whytree.embed(texts=tmp_path / "cat.txt", output=tmp_path / "cat.npz")
    more = {
        "feline": np.load(tmp_path / "cat.npz")["embeddings"][0],
        "fur " * 10: toy.VECTORS["fur"],
    }
    dense, uncleaned = {"strength": 0, "inactive_share": 0}, {"similarity": None}
    kept = concepts(fit("lf-cbm", more=more, lf_cbm=dense, cleaning=uncleaned))
    assert set(kept) == set(toy.PHRASES)
    active = concepts(fit("lf-cbm", 30, lf_cbm=dense | {"inactive_share": 0.5}))
    assert set(toy.TRUE_PHRASES) < set(active)
    assert len(active) < 30


def test_independent_detects_concepts_from_a_few_patchy_labels():
    def patchy(marks):
        marks[::2] = None
        marks[np.random.default_rng(0).random(marks.shape) < 0.2] = None
        return marks

    explanations = fit("independent", 40, marked=patchy).explain(TEST.vectors)
    agreements = [
        reason.present == (reason.concept in toy.TRAITS[name])
        for one, name in zip(explanations, names(TEST), strict=True)
        for reason in one.path[0].reasons
    ]
    assert len(agreements) == TRUTH[TEST.labels].size
    assert np.mean(agreements) > 0.93


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda marks: None, "learns from labelled concepts"),
        (lambda marks: np.full_like(marks, True), "no concept that is present in some"),
        (lambda marks: np.vstack([np.full_like(marks[:20], None), marks[20:]]), "images of cat"),
    ],
)
def test_independent_refuses_labels_that_cannot_teach(change, message):
    with pytest.raises(WhytreeError, match=message):
        fit("independent", marked=change)


@pytest.mark.parametrize(
    "changes", [{}, {"nodes": 1}, {"hierarchy.quantile": 0}, {"training.hierarchical_loss": 1}]
)
def test_cfm_learns_the_toy_world_within_its_budget(changes):
    classifier = fit("cfm", 30, budget=20, **changes)
    assert sum(len(set().union(*node)) for node in weights(classifier)) == 20
    assert accuracy(classifier) > 0.95


@pytest.fixture
def chosen(tmp_path):
    """The concepts that cfm selects for the root, the mammals, the birds and the vehicles."""
    groups = [toy.CLASSES[:3], toy.CLASSES[3:5], toy.CLASSES[5:]]
    (tmp_path / "tree.json").write_text(json.dumps(groups))

    def select(phrases=None, budget=12, per_class=30, seed=0, **selection):
        file = toy.written(tmp_path / "phrases.npz", phrases or toy.phrases())
        settings = {"hierarchy.taxonomy": tmp_path / "tree.json", "selection": selection}
        settings |= {"allocation.alpha": 0, "training.epochs": 1, "holdout.enabled": False}
        settings |= {"concepts": file, "budget": budget, "seed": seed, "cleaning.similarity": None}
        images = toy.written(tmp_path / "images.npz", toy.images(per_class))
        nodes = (
            whytree.ConceptFlowClassifier("cfm", settings=settings).fit(images).to_dict()["nodes"]
        )
        by_class = {node["branches"][0]["classes"][0]: node for node in nodes[1:]}
        nodes[1:] = (next(by_class[name] for name in own if name in by_class) for own in groups)
        return [{text for one in node["branches"] for text in one["weights"]} for node in nodes]

    return select


@pytest.mark.parametrize(
    "selection", [{"selector": "lasso"}, {"selector": "submodular"}, {"inverse_strength": 1e-6}]
)
def test_a_node_gets_what_tells_its_branches_apart(selection, chosen):
    """A lasso that is strong enough to leave every weight at zero still ranks by gradient."""
    _, mammals, birds, vehicles = chosen(**selection)
    assert mammals == {"whiskers", "wet nose", "hooves"}
    assert birds > {"brown streaks", "long neck"}
    assert vehicles > {"cargo bed", "row of windows"}


def test_similarity_takes_the_highest_mean_cosines(chosen):
    birds = toy.images().vectors[np.isin(toy.images().labels, [3, 4])]
    best = np.argsort(-(birds @ toy.phrases().vectors.T).mean(axis=0))[:3]
    assert chosen(selector="similarity")[2] == {toy.PHRASES[row] for row in best}


def test_random_choice_follows_the_seed_and_differs_between_nodes(chosen):
    first, again, other = (chosen(selector="random", seed=seed) for seed in (0, 0, 1))
    assert first == again != other
    assert first[0] != first[1]


def test_orthogonality_takes_one_phrase_from_each_cluster(chosen):
    jitter = np.random.default_rng(0).normal(scale=0.002, size=(12, toy.WIDTH))
    phrases = toy.phrases(toy.PHRASES[:12])._replace(
        vectors=np.repeat(toy.phrases().vectors[:3], 4, axis=0) + jitter,
        names=[f"{cluster}{member}" for cluster in "abc" for member in range(4)],
    )
    root = chosen(phrases, selector="orthogonality")[0]
    assert sorted(text[0] for text in root) == ["a", "b", "c"]


def test_a_node_keeps_to_its_classes_lists_unless_they_have_none(chosen):
    labels = [int(text != "beak") for text in toy.PHRASES]
    _, mammals, birds, _ = chosen(toy.phrases()._replace(labels=labels, classes=("cat", "car")))
    assert mammals == {"beak"}
    assert "long neck" in birds


def test_rankings_are_paid_for_once_and_a_damaged_one_is_replaced(chosen, tmp_path, monkeypatch):
    first, folder = chosen(per_class=29), tmp_path / "rankings"
    with monkeypatch.context() as patched:
        patched.delattr(LogisticRegression, "fit")
        more = chosen(per_class=29, budget=20, seed=1, cache=folder)
    assert all(few < many for few, many in zip(first, more, strict=True))

    stored = {path: path.read_bytes() for path in folder.iterdir()}
    cut_short, wrong, _, _ = stored
    cut_short.write_bytes(stored[cut_short][:140])
    np.save(wrong, np.zeros(len(toy.PHRASES), dtype=np.int32))
    assert chosen(per_class=29, cache=folder) == first
    assert {path: path.read_bytes() for path in folder.iterdir()} == stored
    chosen(per_class=28, cache=folder)
    assert len(list(folder.iterdir())) == 8


def test_another_process_takes_its_rankings_from_the_cache(cli, toy_files, tmp_path):
    fit = ["fit", toy_files / "train.npz", "--concepts", toy_files / "concepts.npz", "--budget=4"]
    fit += ["--method=cfm", "--set=holdout.enabled=false", f"--set=selection.cache={tmp_path}"]
    cli(*fit, "-o", tmp_path / "first")
    for path in tmp_path.glob("*.npy"):  # Reversed, a ranking begins with phrases of no use.
        np.save(path, np.load(path)[::-1])
    subprocess.run(
        [sys.executable, "-m", "whytree", *map(str, fit), "-o", tmp_path / "m"], check=True
    )
    assert set(concepts(whytree.load(tmp_path / "m"))).isdisjoint(
        concepts(whytree.load(tmp_path / "first"))
    )


def test_cfm_follows_its_seed():
    assert weights(fit("cfm", seed=3)) != weights(fit("cfm", seed=4))


@pytest.mark.parametrize(("nodes", "nec"), [(4, 4), (4, 6), (1, 3)])
def test_cfm_reaches_a_target_nec(nodes, nec):
    classifier = fit("cfm", 30, nodes=nodes, nec=nec)
    assert nec - 0.7 <= classifier.to_dict()["nec"] <= nec
    assert accuracy(classifier) > 0.9
    assert set(concepts(classifier)) == {c for n in weights(classifier) for own in n for c in own}


def test_without_a_concept_matrix_cfms_nodes_read_the_embedding():
    classifier = fit("cfm", 30, training={"concept_matrix": False, "epochs": 20})
    assert (concepts(classifier), len(weights(classifier))) == ((), 4)
    assert accuracy(classifier) > 0.7


@pytest.mark.parametrize(
    ("name", "budget", "floor"),
    [
        ("cifar10", 60, 0.925),
        pytest.param("birds", 200, 0.89, marks=pytest.mark.manual),
        pytest.param("cifar100", 200, 0.72, marks=pytest.mark.manual),
    ],
)
def test_cfm_on_real_embeddings(shared, name, budget, floor):
    train, test, phrases = (
        shared / f"embeddings/{name}-{one}.npz" for one in ("train", "test", "concepts")
    )
    settings = {"concepts": phrases, "budget": budget, "holdout.enabled": False}
    classifier = whytree.ConceptFlowClassifier("cfm", settings=settings).fit(train)
    assert classifier.evaluate(test)["accuracy"] >= floor


@pytest.fixture
def res_cbm(tmp_path):
    """Fits on `BASE`, and discovers from these words."""

    def run(words=toy.PHRASES, **options):
        file = toy.written(tmp_path / "words.npz", toy.phrases(words))
        return fit("res-cbm", 64, BASE, res_cbm={"candidates": file, **options})

    return run


def unexplained(classifier):
    return classifier.evaluate(TEST.vectors, names(TEST))["unexplained"]


@pytest.mark.parametrize("mode", ["in-process", "post-hoc", "direct"])
def test_res_cbms_unnamed_vectors_learn_what_the_bank_lacks(mode, res_cbm):
    classifier = res_cbm(residuals=6, rounds=0, mode=mode)
    assert set(concepts(classifier)) == set(BASE)
    assert unexplained(classifier) > 0
    assert accuracy(classifier) > 0.55


def test_res_cbm_ends_with_the_words_own_vectors_and_nothing_unnamed(res_cbm):
    telling = tuple(traits[-1] for traits in toy.TRAITS.values())
    classifier = res_cbm(telling, residuals=6, round_epochs=2)
    assert len(set(concepts(classifier)[len(BASE) :]) & set(telling)) == 6
    own = classifier.transform(toy.phrases(concepts(classifier)).vectors).diagonal()
    np.testing.assert_allclose(own, 1, atol=1e-3)
    assert not unexplained(classifier)
    assert accuracy(classifier) > 0.8


def test_res_cbms_vectors_without_a_word_stay_unnamed(res_cbm):
    with pytest.warns(WhytreeWarning, match="2 residual vector.s. stay unnamed"):
        classifier = res_cbm(("fur", "hooves"), residuals=3, round_epochs=2)
    assert concepts(classifier) == (*sorted(BASE), "hooves")
    assert unexplained(classifier) > 0
    assert accuracy(classifier) > 0.55
