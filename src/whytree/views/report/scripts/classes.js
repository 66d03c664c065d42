// A class as a field guide's entry, and two classes side by side.

import {
  allImages,
  classesOf,
  data,
  figures,
  host,
  images,
  mistakes,
  model,
  paths,
  seenRate,
} from "./data.js";
import { counted, descending, el, joined, range, shareText, thousands } from "./dom.js";
import { classLink, compareAddress, conceptLink, groupLink } from "./links.js";
import { examplesOf, thumbnails, tiles } from "./tiles.js";
import {
  actions,
  bar,
  countedAmong,
  heading,
  menu,
  paged,
  sampleNote,
  section,
} from "./widgets.js";

const SIGNS_AT_FIRST = 6;
const PICTURES_PER_SIGN = 3;
/** A sign tells two classes apart if it is seen this much more often in one of them. */
const TELLING = 0.15;

const othersThan = (label) => range(model.classes.length).filter((other) => other !== label);

function rateRow(words, rate) {
  return el("div.rate", el("span", words), bar(rate), el("data", { value: rate }, shareText(rate)));
}

/** How the marks judge a concept where it is given as a reason. */
export function checkedLine(concept) {
  const { truth, reasons } = data.checked?.[model.concepts[concept]] ?? {};
  const words = `True in ${Math.round(truth * reasons)} of ${reasons} marked answers, of any class.`;
  return reasons > 0 && el(truth < 0.5 ? "p.remark.wrong" : "p.remark", truth < 0.5 && "✕ ", words);
}

/** A sign of `label`, with how often it is seen there and in the `others`. */
function signItem(concept, label, others, controls) {
  const elsewhere = others.length === 1 ? model.classes[others[0]] : "other classes";
  return el(
    "li.sign",
    el("div.crops", examplesOf(concept, PICTURES_PER_SIGN, { label })),
    el("h3", conceptLink(concept, label)),
    model.seenPercent && [
      rateRow(model.classes[label], seenRate(concept, [label])),
      rateRow(elsewhere, seenRate(concept, others)),
    ],
    checkedLine(concept),
    actions(controls),
  );
}

const signList = (key, signs, draw) => paged(key, el("ul.signs"), signs, draw, SIGNS_AT_FIRST);
const typicalPictures = (label) => el("div.crops.typical", thumbnails(data.typical[label]));

function signsSection(label) {
  if (model.concepts.length === 0) return null;
  if (label === model.normal) {
    const item = (other) => signItem(model.signs[other][0], other, [label]);
    const signed = othersThan(label).filter((other) => model.signs[other].length > 0);
    const remark =
      "It has no sign of its own. It is the answer when signs like these are not seen.";
    return section("How to know it", remark, signList("signs", signed, item));
  }
  const item = (concept) => {
    const controls = host.conceptActions(model.concepts[concept], model.classes[label]);
    return signItem(concept, label, othersThan(label), controls);
  };
  const order = model.seenPercent
    ? "Its signs, with the share of training pictures in which the model sees each."
    : "Its signs, the weightiest first. This model does not record how often each is seen.";
  const remark =
    model.signs[label].length > 0
      ? order
      : ["The model knows no sign of it. ", model.unfound[label]];
  return section("How to know it", remark, signList("signs", model.signs[label], item));
}

function record(label) {
  const { labelled, right, answered } = figures.perClass;
  if (labelled[label] === 0)
    return `The model gave this answer for ${counted(answered[label], "image")}.`;
  return `The model recognised ${thousands(right[label])} of its ${counted(labelled[label], "image")}${countedAmong()}.`;
}

const timesTaken = (label, answer) =>
  figures.mixUps.find((one) => one[0] === label && one[1] === answer)?.[2] ?? 0;

/** The class that it is most often mixed up with, or else the nearest in the tree. */
function lookAlike(label) {
  const near = (other) =>
    paths[other].filter((step, at) => step.node === paths[label][at]?.node).length;
  const nearest = descending(othersThan(label), near);
  return descending(nearest, (other) => timesTaken(label, other) + timesTaken(other, label))[0];
}

export function classView(label) {
  const own = allImages.filter((image) => classesOf(image).includes(label));
  const intruders = mistakes.filter((i) => images[i].answers.includes(label) && !own.includes(i));
  // Among several labels, only this one's first sign is outlined.
  const concept = model.multilabel ? model.signs[label][0] : undefined;
  const shown = (key, list) => tiles(key, list, 10, { concept });
  const wrongFirst = descending(own, (image) => images[image].wrong);
  const groups = paths[label].slice(1).map(({ node }) => groupLink(node));
  const other = lookAlike(label);
  const href = compareAddress(label, other);
  const compare = el("a.button", { href }, `Compare with ${model.classes[other]}`);
  return [
    el(
      "header.class-title",
      el(
        "div",
        el("p.caption", groups.length > 0 ? joined(groups, " › ") : "Class"),
        heading(model.classes[label], record(label)),
        actions(compare, host.classActions(model.classes[label])),
      ),
      typicalPictures(label),
    ),
    signsSection(label),
    own.length > 0 && section("Its images", null, shown("own", wrongFirst)),
    intruders.length > 0 && section("Other images taken for it", null, shown("others", intruders)),
  ];
}

/** How much more often a concept is seen in one class, or whether it is a sign of that alone. */
function rateGap(concept, label, other) {
  if (model.seenPercent) return seenRate(concept, [label]) - seenRate(concept, [other]);
  return model.signs[label].includes(concept) - model.signs[other].includes(concept);
}

function side(pair, at) {
  const [label, other] = [pair[at], pair[1 - at]];
  const choose = (chosen) => (location.hash = compareAddress(...pair.with(at, chosen)));
  const choice = menu(at === 0 ? "First class" : "Second class", model.classes, label, choose);
  const telling = model.signs[label].filter((concept) => rateGap(concept, label, other) >= TELLING);
  const signs = descending(telling, (concept) => rateGap(concept, label, other));
  const none =
    label === model.normal
      ? "It has no sign of its own."
      : "None of its signs tells it from the other.";
  const isTaken = ({ labels, answers, trainedOn }) =>
    labels[0] === label && answers[0] === other && trainedOn === figures.perClass.trainedOn;
  const taken = mistakes.filter((image) => isTaken(images[image]));
  const times = timesTaken(label, other);
  return el(
    "div.side",
    el("div", choice, typicalPictures(label)),
    section(
      ["Points to ", classLink(label)],
      signs.length === 0 && none,
      signList(`side ${at}`, signs, (concept) => signItem(concept, label, [other])),
    ),
    times > 0 &&
      section(
        `Taken for ${model.classes[other]}`,
        `${thousands(times)} of its ${counted(figures.perClass.labelled[label], "image")}.${sampleNote(taken.length, times)}`,
        tiles(`taken ${at}`, taken, 6, { controls: host.tileActions }),
      ),
  );
}

export function compareView(pair) {
  const isShared = (concept) => Math.abs(rateGap(concept, ...pair)) < TELLING;
  const isCommon = (concept) => (seenRate(concept, pair) ?? 1) >= TELLING;
  const signs = [...new Set(pair.flatMap((label) => model.signs[label]))];
  const shared = signs.filter(isShared).filter(isCommon);
  const names = joined(shared, ", ", conceptLink);
  return [
    heading(
      pair.map((label) => model.classes[label]).join(" or ") + "?",
      "The signs that tell them apart",
      model.seenPercent ? ", and how often each is seen in training." : ".",
      shared.length > 0 && [" Seen about as often in both: ", names, "."],
    ),
    el("div.sides", side(pair, 0), side(pair, 1)),
  ];
}
