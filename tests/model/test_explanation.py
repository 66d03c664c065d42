import json
from dataclasses import dataclass, replace

import by_hand
import numpy as np
import onnxruntime
import pytest
from by_hand import IMAGE
from scipy.special import expit

from whytree.model.coverage import HeldOutPredictions
from whytree.model.decoding import Decoding
from whytree.model.explaining import explain
from whytree.model.explanation import contributions_by_concept
from whytree.model.kinds.phrases import Phrases
from whytree.model.node import Node
from whytree.views.onnx import to_onnx
from whytree.views.terminal.explanation import explanation_lines
from whytree.views.terminal.lines import plain


def explained(model=None, image=IMAGE, **options):
    return explain(model or by_hand.model(), np.array(image, dtype=float), ["a.jpg"], **options)[0]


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
    assert explained(by_hand.model("routed")).path[0].probability == pytest.approx(expit(1.5))


def test_unnamed_directions_are_shown_apart():
    model = by_hand.model()
    pets = Node.build(["whiskers"], model.nodes[1].weights, unnamed=[0], bias=[0, -0.5])
    bank = replace(model.bank, unnamed=np.eye(3, dtype=np.float32)[:1])
    step = explained(replace(model, bank=bank, nodes=(model.nodes[0], pets)), [[4, 0, 0]]).path[1]
    assert (step.branch, step.reasons, step.unexplained, step.bias, step.score) == (
        "dog",
        (),
        1,
        -0.5,
        0.5,
    )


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
    ) in plain(explanation_lines(explanation))
    assert "close call against dog" in plain(explanation_lines(explained(image=[[2, 0.1, 0]])))


def test_removing_the_top_concept_moves_the_score_by_its_contribution():
    before, after = explained().path[0], explained(assume={"fur": False}).path[0]
    assert before.score - after.score == before.reasons[0].contribution


@pytest.mark.parametrize("combine", ["summed", "routed"])
@pytest.mark.parametrize(("other", "node"), [(1, "pets"), (2, "things")])
def test_a_contrast_accounts_for_the_odds(combine, other, node):
    explanation = explained(by_hand.model(combine), versus=other)
    versus = explanation.versus
    assert versus.node == node
    assert versus.rest + sum(entry.difference for entry in versus.reasons) == pytest.approx(
        np.log(explanation.probability / versus.probability)
    )


def test_contributions_are_summed_along_the_path():
    assert contributions_by_concept(explained(image=[[4, 0, 0]]).path) == {"fur": 5}


def test_a_stopped_answer_is_some_kind_of_its_node():
    explanation = explained(how=Decoding(stop_below=0.9))
    assert [step.branch for step in explanation.path] == ["pets"]
    assert plain(explanation_lines(explanation)).startswith("a.jpg: some kind of pets (94%)")


def test_the_printed_explanation():
    assert plain(explanation_lines(explained(versus=1))).splitlines() == [
        "a.jpg: cat (69%)",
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
    text = plain(explanation_lines(explained(image=[[3, -2, -4]], versus=0)))
    assert "For dog: lack of whiskers +2.00" in text
    assert "absent, which counts against car: wheels -4.00" in text
    assert "whiskers" not in [r.concept for r in explained(image=[[3, -2, -4]]).main_reasons()]


@dataclass(frozen=True, eq=False)
class Probabilities(Phrases):
    """Detections whose probabilities are the three numbers of the image."""

    basis = "answer"


def of_detections(*rivals):
    model = by_hand.model()
    (part,) = model.bank.blocks
    parts = (Probabilities(part.names, part.directions),)
    return replace(model, bank=replace(model.bank, blocks=parts, rivals=rivals))


def test_a_detection_that_is_more_likely_absent_is_never_cited():
    explanation = explained(of_detections(), [[0.9, 0.4, 0]])
    assert [(r.concept, r.basis, r.seen) for r in explanation.main_reasons()] == [
        ("fur", "answer", 0.9)
    ]
    text = plain(explanation_lines(explanation))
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


def gated(*rivals, look=None):
    """With `look`, the third number of the image is that much for dog, as the overall look."""
    model = of_detections(*rivals)
    root, pets = (replace(node, scaler="gated") for node in model.nodes)
    if look is None:
        return replace(model, nodes=(root, pets))
    weights = np.vstack([pets.weights, [0, look]])
    pets = Node.build(pets.concepts, weights, unnamed=[0], bias=pets.bias, scaler="gated")
    bank = replace(model.bank, unnamed=np.eye(3, dtype=np.float32)[2:])
    return replace(model, bank=bank, nodes=(root, pets))


def test_what_is_not_seen_adds_nothing_and_what_is_counts_by_its_log_odds():
    first, second = explained(gated(), [[0.9, 0.4, 0]]).path
    assert first.reasons[0].seen == 0.9
    assert first.reasons[0].contribution == pytest.approx(0.5 + np.log(9))
    assert {r.contribution for r in second.reasons if not r.present} <= {0}
    probabilities = gated().probabilities(np.array([[0.9, 0.5, 0.4], [0.9, 0, 0]]))
    assert probabilities[0].tolist() == probabilities[1].tolist()


def test_an_answer_that_loses_to_a_rival_adds_nothing_here_or_in_onnx():
    model, images = gated(("fur", "whiskers")), np.array([[0.7, 0.9, 0], [0, 0.9, 0]], np.float32)
    (reason,) = explained(model, images[:1]).path[0].reasons
    assert (reason.seen, reason.present, reason.contribution) == (pytest.approx(0.7), False, 0)
    session = onnxruntime.InferenceSession(to_onnx(model).content)
    for found in model.probabilities(images), session.run(None, {"embedding": images})[0]:
        assert found[0] == pytest.approx(found[1])


def test_a_step_that_the_overall_look_decides_says_so():
    model, image = gated(look=20), [[0.9, 0.9, 0.4]]
    whole = explained(model, image, versus=0)
    assert (whole.label, whole.explained) == ("dog", False)
    assert [step.decided_by for step in whole.path] == ["reasons", "look"]
    assert whole.versus.unexplained == pytest.approx(8)
    assert [reason.concept for reason in whole.main_reasons()] == ["fur"]
    text = plain(explanation_lines(whole))
    assert "Not explained: the seen reasons alone give another answer." in text
    assert text.count("Decided by overall look") == 1

    alone = explained(model, image, how=Decoding(reasons_only=True))
    assert (alone.label, alone.explained, alone.model) == ("cat", True, whole.model)
    assert [step.unexplained for step in alone.path] == [0, 0]


def test_an_answer_that_only_the_bias_gives_is_not_explained_and_is_handed_over():
    held_out = HeldOutPredictions.of(np.tile([0.45, 0.3, 0.25], (99, 1)), np.zeros(99, dtype=int))
    model, how = replace(gated(), held_out=held_out), Decoding(coverage=0.9)
    blank, seen = (explained(model, [image], how=how) for image in ([0, 0, 0], [0.9, 0.99, 0]))
    assert (len(blank.set), blank.explained, blank.review) == (1, False, True)
    assert {step.decided_by for step in blank.path} == {"bias"}
    assert (seen.explained, seen.review) == (True, False)
