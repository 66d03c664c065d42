// Mistakes: the confident ones, then all of them by what was taken for what.

import { confusionMatrix } from "./confusion.js";
import { figures, host, images, mistakes, model } from "./data.js";
import { counted, descending, el, fill, percent, thousands } from "./dom.js";
import { classLink, compareAddress, groupLink } from "./links.js";
import { forkOf } from "./model.js";
import { tiles } from "./tiles.js";
import { chooser, chosen, heading, paged, sampleNote, section } from "./widgets.js";

const mistakeTiles = (key, list) => tiles(key, list, 10, { controls: host.tileActions });

function suspectLabels(shown) {
  const sure = shown.filter((image) => images[image].confidence >= figures.sure);
  const doubt = `${percent(figures.sure)} sure of another class`;
  const remark =
    figures.sureMistakes === 0
      ? `No label looks wrong: the model is never ${doubt}.`
      : `The model is at least ${doubt} for ${counted(figures.sureMistakes, "image")}. Sometimes ` +
        "it is the label that is mistaken.";
  return section("Possibly wrong labels", remark, mistakeTiles("suspects", sure));
}

/** The ways in which an image is wrong. Each of several labels can be missed, or wrongly given. */
function faultsOf(image) {
  const { labels, answers } = images[image];
  if (!model.multilabel) return [[labels[0], answers[0]]];
  const only = (ours, theirs) => ours.filter((c) => c !== model.normal && !theirs.includes(c));
  const missed = only(labels, answers).map((label) => [label, null]);
  return [...missed, ...only(answers, labels).map((answer) => [null, answer])];
}

function faultTitle([label, answer]) {
  if (label === null) return el("h3", classLink(answer), " wrongly given");
  if (answer === null) return el("h3", classLink(label), " missed");
  const { node } = forkOf(label, answer);
  return [
    el("h3", classLink(label), " taken for ", classLink(answer)),
    node > 0 && el("p.remark", "Both are within ", groupLink(node), "."),
    el("p.remark", el("a", { href: compareAddress(label, answer) }, "Compare the two")),
  ];
}

function byFault(shown) {
  const all = shown.flatMap((image) => faultsOf(image).map((fault) => ({ image, fault })));
  const groups = [...Map.groupBy(all, ({ fault }) => `${fault}`)];
  const item = ([key, own]) => {
    const size = el("small", counted(own.length, "image"));
    const list = own.map(({ image }) => image);
    const header = el("header", faultTitle(own[0].fault), size);
    return el("article.entry", header, el("div", mistakeTiles(key, list)));
  };
  const commonest = descending(groups, ([, own]) => own.length);
  const matrixRemark = "Select a cell to see the two side by side.";
  return [
    !model.multilabel && [
      suspectLabels(shown),
      section("Which classes it mixes up", matrixRemark, confusionMatrix()),
    ],
    section("The commonest first", null, paged("faults", el("div"), commonest, item, 8)),
  ];
}

export function mistakesView() {
  if (figures.labelled === 0) return heading("Mistakes", "Without labels, none can be told.");
  const labelled = counted(figures.labelled, "labelled image");
  if (figures.mistakes === 0)
    return heading("No mistakes", `Every answer matches, on ${labelled}.`);
  const trainedOn = mistakes.filter((image) => images[image].trainedOn === "image");
  const fresh = mistakes.filter((image) => images[image].trainedOn !== "image");
  const lists = { "All mistakes": mistakes, "Trained on": trainedOn, "New to the model": fresh };
  const [titles, body] = [Object.keys(lists), el("div")];
  const isMixed = trainedOn.length > 0 && fresh.length > 0;
  const shown = () => (isMixed ? lists[titles[chosen("Show", titles)]] : mistakes);
  const draw = () => fill(body, byFault(shown()));
  return [
    heading(
      "Mistakes",
      `The answer differs from the label for ${thousands(figures.mistakes)} of ${labelled}.`,
      sampleNote(mistakes.length, figures.mistakes),
      figures.trainedOn > 0 &&
        ` The model was trained on ${thousands(figures.trainedOn)} of the images, so expect more on new ones.`,
    ),
    isMixed && el("div.filters", chooser("Show", titles, draw)),
    draw(),
  ];
}
