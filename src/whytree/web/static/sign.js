// One sign: a picture to point at it in, and the other places where the model then finds it.

import { acting, isCommand } from "./actions.js";
import { app, isStruck, isTest, signOf } from "./app.js";
import { askButton, rewordButton, strikeButton } from "./corrections.js";
import {
  answerToggle,
  detections,
  detectionTile,
  ENOUGH_PICTURES,
  signStatus,
} from "./detections.js";
import { live, redrawLive } from "./live.js";
import { workspaceFor, workspaces } from "./navigation.js";
import { spots, viewer } from "./surface.js";
import { button, el, range, thousands } from "./views/dom.js";
import { actions, menu } from "./views/widgets.js";

const FOUND_SHOWN = 12;
const ORDERS = ["Clearest first", "Faintest first"];

function change(workspace, changes) {
  Object.assign(workspace, changes);
  return redrawLive();
}

function header(concept) {
  const sign = signOf(concept);
  const guide = `Click on it, or drag a box about it, in ${ENOUGH_PICTURES} pictures or so, and in each class that has it.`;
  return el(
    "header.titled",
    el(
      "div",
      el("h1", { tabindex: -1, "data-struck": isStruck(concept) }, concept),
      el("p.lead", { role: "status" }, sign ? signStatus(sign) : guide),
    ),
    actions(sign && rewordButton(concept), askButton(concept), sign && strikeButton(concept)),
  );
}

/** The controls of the large picture, which it also puts on the viewer. */
async function mainPicture(concept, workspace, large) {
  const { picture, label } = workspace;
  const [own] = await detections({ concept, pictures: [picture] });
  if (picture !== workspace.picture) return null;
  const found = own.seen && own.box ? [own.box] : [];
  large.show(picture, [spots("found", found), spots("pointed", own.places)]);
  workspace.shown = picture;

  const { classes } = app.figures;
  const among = classes[label]?.pictures ?? range(app.setting.training);
  const at = among.indexOf(picture);
  const step = (by) => () => change(workspace, { picture: among.at((at + by) % among.length) });
  const choices = ["All classes", ...classes.map(({ name }) => name)];
  const choose = (option) =>
    change(workspace, { label: option - 1, picture: classes[option - 1]?.pictures[0] ?? picture });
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
    actions(
      menu("Class", choices, label + 1, choose),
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

async function elsewhere(concept, workspace) {
  const { listed, isReversed } = workspace;
  const order = isReversed ? "faintest" : "clearest";
  let found = listed?.length > 0 ? await detections({ concept, pictures: listed }) : [];
  if (found.every(({ answer }) => answer))
    found = await detections({ concept, count: FOUND_SHOWN, order });
  if (workspace.listed === listed) workspace.listed = found.map(({ picture }) => picture);
  const tile = (one) =>
    detectionTile(
      one,
      () => change(workspace, { picture: one.picture }),
      app.setting.learns && [
        answerToggle(one, "yes", "Yes", one.peak && [...one.peak, ...one.peak]),
        answerToggle(one, "no", "No"),
      ],
    );
  const isGuess = found.length > 0 && !signOf(concept)?.used;
  const again = (changes) => change(workspace, { ...changes, listed: null });
  const remark =
    found.length === 0
      ? "Nowhere yet. Point at it, and the places most like it appear here."
      : app.setting.learns && "Is it there? Each answer teaches the model.";
  return [
    el(
      "header",
      el("h2", isGuess ? "Places most like it" : "Where else it is found"),
      found.length > 0 &&
        actions(
          menu("Order", ORDERS, Number(isReversed), (option) => again({ isReversed: option > 0 })),
          button("again", "Look again", () => again()),
        ),
    ),
    el("p.remark", remark),
    el("ul.grid.found", found.map(tile)),
  ];
}

async function pointedAt(concept, workspace) {
  const pictures = signOf(concept)?.pointed ?? [];
  if (pictures.length === 0) return null;
  const tile = (one) =>
    detectionTile({ ...one, box: one.places[0] }, () =>
      change(workspace, { picture: one.picture }),
    );
  const own = await detections({ concept, pictures });
  return el("section", el("h2", "Where you pointed"), el("ul.crops-row.pointed", own.map(tile)));
}

export async function signView(concept) {
  if (!workspaces.has(concept)) workspaces.set(concept, workspaceFor(concept));
  const workspace = workspaces.get(concept);
  function onplaces([place]) {
    const marks = [{ picture: workspace.shown, concept, answer: "yes", place }];
    acting({ marks, hurry: false }, () => change(workspace, { listed: null }))();
  }
  const large = viewer({
    label: `Point at ${concept}`,
    onplaces: app.setting.learns ? onplaces : null,
  });
  const [head, controls, beside, pointed] = await Promise.all([
    live(() => header(concept)),
    live(() => mainPicture(concept, workspace, large)),
    live(() => elsewhere(concept, workspace)),
    live(() => pointedAt(concept, workspace)),
  ]);
  const left = el("div.main-picture", large.element, el("div.tools", controls, large.controls));
  return el("div.teaching", head, el("div.workspace", left, el("div.beside", beside)), pointed);
}

addEventListener("keydown", (event) => {
  const key = { PageUp: "previous", PageDown: "next" }[event.key];
  const control = key && isCommand(event) && document.querySelector(`.teaching [data-key=${key}]`);
  if (!control) return;
  event.preventDefault();
  control.click();
});
