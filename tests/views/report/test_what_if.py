"""What the page shows is what Python computes, for every kind of model."""

from dataclasses import replace

import numpy as np
import pytest
import toy
import toy_models

from whytree.model.explaining import explain
from whytree.model.file import load_model
from whytree.model.tree import Tree

from .helpers import QUESTIONS, go, taught_model

FLAT = Tree.flat(len(toy.CLASSES)).named(["things"])
KINDS = {
    "greedy": {"combine": "routed", "beam": 1, "signed": True},
    "beam of two": {"combine": "routed", "beam": 2, "signed": True},
    "per image, partly unnamed": {
        "tree": FLAT,
        "scaler": "per_image",
        "unnamed": 3,
        "signed": True,
    },
    "sigmoid": {"tree": FLAT, "scaler": "sigmoid", "signed": True},
    "no concepts": {"combine": "routed", "named": False},
}
IMAGES = toy.images(per_class=1, seed=5, noise=0.7).take(slice(0, None, 3))
ASSUMED = {"wheels": True, "fur": False, "long neck": True, "hooves": True}

# Each image is opened, switched and read in one call, through the page's own controls.
READ_PAGE = """async ([count, assumed]) => {
  const all = (selector, within = document) => [...within.querySelectorAll(selector)];
  const number = (element) => Number(element?.value ?? 0);
  const words = (element, selector) => element.querySelector(selector)?.textContent ?? "";
  const card = (branch) => ({
    name: branch.querySelector("h3 span").textContent,
    probability: number(branch.querySelector("header .chance")),
    score: number(branch.querySelector(".score data")),
    unexplained: number(branch.querySelector(".unexplained data")),
    reasons: Object.fromEntries(all("button.reason", branch).map((reason) =>
      [reason.querySelector(".concept").textContent, number(reason.querySelector(".signed"))])),
    cited: all(".cited .concept", branch).map((concept) => concept.textContent).sort(),
  });
  const seen = [];
  for (let image = 0; image < count; image++) {
    location.hash = `image/${image}`;
    await new Promise((done) => addEventListener("hashchange", done, { once: true }));
    await new Promise((done) => setTimeout(done));
    for (const [concept, present] of Object.entries(assumed)) {
      all(".picker option").find((option) => option.text === concept).selected = true;
      all(".picker button")[0].click();
      const row = all(".switches li").find((item) => item.firstChild.textContent === concept);
      all("button", row)[present ? 0 : 1].click();
    }
    while (all(".rest").length) all(".rest")[0].click();
    seen.push({
      label: all(".verdict h1 span")[0].textContent,
      probability: number(all(".verdict h1 data")[0]),
      explained: all(".verdict .explained").length > 0,
      main: all(".main-reasons [data-concept]").map((concept) => concept.textContent),
      steps: all(".step").map((step) => ({
        taken: card(step.querySelector(".branch.taken")),
        rival: card(step.querySelector(".branch.rival")),
        text: step.textContent,
        bars: all(".taken .bar", step).length,
        labels: all(".taken .reason", step).map((row) => row.textContent),
        later: all(".overruled li", step).map((row) =>
          [words(row, ".concept"), number(row.querySelector(".signed"))]),
        lead: number(step.querySelector(".overruled .score data")),
      })),
    });
  }
  return seen;
}"""


def near(value):
    return pytest.approx(value, abs=1e-3)


@pytest.mark.parametrize("kind", [*KINDS, "taught"])
def test_the_page_agrees_with_python(kind, report_of, visit):
    model = taught_model() if kind == "taught" else toy_models.toy_model(**KINDS[kind])
    check_page(model, IMAGES, visit(report_of(model, unlabelled(IMAGES))))


def test_the_page_says_whether_the_reasons_or_the_look_decided(toy_model, report_of, visit):
    model, images = load_model(toy_model), toy.images(per_class=20, seed=5, noise=1.5)
    explanations = explain(model, images.vectors, images.ids)
    kinds = {
        (one.explained, frozenset(step.decided_by for step in one.path)): row
        for row, one in enumerate(explanations)
    }
    assert {(True, False), (False, True)} <= {(is_so, "look" in by) for is_so, by in kinds}
    some = images.take(list(kinds.values()))
    check_page(model, some, visit(report_of(model, unlabelled(some))))


