// The page of `whytree serve`.

import { address, getText, headers } from "./client.js";
import { coverOutcome, pictureTools } from "./covering.js";
import { offerPhotos } from "./photo.js";
import { host, load } from "./views/data.js";
import { el } from "./views/dom.js";
import { routes, startRouter } from "./views/router.js";
import { heading, section } from "./views/widgets.js";

function programsView() {
  const token = headers.Authorization ? '-H "Authorization: Bearer $WHYTREE_TOKEN" ' : "";
  const curl = (options, path) => el("pre", `curl ${token}${options}${new URL(path, location)}`);
  const description = el("a", { href: address("openapi.json") }, "OpenAPI description");
  return [
    heading("For programs", "Every reply is JSON. The ", description, " lists all the fields."),
    section("Answers", "A row for each file.", curl("-F file=@a.jpg -F file=@b.jpg ", "predict")),
    section("Reasons", "Each with its boxes in the picture.", curl("-F file=@a.jpg ", "explain")),
    section("Health", "It names the model that is being served.", curl("", "health")),
  ];
}

Object.assign(host, {
  title: document.title,
  pictureTools: (stage) => pictureTools(stage),
  answerActions: coverOutcome,
});
await load(await getText("api/views"));
offerPhotos();
routes.set("programs", { draw: programsView });
await startRouter("photo");
document.body.dataset.ready = true;
