// The Questions screen: the grid that is due. A round ends on the Progress screen.

import { app, redrawLive, say } from "./app.js";
import { questionButton, rewordButton, strikeButton } from "./corrections.js";
import { catchUpOnAnswers, gridView, redrawGrid } from "./grid.js";
import * as round from "./round.js";
import { button, el } from "./views/dom.js";
import { heading } from "./views/parts.js";
import { refresh } from "./views/router.js";

export const isAsking = () => location.hash === "#questions";

const showLesson = () => (isAsking() ? refresh() : (location.hash = "#questions"));

let isAdvancing = false;

/** Go to the next grid, or to the first of a new `plan`. */
export async function moveOn(plan = null) {
  if (isAdvancing) return;
  isAdvancing = true;
  const lesson = document.querySelector(".lesson");
  if (lesson) lesson.inert = true;
  try {
    if (plan) round.begin(plan);
    await round.advance();
    if (plan && !round.currentGrid()) say("There is nothing left to ask about that.");
    else if (!round.currentGrid() && isAsking()) location.hash = "#progress";
    else if (plan || isAsking()) await showLesson();
  } catch (error) {
    say(`The next questions could not be fetched. ${error.message}`);
  }
  if (lesson) lesson.inert = false;
  isAdvancing = false;
  if (isAsking()) redrawGrid();
}

/** Show undone answers as open again, on the grid where they were given. */
export async function showUndoing({ cells }) {
  const before = round.currentGrid();
  const isInRound = isAsking() || location.hash === "#progress";
  const cursor = cells.length > 0 && isInRound ? round.returnTo(cells[0]) : -1;
  await catchUpOnAnswers();
  if (cursor < 0) return document.querySelector(".live") ? redrawLive() : refresh();
  if (round.currentGrid() !== before || !isAsking()) await showLesson();
  redrawGrid(cursor);
}

function stepsLine({ check }) {
  const { step, total } = round.steps();
  const segments = Array.from({ length: total }, (_, index) =>
    el("span", { "data-state": index < step ? "done" : index === step ? "now" : "due" }),
  );
  const words = el("span", `${check ? "Random check" : "Teaching"}: grid ${step + 1} of ${total}`);
  return el("p.steps", words, el("span.segments", { "aria-hidden": true }, segments));
}

function gridScreen(grid) {
  const { concept } = grid.questions[0];
  const { title, inHand, list, noToTheRest } = gridView(
    grid,
    () => round.currentGrid() === grid && moveOn(),
  );
  const isDone = grid.questions.every(({ answer }) => answer);
  function skip() {
    if (!grid.check && !isDone) round.skip(concept);
    moveOn();
  }
  const guide = grid.check
    ? "Each picture has its own question, drawn at random. Your answers measure how often the model’s reasons are true."
    : "Go by what is visible. If it is in one place, click on it: that teaches more than a yes.";
  const hints = { "← →": "move", Space: "zoom" };
  return [
    stepsLine(grid),
    el("header", title),
    el(
      "div.bench",
      inHand,
      el(
        "div.beside",
        list,
        el(
          "div.actions",
          !isDone &&
            !grid.check &&
            button("rest", ["No to the rest ", el("kbd", "R")], noToTheRest),
          button("skip", isDone ? "Next" : "Skip these", skip),
          !grid.check && [rewordButton(concept), strikeButton(concept, skip)],
        ),
        el("p.remark", guide),
        el(
          "p.keys",
          Object.entries(hints).map(([key, does]) => el("span", el("kbd", key), " ", does)),
        ),
      ),
    ),
  ];
}

function startScreen() {
  const start = (label, plan, kind) => button(label, label, () => moveOn(plan()), { class: kind });
  const lead = app.setting.learns
    ? "Yes and no teach what has no single place, such as a colour. A round is a few grids of ten pictures, and ends with a random check of the model’s reasons."
    : "A check asks about ten of the model’s reasons, drawn at random.";
  return [
    heading("Questions", lead),
    el(
      "div.actions.onward",
      app.setting.learns && start("Start a round", round.usualPlan, "primary"),
      start("Only check its reasons", () => [round.CHECK], app.setting.learns ? null : "primary"),
      questionButton(),
    ),
  ];
}

export function lessonView() {
  const grid = round.currentGrid();
  if (grid) round.prepareNext();
  return el("div.lesson", grid ? gridScreen(grid) : startScreen());
}