def test_the_card_and_a_class_show_what_is_seen(toy_model, toy_files, cli, visit, tmp_path):
    data = toy_files / "test.npz"
    cli("report", toy_model, data, "-o", tmp_path / "r.html")
    page, figures = visit(tmp_path / "r.html"), cli("evaluate", toy_model, data, "--json").json
    assert float(page.get_attribute("#explained", "value")) == figures["right_and_explained"]
    branches = (
        b for node in cli("show", toy_model, "--json").json["nodes"] for b in node["branches"]
    )
    leaves = (branch for branch in branches if len(branch["classes"]) == 1)
    leaf = max(leaves, key=lambda branch: len(set(branch["seen"].values())))
    go(page, f"class/{leaf['name']}")
    rows = page.locator(".weights .branch").last.locator(".reason")
    shown = rows.evaluate_all("all => all.map((r) => [r.firstChild.innerText, +r.lastChild.value])")
    assert shown == [list(pair) for pair in leaf["seen"].items()]


def test_an_overruled_step_shows_the_later_reasons_that_decided(report_of, visit):
    model, images = taught_model(), toy.images(per_class=20, seed=5, noise=1.0)
    explanations = explain(model, images.vectors, images.ids)
    rows = [row for row, one in enumerate(explanations) if not all(s.agrees for s in one.path)]
    overruled = images.take(rows[:4])
    assert len(overruled) == 4
    check_page(model, overruled, visit(report_of(model, unlabelled(overruled))))


def test_a_reason_says_what_stands_behind_it(report_of, visit):
    swan = toy.images(per_class=1, noise=0.05).take([toy.CLASSES.index("swan")])
    page = visit(report_of(taught_model(), swan), "image/0")
    page.locator(".taken .rest").first.click()
    rows = page.locator(".taken .reason").evaluate_all(
        "all => all.map((row) => [...row.querySelectorAll('.label, small')].map(e => e.innerText))"
    )
    assert ["feathers", "seen >99%, right on 18 of 20 checks"] in rows
    assert ["beak", "seen >99%, unchecked"] in rows
    assert ["long neck", "resembles, unchecked"] in rows
    assert ["not seen: hooves"] in [row[:1] for row in rows]


def unlabelled(images):
    """With a label, a mistake would show the label's branch in the runner-up's place."""
    return replace(images, labels=np.full(len(images), -1))


def check_page(model, images, page):
    answers, main = [], [one.main_reasons() for one in explain(model, images.vectors, images.ids)]
    switched = {concept: is_so for concept, is_so in ASSUMED.items() if concept in model.concepts}
    for assumed in [{}, switched] if model.concepts else [{}]:
        expected = explain(model, images.vectors, images.ids, assume=assumed)
        seen = page.evaluate(READ_PAGE, [len(images), assumed])
        for shown, explanation, reasons in zip(seen, expected, main, strict=True):
            assert shown["label"] == explanation.label
            assert shown["probability"] == near(explanation.probability)
            assert shown["explained"] == explanation.explained
            assert shown["main"] == [reason.concept for reason in reasons]
            for shown_step, step in zip(shown["steps"], explanation.path, strict=True):
                check_step(shown_step, step)
                check_overruling(shown_step, step)
            cited = {concept for step in shown["steps"] for concept in step["taken"]["cited"]}
            assert not model.bank.rivals or all(len(cited & {*one}) < 2 for one in QUESTIONS)
        answers.append([shown["steps"] for shown in seen])
    assert not model.concepts or answers[0] != answers[1]


def check_step(shown, step):
    assert shown["taken"] == {
        "name": step.branch,
        "probability": near(step.probability),
        "score": near(step.score),
        "unexplained": near(step.unexplained),
        "reasons": {reason.concept: near(reason.contribution) for reason in step.reasons},
        "cited": sorted(reason.concept for reason in step.reasons if reason.cited),
    }
    assert ("A close call" in shown["text"]) == step.close_call
    assert ("Decided by overall look" in shown["text"]) == (step.decided_by == "look")
    assert ("what the other branches leave" in shown["text"]) == (step.decided_by == "bias")
    assert shown["bars"] == sum(reason.contribution != 0 for reason in step.reasons)
    for reason in step.reasons:
        (label,) = [label for label in shown["labels"] if reason.concept in label]
        if "if absent" not in label and "if present" not in label:
            assert label.startswith(("not seen: ", "lack of ", "missing: ")) != reason.present
            is_faint = reason.seen is not None and 0.1 <= reason.seen <= 0.5 and reason.score != 0
            assert ("only " in label) == is_faint


def check_overruling(shown, step):
    if step.overruled is None:
        assert shown["later"] == []
        assert shown["rival"]["name"] == step.runner_up
        assert shown["rival"]["probability"] == near(step.runner_up_probability)
        return
    assert shown["rival"]["name"] == step.favoured
    (_, behind), *later, (_, rest) = shown["later"]
    leading = [one for one in step.overruled.reasons[:3] if one.difference > 0]
    assert behind == near(-step.overruled.behind)
    assert later == [[one.concept, near(one.difference)] for one in leading]
    assert shown["lead"] == near(step.overruled.margin)
    assert shown["lead"] == near(behind + sum(amount for _, amount in later) + rest)
