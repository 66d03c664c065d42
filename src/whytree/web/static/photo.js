// Try a photo: choose, drop or paste one anywhere, and see its explanation.

import { upload } from "./client.js";
import { model } from "./views/data.js";
import { button, el } from "./views/dom.js";
import { explanationView } from "./views/image.js";
import { heading } from "./views/parts.js";
import { refresh, routes } from "./views/router.js";

/** The photo on show, with its `details`, or the `fault` that it met. */
let trial = null;

export const triedPhoto = () => trial?.details;

/** `catchUp(details)` is awaited before a photo is shown, for a page whose model may change. */
export function offerPhotos(catchUp = () => {}) {
  async function explain(attempt) {
    attempt.isRunning = true;
    try {
      const details = await upload("api/photo", attempt.file);
      await catchUp(details);
      attempt.details = details;
    } catch (error) {
      attempt.fault = error.message;
    }
    attempt.isRunning = false;
    if (attempt === trial && document.querySelector(".trial")) refresh();
  }

  function take(file) {
    if (!file) return;
    trial = { file, state: {} };
    if (location.hash === "#photo") refresh();
    else location.hash = "#photo";
  }

  function chooser(label) {
    const input = el("input", { type: "file", hidden: "", onchange: () => take(input.files[0]) });
    return [button("choose", label, () => input.click(), { class: "primary" }), input];
  }

  function content() {
    if (trial && !trial.fault && trial.details?.model === model.fingerprint) {
      const { details, state } = trial;
      return [
        el("div.actions.another", {}, chooser("Try another photo")),
        explanationView(details, details.picture, { state }),
      ];
    }
    const isWaiting = trial && !trial.fault;
    if (isWaiting && !trial.isRunning) explain(trial);
    return [
      heading("Try a photo", "See the model’s answer, its reasons, and where it finds each one."),
      el(
        "div.drop",
        { "aria-busy": Boolean(isWaiting) },
        isWaiting
          ? el("p.working", { role: "status" }, `Looking at ${trial.file.name}…`)
          : [el("p", {}, "Drop or paste a photo here"), chooser("Choose a photo")],
        trial?.fault && el("p.wrong", { role: "alert" }, trial.fault),
        el("p.remark", {}, "The photo is not kept."),
      ),
    ];
  }

  routes.set("photo", { draw: () => el("div.trial", {}, content()) });
  const hasFiles = (event) => event.dataTransfer.types.includes("Files");
  addEventListener("dragover", (event) => hasFiles(event) && event.preventDefault());
  addEventListener("drop", (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    take(event.dataTransfer.files[0]);
  });
  addEventListener("paste", (event) => take(event.clipboardData.files[0]));
}
