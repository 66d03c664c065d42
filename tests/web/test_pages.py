"""The teaching app in a real browser."""

import re

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect
from web_helpers import (
    CONCEPTS,
    TILE,
    TILES_OF_A_CLASS,
    command,
    label_of,
    marks_in,
    spot_of,
    stored,
    table_of,
    teaching,
)

PHONE = {"viewport": {"width": 320, "height": 640}, "has_touch": True, "is_mobile": True}
SCREENS = ("signs", "questions", "progress", "mistakes", "images", "tree", "photo", "save")
RUST, TEST_DENT, MISLABELLED = 2 * TILES_OF_A_CLASS, 3 * TILES_OF_A_CLASS, 3 * TILES_OF_A_CLASS + 5

expect.set_options(timeout=60_000)


def press(page, name):
    page.get_by_role("button", name=name).first.click()


def go(page, address):
    page.evaluate("(address) => (location.hash = address)", address)


def type_in(page, *texts):
    for box, text in zip(page.locator("dialog.words input").all(), texts, strict=True):
        box.fill(text)
    page.keyboard.press("Enter")


def asked(page):
    """The picture and the concept of each question."""
    tiles = page.locator(".question").evaluate_all(
        "tiles => tiles.map((tile) => [tile.dataset.picture, tile.firstChild.ariaLabel])"
    )
    return [(int(picture), words.partition("can you see ")[2][:-1]) for picture, words in tiles]


def answer_grid(page, lies=0):
    """Answer by key, rightly but for the first few. Returns once the next screen shows."""
    step = page.locator(".steps").inner_text()
    for at, (picture, concept) in enumerate(asked(page)):
        page.keyboard.press("y" if CONCEPTS[concept] in label_of(picture) and at >= lies else "n")
    expect(page.locator(".steps", has_text=step)).to_have_count(0)


def on_screen(page, point):
    """Where a pixel of the tile on show is, at any zoom."""
    box = page.locator(".surface").bounding_box()
    return np.multiply(point, [box["width"], box["height"]]) / TILE + [box["x"], box["y"]]


def places_in(model_file, concept):
    cells = (text for (_, c), text in marks_in(table_of(model_file)).items() if c == concept)
    return [[*map(int, re.findall(r"\d+", text))] for text in cells if "@" in text]


def test_it_opens_on_the_parts_to_name_strike_and_correct(tiles, tmp_path, visit):
    (data, settings), model_file = tiles, tmp_path / "m.whytree"
    with teaching(data, model_file, **settings) as client:
        page = visit(client)
        rust = page.locator(".sign-row", has_text="rust part 1")
        expect(rust).to_contain_text("Found in 14 of 14 “rust” pictures, and in 0 of 28 others")
        rust.scroll_into_view_if_needed()
        expect(rust.locator("img").first).to_have_js_property("naturalWidth", 320)
        expect(page.locator(".class-signs", has_text="good")).to_contain_text("needs no sign")
        expect(page.locator(".next-step")).to_contain_text("Name the parts")

        rust.get_by_role("button", name="Name it").click()
        type_in(page, "dent part 1")
        expect(page.locator("dialog.words")).to_contain_text("There is, or was")
        type_in(page, "<b>yellow</b>")
        yellow = page.locator(".sign-row", has_text="<b>yellow</b>")
        picture = yellow.locator(".detection").first.get_attribute("data-picture")
        client.settled()
        yellow.get_by_role("button", name="Doesn’t belong").first.click()
        expect(page.locator("#learned")).to_contain_text("“<b>yellow</b>” is now found in")
        assert [*marks_in(table_of(model_file)).values()] == ["no"]
        expect(yellow.locator(f"[data-picture='{picture}']")).to_have_count(0)

        dent = page.locator(".sign-row", has_text="dent part 1")
        dent.get_by_role("button", name="Strike out").click()
        expect(dent).to_contain_text("You struck it out")
        client.settled()
        assert "dent part 1" not in stored(model_file)["concepts"]
        dent.get_by_role("button", name="Put back").click()
        expect(dent).to_contain_text("Found in 14 of 14")


