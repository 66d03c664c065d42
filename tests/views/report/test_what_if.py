"""What the page shows is what Python computes, for every kind of model."""

import pytest
import toy
from toy_models import toy_model

from whytree.model.explanation import explain
from whytree.model.tree import Tree

FLAT = Tree.flat(len(toy.CLASSES)).named(["things"])
KINDS = {
    "summed": {},
    "routed with negative weights": {"combine": "routed", "signed": True},
    "greedy": {"combine": "routed", "beam": 1, "signed": True},
    "beam of two": {"combine": "routed", "beam": 2},
    "per image, partly unnamed": {
        "tree": FLAT,
        "scaler": "per_image",
        "unnamed": 3,
        "signed": True,
    },
    "sigmoid": {"tree": FLAT, "scaler": "sigmoid", "signed": True},
    "no concepts": {"combine": "routed", "named": False},
}
IMAGES = toy.images(per_class=1, seed=5, noise=0.7).take(slice(0, None, 2))
ASSUMED = {"wheels": True, "fur": False, "long neck": True}

# Each image is opened, switched and read in one call, through the page's own controls.
READ_PAGE = """async ([count, assumed]) => {
  const all = (selector, within = document) => [...within.querySelectorAll(selector)];
  const number = (element) => Number(element?.value ?? 0);
  const card = (branch) => ({
    name: branch.querySelector("h3 span").textContent,
    probability: number(branch.querySelector("header .chance")),
    score: number(branch.querySelector(".score data")),
    unexplained: number(branch.querySelector(".unexplained data")),
    reasons: Object.fromEntries(all("button.reason", branch).map((reason) =>
      [reason.querySelector(".concept").textContent, number(reason.querySelector("data"))])),
  });
  const seen = [];
  for (let image = 0; image < count; image++) {
    location.hash = `image/${image}`;
    await new Promise((done) => addEventListener("hashchange", done, { once: true }));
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
      steps: all(".step").map((step) => ({
        taken: card(step.querySelector(".branch.taken")),
        rival: card(step.querySelector(".branch.rival")),
        text: step.textContent,
      })),
    });
  }
  return seen;
}"""


def near(value):
    return pytest.approx(value, abs=1e-3)


@pytest.mark.parametrize("kind", KINDS)
def test_the_page_agrees_with_python(kind, report_of, visit):
    model = toy_model(**KINDS[kind])
    page = visit(report_of(model, IMAGES))
    answers = []
    for assumed in [{}, ASSUMED] if model.concepts else [{}]:
        expected = explain(model, IMAGES.vectors, IMAGES.names, assume=assumed)
        seen = page.evaluate(READ_PAGE, [len(IMAGES), assumed])
        for shown, explanation in zip(seen, expected, strict=True):
            assert shown["label"] == explanation.label
            assert shown["probability"] == near(explanation.probability)
            for shown_step, step in zip(shown["steps"], explanation.path, strict=True):
                check_step(shown_step, step)
        answers.append([shown["label"] for shown in seen])
    assert not model.concepts or answers[0] != answers[1]


def check_step(shown, step):
    assert shown["taken"] == {
        "name": step.branch,
        "probability": near(step.probability),
        "score": near(step.score),
        "unexplained": near(step.unexplained),
        "reasons": {reason.concept: near(reason.contribution) for reason in step.reasons},
    }
    assert shown["rival"]["name"] == step.runner_up
    assert shown["rival"]["probability"] == near(step.runner_up_probability)
    assert ("A close call" in shown["text"]) == step.close_call
    assert (f"alone favour {step.favoured}" in shown["text"]) == (not step.agrees)
    for reason in step.reasons:
        if reason.weight < 0 and abs(reason.contribution) > 1e-3:
            word = "lack of" if reason.contribution > 0 else "against:"
            assert f"{word} {reason.concept}" in shown["text"]
