// Going to a grid of questions, or to a sign, from any screen.

import { app, redrawLive, say, signOf } from "./app.js";
import { catchUpOnAnswers, redrawGrid } from "./grid.js";
import * as round from "./round.js";
import { slug } from "./views/parts.js";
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

/**
 * Where the reader is in each sign: the `picture` in hand, among those of the class `label`, and the
 * pictures `listed` beside it, which stay in their places while they are being answered.
 */
export const benches = new Map();

const labelOf = (picture) => {
  const label = app.figures.classes.findIndex(({ pictures }) => pictures.includes(picture));
  return label < 0 ? null : label;
};

export function benchFor(concept, { picture = null, label = null } = {}) {
  const sign = signOf(concept);
  label ??= labelOf(picture) ?? sign?.label ?? labelOf(sign?.pointed[0]);
  const among = app.figures.classes[label]?.pictures ?? [0];
  picture ??= among.find((one) => !sign?.pointed.includes(one)) ?? among[0] ?? 0;
  return { picture, label, listed: null, order: "clearest" };
}

export function openSign(concept, start) {
  benches.set(concept, benchFor(concept, start));
  const address = `#concept/${slug(concept)}`;
  if (location.hash === address) refresh();
  else location.hash = address;
}
