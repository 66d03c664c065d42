"""The page as a reader uses it."""

import json
import re
import shlex
import subprocess
from dataclasses import replace
from itertools import permutations
from urllib.parse import quote

import numpy as np
import pytest
import toy
import toy_models
from playwright.sync_api import expect

import whytree

from .helpers import go
from .models import renamed, seen_rates_in, with_held_out

MODEL = toy_models.toy_model()
CLEAR = toy.images(per_class=3, seed=2, noise=0.05)
NOISY = toy.images(per_class=10, seed=2, noise=0.7)
MARKUP = "</script><img src=x onerror=alert(1)><b>&amp;{{7*7}}'\"$(id)`id`!\\%/#\x1b[31m\u202e"


def views_of(model):
    named = {"concept": model.concepts[0], "class": model.classes[0], "group": model.tree.names[1]}
    plain = ["card", "tree", "images", "image/0", "mistakes", "concepts", "search/a"]
    plain.append("/".join(["compare", *(quote(name, safe="") for name in model.classes[:2])]))
    return plain + [f"{view}/{quote(name, safe='')}" for view, name in named.items()]


def test_the_tree_folds_and_gives_each_groups_accuracy(report_of, visit):
    page = visit(report_of(MODEL, NOISY))
    predicted = MODEL.predict(NOISY.vectors)
    accuracy = float(page.locator("#accuracy").get_attribute("value"))
    assert accuracy == (predicted == NOISY.labels).mean() < 1
    page.get_by_role("link", name="Classes", exact=True).click()
    assert float(page.locator(".meter data").first.get_attribute("value")) == accuracy

    leaves = page.locator(".leaf .title")
    expect(leaves).to_have_text(list(toy.CLASSES))
    page.get_by_role("button", name="animals").click()
    expect(leaves).to_have_text(["car", "truck", "bus"])
    page.get_by_role("button", name="Close all").click()
    expect(leaves).to_have_count(0)
    page.get_by_role("button", name="Open all").click()
    leaves.get_by_text("swan").click()
    expect(page.locator("#view h1")).to_have_text("swan")
    expect(page.locator(".class-title .caption a")).to_have_text(["animals", "birds"])


def test_a_class_lists_what_it_shows_and_any_two_stand_side_by_side(toy_model, report_of, visit):
    page, rates = visit(report_of(toy_model, CLEAR)), seen_rates_in(toy_model)

    def signs(within):
        return within.locator(".sign").evaluate_all(
            "all => all.map((sign) => [sign.querySelector('h3').textContent,"
            " ...[...sign.querySelectorAll('data')].map((rate) => +rate.value)])"
        )

    for name in toy.CLASSES:
        go(page, f"class/{name}")
        concepts, shown, _ = zip(*signs(page), strict=True)
        assert concepts[0] in toy.TRAITS[name]
        assert shown == pytest.approx([rates[name][concept] for concept in concepts], abs=0.006)
        assert [*shown] == sorted(shown, reverse=True)
        assert min(shown) >= 0.1
    page.get_by_role("link", name="Compare with").click()
    page.get_by_label("First class").select_option("cat")
    expect(page.locator("h1")).to_contain_text("cat or")
    page.get_by_label("Second class").select_option("dog")
    expect(page.locator("h1")).to_have_text("cat or dog?")
    for side, (ours, theirs) in zip(
        page.locator(".side").all(), permutations(["cat", "dog"]), strict=True
    ):
        concept, *shown = signs(side)[0]
        assert concept in set(toy.TRAITS[ours]) - set(toy.TRAITS[theirs])
        assert shown == pytest.approx([rates[ours][concept], rates[theirs][concept]], abs=0.006)


def test_mistakes_are_grouped_by_what_was_taken_for_what(report_of, visit):
    labels = CLEAR.labels.copy()
    labels[[0, 3, 4]] = [toy.CLASSES.index(name) for name in ("bus", "horse", "horse")]
    page = visit(report_of(MODEL, replace(CLEAR, labels=labels)), "mistakes")
    groups = page.locator(".entry")
    expect(groups.locator("h3")).to_have_text(["horse taken for dog", "bus taken for cat"])
    expect(groups.first).to_contain_text("Both are within mammals")
    assert set(groups.first.locator(".file").all_inner_texts()) == {"dog/2-3.jpg", "dog/2-4.jpg"}
    suspects = page.locator("section", has_text="Possibly wrong labels")
    expect(suspects.locator(".tile")).to_have_count(3)

    groups.last.locator(".tile").click()
    page.get_by_text("The arithmetic").click()
    expect(page.locator(".ledger thead th")).to_have_text(["For bus", "For cat"])
    page.locator(".path button").nth(1).click()
    expect(page.locator(".ledger thead th").first).to_have_text(re.compile("For (swan|sparrow)"))


