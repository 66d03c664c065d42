import json
from dataclasses import replace

import by_hand
import numpy as np
import pytest
from by_hand import IMAGE
from scipy.special import expit

from whytree.model.decoding import Decoding
from whytree.model.explanation import contributions_by_concept, explain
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
    pets = replace(model.nodes[1], concepts=("whiskers",))
    step = explained(replace(model, nodes=(model.nodes[0], pets)), [[4, 0, 0]]).path[1]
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
    assert "These reasons alone favour car" in plain(explanation_lines(explanation))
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
        "   │  fur  +2.00 ████████████",
        "   │  with bias +0.00: score +2.00",
        "   └─ cat (73%), not dog (27%)",
        "         whiskers  +1.00 ██████",
        "         with bias +0.00: score +1.00",
        "Why cat and not dog (25%)?",
        "  The paths part at pets: cat or dog.",
        "  For cat: whiskers +1.00",
        "  For dog: fur -0.50",
        "  with all else +0.50: a lead of +1.00",
    ]
