// The controls that change the model: teach, reword, strike out, rename, and "that's not there".

import { app, poll, say } from "./app.js";
import { post } from "./client.js";
import { askForWords } from "./dialog.js";
import { change, dropStep, inTurn } from "./history.js";
import { isTeaching, moveOn } from "./navigation.js";
import { triedPhoto } from "./photo.js";
import { currentScreen, reworded, unskip } from "./round.js";
import { button, el, fill } from "./views/dom.js";
import { holdingStill } from "./views/focus.js";
import { refresh } from "./views/router.js";

const GRIDS_FOR_A_NEW_CONCEPT = 2;

export const isStruck = (concept) => app.state.struck.includes(concept);

const withdrawal = (record) => ({ path: "api/withdraw", fields: { record } });
const questionWithdrawal = (answers) => ({ path: "api/withdraw-question", fields: { answers } });
const sayingFaults = (promise) =>
  promise.catch((error) => say(`Nothing was changed. ${error.message}`));

async function showChange() {
  await poll();
  await refresh();
}

/** What the page must put back when a change to the model is undone. */
export function afterWithdrawal({ record }) {
  if (record?.reworded) reworded(record.reworded, record.concept);
  if (record?.concept) unskip(record.concept);
  return showChange();
}

function withdraw({ path, fields }) {
  const task = async () => {
    await post(path, fields);
    dropStep(fields);
    say("The change was undone.");
    await afterWithdrawal(fields);
  };
  return sayingFaults(inTurn(task));
}

export const undoEditButton = (record, label = "Undo") =>
  button(`undo ${JSON.stringify(record)}`, label, () => withdraw(withdrawal(record)));

export const undoQuestionButton = (answers) =>
  button(`undo ${answers}`, "Undo", () => withdraw(questionWithdrawal(answers)));

export function teachButton(concept, label = "Teach", among = null) {
  const teach = () => moveOn({ topics: [{ concept, among }] });
  return app.setting.learns && button(`teach ${concept}`, label, teach);
}

export function strikeButton(concept) {
  const key = `strike ${concept}`;
  if (isStruck(concept)) {
    const isItsStrike = (edit) => edit.concept === concept && !edit.node && !edit.class;
    const restore = () => withdraw(withdrawal(app.state.edits.findLast(isItsStrike)));
    return button(key, "Put back", restore);
  }
  async function strike() {
    await change(`Struck out “${concept}”.`, "api/strike", { concept }, withdrawal);
    const isOnShow =
      currentScreen()?.kind === "lesson" && currentScreen().questions[0].concept === concept;
    if (isOnShow) await moveOn({ skip: concept }, { stay: true });
    if (!isOnShow || !isTeaching()) await showChange();
  }
  const title = "The model will no longer use it, or ask about it";
  return button(key, "Strike out", () => sayingFaults(strike()), { title });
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
        await change(
          `Reworded “${concept}” as “${words}”.`,
          "api/reword",
          { concept, words },
          withdrawal,
        );
        reworded(concept, words);
        return showChange;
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
        await change(
          `Renamed “${group}” to “${words}”.`,
          "api/rename",
          { group, words },
          withdrawal,
        );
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
        if (answers.length > 1) {
          const words = `Added the question “${answers.join(" or ")}”.`;
          await change(words, "api/question", { answers }, questionWithdrawal);
        }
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
      const words = isDenied
        ? `Took back your answer on “${concept}”.`
        : `Noted that “${concept}” is not there.`;
      await change(words, "api/marks", { marks }, (before) => ({
        path: "api/marks",
        fields: { marks: before },
      }));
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
      button(`deny ${concept}`, "That’s not there", () => sayingFaults(toggle()), {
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