def test_pointing_by_mouse_and_by_keyboard_teaches_a_sign(tiles, tmp_path, visit):
    (data, settings), model_file = tiles, tmp_path / "m.whytree"
    with teaching(data, model_file, **settings, parts={"unless_explained": 0}) as client:
        page = visit(client, viewport={"width": 1200, "height": 900})
        expect(page.locator(".next-step")).to_contain_text("Show the model how you know")
        page.locator(".class-signs", has_text="rust").get_by_role("button").first.click()
        type_in(page, "a stain")
        expect(page.locator(".viewer img")).to_have_js_property("naturalWidth", TILE[0])
        page.mouse.move(*on_screen(page, spot_of(RUST)))
        page.keyboard.down("Control")
        page.mouse.wheel(0, -100)
        page.keyboard.up("Control")
        expect(page.locator(".zoom")).to_contain_text("1.5×")
        page.mouse.dblclick(*on_screen(page, spot_of(RUST)))
        found = page.locator(".found .detection")
        expect(found).to_have_count(12)
        assert places_in(model_file, "a stain") == [pytest.approx(spot_of(RUST), abs=1)]
        pictures = found.evaluate_all("tiles => tiles.map((tile) => Number(tile.dataset.picture))")
        assert min(pictures) > RUST

        press(page, "Zoom out")
        page.keyboard.press("PageDown")
        expect(page.locator(".main-picture")).to_contain_text("2 of 14")
        corners = np.add(spot_of(RUST + 1), [[-7], [7]])
        page.mouse.move(*on_screen(page, corners[1]))
        page.mouse.down()
        page.mouse.move(*on_screen(page, corners[0]))
        page.mouse.up()
        expect(page.locator(".pointed .detection")).to_have_count(2)

        page.keyboard.press("PageDown")
        expect(page.locator(".main-picture")).to_contain_text("3 of 14")
        steps = np.rint((np.divide(spot_of(RUST + 2), TILE) - 0.5) / 0.02).astype(int)
        for count, keys in zip(steps, (["Left", "Right"], ["Up", "Down"]), strict=True):
            for _ in range(abs(count)):
                page.keyboard.press(f"Arrow{keys[int(count > 0)]}")
        page.keyboard.press("Enter")
        expect(page.locator(".pointed .detection")).to_have_count(3)
        found.get_by_role("button", name="Yes").first.click()
        expect(page.locator(".pointed .detection")).to_have_count(4)
        assert places_in(model_file, "a stain")[1:3] == [
            pytest.approx(corners.ravel(), abs=1),
            pytest.approx(spot_of(RUST + 2), abs=2),
        ]
        expect(page.locator(".lead")).to_contain_text("Found in 14 of 14 “rust” pictures")
        page.get_by_role("link", name="Progress").click()
        expect(page.locator(".next-step")).to_contain_text("Point at “a stain” in 1 more picture")
        expect(page.locator(".rounds tr")).to_have_count(3)
    assert stored(model_file)["concepts"]["a stain"]["basis"] == "taught"


@pytest.mark.parametrize("multilabel", [False, True])
def test_an_answer_is_covered_denied_and_relabelled(tiles, tmp_path, visit, cli, multilabel):
    (data, settings), model_file = tiles, tmp_path / "m.whytree"
    with teaching(data, model_file, **settings, multilabel=multilabel) as client:
        page = visit(client, f"image/{TEST_DENT}", viewport={"width": 1200, "height": 900})
        answer = page.locator(".verdict h1")
        expect(answer).to_contain_text("dent")
        press(page, "Cover a place")
        page.mouse.click(*on_screen(page, (145, 105)))
        expect(page.locator(".covered")).to_contain_text("The answer stays “dent”")
        page.mouse.move(*on_screen(page, np.subtract(spot_of(TEST_DENT), 6)))
        page.mouse.down()
        for corner in ((6, -6), (6, 0), (-6, 0), (-6, 6), (6, 6)):
            page.mouse.move(*on_screen(page, np.add(spot_of(TEST_DENT), corner)))
        page.mouse.up()
        expect(page.locator(".covered")).to_contain_text("changes from “dent” to “good”")
        press(page, "Uncover")
        expect(answer).to_contain_text("dent")

        reason = page.locator(".stage .tag", has_text="dent part 1")
        page.locator("[data-key='deny dent part 1']").click()
        expect(page.locator(".denial")).to_contain_text("A test picture teaches nothing")
        expect(reason).to_have_count(0)
        expect(page.locator("#learned")).to_have_text("Nothing else changed.")
        expect(page.locator(".denial").get_by_role("button", name="Put back")).to_be_focused()
        page.keyboard.press("u")
        expect(reason).to_have_count(1)

        page.get_by_role("link", name="Mistakes").click()
        expect(page.locator("a.tile").first).to_have_attribute("href", f"#image/{MISLABELLED}")
        page.locator(".labels summary").first.click()
        if multilabel:
            press(page, "rust")
            expect(page.locator("#said")).to_contain_text("Took the label “rust” off")
        press(page, "dent" if multilabel else "Save")
        expect(page.locator("h1")).to_have_text("No mistakes")
    assert cli("evaluate", model_file, data, "--json").json["accuracy"] == 1


