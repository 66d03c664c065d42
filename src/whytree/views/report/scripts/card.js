// The parts of the model card that are drawn from the page's data. The templates hold the rest.

import { confusionMatrix } from "./confusion.js";
import { classNames, data, host, images, model } from "./data.js";
import { byId, DOT, el, evenly, fill, joined } from "./dom.js";
import { reasonsFor } from "./explaining.js";
import { hasPlaces } from "./gallery.js";
import { classify } from "./model.js";
import { aside, tiles } from "./tiles.js";

const EXAMPLES = 4;

/** Typical images of classes that lie far apart, those with places first, and their reasons. */
function examples() {
  const typical = [...new Set(data.typical.flatMap((own) => own.slice(0, 1)))];
  const placed = typical.filter(hasPlaces);
  const shown = evenly(placed.length >= EXAMPLES ? placed : typical, EXAMPLES);
  function caption(image) {
    const answer = classify(host.details(image).scores);
    const reasons = answer.answers.flatMap((c) =>
      reasonsFor(answer, c).slice(0, model.mainReasons),
    );
    const words = joined(reasons, DOT, ({ concept }) => model.concepts[concept]);
    const seen = words.length > 0 ? words : "no sign is seen";
    const why = images[image].explained ? seen : "not explained";
    return [el("b", classNames(answer.answers)), aside(why)];
  }
  return tiles("examples", shown, EXAMPLES, { caption });
}

/** Fill the card's slots. Its folded tables are opened for printing. */
export function completeCard(card) {
  fill(byId("examples"), examples());
  byId("confusion")?.append(el("div", confusionMatrix()));
  byId("print").addEventListener("click", () => print());
  let opened = [];
  addEventListener("beforeprint", () => {
    opened = [...card.querySelectorAll("details:not([open])")];
    for (const details of opened) details.open = true;
  });
  addEventListener("afterprint", () => opened.forEach((details) => (details.open = false)));
}
