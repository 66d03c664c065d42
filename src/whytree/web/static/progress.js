// What the answers have bought: accuracy, truth, each concept's state, and the changes made.

import { app } from "./app.js";
import { addConcept, conceptActions, isStruck, withdrawButton } from "./corrections.js";
import { counted, el, fill, percent, thousands } from "./views/dom.js";
import { heading, paged, section } from "./views/parts.js";

const FEWEST_CHECKS_TO_TRUST = 10;
const STATES = ["sound", "class_only", "needs_marks", "unlearned"];
const MEANINGS = {
  sound: "Sound",
  class_only: "Follows the class",
  needs_marks: "Needs more answers",
  unlearned: "Not learned",
};

const drawings = new WeakMap();

/** A part of a screen that is drawn again whenever the server's state changes. */
export function liveSection(draw) {
  const element = el("div.live", {}, draw());
  drawings.set(element, draw);
  return element;
}

export function redrawLiveSections() {
  for (const element of document.querySelectorAll(".live")) {
    const key = element.contains(document.activeElement) && document.activeElement.dataset.key;
    fill(element, drawings.get(element)());
    const twin = [...element.querySelectorAll("[data-key]")].find((one) => one.dataset.key === key);
    twin?.focus({ preventScroll: true });
  }
}

export function notices() {
  const { learns, method, skipped } = app.setting;
  const names = skipped.slice(0, 3).map((path) => path.split(/[/\\]/).at(-1));
  return [
    !learns &&
      el(
        "p.notice",
        {},
        `This model’s method, ${method}, does not learn from answers. You can check its reasons, strike them out and rename its groups.`,
      ),
    skipped.length > 0 &&
      el(
        "p.notice",
        {},
        `Left out, as unreadable: ${counted(skipped.length, "file")} (${names.join(", ")}${skipped.length > 3 ? ", …" : ""}).`,
      ),
  ];
}

export function verdictOnRound() {
  const { enough, answers } = app.figures;
  if (app.state.learning)
    return el("p.lead.working", { role: "status" }, "Learning from your answers…");
  const advice = enough
    ? "More answers would add little, so this is a good place to stop."
    : "More answers should make the reasons truer.";
  const given = answers === 0 ? "No answers yet. " : `${counted(answers, "answer")} so far. `;
  return el("p.lead", { role: "status" }, given, app.setting.learns && advice);
}

function fact(name, figure, earlier, ...meaning) {
  const was = earlier && earlier !== figure && el("span.was", {}, `was ${earlier}`);
  return el(
    "div",
    {},
    el("h2.caption", {}, name),
    el("strong", {}, figure),
    was,
    el("p", {}, meaning),
  );
}

const likely = ([low, high]) => `Likely between ${percent(low)} and ${percent(high)}.`;
const accuracyOf = ({ heldOut }) => (heldOut ? percent(heldOut.accuracy) : null);
const truthOf = ({ truth, truthReasons }) =>
  truthReasons >= FEWEST_CHECKS_TO_TRUST ? percent(truth) : null;
const countIn = ({ concepts }, wanted) => concepts.filter(({ state }) => state === wanted).length;

function otherStates(figures) {
  const words = {
    class_only: ["follows the class", "follow the class"],
    needs_marks: ["needs more answers", "need more answers"],
    unlearned: ["was not learned", "were not learned"],
  };
  const parts = Object.entries(words)
    .filter(([state]) => countIn(figures, state) > 0)
    .map(([state, forms]) => counted(countIn(figures, state), ...forms));
  return parts.length > 0 && ` Of the rest, ${new Intl.ListFormat("en-GB").format(parts)}.`;
}

/** `before` holds the figures at the start of the round, if there is one to compare with. */
export function figuresPanel(before = null) {
  const now = app.figures;
  const { heldOut, truthReasons, concepts } = now;
  const accuracy = heldOut
    ? [
        `on ${counted(heldOut.images, "picture")} that were set aside to test it. ${likely(heldOut.interval)}`,
        heldOut.probe !== null && ` A model that gives no reasons gets ${percent(heldOut.probe)}.`,
      ]
    : "No pictures were held out to measure it on.";
  const truth = truthOf(now)
    ? `of the ${thousands(truthReasons)} main reasons that your answers have checked. ${likely(now.truthInterval)}`
    : "Too few of its reasons have been checked. Each round ends by checking some.";
  return el(
    "div.facts.figures",
    { "aria-busy": app.state.learning },
    fact("Accuracy", accuracyOf(now) ?? "Not measured", before && accuracyOf(before), accuracy),
    fact("True reasons", truthOf(now) ?? "Not known yet", before && truthOf(before), truth),
    app.setting.learns &&
      fact(
        "Sound concepts",
        String(countIn(now, "sound")),
        before && String(countIn(before, "sound")),
        `of the ${thousands(concepts.length)} that you have taught.`,
        otherStates(now),
      ),
  );
}

function conceptRow({ concept, state, evidence, used, why }) {
  const isUsed = used && !isStruck(concept);
  const leftOut = ` · not in use: ${isStruck(concept) ? "you struck it out" : why}`;
  const name = isUsed
    ? el("a", { href: `#concept/${encodeURIComponent(concept.toWellFormed())}` }, concept)
    : el("span", { "data-struck": isStruck(concept) }, concept);
  return el(
    "li",
    {},
    el("div", {}, el("b", {}, name), el("small", {}, evidence, !isUsed && leftOut)),
    el("span.state", { "data-state": state }, MEANINGS[state]),
    el("div.actions", {}, conceptActions(concept)),
  );
}

export function conceptTable() {
  const rank = ({ used, state }) => (used ? 0 : STATES.length) + STATES.indexOf(state);
  const concepts = app.figures.concepts.toSorted((a, b) => rank(a) - rank(b));
  if (concepts.length === 0) return null;
  const remark =
    "A sound concept finds the thing itself, even among pictures of one class. One that follows the " +
    "class is usually right, but may miss a picture that is unusual for its class.";
  return section(
    "What you have taught",
    remark,
    paged("taught", el("ul.rows"), concepts, conceptRow, 30),
  );
}

function changeList() {
  const rows = app.state.changes.map((change) =>
    el("li", {}, el("div", {}, change), el("div.actions", {}, withdrawButton(change))),
  );
  return rows.length > 0 && section("Your changes", null, el("ul.rows.changes", {}, rows));
}

export const progressView = () => [
  heading("Progress"),
  liveSection(() => [verdictOnRound(), figuresPanel()]),
  notices(),
  el(
    "div.actions.onward",
    {},
    el("a.primary", { href: "#teach" }, "Answer more questions"),
    addConcept(),
  ),
  liveSection(() => [conceptTable(), changeList()]),
];
