// The order of the grids in a round: some that teach, and then one that checks.

import { app, pictureAddress, remembered } from "./app.js";
import { post } from "./client.js";

const LESSONS_IN_A_ROUND = 4;
export const CHECK = { check: true };

/**
 * `grids` are those seen in this round, and `at` is the one on show; past the last, the round is
 * over. `plan` has a request for each grid that is still to come.
 */
let course;
/** The next grid, on its way. */
let ahead = null;

export function startCourse() {
  const followed = app.state.rewordings.length;
  course = remembered("course", { grids: [], at: 0, plan: [], skipped: [], followed });
  followRewordings();
}

export const currentGrid = () => course.grids[course.at];
export const rewordingsFollowed = () => course.followed;
export const steps = () => ({ step: course.at, total: course.grids.length + course.plan.length });

export const usualPlan = () => [
  ...Array.from({ length: app.setting.learns ? LESSONS_IN_A_ROUND : 0 }, () => ({})),
  CHECK,
];

/** Put these grids in the place of the round. */
export function begin(plan) {
  Object.assign(course, { grids: [], at: -1, plan });
  ahead = null;
}

/** Ask no more about a concept. */
export function skip(concept) {
  course.skipped.push(concept);
  course.plan = course.plan.filter((request) => request.concept !== concept);
  ahead = null;
}

async function fetchNext() {
  const fields = { waiting: currentGrid()?.questions, skipped: course.skipped };
  for (const [index, request] of course.plan.entries()) {
    const questions = await post("api/grid", { ...fields, ...request });
    for (const { picture } of questions) new Image().src = pictureAddress(picture);
    if (questions.length > 0) return { used: index + 1, grid: { check: request.check, questions } };
  }
  return { used: course.plan.length };
}

/** So that it is there when it is wanted. A check waits, to be of the latest model. */
export function prepareNext() {
  if (course.plan[0]?.check || course.at < course.grids.length - 1) return;
  ahead ??= fetchNext().catch(() => null); // `advance` tries again, and says what went wrong.
}

export async function advance() {
  if (course.at >= course.grids.length - 1) {
    const { used, grid } = (await ahead) ?? (await fetchNext());
    ahead = null;
    course.plan.splice(0, used);
    if (grid) course.grids.push(grid);
  }
  course.at++;
}

/** Go back to the grid that asked a question. Returns its place there, or -1. */
export function returnTo([picture, concept]) {
  const isIt = (one) => one.picture === picture && one.concept === concept;
  const at = course.grids.findLastIndex((grid) => grid.questions.some(isIt));
  if (at >= 0) course.at = at;
  return at < 0 ? -1 : currentGrid().questions.findIndex(isIt);
}

/** Follow concepts to their new words, whichever page gave them. Returns those pairs. */
export function followRewordings() {
  const unseen = app.state.rewordings.slice(course.followed);
  const named = [...course.plan, ...course.grids.flatMap((grid) => grid.questions)];
  for (const [old, words] of unseen) {
    for (const one of named) if (one.concept === old) one.concept = words;
    ahead = null;
  }
  course.followed = app.state.rewordings.length;
  return unseen;
}
