// Asking for a few words.

import { button, el, fill } from "./views/dom.js";
import { actions } from "./views/widgets.js";

/**
 * A box for each of `labels`, and with `more` a button that adds one with that label. The boxes
 * suggest `known` words. `submit` gets the words of each that is filled in: if it throws, the
 * dialog stays and says why, and a function that it returns is called once the dialog has closed.
 */
export function askForWords(request) {
  const { title, guide, labels, value = "", known = [], more, action, submit } = request;
  const field = { value, maxlength: 120, autocomplete: "off", list: "known" };
  const box = (words) => el("label", el("span", words), el("input", field));
  const [boxes, fault] = [el("div.boxes", labels.map(box)), el("p.wrong", { role: "alert" })];
  const addBox = () => {
    boxes.append(box(more));
    boxes.lastChild.querySelector("input").focus();
  };
  const confirm = el("button.primary", { type: "submit" }, action);
  async function onsubmit(event) {
    event.preventDefault();
    const inputs = [...boxes.querySelectorAll("input")];
    const words = inputs.map((input) => input.value.trim().replace(/\s+/g, " ")).filter(Boolean);
    if (words.length < labels.length) return fill(fault, "Type a few words in each box.");
    confirm.disabled = true;
    try {
      const then = await submit(words);
      dialog.close();
      if (typeof then === "function") then();
    } catch (error) {
      fill(fault, error.message);
    }
    confirm.disabled = false;
  }
  const cancel = button("cancel", "Cancel", () => dialog.close());
  const options = known.map((words) => el("option", { value: words }));
  const form = el(
    "form",
    { onsubmit },
    el("h2", title),
    el("div.remark", guide),
    boxes,
    el("datalist", { id: "known" }, options),
    more && button("add box", `Add ${more.toLowerCase()}`, addBox, { class: "quiet" }),
    fault,
    actions(confirm, cancel),
  );
  const dialog = el("dialog.words", { "aria-label": title, onclose: () => dialog.remove() }, form);
  document.body.append(dialog);
  dialog.showModal();
  boxes.querySelector("input").select();
}
