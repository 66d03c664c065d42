// Moving between the screens of a round: on to the next, or back to one whose answers were undone.

import { say } from "./app.js";
import { catchUpOnAnswers, redrawGrid } from "./grid.js";
import { advance, currentScreen, replan, returnTo } from "./round.js";
import { refresh } from "./views/router.js";

export const isTeaching = () => ["", "#teach"].includes(location.hash);

let isAdvancing = false;

function showLesson() {
  if (isTeaching()) return refresh();
  location.hash = "#teach";
}

/** Go to the next screen, after `replan(plan)` if there is one. */
export async function moveOn(plan = null, { enlarged = false, stay = false } = {}) {
  if (isAdvancing) return;
  isAdvancing = true;
  const lesson = document.querySelector(".lesson");
  if (lesson) lesson.inert = true;
  try {
    if (plan) replan(plan);
    await advance();
  } catch (error) {
    say(`The next questions could not be fetched. ${error.message}`);
  }
  isAdvancing = false;
  if (stay && !isTeaching()) return;
  await showLesson();
  scrollTo(0, 0);
  if (currentScreen()?.kind === "results")
    document.querySelector(".lesson .primary")?.focus({ preventScroll: true });
  else if (enlarged) document.querySelector(".question[aria-current] .enlarge")?.click();
  else redrawGrid();
}

/** Show undone answers as open again, on the grid where they were given. */
export async function showUndoing({ marks }) {
  const before = currentScreen();
  const cursor = marks.length > 0 ? returnTo(marks[0]) : -1;
  await catchUpOnAnswers();
  if (cursor < 0) return refresh();
  if (currentScreen() !== before || !isTeaching()) await showLesson();
  redrawGrid(cursor);
}
