// One image: its picture and answer, with its main reasons, path and what-if.

import { crops, CROPS_NOTICE, outlines } from "./boxes.js";
import { allImages, data, host, model } from "./data.js";
import { between, chance, counted, el, fill, thousands } from "./dom.js";
import { deciders, mainReasons } from "./explaining.js";
import { holdingStill } from "./focus.js";
import { memory, place } from "./memory.js";
import { branchName, classify } from "./model.js";
import { classLink, conceptLink, section, strikeMarks } from "./parts.js";
import { flow } from "./path.js";
import { grounds } from "./reasons.js";
import {
  conceptPicker,
  keepClear,
  pivotalConcepts,
  whatIfOutcome,
  whatIfSwitches,
} from "./whatif.js";

const ALL_OVER = "No single place: it holds all over the picture.";

/** By the values of `Answers.overlap`. */
const OVERLAP_NOTES = [
  null,
  "The model was trained on this image, or on a near copy.",
  "The model was trained on other images of the same group.",
];

/** Whether the reasons gave the answer, and if not, which steps the overall look decided. */
function groundsOfAnswer(answer) {
  const { explained, hasReason, steps } = deciders(answer);
  if (explained) return el("p.explained", {}, "Explained: the seen reasons alone give this answer.");
  const why = hasReason ? "the seen reasons alone give another answer" : "no reason for it is seen";
  const byLook = steps.filter(({ decidedBy }) => decidedBy === "look");
  const names = byLook.map(({ node, branch }) => el("b", {}, branchName(node, branch)));
  const look = names.length > 0 && [" The overall look chose ", between(names, ", then "), "."];
  return el("p.note.look", {}, `Not explained: ${why}.`, look);
}

function verdictOn({ subject, now, assumed }) {
  const { label, probabilities } = now;
  const truth = subject.label;
  const wrong = truth >= 0 && ["✕ Labelled ", classLink(truth), " ", chance(probabilities[truth])];
  const answer = [el("span", {}, model.classes[label]), " ", chance(probabilities[label])];
  return [
    el("h1", { tabindex: -1, "data-title": subject.name }, answer),
    assumed.size > 0 &&
      el("p", {}, el("i", {}, `With ${counted(assumed.size, "concept")} switched`)),
    truth === label && el("p.right", {}, "✓ Matches its label"),
    truth >= 0 && truth !== label && el("p.wrong", {}, wrong),
    groundsOfAnswer(now),
    subject.unfamiliar &&
      el("p.note", {}, "This image is unlike the training images: doubt the answer."),
    subject.handedOver && el("p.note", {}, "Ask a person: ", subject.handedOver, "."),
    subject.overlap > 0 && el("p.note", {}, OVERLAP_NOTES[subject.overlap]),
  ];
}

function neighbours(image) {
  const clickedIn = memory.browsing?.filter((other) => other in allImages) ?? [];
  const list = clickedIn.length > 1 && clickedIn.includes(image) ? clickedIn : allImages;
  const position = list.indexOf(image);
  const link = (offset, rel, text) =>
    position + offset in list
      ? el("a", { href: `#image/${list[position + offset]}`, rel, "data-key": rel }, text)
      : el("span.spent", {}, text);
  return el(
    "nav.neighbours",
    { "aria-label": "Other images" },
    link(-1, "prev", "← Previous"),
    el("span", {}, `${thousands(position + 1)} of ${thousands(list.length)}`),
    link(1, "next", "Next →"),
  );
}

/** The main reasons of the image as it is, each with its `boxes` if its place was looked for. */
const locatedReasons = ({ subject, before }) =>
  mainReasons(before).map((reason) => ({
    ...reason,
    boxes: subject.picture && subject.locations?.boxes[reason.concept],
  }));

