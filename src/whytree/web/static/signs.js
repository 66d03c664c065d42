// The first screen: what the model looks for in each class, with the places where it finds that.

import { app, isStruck, live, pictureAddress, stamp } from "./app.js";
import { post } from "./client.js";
import { acting, newSign, rewordButton, strikeButton } from "./corrections.js";
import { nextStep, notices } from "./progress.js";
import { openSign } from "./sign.js";
import { button, counted, descending, el, thousands } from "./views/dom.js";
import { heading, slug } from "./views/parts.js";
import { refresh } from "./views/router.js";
import { quoted } from "./words.js";

const CROPS = 6;
const CLASSES_AT_A_TIME = 8;
const STATES = {
  sound: "Your answers show that it finds the thing itself.",
  class_only: "It may only be recognising the class, and miss the exceptions.",
  needs_marks: "It needs more answers before that can be trusted.",
  unlearned: "It cannot see what your answers have in common.",
};

let asked = { stamp: null, replies: new Map() };

/** Pictures with a concept's place and your answer. The server is asked once between changes. */
export function sightings(request) {
  const key = JSON.stringify(request);
  if (asked.stamp !== stamp()) asked = { stamp: stamp(), replies: new Map() };
  const { replies } = asked;
  if (!replies.has(key)) replies.set(key, post("api/sightings", request));
  replies.get(key).catch(() => replies.delete(key));
  return replies.get(key);
}

export const cropAddress = ({ picture, box }) =>
  pictureAddress(
    picture,
    box ? { places: box.map((share) => Number(share.toFixed(4))).join(" ") } : {},
  );

export const typical = (concept) => sightings({ concept, count: CROPS, order: "spread" });

/** One sighting, cut about its place. `onopen` is for the picture, and the `controls` go under it. */
export function crop(sighting, onopen, ...controls) {
  const [{ picture, concept, answer }, src] = [sighting, cropAddress(sighting)];
  const open = button(`open ${concept} ${picture}`, el("img", { src, alt: "" }), onopen, {
    class: "choice",
    "aria-label": `Open picture ${picture + 1}, for ${concept}`,
  });
  const under = controls.length > 0 && el("div.answers", controls);
  return el("li.sighting", { "data-taken": answer, "data-picture": picture }, open, under);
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
export function standing({ concept, used, basis, label, seen, state, why, answers, pointed }) {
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

const signLink = (concept) =>
  el("a", { href: `#concept/${slug(concept)}`, "data-struck": isStruck(concept) }, concept);

async function card(sign) {
  const { concept, used } = sign;
  const found = used ? await typical(concept) : [];
  const tile = (one) =>
    crop(
      one,
      () => openSign(concept, { picture: one.picture }),
      app.setting.learns && answerToggle(one, "no", "Doesn’t belong"),
    );
  return el(
    "li.sign-row",
    el(
      "div.about",
      el("h3", signLink(concept)),
      el("p.remark", standing(sign)),
      el("div.actions", rewordButton(concept), strikeButton(concept)),
    ),
    el("ul.crops-row", found.map(tile)),
  );
}

async function classSection({ name, normal, why }, label) {
  const own = app.figures.signs.filter((sign) => sign.used && sign.label === label);
  const hasPlace = ({ basis, pointed }) => basis === "part" || pointed.length > 0;
  const ranked = descending(
    descending(own, ({ seen }) => seen[0]),
    hasPlace,
  );
  const add = button(`new sign ${name}`, "Teach a sign of it", () => newSign({ label }), {
    class: "quiet",
  });
  const none = normal
    ? "It needs no sign: this is the answer when none of the others is seen."
    : `It has no sign of its own yet${why ? `: ${why.replace(/\.$/, "")}` : ""}.`;
  return el(
    "section.class-signs",
    el("header", el("h2", name), app.setting.learns && !normal && add),
    own.length === 0 && el("p.remark", none),
    el("ul", await Promise.all(ranked.map(card))),
  );
}

let classesShown = CLASSES_AT_A_TIME;

async function allSigns() {
  const { classes, signs } = app.figures;
  const hasParts = (label) => signs.some((sign) => sign.label === label && sign.basis === "part");
  const order = descending([...classes.keys()], (label) => hasParts(label) - classes[label].normal);
  const sections = order.slice(0, classesShown).map((label) => classSection(classes[label], label));
  const unused = await Promise.all(signs.filter((sign) => !sign.used).map(card));
  function showMore() {
    classesShown += 2 * CLASSES_AT_A_TIME;
    refresh();
  }
  const left = classes.length - classesShown;
  return [
    await Promise.all(sections),
    left > 0 &&
      button("more", `Show more classes (${thousands(left)} left)`, showMore, { class: "more" }),
    unused.length > 0 && el("section.class-signs", el("h2", "Not in use"), el("ul", unused)),
  ];
}

export async function signsView() {
  const lead = app.setting.learns
    ? "Name what you recognise, strike out what should not count, and say where a picture doesn’t belong. The counts are of the training pictures."
    : "Strike out what should not count.";
  const add = app.setting.learns && button("new sign", "Teach a sign", () => newSign());
  return [
    el("header.titled", el("div", heading("What the model looks for", lead)), add),
    notices(),
    await live(nextStep),
    await live(allSigns),
  ];
}
