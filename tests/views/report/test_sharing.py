"""The views in a page that gets its data from a server, as the web app does."""

import json
from dataclasses import replace

import toy
from playwright.sync_api import expect
from toy_models import toy_model

from whytree.model.explaining import explain
from whytree.views.report.assets import modules
from whytree.views.report.contents import ReportContents
from whytree.views.report.data import image_data, views_data

IMAGES = toy.images(per_class=1, seed=2, noise=0.7)
PAGE = """<main id="view"></main><script type="module">
import { host, load } from "/data.js";
import { button } from "/dom.js";
import { refresh, startRouter } from "/router.js";
const get = (path) => fetch(path).then((reply) => reply.text());
Object.assign(host, {
  picture: (image) => `/picture/${image}`,
  details: async (image) => JSON.parse(await get(`/details/${image}`)),
  reasonActions: (reason) =>
    button(`no ${reason.concept}`, "Not there", () => (window.denied = reason)),
});
window.reload = async () => load(await get("/data"));
window.refresh = refresh;
await reload();
startRouter("tree");
</script>"""
PICTURE = '<svg xmlns="http://www.w3.org/2000/svg" width="40" height="20"/>'


def test_the_views_follow_a_model_that_changes(window):
    model, page = toy_model(), window

    def serve(route):
        name, *number = route.request.url.split("/")[3:]
        if name == "details":
            route.fulfill(json=image_data(model, IMAGES, int(number[0])))
        elif name == "data":
            route.fulfill(body=json.dumps(views_data(model, ReportContents(IMAGES))))
        else:
            body, kind = {
                "": (PAGE, "text/html"),
                **{file: (source, "text/javascript") for file, source in modules().items()},
            }.get(name, (PICTURE, "image/svg+xml"))
            route.fulfill(body=body, content_type=kind)

    page.route("**/*", serve)  # Every request is answered here, so none reaches a socket.
    page.goto("http://localhost/#image/0")
    expect(page.locator(".stage img")).to_have_js_property("naturalWidth", 40)
    denial = page.locator(".reason", has_text="whiskers").get_by_role("button", name="Not there")
    denial.click()
    assert page.evaluate("denied") == {"concept": "whiskers", "image": 0, "box": None}

    model = toy_model(signed=True)
    model = replace(model, tree=model.tree.named([name.upper() for name in model.tree.names]))
    page.evaluate("reload().then(refresh)")
    (expected,) = explain(model, IMAGES.vectors[:1], ["x"])
    expect(page.locator(".path b span")).to_have_text([step.branch for step in expected.path])
    expect(denial).to_be_focused()
    page.unroute("**/*")
