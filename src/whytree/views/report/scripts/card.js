// The parts of the model card that are drawn from the page's data. The templates hold the rest.

import { confusionMatrix } from "./confusion.js";
import { classNames, data, host, images, model } from "./data.js";
import { between, byId, DOT, el, fill, range } from "./dom.js";
import { reasonsFor } from "./explaining.js";
import { hasPlaces } from "./gallery.js";
import { classify } from "./model.js";
import { aside, tiles } from "./parts.js";

const EXAMPLES = 4;

/** Typical images of classes that lie far apart, those with places first, and their reasons. */
function examples() {
  const typical = [...new Set(data.typical.flatMap((own) => own.slice(0, 1)))];
  const placed = typical.filter(hasPlaces);
  const pool = placed.length >= EXAMPLES ? placed : typical;
  const count = Math.min(EXAMPLES, pool.length);
  const spread = range(count).map((at) => pool[Math.floor(((at + 0.5) * pool.length) / count)]);
  function caption(image) {
    const answer = classify(host.details(image).scores);
    const reasons = answer.answers.flatMap((c) => reasonsFor(answer, c).slice(0, model.mainReasons));
    const words = between(
      reasons.map(({ concept }) => model.concepts[concept]),
      DOT,
    );
    const why = words.length > 0 ? words : "no sign is seen";
    return [
      el("b", classNames(answer.answers)),
      aside(images[image].explained ? why : "not explained"),
    ];
  }
  return tiles("examples", spread, EXAMPLES, caption);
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
