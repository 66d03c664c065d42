// The Teach screen: the grid that is due, or the results of a round.

import { app, poll } from "./app.js";
import { addConcept, rewordButton, strikeButton } from "./corrections.js";
import { gridView, quoted } from "./grid.js";
import { moveOn } from "./navigation.js";
import { conceptTable, figuresPanel, liveSection, notices, verdictOnRound } from "./progress.js";
import { advance, currentScreen, gridsInARound, prepareNext } from "./round.js";
import { button, el } from "./views/dom.js";
import { heading } from "./views/parts.js";

function steps({ round, step }) {
  const total = Math.max(gridsInARound(), step + 1);
  const segments = Array.from({ length: total }, (_, index) =>
    el("span", { "data-state": index < step ? "done" : index === step ? "now" : "due" }),
  );
  const words = el("span", {}, `Round ${round} · grid ${step + 1} of ${total}`);
  return el("p.steps", {}, words, el("span.segments", { "aria-hidden": true }, segments));
}

function keyHints() {
  const hints = { Y: "yes", N: "no", C: "can’t tell", "← →": "move", Space: "enlarge" };
  const items = Object.entries(hints).map(([key, does]) =>
    el("span", {}, el("kbd", {}, key), " ", does),
  );
  return el("p.keys", {}, items);
}

function gridScreen(screen) {
  const { concept } = screen.questions[0];
  const isLesson = screen.kind === "lesson";
  const grid = gridView(
    screen,
    (enlarged) => currentScreen() === screen && moveOn(null, { enlarged, stay: true }),
  );
  const isDone = screen.questions.every(({ answer }) => answer);
  const skip = () => moveOn(isLesson && !isDone ? { skip: concept } : null);
  const isFirst =
    screen.round === 1 && screen.step === 0 && app.figures.answers < screen.questions.length;
  const guide = isLesson
    ? "Go by what is visible in each picture, and the model learns to look for it. Every answer is saved at once."
    : "The model gave each of these as a reason. Your answers measure how often its reasons are true.";
  return [
    steps(screen),
    el(
      "header",
      {},
      heading(isLesson ? ["Do you see ", quoted(concept), "?"] : "Is each reason really there?"),
      isLesson && el("div.actions", {}, rewordButton(concept), strikeButton(concept), addConcept()),
    ),
    (isFirst || !isLesson) && el("p.guide", {}, guide),
    isFirst && notices(),
    grid.element,
    el(
      "footer",
      {},
      keyHints(),
      el(
        "div.actions",
        {},
        !isDone && button("rest", ["No to the rest ", el("kbd", {}, "R")], grid.noToTheRest),
        button("skip", isDone ? "Next" : "Skip these", skip),
      ),
    ),
  ];
}

function resultsScreen(screen) {
  const onward = button("onward", "Next round", () => moveOn(), { class: "primary" });
  const links = [
    el("a", { href: "#mistakes" }, "Go through the mistakes"),
    el("a", { href: "#save" }, "Finish and save"),
  ];
  const title = screen.step === 0 ? "No questions are left" : `Round ${screen.round} is done`;
  return [
    heading(title),
    liveSection(() => [verdictOnRound(), figuresPanel(screen.before)]),
    el("div.actions.onward", {}, onward, links),
    liveSection(conceptTable),
  ];
}

export async function lessonView() {
  if (!currentScreen()) await advance();
  const screen = currentScreen();
  // The next round is planned from the model that this one's answers give.
  if (screen.kind === "results") await poll();
  else prepareNext().catch(() => {}); // `moveOn` tries again, and says what went wrong.
  return el(
    "div.lesson",
    {},
    screen.kind === "results" ? resultsScreen(screen) : gridScreen(screen),
  );
}