def test_a_round_by_keyboard_alone(shapes, model_file, visit):
    with teaching(shapes, model_file) as client:
        page, marks = visit(client, "questions"), table_of(model_file)
        page.get_by_role("button", name="Start a round").press("Enter")
        taken = page.locator(".question [aria-pressed=true]")
        expect(page.locator(".question")).to_have_count(10)
        page.keyboard.press("Space")
        expect(page.locator(".zoom")).to_contain_text("2.6×")
        for key in "ycn":
            page.keyboard.press(key)
        expect(taken).to_have_text(["Yes", "?", "No"])
        assert [*marks_in(marks).values()] == ["yes", "?", "no"]

        page.reload()
        expect(taken).to_have_count(3)
        for left in (2, 1, 0):
            page.keyboard.press("u")
            expect(taken).to_have_count(left)
        page.keyboard.press("r")
        expect(page.locator(".steps")).to_contain_text("grid 2")
        page.keyboard.press("Control+z")
        expect(page.locator(".steps")).to_contain_text("grid 1")
        assert marks_in(marks) == {}

        while "Random check" not in page.locator(".steps").inner_text():
            answer_grid(page)
        answer_grid(page, lies=3)
        checks = [text for text in marks_in(marks).values() if "(check)" in text]
        expect(page.locator("#learning")).to_have_text("Model up to date")
        figures = client.get("figures")
        shown = [int(text[:-1]) for text in page.locator(".measures strong").all_inner_texts()]
        held = stored(model_file)["card"]["held_out"]
        shares = held["accuracy"], held["right_and_explained"], figures["truth"]
        assert shown == pytest.approx([100 * share for share in shares], abs=0.5)
        # The last grid's refit may have dropped a reason or two since they were drawn.
        assert len(checks) - 3 <= figures["truth_reasons"] <= len(checks)
        assert figures["truth"] == pytest.approx(checks.count("yes (check)") / len(checks), abs=0.2)
        expect(page.locator(".next-step")).to_have_count(1)
        expect(page.locator(".rounds tr").nth(2)).to_contain_text("Round 1")


def test_a_page_holds_its_answers_until_the_app_is_back(shapes, model_file, visit):
    arguments = "teach", shapes, "-o", model_file, "--no-browser"
    with command(*arguments) as client:
        page = visit(client, "questions", **PHONE)
        taken = page.locator(".question [aria-pressed=true]")
        page.get_by_role("button", name="Start a round").tap()
        page.locator(".main-picture").get_by_role("button", name="Yes").tap()
        expect(taken).to_have_count(1)
    page.locator(".main-picture").get_by_role("button", name="No", exact=True).tap()
    expect(page.locator("#trouble")).to_contain_text("not saved yet")
    expect(page.locator("#trouble")).to_contain_text("whytree has stopped")
    expect(taken).to_have_count(1)
    with command(*arguments):
        expect(taken).to_have_text(["Yes", "No"], timeout=120_000)
        expect(page.locator("#trouble")).to_be_hidden()
        assert [*marks_in(table_of(model_file)).values()] == ["yes", "no"]

        for screen in (*SCREENS, "concept/red colour", "image/0"):
            title = page.locator("h1").element_handle()
            go(page, screen)
            title.wait_for_element_state("hidden")
            assert page.evaluate("document.documentElement.scrollWidth") <= 320, screen


def test_a_double_click_two_pages_and_a_slip_in_the_table(shapes, model_file, visit):
    with teaching(shapes, model_file) as client:
        pages, table = [visit(client, "questions") for _ in range(2)], table_of(model_file)
        for page in pages:
            press(page, "Start a round")
            expect(page.locator(".question")).to_have_count(10)
        other = pages[0]
        page.keyboard.press("y")
        expect(other.locator("#undo")).to_contain_text("Yes to")
        other.keyboard.press("n")
        expect(other.locator("#said")).to_contain_text("answered elsewhere")
        expect(other.locator(".question [aria-pressed=true]")).to_have_text("Yes")

        press(page, "Reword")
        type_in(page, "new words")
        expect(other.locator("h1")).to_contain_text("new words")
        press(page, "No to the rest")
        expect(page.locator(".steps")).to_contain_text("grid 2")
        page.wait_for_timeout(700)
        page.get_by_role("button", name="No to the rest").hover()
        page.mouse.down(click_count=2)  # The late second half of a double click.
        page.mouse.up(click_count=2)
        page.keyboard.press("c")
        expect(page.locator(".question [aria-pressed=true]")).to_have_text("?")
        assert sorted(marks_in(table).values()) == ["?", *["no"] * 9, "yes"]

        table.write_text((text := table.read_text()).replace("yes", "yse"))
        page.reload()
        expect(page.locator("#trouble")).to_contain_text("line 2: 'new words' is 'yse'")
        expect(page.locator(".question")).to_have_count(10)
        table.write_text(text)
        expect(page.locator("#trouble")).to_be_hidden()


