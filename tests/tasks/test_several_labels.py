"""Several labels an image, and a normal class, in a world where each label adds its own sign."""

import numpy as np
import pandas as pd
import pytest
import toy
from scipy import sparse
from sklearn.metrics import precision_score, recall_score, roc_auc_score

import whytree
from whytree import ConceptFlowClassifier, WhytreeError

SIGNS = {"bird": "beak", "car": "wheels", "cat": "whiskers"}
PHRASES = {text: toy.VECTORS[text] for text in toy.PHRASES[-20:] + tuple(SIGNS.values())}


def scenes(count, seed, *, rates=(0.5, 0.3, 0.15), noise=0.2, shown=None):
    random = np.random.default_rng(seed)
    shown = random.random((count, 3)) < rates if shown is None else np.array(shown)
    signs = np.array([toy.VECTORS[sign] for sign in SIGNS.values()])
    jitter = random.normal(scale=noise, size=(count, toy.WIDTH))
    vectors = shown @ signs + 4 * toy.VECTORS["fur"] + jitter
    return vectors, pd.DataFrame(shown.astype(int), columns=[*SIGNS])


def fitted(X, y, **settings):
    classifier = ConceptFlowClassifier(phrases=PHRASES, backbone=toy.BACKBONE, settings=settings)
    return classifier.fit(X, y)


@pytest.fixture(scope="module")
def model():
    return fitted(*scenes(500, 0))


@pytest.fixture(scope="module")
def with_normal():
    shown = np.eye(4, 3, dtype=bool).repeat(40, axis=0)
    X, _ = scenes(160, 0, shown=shown, noise=0.1)
    return fitted(X, np.repeat([*SIGNS, "empty"], 40), normal="empty")


def test_each_label_is_found_by_its_own_sign(model):
    X, y = scenes(200, 1)
    assert (model.predict(X) == y.to_numpy()).mean() > 0.96
    (branches,) = (node["branches"] for node in model.to_dict()["nodes"])
    assert [max(b["weights"], key=b["weights"].get) for b in branches[:3]] == [*SIGNS.values()]
    assert (branches[3]["name"], branches[3]["weights"]) == ("no label", {})


def test_every_label_has_a_path_that_adds_up(model):
    X, _ = scenes(1, 2, shown=[[1, 0, 1]], noise=0.05)
    (one,) = model.explain(X)
    assert sorted(one.labels) == ["bird", "cat"]
    assert (one.label, one.path, one.explained) == (one.labels[0], one.paths[0], True)
    chances = dict(zip(model.classes_, model.predict_proba(X)[0], strict=True))
    for label, (step,) in zip(one.labels, one.paths, strict=True):
        total = step.bias + step.unexplained + sum(r.contribution for r in step.reasons)
        assert 1 / (1 + np.exp(-total)) == pytest.approx(chances[label], abs=1e-5)
        assert (step.branch, step.reasons[0].concept) == (label, SIGNS[label])
        assert (step.decided_by, step.agrees) == ("reasons", True)
    assert model.answer(X)[0]["labels"] == one.to_dict()["labels"]
    assert "not no label" not in str(one)


def test_no_label_is_explained_by_what_was_not_seen(model):
    X, _ = scenes(1, 2, shown=[[0, 0, 0]], noise=0.01)
    (one,) = model.explain(X)
    assert (one.label, one.labels, one.paths, one.explained) == ("no label", (), (), True)
    assert set(one.not_seen[:3]) == set(SIGNS.values())
    assert "Looked for and not seen: " in str(one)
    (imagined,) = model.explain(X, assume={"wheels": "present"}, reasons_only=True)
    assert imagined.labels == ("car",)


def test_an_answer_is_explained_only_if_the_reasons_alone_give_every_label(model):
    X, _ = scenes(300, 3, noise=0.4)
    whole, alone = (model.explain(X, reasons_only=flag) for flag in (False, True))
    for one, other in zip(whole, alone, strict=True):
        cited = [any(reason.cited for reason in path[0].reasons) for path in one.paths]
        expected = set(one.labels) == set(other.labels) and all(cited)
        assert one.explained == expected or (not one.labels and not one.explained)
    assert 0.1 < np.mean([one.explained for one in whole]) < 0.95


def test_each_labels_figures_are_scikit_learns(model):
    X, y = scenes(300, 3, noise=0.4)
    result, found, chances = model.evaluate(X, y), model.predict(X), model.predict_proba(X)
    assert result["accuracy"] == pytest.approx(model.score(X, y))
    for column, label in enumerate(SIGNS):
        own = result["per_label"][label]
        assert own["precision"] == pytest.approx(precision_score(y[label], found[:, column]))
        assert own["recall"] == pytest.approx(recall_score(y[label], found[:, column]))
        assert own["auc"] == pytest.approx(roc_auc_score(y[label], chances[:, column]), abs=1e-4)


