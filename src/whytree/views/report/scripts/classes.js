// One class: what the model looks for on the way to it, and its images.

import { allImages, classOf, figures, images, isWrong, mistakes, model, paths } from "./data.js";
import { counted, descending, el, highest, shareText, thousands } from "./dom.js";
import { usualConcepts, weightsOf } from "./model.js";
import { bar, branchLink, heading, paged, section, tiles } from "./parts.js";
import { barAndValue } from "./reasons.js";
import { weightedConcept } from "./tree.js";

function weightList({ node, branch }, label, largest) {
  const weights = usualConcepts({ node, branch }, [label]);
  const rate = (seen) => [
    el("span.track", {}, bar(seen)),
    el("data.signed", { value: seen }, shareText(seen)),
  ];
  const item = (entry) =>
    el(
      "li.reason",
      {},
      el("span.label", {}, weightedConcept(entry, node)),
      entry.seen === null ? barAndValue(entry.weight, { largest }) : rate(entry.seen),
    );
  return el(
    "li.branch",
    {},
    el("header", {}, el("h3", {}, branchLink({ node, branch }))),
    paged(`weights ${node}`, el("ul.reasons"), weights, item, 8),
    model.nodes[node].hasUnexplained && el("p.total", {}, "The overall look counts here too."),
  );
}

function classRecord(label) {
  const { labelled, right, answered } = figures.perClass;
  if (labelled[label] === 0)
    return `The model gave this answer for ${counted(answered[label], "image")}.`;
  return `The model recognised ${thousands(right[label])} of its ${counted(labelled[label], "image")}.`;
}

export function classView(label) {
  const weights = paths[label].flatMap(({ node, branch }) => weightsOf(node, branch));
  const largest = highest(weights.map(({ weight }) => Math.abs(weight)));
  const steps = el(
    "ol.weights",
    {},
    paths[label].map((step) => weightList(step, label, largest)),
  );
  const measure = model.seenRates
    ? "How often each concept is seen in this class’s training images"
    : "The weight of each concept";
  const own = allImages.filter((image) => classOf(image) === label);
  const intruders = mistakes.filter((image) => images.predicted[image] === label);
  return [
    el("p.caption", {}, "Class"),
    heading(model.classes[label], classRecord(label)),
    weights.length > 0 && section("What the model looks for", `${measure}, step by step.`, steps),
    own.length > 0 && section("Its images", null, tiles("own", descending(own, isWrong), 24)),
    intruders.length > 0 &&
      section("Other images taken for it", null, tiles("others", intruders, 12)),
  ];
}
