// The Questions screen: the grid that is due. A round ends on the Progress screen.

import { app } from "./app.js";
import { questionButton, rewordButton, strikeButton } from "./corrections.js";
import { gridView } from "./grid.js";
import { moveOn } from "./navigation.js";
import { CHECK, currentGrid, prefetchGrid, roundSteps, skipConcept, usualPlan } from "./round.js";
import { button, el } from "./views/dom.js";
import { actions, heading } from "./views/widgets.js";

function stepsLine({ check }) {
  const { step, total } = roundSteps();
  const segments = Array.from({ length: total }, (_, index) =>
    el("span", { "data-state": index < step ? "done" : index === step ? "now" : "due" }),
  );
  const words = el("span", `${check ? "Random check" : "Teaching"}: grid ${step + 1} of ${total}`);
  return el("p.steps", words, el("span.segments", { "aria-hidden": true }, segments));
}

function gridScreen(grid) {
  const { concept } = grid.questions[0];
  const onDone = () => currentGrid() === grid && moveOn();
  const { title, mainPicture, list, noToTheRest } = gridView(grid, onDone);
  const isDone = grid.questions.every(({ answer }) => answer);
  function skip() {
    if (!grid.check && !isDone) skipConcept(concept);
    moveOn();
  }
  const guide = grid.check
    ? "Each picture has its own question, drawn at random. Your answers measure how often the model’s reasons are true."
    : "Go by what is visible. If it is in one place, click on it: that teaches more than a yes.";
  const hint = (key, does) => el("span", el("kbd", key), " ", does);
  const controls = actions(
    !isDone && !grid.check && button("rest", ["No to the rest ", el("kbd", "R")], noToTheRest),
    button("skip", isDone ? "Next" : "Skip these", skip),
    !grid.check && [rewordButton(concept), strikeButton(concept, skip)],
  );
  const keys = el("p.keys", hint("← →", "move"), hint("Space", "zoom"));
  const beside = el("div.beside", list, controls, el("p.remark", guide), keys);
  return [stepsLine(grid), el("header", title), el("div.workspace", mainPicture, beside)];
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
      app.setting.learns && start("Start a round", usualPlan, "primary"),
      start("Only check its reasons", () => [CHECK], app.setting.learns ? null : "primary"),
      questionButton(),
    ),
  ];
}

export function questionsView() {
  const grid = currentGrid();
  if (grid) prefetchGrid();
  return el("div.questions", grid ? gridScreen(grid) : startScreen());
}
