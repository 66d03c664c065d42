"""Python can do all that the command line can."""

import json

import numpy as np
import onnxruntime
import pandas as pd
import pytest
import toy

import whytree
from whytree import ConceptFlowClassifier, WhytreeError, WhytreeWarning

TRAIN, TEST = toy.images(per_class=12), toy.images(per_class=5, seed=2)
NAMES = np.array(toy.CLASSES)[TRAIN.labels]
ONE_FOLD = {"holdout.enough": 1, "holdout.probe": False}


def classifier(phrases=toy.VECTORS, **settings):
    options = {"nec": 4, "backbone": toy.BACKBONE, "settings": ONE_FOLD | settings}
    return ConceptFlowClassifier(phrases=phrases, **options)


@pytest.fixture
def fitted():
    return classifier().fit(TRAIN.vectors, NAMES)


def concepts(model):
    return set(model.get_feature_names_out())


def test_an_edit_is_measured_and_outlives_a_fit_that_starts_from_it(fitted):
    before = fitted.held_out_
    fitted.edit(
        TRAIN.vectors, NAMES, drop="hooves", rename={fitted.to_dict()["nodes"][0]["name"]: "all"}
    )
    assert (fitted.change_["before"]["accuracy"], fitted.change_["after"]) == (
        before["accuracy"],
        fitted.held_out_,
    )
    again = classifier().fit(TEST.vectors, np.array(toy.CLASSES)[TEST.labels], start_from=fitted)
    assert "hooves" not in concepts(fitted) | concepts(again)
    assert again.to_dict()["nodes"][0]["name"] == "all"
    with pytest.warns(WhytreeWarning, match="discards this classifier's edits"):
        assert "hooves" in concepts(fitted.fit(TRAIN.vectors, NAMES))


def test_discover_adds_the_missing_words(toy_files):
    coarse = {text: toy.VECTORS[text] for text in ("fur", "feathers", "wheels")}
    model = classifier(coarse).fit(TRAIN.vectors, NAMES)
    model.discover(TRAIN.vectors, NAMES, candidates=toy_files / "concepts.npz", count=8)
    assert {"whiskers", "cargo bed"} <= set(model.change_["added"]) <= set(toy.TRUE_PHRASES)
    assert model.change_["after"] > model.change_["before"] + 0.2


def test_marks_in_a_data_frame_teach_and_ask_skips_what_they_answer():
    marks = pd.DataFrame({"hooves": [name == "horse" for name in NAMES]})
    model = classifier().fit(TRAIN.vectors, NAMES, marks=marks)
    (horse,) = model.explain(TEST.vectors[TEST.labels == toy.CLASSES.index("horse")][:1])
    (reason,) = [reason for reason in horse.main_reasons() if reason.concept == "hooves"]
    assert (reason.basis, reason.seen > 0.5) == ("taught", True)
    questions = model.ask(TRAIN.vectors, NAMES, count=5)
    assert len(questions) == 5
    assert "hooves" not in {question["concept"] for question in questions}


def test_groups_are_held_out_together():
    rng = np.random.default_rng(0)
    patients = np.repeat(np.arange(24), 4)
    vectors = rng.normal(size=(24, toy.WIDTH))[patients] + rng.normal(size=(96, toy.WIDTH))
    model = ConceptFlowClassifier("probe", backbone=toy.BACKBONE)
    assert model.fit(vectors, patients % 3).held_out_["accuracy"] > 0.9
    assert model.fit(vectors, patients % 3, groups=patients).held_out_["accuracy"] < 0.6


def test_later_data_need_not_have_the_column_of_groups(tmp_path):
    np.savez(tmp_path / "train.npz", embeddings=TRAIN.vectors, labels=NAMES, site=[*"abc"] * 32)
    model = ConceptFlowClassifier("probe", settings={"groups": "site"}).fit(tmp_path / "train.npz")
    assert model.evaluate(toy.written(tmp_path / "test.npz", TEST))["images"] == len(TEST)


def test_answers_say_when_a_person_should_look():
    model = classifier(**{"holdout.enough": 300}).fit(TRAIN.vectors, NAMES)
    usual, strange = model.answer([TEST.vectors[0], toy.VECTORS["fur"]], coverage=0.9)
    assert (usual["set"], usual["review"], usual["unfamiliar"]) == (["cat"], False, False)
    assert (strange["review"], strange["unfamiliar"]) == (True, True)


def test_score_takes_integer_labels_with_stop_below():
    model = classifier(**{"inference.stop_below": 0.9}).fit(TRAIN.vectors, TRAIN.labels)
    between = toy.unit_rows(TRAIN.vectors[:12].mean(axis=0) + TRAIN.vectors[12:24].mean(axis=0))
    clear = TRAIN.vectors[-12:].mean(axis=0)
    assert model.score([between, clear], [0, 7]) == 0.5


def test_a_report_a_figure_and_onnx_are_written(fitted, tmp_path):
    fitted.report(TEST.vectors, np.array(toy.CLASSES)[TEST.labels], output=tmp_path / "r.html")
    assert "hooves" in (tmp_path / "r.html").read_text()
    fitted.explain(TEST.vectors[:1], figure=tmp_path / "f.svg")
    assert "resembles, unchecked" in (tmp_path / "f.svg").read_text()
    fitted.export(tmp_path / "m.onnx", head_only=True)
    session = onnxruntime.InferenceSession(tmp_path / "m.onnx")
    (probabilities,) = session.run(["probabilities"], {"embedding": TEST.vectors})
    assert probabilities == pytest.approx(fitted.predict_proba(TEST.vectors), abs=1e-4)


def test_candidates_and_embeddings_are_written(toy_files, tmp_path):
    output, source = tmp_path / "c.json", toy_files / "concepts.npz"
    phrases = whytree.write_candidates(toy_files / "train.npz", output=output, source=source)
    assert "hooves" in phrases
    assert "hooves" in json.dumps(json.loads(output.read_text()))
    assert whytree.embed(toy_files / "test.npz", output=tmp_path / "e.npz") == 80


def test_progress_reaches_a_callback():
    reports = []
    with whytree.on_progress(lambda *report: reports.append(report)):
        classifier().fit(TRAIN.vectors, NAMES)
    assert ("Measuring on held-out images", 1, 1) in reports


def test_a_path_that_looks_like_a_flag_stays_as_typed(fitted):
    with pytest.raises(WhytreeError, match="^cat --test 2.jpg: "):
        fitted.predict("cat --test 2.jpg")


def test_random_state_is_as_in_scikit_learn():
    def seed(state):
        model = ConceptFlowClassifier(
            "probe", backbone=toy.BACKBONE, random_state=state, settings=ONE_FOLD
        )
        return model.fit(TRAIN.vectors, NAMES).to_dict()["card"]["settings"]["seed"]

    assert seed(np.random.RandomState(1)) == seed(np.random.RandomState(1)) != seed(3) == 3
    assert seed(None) != seed(None)
