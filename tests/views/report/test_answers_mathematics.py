"""What the page says of an answer is what Python computes, for every kind of model."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import toy
import toy_models
from playwright.sync_api import expect

from whytree.model.explaining import explain
from whytree.model.explanation import contributions_by_concept
from whytree.model.file import load_model
from whytree.model.tree import Tree

from .helpers import SIGNS, fitted_on_signs, go, scenes
from .models import taught_model

FLAT = Tree.flat(len(toy.CLASSES)).named(["things"])
KINDS = {
    "greedy": {"combine": "routed", "beam": 1, "signed": True},
    "beam of two": {"combine": "routed", "beam": 2, "signed": True},
    "per image": {"tree": FLAT, "scaler": "per_image", "unnamed": 3, "signed": True},
    "sigmoid": {"tree": FLAT, "scaler": "sigmoid", "signed": True},
    "no concepts": {"combine": "routed", "named": False},
}
IMAGES = toy.images(per_class=1, seed=5, noise=0.7).take(slice(0, None, 3))

# Each image is opened and read, and then read again under each switch, all in one call.
READ_PAGE = """async (count) => {
  const all = (selector, within = document) => [...within.querySelectorAll(selector)];
  const numbers = (selector, within) => all(selector, within).map((one) => Number(one.value));
  const words = (selector, within) => all(selector, within).map((one) => one.textContent);
  function arithmetic() {
    all(".ledger .rest button")[0]?.click();
    const term = (row) => [words("[data-concept]", row)[0], numbers("data", row)[0]];
    return {
      chosen: words(".arithmetic option:checked")[0],
      terms: Object.fromEntries(all(".ledger .term").map(term)),
      look: numbers(".ledger .look data")[0] ?? 0,
      amounts: numbers(".ledger data"),
      bars: all(".ledger .bar").length,
      steps: all(".path li").map((li) => [words("span", li), numbers("data", li), li.textContent]),
    };
  }
  const seen = [];
  for (let image = 0; image < count; image++) {
    location.hash = `image/${image}`;
    await new Promise((done) => addEventListener("hashchange", done, { once: true }));
    await new Promise((done) => setTimeout(done));
    const switched = all(".switches label").map((label) => {
      label.click();
      const outcome = { answers: words(".outcome b"), chances: numbers(".outcome data") };
      const said = { words: words("span", label)[0], text: words(".outcome")[0] };
      const found = { ...outcome, ...said, ...arithmetic() };
      label.click();
      return found;
    });
    const given = { answers: words(".given a"), chances: numbers(".given data") };
    const main = words(".reason:has(.chip) h3 [data-concept]");
    seen.push({ ...given, text: words(".decider")[0], main, switched, ...arithmetic() });
  }
  return seen;
}"""


def near(value):
    return pytest.approx(value, abs=2e-3)


@pytest.fixture
def check(report_of, visit):
    """Compare every image's page with Python, and return what the pages showed."""

    def compare(model, images):
        vectors = np.load(images)["embeddings"] if isinstance(images, Path) else images.vectors
        pages = visit(report_of(model, images)).evaluate(READ_PAGE, len(vectors))
        for shown, vector in zip(pages, vectors, strict=True):
            before = check_answer(shown, model, vector, {})
            if before.not_seen is None:
                assert [*dict.fromkeys(shown["main"])] == [r.concept for r in before.main_reasons()]
            totals = contributions_by_concept(before.steps())
            reasons = (r for step in before.steps() for r in step.reasons)
            cited = [r.concept for r in reasons if r.cited and totals[r.concept] > 0]
            for switch in shown["switched"]:
                verb, _, name = switch["words"].removesuffix("”").partition(" “")
                assume = {name: verb == "With"} if name else dict.fromkeys(cited, False)
                after = check_answer(switch, model, vector, assume)
                keys = ("label", "labels", "explained")
                is_same = all(getattr(before, key) == getattr(after, key) for key in keys)
                moved = abs(before.probability - after.probability)
                assert not is_same or moved > 0.049 or model.is_multilabel
        return pages

    return compare


