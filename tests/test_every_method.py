"""What must hold whichever method fitted the model."""

import json
import re
from collections import Counter

import numpy as np
import onnxruntime
import pytest
import toy

import whytree

pytestmark = pytest.mark.filterwarnings("ignore:.*has no use for .*concepts")

METHODS = "tree cfm cbm probe pcbm pcbm-h labo lf-cbm nbdt res-cbm independent"
VARIANTS = {method: (method, {}) for method in METHODS.split()} | {
    "hard nbdt": ("nbdt", {"nbdt.inference": "hard"}),
    "res-cbm stage 1": ("res-cbm", {"res_cbm.rounds": 0}),
}
QUICK = {
    "cfm": {"training.epochs": 20},
    "res-cbm": {"res_cbm.residuals": 2, "res_cbm.round_epochs": 3},
}
TEST = toy.images(per_class=3, seed=2, noise=0.3)


@pytest.fixture(scope="module", params=VARIANTS)
def model(request, toy_files, tmp_path_factory):
    method, settings = VARIANTS[request.param]
    folder = tmp_path_factory.mktemp("method")
    settings = {**settings, **QUICK.get(method, {}), "holdout.enabled": False}
    if method == "independent":
        rows = [["class", *toy.TRUE_PHRASES]]
        rows += [[c, *(str(int(p in t)) for p in toy.TRUE_PHRASES)] for c, t in toy.TRAITS.items()]
        (folder / "labels.csv").write_text("\n".join(map(",".join, rows)))
        settings["marks"] = folder / "labels.csv"
    classifier = whytree.ConceptFlowClassifier(
        method, concepts=toy_files / "concepts.npz", settings=settings
    )
    classifier.fit(toy_files / "train.npz").save(folder / "m.whytree")
    return folder / "m.whytree"


def test_no_method_is_left_out_here(refused):
    offered = refused("fit", "data", "-o", "model", "--method", "?").partition("should be")[2]
    assert set(re.findall(r"'([a-z-]+)'", offered)) == set(METHODS.split())


def test_it_shows_evaluates_and_explains(model, cli, toy_files):
    assert "horse" in cli("show", model).out
    assert cli("evaluate", model, toy_files / "test.npz", "--json").json["accuracy"] > 0.6
    assert "score" in cli("explain", model, toy_files / "test.npz", "--versus", "cat").out
    for step in whytree.load(model).explain(TEST.vectors)[0].path:
        parts = sum(reason.contribution for reason in step.reasons)
        assert step.bias + step.unexplained + parts == pytest.approx(step.score)


def test_a_concept_can_be_dropped(model, cli, refused, toy_files, tmp_path):
    concepts = whytree.load(model).get_feature_names_out()
    command = ["edit", model, "-o", tmp_path / "new", "--data", toy_files / "train.npz", "--drop"]
    if len(concepts):
        cli(*command, concepts[0], "--set", "holdout.enough=1")
        # A sparse method's penalty may then leave out a concept that had served beside it.
        left = set(whytree.load(tmp_path / "new").get_feature_names_out())
        assert left <= set(concepts[1:])
        assert len(left) > 0.7 * len(concepts)
    else:
        assert "It has none" in refused(*command, "fur")


def test_onnx_runtime_gives_the_same_answers(model, cli, tmp_path):
    cli("export", model, "--head-only", "-o", tmp_path / "m.onnx")
    session, classifier = onnxruntime.InferenceSession(tmp_path / "m.onnx"), whytree.load(model)
    metadata = {k: json.loads(v) for k, v in session.get_modelmeta().custom_metadata_map.items()}
    assert metadata["classes"] == list(classifier.classes_)
    assert metadata["preprocessing"]["resize"] == [224, 224]
    for size in (1, 7, len(TEST)):
        batch = TEST.vectors[:size]
        outputs = session.run(None, {"embedding": batch})
        probabilities, scores, unfamiliar, contributions, *explained = outputs
        assert probabilities == pytest.approx(classifier.predict_proba(batch), abs=1e-4)
        assert np.array_equal(
            classifier.classes_[probabilities.argmax(1)], classifier.predict(batch)
        )
        np.testing.assert_allclose(scores, classifier.transform(batch), atol=1e-4)
        explanations = classifier.explain(batch)
        assert unfamiliar.tolist() == [one.unfamiliar for one in explanations]
        if classifier.method == "tree":
            assert explained[0].tolist() == [one.explained for one in explanations]
        for row, one in zip(contributions, explanations, strict=True):
            totals = Counter()
            for step in one.path:
                totals.update({reason.concept: reason.contribution for reason in step.reasons})
            assert row == pytest.approx(
                [totals.get(c, 0) for c in metadata["concepts"]], abs=1e-2, rel=1e-3
            )
    assert session.run(["unfamiliar"], {"embedding": toy.phrases().vectors})[0].all()
