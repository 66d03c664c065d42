"""The teaching app in a real browser."""

import re

import pytest
from playwright.sync_api import expect
from web_helpers import CONCEPTS, command, label_of, marks_in, table_of, teaching, until

from whytree.model.file import load_model

PHONE = {"viewport": {"width": 320, "height": 640}, "has_touch": True, "is_mobile": True}
SCREENS = ("teach", "progress", "mistakes", "images", "concepts", "tree", "photo", "save")

expect.set_options(timeout=120_000)


def answer_grid(page):
    """Give the right answers by key. Returns once the next screen shows."""
    step = page.locator(".steps").inner_text()
    for tile in page.locator(".question").evaluate_all(
        "tiles => tiles.map((tile) => [tile.dataset.picture, tile.firstChild.ariaLabel])"
    ):
        label = label_of(int(tile[0]))
        (word,) = (word for concept, word in CONCEPTS.items() if concept in tile[1])
        page.keyboard.press("y" if word in label else "n")
    expect(page.locator(".steps", has_text=step)).to_have_count(0)


def test_a_round_by_keyboard_alone(shapes, model_file, visit):
    with teaching(shapes, model_file) as client:
        page, marks = visit(client), table_of(model_file)
        taken = page.locator(".question [aria-pressed=true]")
        page.keyboard.press("Space")
        expect(page.locator("dialog.large img")).to_have_js_property("naturalWidth", 120)
        page.keyboard.press("Escape")
        for key in "ycn":
            page.keyboard.press(key)
        expect(taken).to_have_text(["Yes", "Can’t tell", "No"])
        assert [*marks_in(marks).values()] == ["yes", "?", "no"]

        page.reload()
        expect(taken).to_have_count(3)
        for left in (2, 1, 0):
            page.keyboard.press("u")
            expect(taken).to_have_count(left)
        assert marks_in(marks) == {}

        page.keyboard.press("r")
        expect(page.locator(".steps")).to_contain_text("grid 2")
        page.keyboard.press("Control+z")
        expect(page.locator(".steps")).to_contain_text("grid 1")
        assert marks_in(marks) == {}

        while page.locator(".steps").count():
            answer_grid(page)
        expect(page.locator("h1")).to_have_text("Round 1 is done")
        expect(page.locator(".lead")).to_contain_text(f"{len(marks_in(marks))} answers so far")
        card = load_model(model_file).card
        shown = page.locator(".figures strong").all_inner_texts()
        shares = card.held_out.accuracy, card.teaching.truth
        assert [int(text[:-1]) for text in shown[:2]] == pytest.approx(
            [100 * s for s in shares], abs=0.5
        )
        expect(page.locator(".rows li")).to_have_count(len({c for _, c in marks_in(marks)}))
        page.keyboard.press("Enter")
        expect(page.locator(".steps")).to_contain_text("Round 2")


def test_a_page_holds_its_answers_until_the_app_is_back(shapes, model_file, visit):
    arguments = "teach", shapes, "-o", model_file, "--no-browser"
    with command(*arguments) as client:
        page = visit(client, **PHONE)
        taken = page.locator(".question [aria-pressed=true]")
        page.get_by_role("button", name="Yes").first.tap()
        expect(taken).to_have_count(1)
    page.get_by_role("button", name="No", exact=True).nth(1).tap()
    expect(page.locator("#trouble")).to_contain_text("not saved yet")
    expect(page.locator("#trouble")).to_contain_text("whytree has stopped")
    expect(taken).to_have_count(1)
    with command(*arguments):
        expect(taken).to_have_text(["Yes", "No"], timeout=120_000)
        expect(page.locator("#trouble")).to_be_hidden()
        assert [*marks_in(table_of(model_file)).values()] == ["yes", "no"]

        for screen in SCREENS:
            page.locator(f"nav a[href='#{screen}']").tap()
            expect(page.locator(f"nav a[href='#{screen}']")).to_have_attribute(
                "aria-current", "page"
            )
            assert page.evaluate("document.documentElement.scrollWidth") <= 320, screen


def test_a_double_click_two_pages_and_a_slip_in_the_table(shapes, model_file, visit):
    with teaching(shapes, model_file) as client:
        page, other, table = visit(client), visit(client), table_of(model_file)
        page.keyboard.press("y")
        expect(other.locator("#undo")).to_contain_text("Yes to")
        other.keyboard.press("n")
        expect(other.locator("#said")).to_contain_text("answered elsewhere")
        expect(other.locator(".question [aria-pressed=true]")).to_have_text("Yes")

        page.get_by_role("button", name="Reword").click()
        page.keyboard.type("new words\n")
        expect(other.locator("h1")).to_contain_text("new words")
        page.get_by_role("button", name="No to the rest").click()
        expect(page.locator(".steps")).to_contain_text("grid 2")
        page.wait_for_timeout(700)
        page.get_by_role("button", name="No to the rest").hover()
        page.mouse.down(click_count=2)  # The late second half of a double click.
        page.mouse.up(click_count=2)
        page.keyboard.press("c")
        expect(page.locator(".question [aria-pressed=true]")).to_have_text("Can’t tell")
        assert sorted(marks_in(table).values()) == ["?", *["no"] * 9, "yes"]

        table.write_text((text := table.read_text()).replace("yes", "yse"))
        page.reload()
        expect(page.locator("#trouble")).to_contain_text("line 2: 'new words' is 'yse'")
        expect(page.locator(".question")).to_have_count(10)
        table.write_text(text)
        expect(page.locator("#trouble")).to_be_hidden()