def test_coverage_bounds_the_misses_of_each_label():
    model = fitted(*scenes(900, 0, noise=0.6), **{"holdout.enough": 900})
    X, y = scenes(3000, 1, noise=0.6)
    rows, result = model.answer(X, coverage=0.9), model.evaluate(X, y, coverage=0.9)
    for label in SIGNS:
        passed = [label not in row["labels"] and not row["review"] for row in rows]
        missed = np.mean(passed, where=y[label].to_numpy() == 1)
        assert missed == pytest.approx(result["wrongly_passed_per_class"][label])
        assert missed < 0.1
        flagged = [label in row["labels"] and not row["review"] for row in rows]
        assert np.mean(flagged, where=y[label].to_numpy() == 0) < 0.1
        assert result["coverage_per_class"][label] > 0.85
    assert min(result["per_class"].values()) < 0.8
    assert result["accuracy_unreviewed"] > result["accuracy"] + 0.1


def test_edits_last_through_the_file_and_a_new_fit(model, tmp_path):
    X, y = scenes(500, 0)
    model.save(tmp_path / "m.whytree")
    edited = whytree.load(tmp_path / "m.whytree")
    np.testing.assert_array_equal(edited.predict_proba(X), model.predict_proba(X))
    edited.edit(X, y, drop="wheels", rename={"cat": "feline"})
    assert edited.classes_.tolist() == ["bird", "car", "feline"]
    assert "wheels" not in edited.get_feature_names_out()
    again = ConceptFlowClassifier().fit(X, y.rename(columns={"cat": "feline"}), start_from=edited)
    assert {"beak", "wheels"} & set(again.get_feature_names_out()) == {"beak"}


def test_a_word_that_merely_goes_with_a_label_is_no_sign_of_it():
    X, y = scenes(600, 0, noise=0.1)
    is_batch = np.random.default_rng(1).random(600) < np.where(y["bird"], 0.45, 0.25)
    X = (
        X
        + is_batch[:, None] * toy.VECTORS[toy.PHRASES[-1]]
        - y[["bird"]].to_numpy() * PHRASES["beak"]
    )
    (branches,) = (node["branches"] for node in fitted(X, y).to_dict()["nodes"])
    assert branches[0]["weights"] == {}
    assert "wheels" in branches[1]["weights"]


def test_a_sparse_matrix_in_which_every_image_has_a_label():
    X, y = scenes(200, 0)
    has_one = y.to_numpy().any(axis=1)
    model = fitted(X[has_one], sparse.csr_array(y.to_numpy()[has_one]))
    assert model.classes_.tolist() == [0, 1, 2]
    assert model.held_out_["untested"] == []
    assert model.predict(scenes(1, 1, shown=[[0, 1, 1]], noise=0.01)[0]).tolist() == [[0, 1, 1]]


def test_what_needs_one_class_an_image_is_refused(model, with_normal):
    X, y = scenes(40, 0)
    with pytest.raises(WhytreeError, match="several labels, and --method cfm takes one each"):
        ConceptFlowClassifier("cfm", phrases=PHRASES).fit(X, y)
    with pytest.raises(WhytreeError, match="do not exclude each other"):
        model.explain(X, versus="cat")
    with pytest.raises(WhytreeError, match="this model gives one"):
        with_normal.evaluate(X, y)


def test_the_normal_class_has_no_sign_and_is_what_is_left(with_normal):
    (branches,) = (node["branches"] for node in with_normal.to_dict()["nodes"])
    assert [b["name"] for b in branches if not b["weights"]] == ["empty"]
    X, _ = scenes(2, 1, shown=[[0, 0, 0], [0, 1, 0]], noise=0.1)
    nothing, car = with_normal.explain(X)
    assert (nothing.label, nothing.explained, nothing.labels) == ("empty", True, None)
    assert set(nothing.not_seen[:3]) == set(SIGNS.values())
    assert (car.label, car.explained, car.not_seen) == ("car", True, None)
    assert with_normal.answer(X[:1], coverage=0.9)[0]["review"] is False


def test_a_normal_class_stands_at_the_root_of_a_deeper_tree(cli, refused, toy_files, tmp_path):
    arguments = ("fit", toy_files / "train.npz", "--concepts", toy_files / "concepts.npz")
    model = tmp_path / "m.whytree"
    assert "has no class 'cow' for --normal" in refused(*arguments, "-o", model, "--normal", "cow")
    assert "horse: what is left" in cli(*arguments, "-o", model, "--normal", "Horse").out
    shown = cli("show", model, "--json").json
    assert len(shown["nodes"]) > 1
    assert (shown["normal"], shown["nodes"][0]["branches"][-1]["name"]) == ("horse", "horse")
    absent = [part for name in shown["concepts"] for part in ("--assume", f"{name}=absent")]
    answers = cli("explain", model, toy_files / "test.npz", "--json", "--reasons-only", *absent)
    assert {(one["label"], one["explained"]) for one in answers.json} == {("horse", True)}
