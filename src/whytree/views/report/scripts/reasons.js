// What an answer rests on: its reasons beside their examples, the overall look, or what is missing.

import { colourOf, crop } from "./boxes.js";
import { classNames, data, host, model, paths } from "./data.js";
import { chance, DOT, el, joined } from "./dom.js";
import { areSame, reasonsAlong, reasonsFor, rivalsOf, withoutReason } from "./explaining.js";
import { classLink, conceptLink } from "./links.js";
import { examplesOf, thumbnails } from "./tiles.js";
import { actions } from "./widgets.js";

const EXAMPLES = 3;
const MISSING_SHOWN = 6;

const distinct = (reasons) =>
  reasons.filter((one, at) => reasons.findIndex((o) => o.concept === one.concept) === at);

/** What `decided`: the `reasons`, the `look`, or `neither`. The `words` say why. */
export function decider(answer) {
  const [bare, isNormal] = [withoutReason(answer), answer.answers[0] === model.normal];
  if (!areSame(answer.answers, answer.alone) && (isNormal || bare.length === 0))
    return { decided: "look", words: `The reasons alone would say ${classNames(answer.alone)}.` };
  if (bare.length === 0) {
    const words = isNormal
      ? "No sign of anything else is seen."
      : "What is seen gives this answer by itself.";
    return { decided: "reasons", words };
  }
  if (isNormal) return { decided: "neither", words: "A sign of something else is faintly seen." };
  const hasLook = model.nodes.some(({ hasUnexplained }) => hasUnexplained);
  const words = `No reason for ${classNames(bare)} is seen.`;
  return { decided: hasLook ? "look" : "neither", words };
}

/** Each answer's `main` and `lesser` reasons. For the normal class, those of its rivals. */
export function reasonsByClass(answer, subject) {
  const isNormal = answer.answers[0] === model.normal;
  const ranks = new Map();
  const located = (reason) => {
    const { concept } = reason;
    if (!ranks.has(concept)) ranks.set(concept, ranks.size);
    const boxes = subject.picture && subject.locations?.boxes[concept];
    return { ...reason, rank: ranks.get(concept), boxes, mark: subject.marks[concept] };
  };
  return (isNormal ? rivalsOf(answer) : answer.answers)
    .map((label) => [label, reasonsFor(answer, label)])
    .filter(([, all]) => all.length > 0)
    .slice(0, isNormal ? model.mainReasons : undefined)
    .map(([label, all]) => {
      const main = all.slice(0, model.mainReasons).map(located);
      return { label, main, lesser: all.slice(main.length) };
    });
}

const strip = (caption, pictures) =>
  pictures.length > 0 && el("figure", el("div.crops", pictures), el("figcaption", caption));

function exampleStrip(concept, options) {
  const caption = model.galleries[concept]
    ? "In training pictures"
    : "Where it is seen most clearly";
  return strip(caption, examplesOf(concept, EXAMPLES, options));
}

function reasonItem({ concept, rank, boxes, seen, mark }, subject) {
  const [box] = boxes ?? [];
  const facts = [
    seen === null ? "Resembles it" : ["Seen, ", chance(seen), " sure"],
    boxes?.length > 1 && `in ${boxes.length} places`,
    boxes?.length === 0 && "in no single place",
    subject.picture && !boxes && "its place was not looked for",
    model.evidence[concept].replace(/^seen/, "as"),
  ];
  const own = box ? [crop(subject.picture, subject.locations.size, box)] : [];
  return el(
    `li.reason${box ? ".placed" : ""}${mark === false ? ".refuted" : ""}`,
    colourOf(rank),
    el("h3", el("span.chip", `${rank + 1}`), conceptLink(concept)),
    actions(host.reasonActions(model.concepts[concept], subject)),
    mark === false && el("p.wrong", "✕ The marks say that this is not there."),
    mark === true && el("p", "✓ The marks confirm it."),
    el("p.remark", joined(facts.filter(Boolean), DOT)),
    el("div.evidence", strip("Here", own), exampleStrip(concept, { except: subject.image })),
  );
}

function lesserLine(lesser, { marks }) {
  const name = ({ concept }) => [
    conceptLink(concept),
    marks[concept] === false && el("span.wrong", " (✕ not there)"),
  ];
  const names = joined(lesser.slice(0, MISSING_SHOWN), DOT, name);
  const more = lesser.length > MISSING_SHOWN && ` and ${lesser.length - MISSING_SHOWN} more`;
  return lesser.length > 0 && el("p.remark", "Lesser reasons: ", names, more);
}

/** The overall look has no name, so all that can be shown of it is what else looks so. */
function lookItem(label, { image }) {
  const alike = (data.typical?.[label] ?? []).filter((other) => other !== image);
  return el(
    "li.reason.look",
    el("h3", el("span", "It looks like ", classLink(label), " as a whole")),
    el("p.remark", "The model cannot point to why."),
    el("div.evidence", strip("Typical pictures", thumbnails(alike.slice(0, EXAMPLES)))),
  );
}

/** The normal class's explanation: the first sign of each other class that the picture lacks. */
function missingItems(answer, subject) {
  const missing = rivalsOf(answer).flatMap((label) => {
    const seen = reasonsAlong(answer, paths[label]).filter(({ present }) => present);
    const concept = model.signs[label].find((sign) => !seen.some((one) => one.concept === sign));
    return concept === undefined ? [] : [{ concept, label }];
  });
  return distinct(missing)
    .slice(0, MISSING_SHOWN)
    .map(({ concept, label }) =>
      el(
        "li.reason.missing",
        el("h3", conceptLink(concept)),
        el("p.remark", "A sign of ", classLink(label)),
        el("div.evidence", exampleStrip(concept, { label, except: subject.image })),
      ),
    );
}

/** What decided comes first. */
export function reasonsPanel(answer, byClass, subject) {
  const list = (title, items, more) =>
    items.length > 0 && el("div", el("h2.caption", title), el("ul", items), more);
  const [{ decided }, isNormal] = [decider(answer), answer.answers[0] === model.normal];
  const bare = withoutReason(answer);
  const byLook = answer.answers.filter((c) => bare.includes(c) || !answer.alone.includes(c));
  const item = (reason) => reasonItem(reason, subject);
  const look = (label) => lookItem(label, subject);
  const title = (label) => {
    if (isNormal) return ["Seen, and speaks for ", classLink(label)];
    if (byLook.includes(label)) return ["Seen, but not enough for ", classLink(label)];
    return model.multilabel ? ["Why ", classLink(label)] : "Why";
  };
  return el(
    "div.reasons",
    decided === "look" && list("What decided", byLook.map(look)),
    byClass.map(({ label, main, lesser }) =>
      list(title(label), main.map(item), lesserLine(lesser, subject)),
    ),
    isNormal && list("Looked for, and not seen", missingItems(answer, subject)),
  );
}
