// The one thing most worth doing next. The rules are in order, and the first that holds is given.

import { app, isStruck } from "./app.js";
import { newSign } from "./corrections.js";
import { ENOUGH_PICTURES } from "./detections.js";
import { moveOn, openSign } from "./navigation.js";
import { CHECK, usualPlan } from "./round.js";
import { counted, descending, percent } from "./views/dom.js";

const WELL_EXPLAINED = 0.7;
const TRUE_ENOUGH = 0.85;
const CHECKS_WANTED = 20;

const going = (address) => () => (location.hash = address);

/** Each has what to do, `why`, and a button's `label` and `start`. */
function* steps() {
  const { classes, truth, truth_reasons: checked, enough, mistakes } = app.figures;
  const signs = app.figures.signs.filter(({ concept }) => !isStruck(concept));
  const teachable = app.setting.learns ? signs : [];

  for (const { concept, pointed, basis } of teachable) {
    const left = ENOUGH_PICTURES - pointed.length;
    if (pointed.length === 0 || left <= 0 || basis === "part") continue;
    yield {
      what: `Point at “${concept}” in ${counted(left, "more picture")}.`,
      why: "From fewer, the model may learn something that only happens to be near it.",
      label: "Go on pointing",
      start: () => openSign(concept),
    };
  }

  for (const { concept } of teachable.filter((one) => one.wantsClick && one.used))
    yield {
      what: `Point at “${concept}”, if it has a place.`,
      why: "Yes and no have not been enough to teach it.",
      label: "Show me the pictures",
      start: () => openSign(concept),
    };

  for (const label of descending([...classes.keys()], (one) => -classes[one].explained)) {
    const { name, normal, explained, pictures } = classes[label];
    const isShown = signs.some(({ pointed }) => pointed.some((one) => pictures.includes(one)));
    if (!app.setting.learns || normal || isShown || (explained ?? 1) >= WELL_EXPLAINED) continue;
    yield {
      what: `Show the model how you know “${name}”.`,
      why: `It has a reason for the right answer in ${explained ? `only ${percent(explained)}` : "none"} of those pictures.`,
      label: "Teach a sign of it",
      start: () => newSign({ label }),
    };
  }

  const unnamed = descending(
    teachable.filter((one) => one.used && one.unnamed),
    ({ seen }) => seen[0],
  );
  if (unnamed.length > 0)
    yield {
      what: "Name the parts that it found, or strike them out.",
      why: `It relies on ${counted(unnamed.length, "part")} that nobody has vouched for.`,
      label: `Look at “${unnamed[0].concept}”`,
      start: () => openSign(unnamed[0].concept),
    };

  const hasWords = signs.some((one) => one.used && !one.unnamed);
  if (hasWords && checked < CHECKS_WANTED)
    yield {
      what: "Check some of its reasons.",
      why: `It takes ${CHECKS_WANTED} or so, drawn at random, to tell whether they are true.`,
      label: "Check ten reasons",
      start: () => moveOn([CHECK]),
    };

  if (app.setting.learns && checked > 0 && truth < TRUE_ENOUGH && !enough)
    yield {
      what: "Answer a round of questions.",
      why: `Only ${percent(truth)} of the checked reasons were there, and answers should raise that.`,
      label: "Start a round",
      start: () => moveOn(usualPlan()),
    };

  if (mistakes > 0)
    yield {
      what: "Go through its mistakes.",
      why: `It disagrees with ${counted(mistakes, "label")}. Some of those may be wrong themselves.`,
      label: "See the mistakes",
      start: going("#mistakes"),
    };
}

const STOP = {
  what: "This is a good place to stop.",
  why: "Nothing else stands out, and the model is saved.",
  label: "Write the report",
  start: going("#save"),
  isLast: true,
};

/** `declined` holds the `what` of each step that the reader has passed over. */
export const advice = (declined) => [...steps()].find(({ what }) => !declined.has(what)) ?? STOP;
