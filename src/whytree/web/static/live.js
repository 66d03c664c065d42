// Parts of a screen that are drawn again whenever the server's state changes.

import { el } from "./views/dom.js";
import { keepingFocus } from "./views/focus.js";

const drawings = new WeakMap();

/** `draw` may be async. */
export function live(draw) {
  const element = el("div.live");
  let turn = 0;
  async function redraw() {
    const mine = ++turn;
    const failed = (error) => el("p.wrong", { role: "alert" }, error.message);
    const fresh = el("div.live", await Promise.resolve().then(draw).catch(failed));
    if (mine !== turn || fresh.isEqualNode(element)) return;
    const put = () => element.replaceChildren(...fresh.childNodes);
    if (element.contains(document.activeElement)) keepingFocus(put);
    else put();
  }
  drawings.set(element, redraw);
  return redraw().then(() => element);
}

export const redrawLive = () =>
  Promise.all([...document.querySelectorAll(".live")].map((one) => drawings.get(one)()));