def test_corrections_a_new_photo_and_an_audited_report(shapes, model_file, visit):
    def type_in(*texts):
        for number, text in enumerate(texts):
            if number:
                page.get_by_role("button", name="Add another answer").click()
            page.locator("dialog.words input").last.fill(text)
        page.keyboard.press("Enter")

    with teaching(shapes, model_file) as client:
        page, marks = visit(client), table_of(model_file)
        page.get_by_role("button", name="Teach something new").click()
        type_in("<img src=x> near the top", "near the bottom")
        expect(page.locator("h1")).to_have_text("Do you see “<img src=x> near the top”?")
        page.keyboard.press("y")
        page.get_by_role("button", name="Reword").click()
        type_in("=high up")
        expect(page.locator("h1")).to_have_text("Do you see “=high up”?")
        assert [concept for _, concept in marks_in(marks)] == ["'=high up"]
        page.get_by_role("button", name="Strike out").click()
        expect(page.locator("h1")).to_have_text("Do you see “near the bottom”?")

        page.get_by_role("link", name="Tree", exact=True).click()
        page.get_by_role("button", name=re.compile("^Rename")).first.click()
        type_in("red disc")
        expect(page.locator("dialog.words")).to_contain_text("name of another node or class")
        type_in("my shapes")
        expect(page.locator(".tree .fold").first).to_have_text("my shapes")
        page.get_by_role("link", name="Progress").click()
        expect(page.locator(".changes li")).to_have_count(4)
        page.locator(".changes li", has_text="Struck out").get_by_role("button").click()
        expect(page.locator(".changes li")).to_have_count(3)
        expect(page.locator("#undo")).to_contain_text("Took back: Struck out “=high up”")
        expect(page.locator(".rows li", has_text="=high up").first).to_contain_text("not in use: ")

        client.settled()
        page.get_by_role("link", name="Concepts").click()
        page.locator("#view a[href^='#concept/']").first.click()
        page.get_by_role("button", name="Reword").click()
        type_in("better words")
        expect(page.locator("h1")).to_contain_text("better words")
        page.get_by_role("button", name="Strike out").click()
        expect(page).to_have_url(re.compile("#concepts$"))
        page.keyboard.press("u")
        expect(page.locator("#said")).to_have_text("Undone: Struck out “better words”")

        client.settled()
        page.get_by_role("link", name="Images").click()
        page.locator("a.tile").first.click()
        denial = page.get_by_role("button", name="That’s not there").first
        denial.click()
        expect(denial).to_have_attribute("aria-pressed", "true")
        assert [a for (image, _), a in marks_in(marks).items() if "/test/" in image] == ["no"]
        page.keyboard.press("u")
        expect(denial).to_have_attribute("aria-pressed", "false")

        client.settled()
        page.get_by_role("link", name="Try a photo").click()
        page.locator("input[type=file]").set_input_files(shapes / "test" / "red disc" / "4.png")
        expect(page.locator(".photo .outlines")).to_be_visible()
        concept = page.locator(".main-reasons [data-concept]").first.inner_text()
        denial.click()
        page.get_by_role("button", name="Teach on similar pictures").first.click()
        expect(page.locator("h1")).to_have_text(f"Do you see “{concept}”?")
        nearest = int(page.locator(".question").first.get_attribute("data-picture"))
        assert label_of(nearest) == "red disc"

        page.get_by_role("link", name="Save").click()
        page.get_by_role("button", name="Write it with an audit").click()
        with page.expect_popup(timeout=120_000) as opened:
            page.get_by_role("link", name="Open").click(timeout=120_000)
        opened.value.wait_for_selector("body[data-ready]")
        expect(opened.value.locator("#audit")).to_contain_text("Random phrases")
        with page.expect_download() as download:
            page.get_by_role("link", name="Download a copy").first.click()
        assert load_model(download.value.path()).tree.names[0] == "my shapes"


def test_a_deep_routed_model_is_checked_and_not_taught(shapes, tmp_path, visit):
    *others, last = sorted(path.name for path in (shapes / "train").iterdir())
    lines = [
        f"{'  ' * (2 * n)}- {name}\n{'  ' * (2 * n)}- level {n}:"
        for n, name in enumerate(others[:-1])
    ]
    lines += [f"{'  ' * 2 * len(lines)}- {name}" for name in (others[-1], last)]
    (tmp_path / "tree.yaml").write_text("\n".join(lines))
    settings = {
        "method": "cfm",
        "concepts": [str(shapes.parent / "concepts.txt")],
        "hierarchy": {"taxonomy": str(tmp_path / "tree.yaml")},
        "holdout": {"enabled": False},
    }
    with teaching(shapes, tmp_path / "m.whytree", **settings) as client:
        model, page = load_model(tmp_path / "m.whytree"), visit(client)
        assert (model.combine, max(map(len, model.tree.paths))) == ("routed", 5)
        expect(page.locator(".notice")).to_contain_text("cfm, does not learn from answers")
        answer_grid(page)
        figures = until(lambda: (found := client.get("figures"))["truthReasons"] and found)
        answers = [*marks_in(table_of(client.model_file)).values()]
        assert figures["truth"] == pytest.approx(answers.count("yes") / len(answers))

        page.get_by_role("link", name="Images").click()
        page.locator("a.tile").last.click()
        label = model.classes.index(page.locator(".verdict h1 span").inner_text())
        expect(page.locator(".step")).to_have_count(len(model.tree.paths[label]))
    assert load_model(tmp_path / "m.whytree").fingerprint == model.fingerprint
