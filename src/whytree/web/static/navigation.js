// Going to a grid of questions, or to a sign, from any screen.

import { app, signOf } from "./app.js";
import { catchUpOnAnswers, redrawGrid } from "./grid.js";
import { redrawLive } from "./live.js";
import { beginRound, currentGrid, nextGrid, returnTo } from "./round.js";
import { say } from "./status.js";
import { slug } from "./views/links.js";
import { refresh } from "./views/router.js";

export const isAsking = () => location.hash === "#questions";

const showQuestions = () => (isAsking() ? refresh() : (location.hash = "#questions"));

let isAdvancing = false;

/** Go to the next grid, or to the first of a new `plan`. */
export async function moveOn(plan = null) {
  if (isAdvancing) return;
  isAdvancing = true;
  const screen = document.querySelector(".questions");
  if (screen) screen.inert = true;
  try {
    if (plan) beginRound(plan);
    await nextGrid();
    if (plan && !currentGrid()) say("There is nothing left to ask about that.");
    else if (!currentGrid() && isAsking()) location.hash = "#progress";
    else if (plan || isAsking()) await showQuestions();
  } catch (error) {
    say(`The next questions could not be fetched. ${error.message}`);
  }
  if (screen) screen.inert = false;
  isAdvancing = false;
  if (isAsking()) redrawGrid();
}

/** Show undone answers as open again, on the grid where they were given. */
export async function showUndoing({ cells }) {
  const before = currentGrid();
  const isInRound = isAsking() || location.hash === "#progress";
  const cursor = cells.length > 0 && isInRound ? returnTo(cells[0]) : -1;
  await catchUpOnAnswers();
  if (cursor < 0) return document.querySelector(".live") ? redrawLive() : refresh();
  if (currentGrid() !== before || !isAsking()) await showQuestions();
  redrawGrid(cursor);
}

/**
 * Where the reader is in each sign: the large `picture`, among those of the class `label` (-1 for
 * all), and the pictures `listed` beside it, which stay in their places while they are answered.
 */
export const workspaces = new Map();

const labelOf = (picture) => app.figures.classes.findIndex((one) => one.pictures.includes(picture));

export function workspaceFor(concept, { picture = null, label = null } = {}) {
  const sign = signOf(concept);
  label ??= labelOf(picture) >= 0 ? labelOf(picture) : (sign?.label ?? labelOf(sign?.pointed[0]));
  const among = app.figures.classes[label]?.pictures ?? [0];
  picture ??= among.find((one) => !sign?.pointed.includes(one)) ?? among[0] ?? 0;
  return { picture, label, listed: null, isReversed: false };
}

export function openSign(concept, start) {
  workspaces.set(concept, workspaceFor(concept, start));
  const address = `#concept/${slug(concept)}`;
  if (location.hash === address) refresh();
  else location.hash = address;
}
