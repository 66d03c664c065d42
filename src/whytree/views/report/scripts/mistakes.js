// Mistakes: the confident ones, then all of them by the step at which they went wrong.

import { confusionSection } from "./confusion.js";
import { allNodes, figures, host, images, mistakes } from "./data.js";
import { counted, descending, el, percent, thousands } from "./dom.js";
import { parting } from "./model.js";
import { classLink, groupLink, heading, heldHere, paged, section, tiles } from "./parts.js";

const MIX_UPS_SHOWN = 4;

function suspectLabels() {
  const sure = mistakes.filter((image) => images.confidence[image] >= figures.sure);
  const doubt = `${percent(figures.sure)} sure of another class`;
  const remark =
    figures.sureMistakes === 0
      ? `No label looks wrong: the model is never ${doubt}.`
      : `The model is at least ${doubt} for ${counted(figures.sureMistakes, "image")}. Sometimes ` +
        `it is the label that is mistaken.${heldHere(sure.length, figures.sureMistakes)}`;
  return section("Possibly wrong labels", remark, tiles("suspects", sure, 12));
}

function mistakesAt(node, held) {
  const { images: reached, mistakes: count } = figures.perNode[node];
  const here = figures.mixUps.filter(([label, answer]) => parting(label, answer).node === node);
  const mixUp = ([label, answer, times]) =>
    el("li", {}, classLink(label), " taken for ", classLink(answer), times > 1 && ` ×${times}`);
  const share = `${thousands(count)} of ${counted(reached, "image")} went wrong here.`;
  return el(
    "article.entry",
    {},
    el(
      "header",
      {},
      el("h3", {}, node === 0 ? "At the first step" : ["Within ", groupLink(node)]),
      el("p.remark", {}, share, heldHere(held.length, count)),
      el("ul.mix-ups", {}, here.slice(0, MIX_UPS_SHOWN).map(mixUp)),
    ),
    el("div", {}, tiles(`at ${node}`, held, host.picture ? 10 : 6)),
  );
}

export function mistakesView() {
  if (figures.labelled === 0) return heading("Mistakes", "Without labels, none can be told.");
  const labelled = counted(figures.labelled, "labelled image");
  if (figures.mistakes === 0)
    return heading("No mistakes", `Every answer matches, on ${labelled}. No label looks wrong.`);
  const held = allNodes.map(() => []);
  for (const image of mistakes) {
    held[parting(images.labels[image], images.predicted[image]).node].push(image);
  }
  const countAt = (node) => figures.perNode[node].mistakes;
  const nodes = descending(allNodes.filter(countAt), countAt);
  const groups = paged("steps", el("div"), nodes, (node) => mistakesAt(node, held[node]), 8);
  return [
    heading(
      "Mistakes",
      `The answer differs from the label for ${thousands(figures.mistakes)} of ${labelled}.`,
      figures.trainedOn > 0 &&
        ` The model was trained on ${thousands(figures.trainedOn)} of the images, so expect more on new ones.`,
    ),
    suspectLabels(),
    confusionSection(),
    section("Where they went wrong", "The step with the most mistakes comes first.", groups),
  ];
}
