import pickle

import numpy as np
import pytest
import toy
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import parametrize_with_checks
from toy import SAMPLE

import whytree
from whytree import ConceptFlowClassifier, WhytreeError

TRAIN, TEST = toy.images(), toy.images(per_class=5, seed=2)
QUICK = {"holdout.enabled": False}


@parametrize_with_checks([ConceptFlowClassifier(settings=QUICK)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.fixture(scope="module")
def fitted():
    return ConceptFlowClassifier(phrases=toy.VECTORS, nec=4).fit(TRAIN.vectors, TRAIN.labels * 5)


def test_the_public_names():
    assert all(getattr(whytree, name).__name__ == name for name in whytree.__all__)


def test_a_saved_classifier_answers_alike_with_labels_of_the_same_type(fitted, tmp_path):
    fitted.save(tmp_path / "m.whytree")
    for copy in (whytree.load(tmp_path / "m.whytree"), pickle.loads(pickle.dumps(fitted))):
        assert copy.predict(TEST.vectors).tolist() == fitted.predict(TEST.vectors).tolist()
        assert copy.predict_proba(TEST.vectors) == pytest.approx(fitted.predict_proba(TEST.vectors))
        assert (copy.nec, copy.held_out_) == (4, fitted.held_out_)
    assert fitted.score(TEST.vectors, TEST.labels * 5) > 0.9


def test_transform_gives_cosines_whatever_the_length_of_a_row(fitted):
    directions = np.array([toy.VECTORS[name] for name in fitted.get_feature_names_out()])
    assert fitted.transform(7 * TEST.vectors) == pytest.approx(
        TEST.vectors @ directions.T, abs=1e-5
    )


def test_python_and_the_command_line_agree(cli, toy_model, toy_files):
    classifier, test = whytree.load(toy_model), toy_files / "test.npz"
    explanations = classifier.explain(test, assume={"hooves": True}, versus="bus")
    flags = ["--assume", "hooves=present", "--versus", "bus", "--json"]
    assert [one.to_dict() for one in explanations] == cli("explain", toy_model, test, *flags).json
    assert classifier.evaluate(test) == cli("evaluate", toy_model, test, "--json").json
    assert classifier.to_dict() == cli("show", toy_model, "--json").json
    assert str(classifier) == cli("show", toy_model, "--top", 3).out.strip()


def test_a_model_and_an_explanation_display_themselves():
    labels = [f"<b>{toy.CLASSES[label]}" for label in TRAIN.labels]
    classifier = ConceptFlowClassifier(phrases=toy.VECTORS, settings=QUICK)
    assert "ConceptFlowClassifier" in classifier._repr_html_()
    (explanation,) = classifier.fit(TRAIN.vectors, labels).explain(TRAIN.vectors[:1])
    for html in (classifier._repr_mimebundle_()["text/html"], explanation._repr_html_()):
        assert "&lt;b&gt;cat" in html
        assert "<b>" not in html
    assert str(explanation).startswith("0: <b>cat")


def test_a_pattern_that_matches_no_file_is_refused_plainly(fitted, tmp_path):
    with pytest.raises(WhytreeError, match="X is empty"):
        fitted.predict(tmp_path.glob("*.jpg"))


def test_settings_can_be_searched_over():
    classifier = ConceptFlowClassifier(phrases=toy.VECTORS, settings=QUICK)
    search = GridSearchCV(classifier, {"budget": np.array([2, 12])}, cv=2)
    assert search.fit(TRAIN.vectors, TRAIN.labels).best_params_ == {"budget": 12}


def test_a_narrow_table_is_its_own_concepts():
    table = np.random.default_rng(0).normal(size=(80, 3))
    classifier = ConceptFlowClassifier(nec=1, settings=QUICK).fit(table, table[:, 1] > 0)
    assert sorted(classifier.get_feature_names_out()) == ["high x1", "low x1"]


def test_vectors_of_an_unnamed_encoder_are_refused():
    with pytest.raises(WhytreeError, match="512 wide"):
        ConceptFlowClassifier().fit(TRAIN.vectors[:, :512], TRAIN.labels)


def test_the_default_encoder_is_known_by_its_vectors_and_not_by_their_width(tmp_path):
    with pytest.raises(WhytreeError, match="not the default encoder's"):
        ConceptFlowClassifier().fit(TRAIN.vectors, TRAIN.labels)
    whytree.embed([SAMPLE / "test" / name for name in ("cat", "dog")], output=tmp_path / "x.npz")
    with np.load(tmp_path / "x.npz") as real:
        fitted = ConceptFlowClassifier("probe", settings=QUICK).fit(
            real["embeddings"], ["cat" in name.split("/") for name in real["ids"]]
        )
    assert fitted.to_dict()["backbone"] == toy.BACKBONE


def test_numbered_classes_in_a_table_are_not_row_numbers(tmp_path):
    rows = [f"{label},{int('fur' in traits)}" for label, traits in enumerate(toy.TRAITS.values())]
    (tmp_path / "fur.csv").write_text("\n".join(["class,fur", *rows[:-1]]))
    phrases = {phrase: toy.VECTORS[phrase] for phrase in toy.TRUE_PHRASES}
    classifier = ConceptFlowClassifier("cbm", phrases=phrases, settings=QUICK).fit(
        TRAIN.vectors, TRAIN.labels
    )
    with pytest.warns(whytree.WhytreeWarning, match="no row for 7"):
        result = classifier.evaluate(TEST.vectors, TEST.labels, marks=tmp_path / "fur.csv")
    assert result["concept_auc"]["fur"] > 0.99


def test_a_model_file_does_not_choose_a_server(toy_files, tmp_path):
    settings = {**QUICK, "llm.base_url": "http://127.0.0.1:9/v1", "llm.model": "any"}
    classifier = ConceptFlowClassifier(phrases=toy.VECTORS, settings=settings)
    classifier.fit(toy_files / "train.npz").save(tmp_path / "m")
    assert clone(whytree.load(tmp_path / "m")).settings == {**QUICK, "llm.model": "any"}
