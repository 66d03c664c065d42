// The controls that change the model: teach, reword, strike out, rename, and "that's not there".

import { app } from "./app.js";
import { askForWords } from "./dialog.js";
import { showRefusal } from "./grid.js";
import { act } from "./history.js";
import { isTeaching, moveOn } from "./navigation.js";
import { triedPhoto } from "./photo.js";
import { currentScreen } from "./round.js";
import { button, el, fill } from "./views/dom.js";
import { holdingStill } from "./views/focus.js";
import { refresh } from "./views/router.js";

const GRIDS_FOR_A_NEW_CONCEPT = 2;

export const isStruck = (concept) => app.state.struck.includes(concept);

/** `change` is in the words of the state's `changes`. */
export const withdrawButton = (change, key = `undo ${change}`, label = "Undo") =>
  button(key, label, () => act({ withdraw: change }).then(refresh, showRefusal));

export function teachButton(concept, label = "Teach", among = null) {
  const teach = () => moveOn({ topics: [{ concept, among }] });
  return app.setting.learns && button(`teach ${concept}`, label, teach);
}

export function strikeButton(concept) {
  const key = `strike ${concept}`;
  if (isStruck(concept)) {
    const change = app.state.changes.findLast((words) => words.endsWith(`“${concept}”`));
    return withdrawButton(change, key, "Put back");
  }
  async function strike() {
    await act({ strike: concept });
    const isOnShow =
      currentScreen()?.kind === "lesson" && currentScreen().questions[0].concept === concept;
    if (isOnShow) await moveOn({ without: concept }, { stay: true });
    if (!isOnShow || !isTeaching()) await refresh();
  }
  const title = "The model will no longer use it, or ask about it";
  return button(key, "Strike out", () => strike().catch(showRefusal), { title });
}

export function rewordButton(concept) {
  const reword = () =>
    askForWords({
      title: "Reword",
      guide: "Say the same thing in better words. The answers that you gave about it are kept.",
      label: "New words",
      value: concept,
      action: "Reword",
      async submit([words]) {
        await act({ reword: [concept, words] });
      },
    });
  return app.setting.learns && !isStruck(concept) && button(`reword ${concept}`, "Reword", reword);
}

export function renameButton(group) {
  const rename = () =>
    askForWords({
      title: "Rename this group",
      guide: "The name appears in every explanation that passes through it. No answer changes.",
      label: "New name",
      value: group,
      action: "Rename",
      async submit([words]) {
        await act({ rename: [group, words] });
      },
    });
  return button("rename", "Rename", rename, { class: "quiet", "aria-label": `Rename ${group}` });
}

export function addConcept() {
  const add = () =>
    askForWords({
      title: "Teach something new",
      guide:
        "Name something that can be seen in a picture, such as “long sleeves”. For a question " +
        "with several answers, of which only one can hold, add the others, such as “short sleeves”.",
      label: "What should the model look for?",
      more: "Add another answer",
      action: "Teach it",
      async submit(answers) {
        if (answers.some(isStruck))
          throw new Error("That was struck out. Put it back under Progress.");
        if (answers.length > 1) await act({ question: answers });
        const concepts =
          answers.length > 1 ? answers : Array(GRIDS_FOR_A_NEW_CONCEPT).fill(answers[0]);
        return () => moveOn({ topics: concepts.map((concept) => ({ concept })) });
      },
    });
  return app.setting.learns && button("add concept", "Teach something new", add);
}

export const conceptActions = (concept) => [
  !isStruck(concept) && teachButton(concept),
  rewordButton(concept),
  strikeButton(concept),
];

/** The details of the image on show, which list the reasons that were `denied` of it. */
let subject = null;
export const setSubject = (details) => (subject = details);

const redraws = new WeakMap();

/** A mark on one picture seldom changes a concept, so a grid of pictures like it is offered too. */
export function denialControls({ concept, image, present }) {
  const details = image === null ? triedPhoto() : subject;
  const denied = (details.denied ??= []);
  if (!present && !denied.includes(concept)) return null;
  const box = el("div.actions.denial");

  async function toggle() {
    const isDenied = denied.includes(concept);
    if (image !== null) {
      const marks = [
        { picture: app.setting.firstShown + image, concept, answer: isDenied ? "" : "no" },
      ];
      await act({ marks });
    }
    if (isDenied) denied.splice(denied.indexOf(concept), 1);
    else denied.push(concept);
    holdingStill(() => document.querySelectorAll(".denial").forEach((one) => redraws.get(one)()));
  }

  function draw() {
    const isDenied = denied.includes(concept);
    const isLearned = image !== null && app.setting.firstShown === 0;
    const remark = `The model does not learn from this ${image === null ? "photo" : "test picture"}.`;
    fill(
      box,
      button(`deny ${concept}`, "That’s not there", () => toggle().catch(showRefusal), {
        "aria-pressed": isDenied,
      }),
      isDenied &&
        (teachButton(concept, "Teach on similar pictures", details.similar) ||
          strikeButton(concept)),
      isDenied && !isLearned && app.setting.learns && el("small", {}, remark),
    );
  }
  redraws.set(box, draw);
  draw();
  return box;
}
