// The parts of the model card that are drawn from the page's data. The templates hold the rest.

import { matrix, matrixFrame, matrixScopes } from "./confusion.js";
import { figures } from "./data.js";
import { descending, el, fill, range, shareText, thousands } from "./dom.js";
import { examples } from "./gallery.js";
import { handoverInWords, trade } from "./handover.js";
import { classLink } from "./parts.js";

/** A folded table is opened for printing. */
const fold = (title, content) => el("details", {}, el("summary", {}, title), content);

function classTable() {
  const [{ labelled, right }, { sets }] = [figures.headline, figures.handover];
  const share = (label, part) => el("td", {}, labelled[label] > 0 ? shareText(part) : "untested");
  const row = (label) =>
    el(
      "tr",
      {},
      el("th", { scope: "row" }, classLink(label)),
      el("td", {}, thousands(labelled[label])),
      share(label, right[label] / labelled[label]),
      sets && share(label, sets.coverage_per_class[label]),
      sets && share(label, sets.wrongly_passed_per_class[label]),
    );
  const faults = (label) => (labelled[label] > 0 ? 1 - right[label] / labelled[label] : Infinity);
  const weakest = descending(range(labelled.length), faults);
  const titles = ["Images", "Right", ...(sets ? ["Coverage", "Wrongly passed"] : [])];
  const head = el(
    "tr",
    {},
    el("th.words", {}, "Class"),
    titles.map((title) => el("th", {}, title)),
  );
  return [
    el("table.figures", {}, el("thead", {}, head), el("tbody", {}, weakest.map(row))),
    sets &&
      el(
        "p.remark",
        {},
        "Coverage is how often the hand-over’s set of classes holds the true one. " +
          "An image is wrongly passed if its answer is wrong and no person is asked.",
      ),
  ];
}

/** Fill the card's slots, which the templates mark with `data-part`. */
export function completeCard(card) {
  const [scope, classes] = matrixScopes()[0];
  const parts = {
    examples: examples(),
    classes: figures.labelled > 0 && fold("Accuracy by class, weakest first", classTable()),
    confusion:
      figures.mistakes > 0 &&
      fold(`Confusion matrix: ${scope.toLowerCase()}`, matrixFrame(matrix(classes))),
    handover: [el("p", {}, handoverInWords(figures.handover)), trade(figures.handover)],
  };
  for (const slot of card.querySelectorAll("[data-part]")) fill(slot, parts[slot.dataset.part]);
  card.querySelector("#print").addEventListener("click", () => print());
  let opened = [];
  addEventListener("beforeprint", () => {
    opened = [...card.querySelectorAll("details:not([open])")];
    for (const details of opened) details.open = true;
  });
  addEventListener("afterprint", () => opened.forEach((details) => (details.open = false)));
}