def check_answer(shown, model, vector, assume):
    versus = None if model.is_multilabel else model.classes.index(shown["chosen"])
    (one,) = explain(model, vector[None], ["x"], assume=assume, versus=versus)
    assert shown["answers"] == [*(one.labels or [one.label])]
    assert shown["chances"][0] == near(one.probability)
    assert ("decided by the reasons" in shown["text"].lower()) == one.explained
    *terms, lead = shown["amounts"]
    assert (sum(terms), shown["bars"]) == (near(lead), len(terms) + 1)
    if one.versus is None:
        label = model.classes.index(shown["chosen"])
        assert lead == near(model.weighed(model.node_scores(vector[None], assume))[0, label])
        return one
    assert (lead, shown["look"]) == (near(one.versus.margin), near(one.versus.unexplained))
    for term in one.versus.reasons:
        assert shown["terms"].get(term.concept, 0) == near(term.difference)
    for (names, chances, text), step in zip(
        shown["steps"], one.path[: 9 * bool(model.nodes[1:])], strict=True
    ):
        assert names == [step.branch, step.runner_up]
        assert chances == near([step.probability, step.runner_up_probability])
        assert ("A close call" in text) == step.close_call
        assert ("Decided by overall look" in text) == (step.decided_by == "look")
        assert ("what the other branches leave" in text) == (step.decided_by == "bias")
    return one


@pytest.mark.parametrize("kind", [*KINDS, "taught"])
def test_the_page_agrees_with_python(kind, check):
    model = taught_model() if kind == "taught" else toy_models.toy_model(**KINDS[kind])
    assert any(page["switched"] for page in check(model, IMAGES)) == bool(model.concepts)


def test_what_decided_is_what_is_drawn(toy_model, check, window):
    model, images = load_model(toy_model), toy.images(per_class=20, seed=5, noise=1.5)
    kinds = {
        (one.explained, bool(one.main_reasons())): row
        for row, one in enumerate(explain(model, images.vectors, images.ids))
    }
    rows = [kinds[True, True], kinds[False, True], kinds[False, False]]
    check(replace(model, familiarity=None), images.take(rows))
    for image, first in enumerate(["Why", "What decided", "What decided"]):
        go(window, f"image/{image}")
        expect(window.locator(".reasons h2").first).to_have_text(first)
    expect(window.locator("h1")).to_have_text("Ask a person")
    expect(window.locator(".decider")).to_contain_text("Decided by overall look. No reason for")


def test_each_of_several_labels_has_its_reasons(check, window, tmp_path):
    model = replace(load_model(fitted_on_signs(tmp_path, several=True)), familiarity=None)
    written = partial(scenes, tmp_path / "scenes.npz", several=True)
    both = ["bird", "cat"]
    check(model, written([both, [], ["car"]], labelled=[both, [], both]))
    go(window, "image/0")
    assert sorted(window.locator(".reasons h2").all_text_contents()) == ["Why bird", "Why cat"]
    expect(window.locator(".verdict")).to_contain_text("Matches its labels")
    go(window, "mistakes")
    faults = sorted(window.locator(".entry h3").all_text_contents())
    assert faults == ["bird missed", "car wrongly given", "cat missed"]
    go(window, "card")
    expect(window.locator(".facts")).to_contain_text("66.7% right of 3 labelled images, with every")
    expect(window.locator("#by-class tr", has_text="cat")).to_contain_text("50%")
    check(model, written([["bird"], ["car", "cat"], []] * 3, noise=0.5))


def test_the_normal_class_lists_what_was_not_seen(check, window, tmp_path):
    model = replace(load_model(fitted_on_signs(tmp_path, several=False)), familiarity=None)
    written = partial(scenes, tmp_path / "scenes.npz", several=False)
    check(model, written([[], ["cat"]]))
    go(window, "image/0")
    expect(window.locator(".decider")).to_contain_text("No sign of anything else is seen")
    assert set(window.locator(".missing h3").all_text_contents()) == set(SIGNS.values())
    window.get_by_label("With “wheels”").check()
    expect(window.locator(".outcome")).to_contain_text("The answer would change to car")
    go(window, "class/empty")
    expect(window.locator("main")).to_contain_text("It has no sign of its own")
    check(model, written([["bird"], [], []] * 3, noise=0.5))
