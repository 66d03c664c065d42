// One sign: a picture to point at it in, and the other places where the model then finds it.

import { app, isStruck, isTest, live, pictureAddress, redrawLive, signOf } from "./app.js";
import { askButton, rewordButton, strikeButton } from "./corrections.js";
import { acting, isCommand } from "./history.js";
import { benches, benchFor } from "./navigation.js";
import { answerToggle, crop, ENOUGH_PICTURES, sightings, standing } from "./sightings.js";
import { easel, spot } from "./surface.js";
import { button, el, range, thousands } from "./views/dom.js";

const FOUND_SHOWN = 12;
const ORDERS = { clearest: "Clearest first", faintest: "Faintest first" };

function change(bench, changes) {
  Object.assign(bench, changes);
  return redrawLive();
}

function menu(label, options, value, onchange) {
  const items = options.map(([key, words]) =>
    el("option", { value: key, selected: key === value ? "" : null }, words),
  );
  const changed = ({ target }) => onchange(options[target.selectedIndex][0]);
  return el("select", { "aria-label": label, "data-key": label, onchange: changed }, items);
}

function header(concept) {
  const sign = signOf(concept);
  const guide = `Click on it, or drag a box about it, in ${ENOUGH_PICTURES} pictures or so, and in each class that has it.`;
  return el(
    "header.titled",
    el(
      "div",
      el("h1", { tabindex: -1, "data-struck": isStruck(concept) }, concept),
      el("p.lead", { role: "status" }, sign ? standing(sign) : guide),
    ),
    el(
      "div.actions",
      sign && rewordButton(concept),
      askButton(concept),
      sign && strikeButton(concept),
    ),
  );
}

/** The controls of the picture in hand, which it also puts on the easel. */
async function inHand(concept, bench, large) {
  const { picture, label } = bench;
  const [own] = await sightings({ concept, pictures: [picture] });
  if (picture !== bench.picture) return null;
  const spots = [
    own.seen && own.box && spot("found", own.box),
    own.places.map((place) => spot("pointed", place)),
  ];
  large.show(pictureAddress(picture), pictureAddress(picture, { large: true }), spots);
  bench.shown = picture;

  const { classes } = app.figures;
  const among = classes[label]?.pictures ?? range(app.setting.training);
  const at = among.indexOf(picture);
  const step = (by) => () => change(bench, { picture: among.at((at + by) % among.length) });
  const choices = [[null, "All classes"], ...classes.map(({ name }, index) => [index, name])];
  const choose = (chosen) =>
    change(bench, { label: chosen, picture: classes[chosen]?.pictures[0] ?? picture });
  const names = classes
    .filter(({ pictures }) => pictures.includes(picture))
    .map(({ name }) => name);
  const about = isTest(picture)
    ? "This is a test picture, which measures the model and never teaches it. Go on to the next."
    : [
        at >= 0 && `${thousands(at + 1)} of ${thousands(among.length)}, `,
        `labelled ${names.join(", ")}. `,
      ];
  const clear = acting({ marks: [{ picture, concept, answer: "" }], hurry: false });
  return [
    el(
      "div.actions",
      menu("Class", choices, label, choose),
      button("previous", "← Previous", step(-1), { "aria-keyshortcuts": "PageUp" }),
      button("next", "Next →", step(1), { "aria-keyshortcuts": "PageDown" }),
      app.setting.learns && answerToggle(own, "no", "It’s not here"),
      own.answer === "yes" && button("clear", "Clear", clear),
    ),
    el(
      "p.remark",
      about,
      own.seen && (own.box ? "The model finds it in the blue box. " : "The model finds it here. "),
      app.setting.learns && !own.answer && !isTest(picture) && "Click or drag where it is. ",
      el("a", { href: `#image/${picture}` }, "See its answer"),
    ),
  ];
}

async function elsewhere(concept, bench) {
  const { listed, order } = bench;
  let found = listed?.length > 0 ? await sightings({ concept, pictures: listed }) : [];
  if (found.every(({ answer }) => answer))
    found = await sightings({ concept, count: FOUND_SHOWN, order });
  if (bench.listed === listed) bench.listed = found.map(({ picture }) => picture);
  const tile = (one) =>
    crop(
      one,
      () => change(bench, { picture: one.picture }),
      app.setting.learns && [
        answerToggle(one, "yes", "Yes", one.peak && [...one.peak, ...one.peak]),
        answerToggle(one, "no", "No"),
      ],
    );
  const isGuess = found.length > 0 && !signOf(concept)?.used;
  const again = (changes) => change(bench, { ...changes, listed: null });
  const remark =
    found.length === 0
      ? "Nowhere yet. Point at it, and the places most like it appear here."
      : app.setting.learns && "Is it there? Each answer teaches the model.";
  return [
    el(
      "header",
      el("h2", isGuess ? "Places most like it" : "Where else it is found"),
      found.length > 0 &&
        el(
          "div.actions",
          menu("Order", Object.entries(ORDERS), order, (chosen) => again({ order: chosen })),
          button("again", "Look again", () => again()),
        ),
    ),
    el("p.remark", remark),
    el("ul.grid.found", found.map(tile)),
  ];
}

async function pointedAt(concept, bench) {
  const pictures = signOf(concept)?.pointed ?? [];
  if (pictures.length === 0) return null;
  const tile = (one) =>
    crop({ ...one, box: one.places[0] }, () => change(bench, { picture: one.picture }));
  const own = await sightings({ concept, pictures });
  return el("section", el("h2", "Where you pointed"), el("ul.crops-row.pointed", own.map(tile)));
}

export async function signView(concept) {
  if (!benches.has(concept)) benches.set(concept, benchFor(concept));
  const bench = benches.get(concept);
  function onplaces([place]) {
    const marks = [{ picture: bench.shown, concept, answer: "yes", place }];
    acting({ marks, hurry: false }, () => change(bench, { listed: null }))();
  }
  const large = easel({
    label: `Point at ${concept}`,
    onplaces: app.setting.learns ? onplaces : null,
  });
  const [head, controls, beside, pointed] = await Promise.all([
    live(() => header(concept)),
    live(() => inHand(concept, bench, large)),
    live(() => elsewhere(concept, bench)),
    live(() => pointedAt(concept, bench)),
  ]);
  const left = el("div.in-hand", large.element, el("div.tools", controls, large.controls));
  return el("div.teaching", head, el("div.bench", left, el("div.beside", beside)), pointed);
}

addEventListener("keydown", (event) => {
  const key = { PageUp: "previous", PageDown: "next" }[event.key];
  const control = key && isCommand(event) && document.querySelector(`.teaching [data-key=${key}]`);
  if (!control) return;
  event.preventDefault();
  control.click();
});