def test_it_says_so_when_no_label_looks_wrong(report_of, visit):
    blends = (CLEAR.vectors[:6] + CLEAR.vectors[3]) / 2
    unsure = toy.image_set(blends, CLEAR.labels[:6], CLEAR.classes)
    page = visit(report_of(MODEL, unsure), "mistakes")
    expect(page.locator("section").first).to_contain_text("No label looks wrong")


def test_a_concept_shows_its_highest_and_lowest_images(report_of, visit):
    page = visit(report_of(MODEL, NOISY), "concept/beak")
    ranked = [NOISY.ids[row] for row in np.argsort(NOISY.vectors @ toy.VECTORS["beak"])]
    expect(page.locator(".tile .file")).to_have_text(ranked[::-1][:8] + ranked[:8])
    top = float(page.locator(".tile data").first.get_attribute("value"))
    assert top == pytest.approx((NOISY.vectors @ toy.VECTORS["beak"]).max(), abs=1e-3)


def test_filters_search_and_bad_addresses(report_of, visit):
    page = visit(report_of(MODEL, NOISY), "images")
    page.get_by_label("Show").select_option("Mistakes")
    wrong = int((MODEL.predict(NOISY.vectors) != NOISY.labels).sum())
    expect(page.locator(".tile")).to_have_count(wrong)

    search = page.get_by_role("searchbox")
    search.fill("CAR")
    expect(page.locator("#view .lead")).to_contain_text("1 class, 0 groups, 1 sign and 10 files")
    search.fill("w")
    expect(page.locator("main h2")).to_have_text(["Signs", "Classes", "Files"])
    assert page.locator(".entry h3").first.inner_text().startswith("w")
    search.fill("2-79.jpg")
    expect(page.locator(".tile .file")).to_have_text(["bus/2-79.jpg"])
    page.get_by_role("link", name="Images", exact=True).click()
    expect(page.locator("#view h1")).to_have_text("Images")
    for address in (
        "image/80",
        "class/lynx",
        "concept/100%",
        "tree/3",
        "compare/cat",
        "constructor",
    ):
        go(page, address)
        expect(page.locator("h1")).to_have_text("Nothing at this address")


def test_struck_out_reasons_become_a_command_that_runs(
    report_of, visit, cli, toy_files, monkeypatch
):
    report = report_of(MODEL, CLEAR, "my model.whytree")
    page = visit(report, "image/0")
    page.locator(".reason", has_text="whiskers").get_by_role("button", name="Strike out").click()
    go(page, "class/cat")
    page.locator(".sign", has_text="whiskers").get_by_role("button").click()
    for concept in ("beak", "hooves", "beak"):
        go(page, f"concept/{concept}")
        page.get_by_role("button", name="Strike out").click()
    page.get_by_role("button", name="Copy").click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    command = page.evaluate("navigator.clipboard.readText()")
    assert command == (
        'whytree edit "my model.whytree" -o "my model-edited.whytree" '
        '--drop "whiskers@cat" --drop "hooves" --data DATA'
    )

    monkeypatch.chdir(report.parent)
    cli(*shlex.split(command)[1:-1], toy_files / "train.npz")
    edited = cli("show", "my model-edited.whytree", "--json").json
    assert "hooves" not in edited["concepts"]
    over_cat = (b for node in edited["nodes"] for b in node["branches"] if "cat" in b["classes"])
    assert not any("whiskers" in branch["weights"] for branch in over_cat)
    page.get_by_role("button", name="Clear").click()
    page.get_by_role("button", name="Undo").click()
    expect(page.locator("#command")).to_have_text(command)
    for name in ("Clear", "Close"):
        page.locator("#strikes").get_by_role("button", name=name).click()
    expect(page.locator("#strikes")).to_be_hidden()


def test_names_full_of_markup_stay_text_in_the_page_and_in_a_shell(report_of, visit):
    model = renamed(with_held_out(MODEL, 0.7), MARKUP)
    names = tuple(f"{row}<img src=x onerror=alert(1)>.jpg" for row in range(len(CLEAR)))
    images = replace(CLEAR, classes=model.classes, ids=names, labels=np.roll(CLEAR.labels, 1))
    page = visit(report_of(model, images, "-<i>$x.whytree"))
    for view in views_of(model):
        go(page, view)
        text = page.locator("main").inner_text()
        assert MARKUP.replace("\x1b", r"\x1b").replace("\u202e", r"\u202e") in text, view
        assert not {"\x1b", "\u202e"} & set(text + page.title()), view
        assert page.locator("img, .brand i").count() == 0, view
    go(page, "image/0")
    expect(page.locator(".neighbours .file")).to_have_text(names[0])

    go(page, f"class/{quote(model.classes[0], safe='')}")
    page.locator(".sign", has_text="fur").get_by_role("button").click()
    command = page.locator("#command").text_content()
    script = f"whytree() {{ printf '%s\\n' \"$@\"; }}; {command}"
    words = subprocess.run(["sh", "-c", script], capture_output=True, text=True, check=True).stdout
    assert words.splitlines() == [
        *("edit", "./-<i>$x.whytree", "-o", "./-<i>$x-edited.whytree"),
        *("--drop", f"fur{MARKUP}@cat{MARKUP}", "--data", "DATA"),
    ]


