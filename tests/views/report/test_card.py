"""The model card, the hand-over and the confusion matrix, against what `evaluate` measures."""

import os
from dataclasses import replace
from datetime import datetime

import numpy as np
import pytest
import toy
from playwright.sync_api import expect
from toy_models import toy_model

import whytree

from .helpers import go
from .models import saved, taught_model, trained_on, with_a_full_card, with_held_out

IMAGES = toy.images(per_class=10, seed=2, noise=0.5)
NAMES = np.array(toy.CLASSES)[IMAGES.labels]
MODEL = replace(with_held_out(taught_model(), noise=0.5), familiarity=None)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return whytree.load(saved(MODEL, tmp_path_factory.mktemp("card") / "m.whytree"))


@pytest.fixture(scope="module")
def measured(model):
    return model.evaluate(IMAGES.vectors, NAMES, coverage=0.95)


def test_the_hand_over_and_the_matrix_hold_evaluates_figures(measured, report_of, visit):
    page = visit(report_of(MODEL, IMAGES))
    handed, rest = round(measured["reviewed"] * len(IMAGES)), measured["accuracy_unreviewed"]
    assert 0 < handed < len(IMAGES)
    expect(page.locator(".facts strong")).to_have_text(
        [
            f"{measured['accuracy']:.1%} right",
            f"{measured['right_and_explained']:.1%} right and explained",
            f"{measured['reviewed']:.0%} handed over",
        ]
    )
    for words in (f"makes {handed} of the 80", f"right on {rest:.1%}", "8 of the classes had too"):
        expect(page.locator("#handover")).to_contain_text(words)
    tenth = measured["handover"][2]["accuracy_unreviewed"]
    expect(page.locator("#trade td:nth-of-type(3)")).to_have_text(["10%", f"{tenth:.1%}"])
    keys = ("per_class", "coverage_per_class", "wrongly_passed_per_class")
    cells = page.locator("#by-class tr", has_text="cat").locator("td")
    expect(cells).to_have_text(["10", *(f"{measured[key]['cat']:.0%}" for key in keys)])
    page.get_by_role("link", name="See them").click()
    expect(page.locator(".filters")).to_contain_text(f"{handed} images")
    page.locator(".tile").first.click()
    expect(page.locator(".verdict")).to_contain_text("Ask a person")

    go(page, "mistakes")
    rows = page.locator(".matrix tbody tr").evaluate_all(
        "rows => rows.map((row) => [...row.cells].map((cell) => cell.textContent))"
    )
    order = [row[0] for row in rows]
    assert measured["confusion"] == {
        label: {answer: int(cell) for answer, cell in zip(order, cells, strict=True) if cell}
        for label, *cells in rows
    }
    cell = page.locator(".matrix a").first
    times, words = int(cell.inner_text()), cell.get_attribute("title")
    cell.press("Enter")
    expect(page.locator("h1")).to_have_text(words.split(":")[0].replace("taken for", "or") + "?")
    expect(page.locator(".side").first.locator(".tile")).to_have_count(times)


def test_the_printed_card_holds_all_that_an_auditor_asks_for(measured, report_of, visit, tmp_path):
    file = saved(with_a_full_card(MODEL), tmp_path / "m.whytree")
    os.utime(file, (0, datetime(2021, 3, 4, 12).timestamp()))
    page = visit(report_of(file, IMAGES))
    page.emulate_media(media="print")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    printed = " ".join(page.locator("body").inner_text().split())
    low, high = measured["interval"]
    for words in (
        f"{measured['accuracy']:.1%} of 80 labelled images (95% interval {low:.0%} to {high:.0%})",
        "90% true, of 60 main reasons with a mark (95% interval 80% to 95%)",
        "feathers right on 18 of 20 checks",
        f"right on {measured['accuracy_unreviewed']:.1%} of the rest",
        "Which classes it mixes up Label",
        "on a model file last changed on 2021-03-04. Fitted on 240 images",
        "Classes animals mammals cat dog horse birds",
        "Copies 3, each held out with its original Groups 40 by “litter”",
        "Struck out “a collar” at “mammals”",
        "Limits The model knows only its 8 classes",
        f"Fingerprint {MODEL.fingerprint}",
    ):
        assert words in printed
    assert "See why" not in printed
    assert page.locator("button:visible, input:visible").count() == 0


def test_images_that_the_model_was_fitted_on_are_flagged_and_left_out(model, report_of, visit):
    page = visit(report_of(trained_on(MODEL, IMAGES.vectors[::4]), IMAGES))
    assert "left out" in report_of.warnings
    expect(page.locator(".notice")).to_contain_text("fitted on 20 of these images")
    is_new = np.arange(len(IMAGES)) % 4 > 0
    accuracy = model.evaluate(IMAGES.vectors[is_new], NAMES[is_new])["accuracy"]
    expect(page.locator(".facts")).to_contain_text(f"{accuracy:.1%} right of 60 labelled images")
    expect(page.locator("#handover")).to_contain_text("Measured on 60 labelled images")
    go(page, "tree")
    expect(page.locator(".tree-head")).to_contain_text("leaving out those trained on")
    assert float(page.locator(".meter data").first.get_attribute("value")) == accuracy
    go(page, "images")
    page.get_by_label("Show").select_option("Trained on")
    expect(page.locator(".tile .file")).to_have_count(20)
    assert set(page.locator(".tile .file").all_inner_texts()) == set(IMAGES.ids[::4])


def test_a_model_with_few_held_out_images_says_why_it_hands_nothing_over(report_of, visit):
    unlabelled = replace(IMAGES, labels=np.full(len(IMAGES), -1))
    page = visit(report_of(with_held_out(toy_model(), 0.5, per_class=1), unlabelled))
    expect(page.locator("#handover")).to_contain_text("Only 8 images were held out")
    expect(page.locator("main")).to_contain_text("Measured on the images held out in fitting")
