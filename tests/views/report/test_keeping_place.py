"""What the reader has done is kept, and nothing moves under a finger or hides the focus."""

from dataclasses import replace

import pytest
import toy
from playwright.sync_api import expect
from toy_models import toy_model

from whytree.data.features import Features

MODEL = toy_model(signed=True)
IMAGES = toy.images(per_class=10, seed=2, noise=0.3)
PHONE = (390, 700)
FOCUS_IN_SIGHT = """async () => {
  await new Promise(requestAnimationFrame);
  const { left, right, top, bottom } = document.activeElement.getClientRects()[0];
  return [top + 2, bottom - 2].every((y) =>
    document.activeElement.contains(document.elementFromPoint((left + right) / 2, y)));
}"""


@pytest.fixture
def report(report_of):
    return report_of(MODEL, IMAGES)


def reload(page):
    page.reload()
    page.wait_for_selector("body[data-ready]")


def test_a_search_has_an_address_and_is_one_step_of_the_history(report, visit):
    page = visit(report, "tree")
    page.get_by_role("searchbox").press_sequentially("mamm")
    page.get_by_role("link", name="mammals").click()
    expect(page.locator(".leaf .title")).to_have_text(["cat", "dog", "horse"])
    expect(page).to_have_title("mammals · toy.whytree · whytree report")
    for step in (page.go_back, lambda: reload(page)):
        step()
        expect(page.get_by_role("searchbox")).to_have_value("mamm")
        expect(page.locator(".lead")).to_contain_text("Found 0 classes, 1 group, 0 concepts")
        expect(page.locator(":focus")).to_have_text("mammals")
    page.go_back()
    expect(page.locator("h1")).to_have_text("The tree")


def test_what_if_strikes_and_scroll_outlast_back_and_a_reload(report, visit):
    page = visit(report, "image/0", PHONE)
    page.locator(".taken button.reason", has_text="whiskers").last.click()
    page.get_by_role("button", name="Strike out here").click()
    page.locator(".reasons").get_by_role("button", name="Present").click()
    link = page.get_by_role("link", name="See its images")
    link.scroll_into_view_if_needed()
    scroll = page.evaluate("scrollY")
    link.dispatch_event("click")
    expect(page.locator("h1")).to_have_text("whiskers")
    for step in (page.go_back, lambda: reload(page)):
        step()
        expect(page.locator(".outcome")).to_contain_text("With 1 concept switched")
        expect(page.locator("#command")).to_contain_text("whiskers@mammals")
        assert page.evaluate("scrollY") == scroll > 0


def test_a_list_keeps_its_filter_and_length(report, visit):
    page = visit(report, "images")
    page.get_by_label("Order").select_option("Least sure first")
    page.get_by_role("button", name="Show more (32 left)").click()
    last = page.locator(".tile").last.get_attribute("href")
    page.locator(".tile").last.click()
    reload(page)
    expect(page.locator(".neighbours")).to_contain_text("80 of 80")
    page.go_back()
    expect(page.locator(".tile")).to_have_count(80)
    expect(page.locator(".tile").last).to_be_focused()
    expect(page.locator(":focus")).to_have_attribute("href", last)


@pytest.mark.parametrize("where", [".switches", ".reasons"])
def test_a_second_tap_on_the_same_spot_takes_the_first_back(where, report_of, visit):
    # Half a cat and half a car: without its fur the image takes a path that is one step shorter.
    blend = replace(IMAGES, encoded=Features((IMAGES.vectors + IMAGES.vectors[50]) / 2))
    page = visit(report_of(MODEL, blend.take(slice(0, 1))), "image/0", PHONE)
    page.locator(".taken button.reason", has_text="fur").last.click()
    page.get_by_label("Another concept").select_option("fur")
    page.get_by_role("button", name="Add").click()
    absent = page.locator(where).get_by_label("What if fur were").get_by_text("Absent")
    absent.evaluate("(button) => button.scrollIntoView({ block: 'end' })")
    box = absent.bounding_box()
    for steps, pressed in [(2, 1), (3, 0)]:
        page.touchscreen.tap(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
        expect(page.locator(".step")).to_have_count(steps)
        expect(page.locator(".switches [aria-pressed=true]")).to_have_count(pressed)
        assert page.locator(":focus").bounding_box() == pytest.approx(box, abs=1)


def test_the_keyboards_focus_stays_in_sight(report, visit):
    page = visit(report, "image/0", (390, 500))
    page.locator("button.rest").first.press("Enter")
    expect(page.locator("button.reason:not(.rest):focus")).to_have_count(1)
    for key in ("Enter", "Tab", "Tab", "Space", "Tab", "Tab", "Space"):
        page.keyboard.press(key)
    expect(page.locator(".outcome")).to_be_visible()
    expect(page.locator("#strikes")).to_be_visible()
    for _ in range(12):
        assert page.evaluate(FOCUS_IN_SIGHT)
        page.keyboard.press("Tab")
    for name in ("Reset", "Clear"):
        page.get_by_role("button", name=name).press("Enter")
        expect(page.locator("main button:focus, main a:focus, main select:focus")).to_have_count(1)
        assert page.evaluate(FOCUS_IN_SIGHT)
