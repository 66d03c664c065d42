"""Explanations of a model that is small enough to work out on paper."""

import json

import numpy as np
import onnxruntime
import pytest
from by_hand import IMAGE, held_out, loaded, pets
from scipy.special import expit


def explained(model=None, image=IMAGE, **options):
    return loaded(model or pets()).explain(np.array(image, dtype=float), **options)[0]


def test_steps_as_worked_out_on_paper():
    first, second = (explanation := explained()).path
    assert (explanation.label, first.branch, second.branch) == ("cat", "pets", "cat")
    assert [(r.concept, r.score, r.weight, r.contribution) for r in first.reasons] == [
        ("fur", 2, 1, 2)
    ]
    assert second.probability == pytest.approx(expit(1))
    assert first.probability * second.probability == pytest.approx(explanation.probability)
    assert json.loads(json.dumps(explanation.to_dict())) == explanation.to_dict()


def test_a_routed_step_has_its_own_softmax():
    assert explained(pets("routed")).path[0].probability == pytest.approx(expit(1.5))


def test_unnamed_directions_are_shown_apart():
    step = explained(pets(look=0.25), [[9, 0, 4]]).path[1]
    assert [reason.concept for reason in step.reasons] == ["fur"]
    assert (step.branch, step.unexplained, step.bias, step.score) == ("dog", 1, -0.5, 2.75)


def test_an_overruled_step_and_a_close_call_are_marked():
    explanation = explained(image=[[0, 1, 0]])
    first = explanation.path[0]
    assert (first.branch, first.agrees, first.favoured, first.close_call) == (
        "pets",
        False,
        "car",
        False,
    )
    assert (
        "This step alone favours car by 0.50. Later steps decided, with whiskers +1.00 and "
        "all else +0.00: a lead of +0.50 over car."
    ) in str(explanation)
    assert "close call against dog" in str(explained(image=[[2, 0.1, 0]]))


def test_removing_the_top_concept_moves_the_score_by_its_contribution():
    before, after = explained().path[0], explained(assume={"fur": False}).path[0]
    assert before.score - after.score == before.reasons[0].contribution


@pytest.mark.parametrize("combine", ["summed", "routed"])
@pytest.mark.parametrize(("other", "node"), [("dog", "pets"), ("car", "things")])
def test_a_contrast_accounts_for_the_odds(combine, other, node):
    explanation = explained(pets(combine), versus=other)
    versus = explanation.versus
    assert versus.node == node
    assert versus.rest + sum(entry.difference for entry in versus.reasons) == pytest.approx(
        np.log(explanation.probability / versus.probability)
    )


def test_contributions_are_summed_along_the_path():
    assert [(r.concept, r.contribution) for r in explained(image=[[4, 0, 0]]).main_reasons()] == [
        ("fur", 5)
    ]


def test_a_stopped_answer_is_some_kind_of_its_node():
    (explanation,) = loaded(pets(), stop_below=0.9).explain(IMAGE)
    assert [step.branch for step in explanation.path] == ["pets"]
    assert str(explanation).startswith("0: some kind of pets (94%)")


def test_the_printed_explanation():
    assert str(explained(versus="dog")).splitlines() == [
        "0: cat (69%)",
        "└─ pets (94%), not car (6%)",
        "   │  fur  +2.00 ████████████ resembles, unchecked",
        "   │  with bias +0.00: score +2.00",
        "   └─ cat (73%), not dog (27%)",
        "         whiskers  +1.00 ██████       resembles, unchecked",
        "         with bias +0.00: score +1.00",
        "Why cat and not dog (25%)?",
        "  The paths part at pets: cat or dog.",
        "  For cat: whiskers +1.00",
        "  For dog: fur -0.50",
        "  with all else +0.50: a lead of +1.00",
    ]


def test_what_is_absent_reads_as_absent():
    text = str(explained(image=[[3, -2, -4]], versus="cat"))
    assert "For dog: lack of whiskers +2.00" in text
    assert "absent, which counts against car: wheels -4.00" in text
    assert "whiskers" not in [r.concept for r in explained(image=[[3, -2, -4]]).main_reasons()]