function mainReasonSection(view) {
  if (model.concepts.length === 0) return null;
  const [{ subject }, reasons] = [view, locatedReasons(view)];
  const item = (reason, rank) => {
    const [{ concept, boxes }, name] = [reason, model.concepts[reason.concept]];
    const about = { concept: name, group: null, image: subject.image, present: true, cited: true };
    const actions = host.reasonActions(about);
    const words = el("span", strikeMarks(concept, null), conceptLink(concept));
    const number = boxes?.length > 0 && el(`span.chip.rank-${rank}`, {}, `${rank + 1}`);
    const allOver = boxes?.length === 0 && el("small.grounds", {}, ALL_OVER);
    return el(
      "figure",
      {},
      el("figcaption", {}, number, words, grounds(reason), allOver),
      crops(concept, subject.picture, subject.locations?.size ?? [], boxes?.[0]),
      actions && el("div.actions", {}, actions),
    );
  };
  const remark = [
    reasons.length === 0 && "None: nothing that speaks for the answer is clearly in this image.",
    reasons.some(({ boxes }) => boxes?.length > 0) && "The framed crop is from this picture. ",
    reasons.some(({ concept }) => data.galleries[concept]) && CROPS_NOTICE,
  ];
  const title = el("div.origin", {}, el("h2", {}, "Main reasons"), el("p.remark", {}, remark));
  return el("section", {}, title, el("div.main-reasons", {}, reasons.map(item)));
}

function subjectPanel(view, verdict) {
  const { image, name, picture: src, locations } = view.subject;
  const boxes = locatedReasons(view).map((reason) => reason.boxes ?? []);
  const marks = locations && outlines(locations.size, boxes);
  const photo = src && el("div.photo", {}, el("img", { src, alt: name }), marks);
  const file = el("p.file", {}, name);
  return el("div.subject", {}, image !== null && neighbours(image), photo, verdict, file);
}

function routePanel(view, steps) {
  const bars = model.gated
    ? "Only what is seen has a bar."
    : "Solid bars count for a branch, striped ones against.";
  const guide =
    model.concepts.length > 0
      ? `${bars} Select a reason to act on it.`
      : "This model has no concepts, so the overall look decides each step.";
  const origin = el("div.origin", {}, el("h2", {}, "Step by step"), el("p.remark", {}, guide));
  return el("div.route", {}, mainReasonSection(view), el("section", {}, origin, steps));
}

/**
 * The explanation of any image, from what `data.image_data` gives and its picture's address.
 *
 * `state` is what the reader has done to it: the concepts `assumed` and `tried`, the branch
 * `compared` at each node, the cards `unfolded`, and the reason `selected`.
 */
export function explanationView(details, src, { image = null, state = {} } = {}) {
  const subject = { ...details, picture: src, image };
  const before = classify(subject.scores);
  const [verdict, switches, steps] = [el("div.verdict"), el("ul.switches"), el("ol.flow")];
  const outcome = el("div.outcome.floating", { role: "status" });
  const view = {
    subject,
    before,
    state: Object.assign(state, { assumed: [], compared: {}, unfolded: [], ...state }),
    pivotal: pivotalConcepts(subject.scores, before),
    update(changes, standIn) {
      Object.assign(state, changes);
      holdingStill(draw, standIn);
      keepClear(outcome);
    },
  };
  function draw() {
    const numbered = state.assumed.map(([name, is]) => [model.concepts.indexOf(name), is]);
    view.assumed = new Map(numbered.filter(([concept]) => concept >= 0));
    view.now = classify(subject.scores, view.assumed);
    fill(verdict, verdictOn(view));
    fill(switches, whatIfSwitches(view));
    fill(outcome, whatIfOutcome(view));
    fill(steps, flow(view));
  }
  draw();
  return el(
    "div.explanation",
    {},
    subjectPanel(view, verdict),
    routePanel(view, steps),
    model.concepts.length > 0 &&
      el("div.what-if", {}, section("What if…", null, switches, conceptPicker(view))),
    outcome,
  );
}

export async function imageView(image) {
  const state = (place.explanation ??= {});
  const details = await host.details(image);
  return explanationView(details, host.picture?.(image, true), { image, state });
}
