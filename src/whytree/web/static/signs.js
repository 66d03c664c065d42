// The first screen: what the model looks for in each class, with the places where it finds that.

import { app, isStruck } from "./app.js";
import { newSign, rewordButton, strikeButton } from "./corrections.js";
import { answerToggle, detectionTile, signStatus, typical } from "./detections.js";
import { live, redrawLive } from "./live.js";
import { openSign } from "./navigation.js";
import { nextStep, notices } from "./progress.js";
import { button, counted, descending, el, thousands } from "./views/dom.js";
import { slug } from "./views/links.js";
import { actions, heading } from "./views/widgets.js";

const CLASSES_AT_A_TIME = 12;
const WORDS_AT_FIRST = 2;
const signLink = (concept) =>
  el("a", { href: `#concept/${slug(concept)}`, "data-struck": isStruck(concept) }, concept);

async function card(sign) {
  const { concept, used } = sign;
  const found = used ? await typical(concept) : [];
  const tile = (one) =>
    detectionTile(
      one,
      () => openSign(concept, { picture: one.picture }),
      app.setting.learns && answerToggle(one, "no", one.box ? "Doesn’t belong" : "Not there"),
    );
  return el(
    "li.sign-row",
    el(
      "div.about",
      el("h3", signLink(concept)),
      el("p.remark", signStatus(sign)),
      actions(rewordButton(concept), strikeButton(concept)),
    ),
    el("ul.crops-row", found.map(tile)),
  );
}

/** The classes whose every sign is on show. */
const unfolded = new Set();

function withoutSigns({ normal, explained, why }) {
  if (normal) return "It needs no sign: this is the answer when none of the others is seen.";
  if (explained > 0.5) return "It shares its signs with other classes.";
  return `It has no sign of its own yet${why ? `: ${why}` : ""}.`;
}

async function classSection(about, label) {
  const { name, normal } = about;
  const own = app.figures.signs.filter((sign) => sign.used && sign.label === label);
  const commonest = descending(own, ({ seen }) => seen[0]);
  const leading = commonest.filter(({ basis }) => ["part", "taught"].includes(basis));
  const words = commonest.filter((sign) => !leading.includes(sign));
  const folded = unfolded.has(name) ? [] : words.splice(WORDS_AT_FIRST);
  const quiet = (key, text, onclick) => button(`${key} ${name}`, text, onclick, { class: "quiet" });
  const add = quiet("new sign", "Teach a sign of it", () => newSign({ label }));
  const unfold = () => unfolded.add(name) && redrawLive();
  return el(
    "section.class-signs",
    el("header", el("h2", name), app.setting.learns && !normal && add),
    own.length === 0 && el("p.remark", withoutSigns(about)),
    el("ul", await Promise.all([...leading, ...words].map(card))),
    folded.length > 0 && quiet("unfold", `Show ${counted(folded.length, "rarer sign")}`, unfold),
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
    redrawLive();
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
