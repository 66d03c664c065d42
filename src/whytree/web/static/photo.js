// Try a photo: choose, drop or paste one anywhere, and see its explanation.

import { upload } from "./client.js";
import { coveredDetails } from "./covering.js";
import { button, el } from "./views/dom.js";
import { explanationView } from "./views/image.js";
import { refresh, routes } from "./views/router.js";
import { heading } from "./views/widgets.js";

let file = null;

function take(chosen) {
  if (!chosen) return;
  file = chosen;
  if (location.hash === "#photo") refresh();
  else location.hash = "#photo";
}

function chooser(label) {
  const input = el("input", { type: "file", hidden: "", onchange: () => take(input.files[0]) });
  return [button("choose", label, () => input.click(), { class: "primary" }), input];
}

const invitation = (fault) => [
  heading("Try a photo", "See the model’s answer, its reasons, and where it finds each one."),
  el(
    "div.drop",
    el("p", "Drop or paste a photo here"),
    chooser("Choose a photo"),
    fault && el("p.wrong", { role: "alert" }, fault),
    el("p.remark", "The photo is not kept."),
  ),
];

/** A page whose model may change gives `current(ask)`, which fetches the details for the latest. */
export function offerPhotos(current = (ask) => ask()) {
  async function draw() {
    if (!file) return invitation();
    try {
      const ask = (query) => current(() => upload(`api/photo?${query}`, file));
      const details = await coveredDetails(file, ask);
      const another = el("div.actions.another", chooser("Try another photo"));
      return [another, explanationView(details, details.picture)];
    } catch (error) {
      return invitation(error.message);
    }
  }
  routes.set("photo", { draw });
  const hasFiles = (event) => event.dataTransfer.types.includes("Files");
  addEventListener("dragover", (event) => hasFiles(event) && event.preventDefault());
  addEventListener("drop", (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    take(event.dataTransfer.files[0]);
  });
  addEventListener("paste", (event) => take(event.clipboardData.files[0]));
}
