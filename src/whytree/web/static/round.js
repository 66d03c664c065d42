// The order of the screens in a round: some grids that teach, one that checks, then the results.

import { app, pictureAddress, remembered, say } from "./app.js";
import { post } from "./client.js";

const LESSONS_IN_A_ROUND = 5;
const CHECKS_IN_A_ROUND_WITHOUT_LESSONS = 3;
const SCREENS_KEPT = 60;

/**
 * `screens` are those seen so far and the next, and `at` is the one on show. A screen has an `id`,
 * its `round` and `step`, a `kind` (lesson, check or results) and `questions`. `topics` are the
 * user's own, which come before the server's choice.
 */
let course;
let preparing = null;

export function startCourse() {
  const followed = app.state.rewordings.length;
  const initial = { screens: [], at: -1, topics: [], skipped: [], made: 0, followed };
  course = remembered("course", initial);
  followRewordings();
}

export const currentScreen = () => course.screens[course.at];
export const rewordingsFollowed = () => course.followed;

export const gridsInARound = () =>
  app.setting.learns ? LESSONS_IN_A_ROUND + 1 : CHECKS_IN_A_ROUND_WITHOUT_LESSONS;

async function screenAfter(last) {
  const isFirst = !last || last.kind === "results";
  const place = isFirst
    ? { round: (last?.round ?? 0) + 1, step: 0 }
    : { round: last.round, step: last.step + 1 };
  const waiting = isFirst ? [] : last.questions;
  const grid = async (kind, fields) => {
    const questions = await post("api/grid", { waiting, ...fields });
    return questions.length > 0 && { ...place, kind, questions, topic: fields.concept && fields };
  };
  const [topic, left] = [course.topics[0], gridsInARound() - place.step];
  const hasChecked = app.setting.learns ? last?.kind === "check" : left <= 0;
  const results = { ...place, kind: "results" };
  if (topic) return (await grid("lesson", topic)) || { kind: "spent", topic };
  if (hasChecked) return results;
  const isLessonDue = app.setting.learns && left > 1;
  const lesson = isLessonDue && (await grid("lesson", { skipped: course.skipped }));
  return lesson || (await grid("check", { check: true })) || results;
}

/** Fetch the next screen and its pictures, so that it is there when it is wanted. */
export function prepareNext() {
  if (course.screens.length > course.at + 1) return Promise.resolve();
  const mine = (preparing ??= screenAfter(course.screens.at(-1)).then(
    (screen) => {
      if (preparing !== mine) return; // The plan changed meanwhile.
      preparing = null;
      if (screen.topic) course.topics.shift();
      if (screen.kind === "spent") {
        say(`No picture is left to ask about “${screen.topic.concept}”.`);
        return prepareNext();
      }
      course.screens.push({ questions: [], ...screen, id: ++course.made });
      for (const { picture } of screen.questions ?? []) new Image().src = pictureAddress(picture);
    },
    (error) => {
      if (preparing === mine) preparing = null;
      throw error;
    },
  ));
  return mine;
}

export async function advance() {
  const from = currentScreen();
  while (course.screens.length <= course.at + 1) await prepareNext();
  if (currentScreen() !== from) return;
  const screen = course.screens[++course.at];
  screen.before ??= screen.step === 0 || !from ? app.figures : from.before;
  course.at -= course.screens.splice(0, course.at - SCREENS_KEPT).length;
}

/** Go back to the last screen that asked a question. Returns its place there, or -1. */
export function returnTo({ picture, concept }) {
  const isIt = (one) => one.picture === picture && one.concept === concept;
  const seen = course.screens.slice(0, course.at + 1);
  const at = seen.findLastIndex((screen) => screen.questions.some(isIt));
  if (at >= 0) course.at = at;
  return at < 0 ? -1 : currentScreen().questions.findIndex(isIt);
}

/** Drop the screens that were fetched ahead, and the one on show if nothing in it is answered. */
export function replan({ topics = [], skip = null, without = skip } = {}) {
  const now = currentScreen();
  const isUntouched = now && now.kind !== "results" && !now.questions.some((one) => one.answer);
  const ahead = course.screens.splice(course.at + 1).map((screen) => screen.topic);
  if (isUntouched) course.screens.splice(course.at--);
  const isWanted = (topic) => topic && topic.concept !== without;
  course.topics = [...topics, ...[...ahead, ...course.topics].filter(isWanted)];
  if (skip) course.skipped.push(skip);
  preparing = null;
}

/** Follow concepts to their new words, whichever page gave them. Returns whether any had some. */
export function followRewordings() {
  const unseen = app.state.rewordings.slice(course.followed);
  const topics = [...course.topics, ...course.screens.map((screen) => screen.topic)];
  const named = [...topics, ...course.screens.flatMap((screen) => screen.questions)];
  for (const [old, words] of unseen) {
    for (const one of named) if (one?.concept === old) one.concept = words;
  }
  course.followed = app.state.rewordings.length;
  return unseen.length > 0;
}