def test_corrections_new_photos_and_an_audited_report(shapes, model_file, visit, tmp_path):
    with teaching(shapes, model_file) as client:
        page, marks = visit(client, "questions"), table_of(model_file)
        press(page, "Add kinds to ask about")
        type_in(page, "<img src=x> near the top", "near the bottom")
        expect(page.locator("h1")).to_have_text("Can you see “<img src=x> near the top”?")
        page.keyboard.press("y")
        press(page, "Reword")
        type_in(page, "=high up")
        expect(page.locator("h1")).to_have_text("Can you see “=high up”?")
        assert [concept for _, concept in marks_in(marks)] == ["'=high up"]
        press(page, "Strike out")
        expect(page.locator("h1")).to_have_text("Can you see “near the bottom”?")

        page.get_by_role("link", name="Classes", exact=True).click()
        press(page, re.compile("^Rename"))
        type_in(page, "red disc")
        expect(page.locator("dialog.words")).to_contain_text("name of another node or class")
        type_in(page, "my shapes")
        expect(page.locator("#view")).to_contain_text("my shapes")
        page.get_by_role("link", name="Progress").click()
        expect(page.locator(".changes li")).to_have_count(4)
        page.locator(".changes li", has_text="Struck out").get_by_role("button").click()
        expect(page.locator("#undo")).to_contain_text("Took back: Struck out “=high up”")
        page.get_by_role("link", name="Signs").click()
        client.act(marks=[{"picture": n, "concept": "a shadow", "answer": "no"} for n in range(24)])
        expect(page.locator(".sign-row", has_text="a shadow")).to_contain_text("does not use it: ")
        client.settled()

        page.get_by_role("link", name="Try a photo").click()
        Image.effect_mandelbrot((96, 96), (-2, -1, 1, 1), 50).save(tmp_path / "other.png")
        page.locator("input[type=file]").set_input_files(tmp_path / "other.png")
        expect(page.locator("h1")).to_have_text("Ask a person")
        page.locator("input[type=file]").set_input_files(shapes / "test" / "red disc" / "4.png")
        expect(page.locator("h1")).to_contain_text("red disc")
        press(page, "That’s not there")
        expect(page.locator("h1")).to_contain_text("Can you see")
        assert label_of(asked(page)[0][0]) == "red disc"

        page.get_by_role("link", name="Save").click()
        press(page, "Write it with an audit")
        expect(page.locator(".files li").last).to_contain_text(re.compile("Saved|not written"))
        assert client.get("state")["troubles"] == {}
        with page.expect_popup() as opened:
            page.get_by_role("link", name="Open").click()
        opened.value.wait_for_selector("body[data-ready]")
        expect(opened.value.locator("#audit")).to_contain_text("Random phrases")
        with page.expect_download() as download:
            page.get_by_role("link", name="Download a copy").first.click()
        assert "my shapes" in stored(download.value.path())["groups"]


def test_a_routed_model_is_checked_and_not_taught(shapes, tmp_path, visit):
    concepts, model_file = [str(shapes.parent / "concepts.txt")], tmp_path / "m.whytree"
    settings = {"method": "cfm", "concepts": concepts, "holdout": {"enabled": False}}
    with teaching(shapes, model_file, **settings) as client:
        model, page = stored(model_file), visit(client)
        expect(page.locator(".notice")).to_contain_text("cfm, does not learn from answers")
        press(page, "Check ten reasons")
        answer_grid(page, lies=2)
        answers = [*marks_in(table_of(model_file)).values()]
        share = answers.count("yes (check)") / len(answers)
        truth = page.locator(".measures [data-measure=truth]")
        expect(truth).to_contain_text(f"{share:.0%}of {len(answers)} reasons")
    assert stored(model_file)["model"] == model["model"]
