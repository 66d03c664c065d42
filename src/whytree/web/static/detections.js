// Where a sign is found, as small pictures that can be answered, and how it is doing.

import { acting } from "./actions.js";
import { app, isStruck, pictureAddress, stamp } from "./app.js";
import { post } from "./client.js";
import { button, counted, el, thousands } from "./views/dom.js";
import { quoted } from "./words.js";

export const ENOUGH_PICTURES = 5;
const CROPS = 6;
const STATES = {
  sound: "Your answers show that it finds the thing itself.",
  class_only: "It may only be recognising the class, and miss the exceptions.",
  needs_marks: "It needs more answers before that can be trusted.",
  unlearned: "It cannot see what your answers have in common.",
};

let asked = { stamp: null, replies: new Map() };

/** Pictures with a concept's place and your answer. The server is asked once between changes. */
export function detections(request) {
  const key = JSON.stringify(request);
  if (asked.stamp !== stamp()) asked = { stamp: stamp(), replies: new Map() };
  const { replies } = asked;
  if (!replies.has(key)) replies.set(key, post("api/detections", request));
  replies.get(key).catch(() => replies.delete(key));
  return replies.get(key);
}

export function cropAddress({ picture, box = [] }) {
  const places = box.map((share) => Number(share.toFixed(4))).join(" ");
  return pictureAddress(picture, places ? { places } : {});
}

export const typical = (concept) => detections({ concept, count: CROPS, order: "spread" });

/** One detection, cut about its place. `onopen` is for the picture, and the `controls` go under it. */
export function detectionTile(detection, onopen, ...controls) {
  const [{ picture, concept, answer }, src] = [detection, cropAddress(detection)];
  const about = { class: "choice", "aria-label": `Open picture ${picture + 1}, for ${concept}` };
  const image = el("img", { loading: "lazy", src, alt: "" });
  const open = button(`open ${concept} ${picture}`, image, onopen, about);
  const under = controls.length > 0 && el("div.answers", controls);
  return el("li.detection", { "data-taken": answer, "data-picture": picture }, open, under);
}

/** Pressed again, it takes the answer back. */
export function answerToggle({ picture, concept, answer: was }, answer, label, place = null) {
  const mark = { picture, concept, answer: was === answer ? "" : answer, place };
  return button(`${answer} ${concept} ${picture}`, label, acting({ marks: [mark], hurry: false }), {
    "data-answer": answer,
    "aria-pressed": was === answer,
  });
}

/** How a sign is doing, or why the model does without it. */
export function signStatus({ concept, used, basis, label, seen, state, why, answers, pointed }) {
  if (isStruck(concept)) return "You struck it out.";
  const taught =
    pointed.length > 0 ? `You pointed at it in ${counted(pointed.length, "picture")}. ` : "";
  if (!used) {
    if (app.state.learning) return `${taught}The model is learning…`;
    const cause = why ?? "it has too few answers of yes and no";
    return `${taught}The model does not use it: ${cause.replace(/\.$/, "")}.`;
  }
  const { name, pictures } = app.figures.classes[label];
  const others = app.setting.training - pictures.length;
  return [
    `${basis === "phrase" ? "These words fit" : "Found in"} ${thousands(seen[0])} of ${thousands(pictures.length)} `,
    quoted(name),
    ` pictures, and ${basis === "phrase" ? "" : "in "}${thousands(seen[1])} of ${thousands(others)} others. `,
    taught || (answers > 0 && STATES[state]),
  ];
}
