// Concepts, each with the images that score highest and lowest on it.

import { trainingCrops } from "./boxes.js";
import { extremesOf, host, model } from "./data.js";
import { between, counted, descending, DOT, el, range, sum } from "./dom.js";
import { weightsOf } from "./model.js";
import {
  branchLink,
  classCaption,
  conceptLink,
  heading,
  paged,
  section,
  strikeMarks,
  tiles,
} from "./parts.js";

const USES_SHOWN = 3;
const EXTREMES_IN_BRIEF = 4;

/** For each concept, the branches that weigh it. They are listed once for each model. */
function usesOf(concept) {
  if (!model.uses) {
    model.uses = model.concepts.map(() => []);
    model.nodes.forEach(({ branches }, node) =>
      branches.forEach(({ classes }, branch) => {
        for (const { concept: used, weight } of weightsOf(node, branch)) {
          model.uses[used].push({ node, branch, weight, reach: classes.length });
        }
      }),
    );
  }
  return model.uses[concept];
}

function usesInWords(concept) {
  const phrase = (verb, sign) => {
    const uses = usesOf(concept).filter(({ weight }) => sign * weight > 0);
    const links = descending(uses, ({ weight }) => sign * weight).slice(0, USES_SHOWN);
    const more = uses.length > USES_SHOWN && DOT + counted(uses.length - USES_SHOWN, "other");
    return uses.length > 0 && [verb, between(links.map(branchLink), DOT), more, ". "];
  };
  if (usesOf(concept).length === 0) return "No branch gives it any weight.";
  return [phrase("Counts for ", 1), phrase("Counts against ", -1)];
}

/** How a concept is scored, and what stands behind it. */
function basisInWords(concept) {
  const basis = model.bases[concept];
  if (basis === "phrase")
    return "A phrase that images resemble, which is not the same as showing it. ";
  const kind =
    {
      answer: "Seen where the encoder prefers it to the other answers to its question",
      taught: "Taught from marks",
      part: "A part that recurs in the training pictures",
    }[basis] ?? "Seen";
  return `${kind}; ${model.evidence[concept]}. `;
}

function extremeRows(concept, count) {
  const { highest: top, lowest: bottom } = extremesOf(concept);
  const row = (title, list) =>
    el(
      "div",
      {},
      el("p.caption", {}, title),
      tiles(title, list.slice(0, count), count, classCaption),
    );
  const crops = trainingCrops(concept);
  const gallery = crops.length > 0 && el("div.crops", {}, crops);
  return el(
    "div.extremes",
    {},
    gallery && el("div.gallery", {}, el("p.caption", {}, "In training pictures"), gallery),
    row("Scores highest", top),
    row("Scores lowest", bottom),
  );
}

function conceptItem(concept) {
  return el(
    "article.entry",
    {},
    el(
      "header",
      {},
      el("h3", strikeMarks(concept, null), conceptLink(concept)),
      el("p.remark", {}, basisInWords(concept), usesInWords(concept)),
      el("div.actions", {}, host.conceptActions(model.concepts[concept])),
    ),
    extremeRows(concept, EXTREMES_IN_BRIEF),
  );
}

export const conceptList = (concepts, pageSize) =>
  paged("concepts", el("div"), concepts, conceptItem, pageSize);

export function conceptsView() {
  if (model.concepts.length === 0) return heading("Concepts", "This model has none.");
  const concepts = range(model.concepts.length);
  const influence = concepts.map((c) =>
    sum(usesOf(c).map((use) => Math.abs(use.weight) * use.reach)),
  );
  const ranked = descending(concepts, (concept) => influence[concept]);
  return [
    heading(
      "Concepts",
      "Does each phrase mean what it says? The images that score highest should show it, and " +
        "those that score lowest should not. Strike out any that fail.",
    ),
    section("The most influential first", null, conceptList(ranked, 15)),
  ];
}

export function conceptView(concept) {
  return el(
    "div.one-concept",
    {},
    el("p.caption", {}, "Concept"),
    heading(
      el("span", strikeMarks(concept, null), model.concepts[concept]),
      basisInWords(concept),
      usesInWords(concept),
    ),
    el("div.actions", {}, host.conceptActions(model.concepts[concept])),
    extremeRows(concept, 8),
  );
}
