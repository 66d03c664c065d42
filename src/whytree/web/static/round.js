// The order of the grids in a round: some that teach, and then one that checks.

import { app, pictureAddress } from "./app.js";
import { post } from "./client.js";
import { memory } from "./views/memory.js";

const TEACHING_GRIDS = 4;
export const CHECK = { check: true };

/**
 * `grids` are those seen in this round, and `at` is the one on show; past the last, the round is
 * over. `plan` has a request for each grid that is still to come.
 */
let round;
/** The next grid, on its way. */
let ahead = null;

export function restoreRound() {
  const followed = app.state.rewordings.length;
  // It outlives a reload of this tab, for as long as the marks and the pictures are the same.
  const key = `round ${app.setting.files.marks} ${app.state.pictures}`;
  round = memory[key] ??= { grids: [], at: 0, plan: [], skipped: [], followed };
  followRewordings();
}

export const currentGrid = () => round.grids[round.at];
export const rewordingsFollowed = () => round.followed;
export const roundSteps = () => ({ step: round.at, total: round.grids.length + round.plan.length });

export const usualPlan = () => [
  ...Array.from({ length: app.setting.learns ? TEACHING_GRIDS : 0 }, () => ({})),
  CHECK,
];

/** Put these grids in the place of the round. */
export function beginRound(plan) {
  Object.assign(round, { grids: [], at: -1, plan });
  ahead = null;
}

/** Ask no more about a concept. */
export function skipConcept(concept) {
  round.skipped.push(concept);
  round.plan = round.plan.filter((request) => request.concept !== concept);
  ahead = null;
}

async function fetchNext() {
  const fields = { waiting: currentGrid()?.questions, skipped: round.skipped };
  for (const [index, request] of round.plan.entries()) {
    const questions = await post("api/grid", { ...fields, ...request });
    for (const { picture } of questions) new Image().src = pictureAddress(picture);
    if (questions.length > 0) return { used: index + 1, grid: { check: request.check, questions } };
  }
  return { used: round.plan.length };
}

/** So that it is there when it is wanted. A check waits, to be of the latest model. */
export function prefetchGrid() {
  if (round.plan[0]?.check || round.at < round.grids.length - 1) return;
  ahead ??= fetchNext().catch(() => null); // `nextGrid` tries again, and says what went wrong.
}

export async function nextGrid() {
  if (round.at >= round.grids.length - 1) {
    const { used, grid } = (await ahead) ?? (await fetchNext());
    ahead = null;
    round.plan.splice(0, used);
    if (grid) round.grids.push(grid);
  }
  round.at++;
}

/** Go back to the grid that asked a question. Returns its place there, or -1. */
export function returnTo([picture, concept]) {
  const isIt = (one) => one.picture === picture && one.concept === concept;
  const at = round.grids.findLastIndex((grid) => grid.questions.some(isIt));
  if (at >= 0) round.at = at;
  return at < 0 ? -1 : currentGrid().questions.findIndex(isIt);
}

/** Follow concepts to their new words, whichever page gave them. Returns those pairs. */
export function followRewordings() {
  const unseen = app.state.rewordings.slice(round.followed);
  const named = [...round.plan, ...round.grids.flatMap((grid) => grid.questions)];
  for (const [old, words] of unseen) {
    for (const one of named) if (one.concept === old) one.concept = words;
    ahead = null;
  }
  round.followed = app.state.rewordings.length;
  return unseen;
}
