// One answer: the picture with its reasons outlined, what decided, what-if and the arithmetic.

import { arithmetic } from "./arithmetic.js";
import { photo } from "./boxes.js";
import { allImages, host, model } from "./data.js";
import { chance, el, fill, joined, thousands } from "./dom.js";
import { areSame, withoutReason } from "./explaining.js";
import { classLink, compareAddress } from "./links.js";
import { memory } from "./memory.js";
import { classify } from "./model.js";
import { decider, reasonsByClass, reasonsPanel } from "./reasons.js";
import { hasNone } from "./tiles.js";
import { whatIf } from "./whatif.js";
import { actions, folded } from "./widgets.js";

const DECIDERS = {
  reasons: "Decided by the reasons.",
  look: "Decided by overall look.",
  neither: "Not explained.",
};

const TRAINED_ON = {
  image: "The model was trained on this image, or on a near copy.",
  group: "The model was trained on other images of the same group.",
};

function againstLabels({ answers }, { labels, image }) {
  if (labels.length === 0) return null;
  if (areSame(answers, labels))
    return el("p", labels.length > 1 ? "✓ Matches its labels" : "✓ Matches its label");
  if (hasNone(labels)) return el("p.wrong", "✕ It has no label");
  const both = !model.multilabel && image !== null && compareAddress(labels[0], answers[0]);
  const compare = both && [". ", el("a", { href: both }, "Compare the two")];
  return el("p.wrong", "✕ Labelled ", joined(labels, ", ", classLink), compare);
}

/** A guess at something unfamiliar, or one with no reason at all, does not lead as an answer. */
function verdict(answer, subject) {
  const { answers, probabilities } = answer;
  const named = (label) => el("span.given", classLink(label), " ", chance(probabilities[label]));
  const given = joined(answers, ", ", named);
  const isBare = answers[0] !== model.normal && areSame(withoutReason(answer), answers);
  const isGuess = subject.unfamiliar || (model.gated && isBare);
  const doubt = subject.unfamiliar ? "it is unlike the training images" : subject.handedOver;
  const { decided, words } = decider(answer);
  return el(
    "header.verdict",
    el("h1", { tabindex: -1, "data-title": subject.name }, isGuess ? "Ask a person" : given),
    isGuess && el("p", "Its best guess is ", given, subject.unfamiliar && `, but ${doubt}`, "."),
    againstLabels(answer, subject),
    el("p.decider", { "data-by": decided }, el("b", DECIDERS[decided]), " ", words),
    !isGuess && doubt && el("p.doubt", el("b", "Ask a person:"), ` ${doubt}.`),
    subject.trainedOn && el("p.remark", TRAINED_ON[subject.trainedOn]),
    actions(host.answerActions(subject)),
  );
}

function neighbours(image) {
  const clickedIn = memory.browsing?.filter((other) => other in allImages) ?? [];
  const list = clickedIn.length > 1 && clickedIn.includes(image) ? clickedIn : allImages;
  const position = list.indexOf(image);
  const link = (offset, rel, text) =>
    position + offset in list
      ? el("a", { href: `#image/${list[position + offset]}`, rel, "data-key": rel }, text)
      : el("i", text);
  const count = el("i", `${thousands(position + 1)} of ${thousands(list.length)}`);
  const links = [link(-1, "prev", "← Previous"), count, link(1, "next", "Next →")];
  return el("nav", { "aria-label": "Other images" }, links);
}

function picturePanel(answer, byClass, subject) {
  const isWeak = decider(answer).decided !== "reasons";
  const reasons = new Map(byClass.flatMap(({ main }) => main).map((one) => [one.rank, one]));
  const marks = [...reasons.values()].map(({ concept, boxes, rank, mark }) => {
    const label = `${mark === false ? "✕ " : ""}${model.concepts[concept]}`;
    return { boxes, rank, label, isWeak: isWeak || mark === false };
  });
  const figure = photo(subject.picture, subject.name, subject.locations?.size, marks);
  const tools = host.pictureTools(figure.querySelector(".stage"), subject);
  return el("div.subject", figure, actions(tools));
}

/** Pointing at a reason, or reaching it by keyboard, leaves its outlines alone on the picture. */
function spotlight({ target, currentTarget, type }) {
  const reason = type.endsWith("out") ? null : target.closest(".placed");
  for (const mark of currentTarget.querySelectorAll(".stage [data-rank]")) {
    mark.classList.toggle("dimmed", Boolean(reason) && mark.dataset.rank !== reason.dataset.rank);
  }
}

/** The explanation of any image, from what `photo_details` gives and its picture's address. */
export function explanationView(details, src, image = null) {
  const subject = { ...details, picture: src, image };
  const answer = classify(subject.scores);
  const byClass = reasonsByClass(answer, subject);
  const sums = el("div", arithmetic(answer, subject));
  const suppose = (supposed, assumed) => fill(sums, arithmetic(supposed, subject, assumed));
  const events = ["mouseover", "mouseout", "focusin", "focusout"];
  return el(
    "div.explanation",
    Object.fromEntries(events.map((event) => [`on${event}`, spotlight])),
    el("div.neighbours", el("span.file", subject.name), image !== null && neighbours(image)),
    el(
      "div.answer",
      verdict(answer, subject),
      src && picturePanel(answer, byClass, subject),
      reasonsPanel(answer, byClass, subject),
    ),
    whatIf(answer, subject.scores, suppose),
    folded("arithmetic", "sums", "The arithmetic", sums),
  );
}

export async function imageView(image) {
  return explanationView(await host.details(image), host.picture?.(image, true), image);
}
