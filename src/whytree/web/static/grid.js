// A grid of pictures to answer yes, no or can't tell about, with the current one shown large.

import { inTurn, isCommand, send } from "./actions.js";
import { pictureAddress, poll } from "./app.js";
import { post } from "./client.js";
import { currentGrid } from "./round.js";
import { say } from "./status.js";
import { spots, viewer } from "./surface.js";
import { button, el, fill } from "./views/dom.js";
import { quoted } from "./words.js";

const ANSWERS = [
  { answer: "yes", label: "Yes", keys: ["y"] },
  { answer: "no", label: "No", keys: ["n"] },
  { answer: "?", label: "Can’t tell", keys: ["c", "?"] },
];
/** A second “no to the rest” sooner than this is a bounce, and not a judgement. */
const BOUNCE_MS = 600;
let lastRest = -Infinity;

/** Answers on their way to the disk, by question. They are not shown as taken until they are in. */
const sending = new WeakMap();
const isOpen = (question) => !question.answer && !sending.has(question);

/** The grid on the page. */
let shown = null;

export const redrawGrid = (cursor, options) => shown?.update(cursor, options);

/** Answers may have come from another tab, or from the file. */
export async function catchUpOnAnswers() {
  const questions = currentGrid()?.questions ?? [];
  if (questions.length === 0) return;
  const found = await post("api/answers", { marks: questions });
  found.forEach(({ answer, places }, index) => Object.assign(questions[index], { answer, places }));
}

export async function catchUpGrid() {
  await inTurn(catchUpOnAnswers).catch(() => {}); // The bar says when the server is gone.
  redrawGrid(undefined, { scroll: false });
}

/** Say why an action was refused, and show what this page had missed. */
export async function showRefusal(error) {
  await poll();
  await catchUpGrid();
  say(`Nothing was changed. ${error.message}`);
}

function sendAnswer(grid, questions, answer, place) {
  const markOf = (one) => ({ ...one, was: one.answer, answer, place });
  const ticket = { answer };
  questions.forEach((question) => sending.set(question, ticket));
  const hurry = !grid.questions.some(isOpen);
  return inTurn(async () => {
    try {
      await send(() => ({ marks: questions.map(markOf), hurry }));
      for (const one of questions) {
        one.places = answer === "yes" ? [...one.places, ...(place ? [place] : [])] : [];
        one.answer = answer;
      }
    } finally {
      questions.filter((one) => sending.get(one) === ticket).forEach((one) => sending.delete(one));
    }
  });
}

function answerButtons(choose, isLarge) {
  const buttons = ANSWERS.map(({ answer, label, keys: [key] }) => {
    const large = [label, " ", el("kbd", key.toUpperCase())];
    const words = isLarge ? large : answer === "?" ? "?" : label;
    const state = { "data-answer": answer, "aria-label": label, tabindex: isLarge ? null : -1 };
    return button(`answer ${answer}`, words, () => choose(answer), state);
  });
  return el("div.answers", buttons);
}

function showAnswer(element, question) {
  const pending = sending.get(question)?.answer;
  element.dataset.taken = pending ? "" : question.answer;
  for (const control of element.querySelectorAll("[data-answer]")) {
    control.ariaPressed = !pending && control.dataset.answer === question.answer;
    control.classList.toggle("sending", control.dataset.answer === pending);
  }
}

/** `onDone` is called once every answer of the grid is on the disk. */
export function gridView(grid, onDone) {
  const { questions } = grid;
  let cursor = Math.max(questions.findIndex(isOpen), 0);

  const tiles = questions.map((question, index) => {
    const picture = el("img", { src: pictureAddress(question.picture), alt: "" });
    const choice = button(`picture ${index}`, picture, () => update(index), {
      class: "choice",
      "aria-label": `Picture ${index + 1}: can you see ${question.concept}?`,
    });
    const answers = answerButtons((answer) => choose([index], answer));
    const words = grid.check && el("p", question.concept, "?");
    return el("li.question", { "data-picture": question.picture }, choice, words, answers);
  });
  const list = el("ol.grid", tiles);

  const onplaces = grid.check ? null : ([place]) => choose([cursor], "yes", place);
  const large = viewer({ label: "The large picture", onplaces, keepsZoom: true });
  const title = el("h1", { tabindex: -1, "aria-live": "polite" });
  const answers = answerButtons((answer) => choose([cursor], answer), true);
  const mainPicture = el(
    "div.main-picture",
    large.element,
    el("div.tools", answers, large.controls),
  );

  function update(to = cursor, { scroll = true } = {}) {
    cursor = Math.min(Math.max(to, 0), questions.length - 1);
    tiles.forEach((tile, index) => {
      showAnswer(tile, questions[index]);
      tile.ariaCurrent = index === cursor || null;
      tile.firstChild.tabIndex = index === cursor ? 0 : -1;
    });
    const { picture, concept, places } = questions[cursor];
    large.show(picture, spots("pointed", places));
    if (title.querySelector("bdi")?.textContent !== concept)
      fill(title, "Can you see ", quoted(concept), "?");
    showAnswer(answers, questions[cursor]);
    if (scroll && !mainPicture.contains(document.activeElement))
      tiles[cursor].firstChild.focus({ preventScroll: true });
  }

  const openOnes = () => questions.flatMap((question, index) => (isOpen(question) ? [index] : []));

  async function choose(indices, answer, place = null) {
    const chosen = indices.map((index) => questions[index]);
    const sent = sendAnswer(grid, chosen, answer, place);
    update(openOnes().find((index) => index > indices[0]) ?? openOnes()[0] ?? indices[0]);
    try {
      await sent;
    } catch (error) {
      return showRefusal(error);
    }
    shown.update(undefined, { scroll: false });
    if (questions.every((question) => question.answer && !sending.has(question))) onDone();
  }

  function noToTheRest() {
    if (grid.check || openOnes().length === 0 || performance.now() - lastRest < BOUNCE_MS) return;
    lastRest = performance.now();
    choose(openOnes(), "no");
  }

  function press(key, target) {
    const columns = getComputedStyle(list).gridTemplateColumns.split(" ").length;
    const move = { arrowleft: -1, arrowright: 1, arrowup: -columns, arrowdown: columns }[key];
    const chosen = ANSWERS.find(({ keys }) => keys.includes(key));
    // A key pressed for the next grid, just before it shows, must not change the last answer.
    const isEnding = !questions.some(isOpen) && questions.some((question) => sending.has(question));
    if (move && !target.closest(".viewport"))
      update(cursor + move in questions ? cursor + move : cursor);
    else if (chosen) isEnding || choose([cursor], chosen.answer);
    else if (key === "r") noToTheRest();
    else if (key === " " && !target.closest("button:not(.choice)")) large.toggleZoom();
    else return false;
    return true;
  }

  shown = { list, press, update };
  update(cursor, { scroll: false });
  return { title, mainPicture, list, noToTheRest };
}

addEventListener("keydown", (event) => {
  const key = event.key?.toLowerCase();
  if (!shown?.list.isConnected || !isCommand(event) || shown.list.closest("[inert]")) return;
  if (event.repeat && !key.startsWith("arrow")) return;
  if (shown.press(key, event.target)) event.preventDefault();
});
