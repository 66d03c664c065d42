// The signs that the model looks for, each with the images that score highest and lowest on it.

import { trainingCrops } from "./boxes.js";
import { checkedLine } from "./classes.js";
import { data, host, model, seenRate } from "./data.js";
import { chance, counted, descending, DOT, el, joined, range, signed, sum } from "./dom.js";
import { classLink, conceptLink } from "./links.js";
import { classCaption, tiles } from "./tiles.js";
import { actions, heading, paged, section } from "./widgets.js";

const USES_SHOWN = 4;
const EXTREMES_IN_BRIEF = 5;
const BASES = {
  phrase: "A phrase that images resemble, which is not the same as showing it",
  answer: "Seen where the encoder prefers it to the other answers to its question",
  taught: "Taught from marks",
  part: "A part that recurs in the training pictures",
};

const classesWith = (concept) =>
  range(model.classes.length).filter((label) => model.signs[label].includes(concept));

/** How a concept is scored, what stands behind it, and the classes that it speaks for. */
function inWords(concept) {
  const classes = descending(classesWith(concept), (label) => seenRate(concept, [label]));
  const more = classes.length > USES_SHOWN && DOT + counted(classes.length - USES_SHOWN, "other");
  const links = joined(classes.slice(0, USES_SHOWN), DOT, classLink);
  const uses = classes.length > 0 && [" A sign of ", links, more, "."];
  return [`${BASES[model.bases[concept]]}; ${model.evidence[concept]}.`, uses];
}

function extremes(concept, end, count) {
  const scores = new Map(data.examples[concept][end].slice(0, count));
  const score = (value) =>
    model.bases[concept] === "phrase" ? signed(value) : [chance(value), " sure"];
  const caption = (image) => [el("span", el("b", score(scores.get(image)))), classCaption(image)];
  return tiles(end, [...scores.keys()], scores.size, { caption, concept });
}

const controls = (concept) => [
  checkedLine(concept),
  actions(host.conceptActions(model.concepts[concept], null)),
];

function conceptItem(concept) {
  const title = el("h3", conceptLink(concept));
  const header = el("header", title, el("p.remark", inWords(concept)), controls(concept));
  return el("article.entry", header, el("div", extremes(concept, "highest", EXTREMES_IN_BRIEF)));
}

export const conceptList = (concepts, pageSize) =>
  paged("concepts", el("div"), concepts, conceptItem, pageSize);

export function conceptsView() {
  if (model.concepts.length === 0) return heading("Signs", "This model has none.");
  const use = (c) => sum(classesWith(c).map((label) => seenRate(c, [label]) ?? 1));
  return [
    heading(
      "Signs",
      "Does each mean what it says? Beside it are the images where the model sees it most " +
        "clearly. Strike out any that they do not bear out. The most used come first.",
    ),
    conceptList(descending(range(model.concepts.length), use), 15),
  ];
}

export function conceptView(concept) {
  const crops = trainingCrops(concept);
  return [
    el("p.caption", "Sign"),
    heading(conceptLink(concept), inWords(concept)),
    el("div.under-title", controls(concept)),
    crops.length > 0 && section("In training pictures", null, el("div.crops.gallery", crops)),
    section("Scores highest", "These should show it.", extremes(concept, "highest")),
    section("Scores lowest", "These should not.", extremes(concept, "lowest")),
  ];
}
