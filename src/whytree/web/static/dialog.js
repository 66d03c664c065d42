// Asking for a few words.

import { button, el, fill } from "./views/dom.js";

/**
 * `submit` gets the words of each box that is filled in. If it throws, the dialog stays and says
 * why. `more` is the label of a button that adds a box, if there may be several.
 */
export function askForWords({ title, guide, label, value = "", action, more = null, submit }) {
  const box = (words, text) =>
    el(
      "label",
      {},
      el("span", {}, words),
      el("input", { value: text, maxlength: 120, autocomplete: "off" }),
    );
  const [boxes, fault] = [el("div.boxes", {}, box(label, value)), el("p.wrong", { role: "alert" })];
  const addBox = () => {
    boxes.append(box("Or else", ""));
    boxes.lastChild.querySelector("input").focus();
  };
  const confirm = el("button.primary", { type: "submit" }, action);
  async function onsubmit(event) {
    event.preventDefault();
    const words = [...boxes.querySelectorAll("input")].map((input) =>
      input.value.trim().replace(/\s+/g, " "),
    );
    if (!words.some(Boolean)) return fill(fault, "Type a few words first.");
    confirm.disabled = true;
    try {
      const then = await submit(words.filter(Boolean));
      dialog.close();
      then?.();
    } catch (error) {
      fill(fault, error.message);
    }
    confirm.disabled = false;
  }
  const dialog = el(
    "dialog.words",
    { "aria-label": title, onclose: () => dialog.remove() },
    el(
      "form",
      { onsubmit },
      el("h2", {}, title),
      el("p.remark", {}, guide),
      boxes,
      more && button("add box", more, addBox, { class: "quiet" }),
      fault,
      el(
        "div.actions",
        {},
        confirm,
        button("cancel", "Cancel", () => dialog.close()),
      ),
    ),
  );
  document.body.append(dialog);
  dialog.showModal();
  boxes.querySelector("input").select();
}