def of_detections(*rivals, **entries):
    """The three numbers of the image are the probabilities of its concepts."""
    return pets(kind="detectors", rivals=rivals, **entries)


def test_a_detection_that_is_more_likely_absent_is_never_cited():
    explanation = explained(of_detections(), [[0.9, 0.4, 0]])
    assert [(r.concept, r.basis, r.seen) for r in explanation.main_reasons()] == [
        ("fur", "taught", pytest.approx(0.9))
    ]
    text = str(explanation)
    assert "not seen (40%): whiskers  +0.40" in text
    assert text.count("seen, unchecked") == 1


def test_only_the_likeliest_answer_to_a_question_is_cited():
    image = [[0.7, 0.9, 0]]
    assert len(explained(of_detections(), image).main_reasons()) == 2
    (reason,) = explained(of_detections(("fur", "whiskers")), image).main_reasons()
    assert reason.concept == "whiskers"


def test_assuming_one_answer_rules_out_the_others():
    explanation = explained(
        of_detections(("fur", "wheels")), [[0.9, 0, 0.1]], assume={"wheels": True}
    )
    assert (explanation.label, explanation.path[0].runner_up_probability < 0.3) == ("car", True)


def gated(*rivals, **entries):
    return of_detections(*rivals, of_nodes={"scaler": "gated"}, **entries)


def test_what_is_not_seen_adds_nothing_and_what_is_counts_by_its_log_odds():
    first, second = explained(gated(), [[0.9, 0.4, 0]]).path
    assert first.reasons[0].seen == pytest.approx(0.9)
    assert first.reasons[0].contribution == pytest.approx(0.5 + np.log(9))
    assert {r.contribution for r in second.reasons if not r.present} <= {0}
    probabilities = loaded(gated()).predict_proba(np.array([[0.9, 0.5, 0.4], [0.9, 0, 0]]))
    assert probabilities[0].tolist() == probabilities[1].tolist()


def test_an_answer_that_loses_to_a_rival_adds_nothing_here_or_in_onnx(tmp_path):
    model, images = gated(("fur", "whiskers")), np.array([[0.7, 0.9, 0], [0, 0.9, 0]], np.float32)
    (reason,) = explained(model, images[:1]).path[0].reasons
    assert (reason.seen, reason.present, reason.contribution) == (pytest.approx(0.7), False, 0)
    loaded(model).export(tmp_path / "m.onnx", head_only=True)
    session = onnxruntime.InferenceSession(tmp_path / "m.onnx")
    for found in loaded(model).predict_proba(images), session.run(None, {"embedding": images})[0]:
        assert found[0] == pytest.approx(found[1])


def test_a_step_that_the_overall_look_decides_says_so():
    model, image = gated(look=20), [[0.9, 0.9, 0.4]]
    whole = explained(model, image, versus="cat")
    assert (whole.label, whole.explained) == ("dog", False)
    assert [step.decided_by for step in whole.path] == ["reasons", "look"]
    assert whole.versus.unexplained == pytest.approx(8)
    assert [reason.concept for reason in whole.main_reasons()] == ["fur"]
    text = str(whole)
    assert "Not explained: the seen reasons alone give another answer." in text
    assert text.count("Decided by overall look") == 1

    alone = explained(model, image, reasons_only=True)
    assert (alone.label, alone.explained, alone.model) == ("cat", True, whole.model)
    assert [step.unexplained for step in alone.path] == [0, 0]


def test_an_answer_that_only_the_bias_gives_is_not_explained_and_is_handed_over():
    model = gated(held_out=held_out([0] * 99, [0.45] * 99))
    blank, seen = (explained(model, [image], coverage=0.9) for image in ([0, 0, 0], [0.9, 0.99, 0]))
    assert (len(blank.set), blank.explained, blank.review) == (1, False, True)
    assert {step.decided_by for step in blank.path} == {"bias"}
    assert (seen.explained, seen.review) == (True, False)
