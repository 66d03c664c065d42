"""What the reader has done is kept, and the keyboard reaches everything."""

import pytest
import toy
from playwright.sync_api import expect
from toy_models import toy_model

MODEL = toy_model(signed=True)
IMAGES = toy.images(per_class=10, seed=2, noise=0.3)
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
        expect(page.locator(".lead")).to_contain_text("Found 0 classes, 1 group, 0 signs")
        expect(page.locator(":focus")).to_have_text("mammals")
    page.go_back()
    expect(page.locator("h1")).to_have_text("Classes")


def test_strikes_and_scroll_outlast_back_and_a_reload_but_what_if_ends(report, visit):
    page = visit(report, "image/0", (390, 500))
    page.get_by_role("button", name="Strike out").first.click()
    page.get_by_role("checkbox").first.check()
    expect(page.locator(".outcome")).to_contain_text("The answer would")
    page.evaluate("scrollTo(0, 300)")
    page.get_by_role("link", name="Next").dispatch_event("click")
    expect(page.locator(".neighbours")).to_contain_text("2 of 80")
    for step in (page.go_back, lambda: reload(page)):
        assert page.locator("input:checked").count() == 0
        step()
        expect(page.locator(".neighbours")).to_contain_text("1 of 80")
        expect(page.locator(".outcome")).to_be_empty()
        expect(page.locator("#command")).to_contain_text("--drop")
        assert page.evaluate("scrollY") == 300


def test_a_list_keeps_its_filter_and_length(report, visit):
    page = visit(report, "images")
    page.get_by_label("Order").select_option("Least sure first")
    page.get_by_role("button", name="Show more (40 left)").click()
    last = page.locator(".tile").last.get_attribute("href")
    page.locator(".tile").last.click()
    reload(page)
    expect(page.locator(".neighbours")).to_contain_text("80 of 80")
    page.go_back()
    expect(page.locator(".tile")).to_have_count(80)
    expect(page.locator(".tile").last).to_be_focused()
    expect(page.locator(":focus")).to_have_attribute("href", last)


def test_the_keyboard_skips_what_is_long(report, visit):
    page = visit(report, "images")
    page.get_by_role("link", name="Skip to the content").press("Enter")
    expect(page.locator("h1")).to_be_focused()
    page.get_by_role("button", name="Skip these images").press("Enter")
    page.keyboard.press("Tab")
    expect(page.locator(":focus")).to_contain_text("Show more")


def test_the_keyboard_works_an_answer_and_its_focus_stays_in_sight(report, visit):
    page = visit(report, "image/0", (390, 500))
    page.get_by_role("button", name="Strike out").first.press("Enter")
    expect(page.locator("#strikes")).to_be_visible()
    while not page.locator(".arithmetic select:focus").count():
        assert page.evaluate(FOCUS_IN_SIGHT)
        if page.locator(":is(input, summary):focus").count():
            page.keyboard.press("Space")
        page.keyboard.press("Tab")
    expect(page.locator(".outcome")).to_contain_text("The answer would")
    page.get_by_role("button", name="Clear").press("Enter")
    expect(page.locator(":focus")).to_have_text("Undo")