def test_every_view_has_its_own_title_and_fits_a_narrow_phone(report_of, visit):
    model = renamed(
        with_held_out(MODEL, 0.7), "_with_a_name_that_runs_on_and_on_without_any_space" * 2
    )
    names = tuple(f"a_file_name_that_differs_only_at_its_end_{row}" for row in range(len(NOISY)))
    report = report_of(model, replace(NOISY, classes=model.classes, ids=names))
    page = visit(report, size=(320, 700))
    titles = set()
    go(page, "image/1")
    page.get_by_text("The arithmetic").click()
    for view in views_of(model):
        go(page, view)
        assert page.evaluate("document.documentElement.scrollWidth") <= 320, view
        titles.add(page.title())
    assert len(titles) == len(views_of(model))
    go(page, "mistakes")
    assert page.locator(".masthead nav, .tile .file").evaluate_all(
        "all => all.every((element) => element.scrollWidth <= element.clientWidth)"
    )


def test_a_model_without_concepts_on_images_without_labels(report_of, visit):
    images = replace(CLEAR, labels=np.full(len(CLEAR), -1), classes=()).take(np.array([0]))
    page = visit(report_of(toy_models.toy_model(named=False), images))
    expect(page.locator(".masthead nav a")).to_have_text(["Model card", "Classes", "Images"])
    expect(page.locator(".facts strong")).to_have_text(
        ["Accuracy unknown", "No reasons", "No hand-over"]
    )
    page.locator(".tile").click()
    expect(page.locator(".decider")).to_contain_text("Decided by overall look")
    expect(page.get_by_text("What if")).to_have_count(0)


def test_unfamiliar_images_are_marked(report_of, visit):
    vectors = CLEAR.vectors.copy()
    vectors[:6] *= -1
    page = visit(report_of(MODEL, toy.image_set(vectors, CLEAR.labels, CLEAR.classes)))
    expect(page.locator(".notice")).to_contain_text("25% of these images are unlike")
    go(page, "images")
    outliers = page.locator(".tile", has_text="unlike the training images")
    expect(outliers).to_have_count(6)
    outliers.first.click()
    expect(page.locator("h1")).to_have_text("Ask a person")
    expect(page.locator(".verdict")).to_contain_text("but it is unlike the training images")


def test_the_policy_forbids_any_other_script(report_of, window):
    report = report_of(MODEL, CLEAR)
    intruder = f"<script>document.title = {json.dumps('ran')}</script></body>"
    report.write_text(report.read_text("utf-8").replace("</body>", intruder), "utf-8")
    window.goto(report.as_uri())
    window.wait_for_selector("body[data-ready]")
    assert window.title() == "Model card · toy.whytree · whytree report"


def test_reasons_that_the_marks_refute_are_marked(cli, toy_model, visit, tmp_path):
    cats = toy.images(per_class=3, noise=0.05).take(np.arange(3))
    (one,) = whytree.load(toy_model).explain(cats.vectors[:1])
    concept = one.main_reasons()[0].concept
    rows = [f"image,{concept}", f"{cats.ids[0]},no", f"{cats.ids[1]},yes"]
    (marks := tmp_path / "marks.csv").write_text("\n".join(rows))
    data = toy.written(tmp_path / "cats.npz", cats)
    cli("report", toy_model, data, "--marks", marks, "-o", tmp_path / "r.html")
    page = visit(tmp_path / "r.html", "images/With a reason that is not there")
    expect(page.locator(".tile .file")).to_have_text([cats.ids[0].split("/")[-1]])
    for image, said in enumerate([["not there"], ["confirm it"], []]):
        go(page, f"image/{image}")
        expect(page.locator(".reason p", has_text="The marks")).to_contain_text(said)
        expect(page.locator(".refuted h3 a")).to_have_text([concept] * (image == 0))
    go(page, "class/cat")
    expect(page.locator(".sign", has_text=concept)).to_contain_text("True in 1 of 2")
