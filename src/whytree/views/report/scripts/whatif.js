// What-if: switches for the signs that could change this answer. They end with the view.

import { classNames, model } from "./data.js";
import { chance, chanceText, descending, el, fill, highest, joined } from "./dom.js";
import { areSame, isExplained, reasonsFor, rivalsOf } from "./explaining.js";
import { classify } from "./model.js";
import { section } from "./widgets.js";

const SWITCHES = 6;
const TRIED = { reasons: 8, rivals: 4, signs: 4 };
/** A switch matters if it changes the answer, whether it is explained, or its chance by this. */
const MATTERS = 0.05;

/** Each is its words and what it assumes: a reason gone, or a rival's sign there or gone. */
function trials(answer) {
  const seenFor = (label) => reasonsFor(answer, label).map(({ concept }) => concept);
  const rivals = rivalsOf(answer).slice(0, TRIED.rivals);
  const own = [...new Set(answer.answers.flatMap(seenFor))];
  const seen = new Set([...own, ...rivals.flatMap(seenFor)]);
  const gone = new Set(
    [answer.answers, rivals].flat().flatMap((c) => seenFor(c).slice(0, TRIED.reasons)),
  );
  const there = new Set(rivals.flatMap((label) => model.signs[label].slice(0, TRIED.signs)));
  const one = (is) => (c) => [`${is ? "With" : "Without"} “${model.concepts[c]}”`, [[c, is]]];
  return [
    ...[...gone].map(one(false)),
    ...[...there].filter((concept) => !seen.has(concept)).map(one(true)),
    ...(own.length > 1 ? [["Without any of its reasons", own.map((c) => [c, false])]] : []),
  ];
}

function effect(before, after) {
  const moved = (label) => Math.abs(before.probabilities[label] - after.probabilities[label]);
  const changesAnswer = !areSame(before.answers, after.answers);
  const changesDecider = isExplained(before) !== isExplained(after);
  return 2 * changesAnswer + MATTERS * changesDecider + highest(before.answers.map(moved));
}

function outcomeOf(before, after) {
  const named = (label) => [el("b", model.classes[label]), " ", chance(after.probabilities[label])];
  const verb = areSame(before.answers, after.answers) ? "would still be " : "would change to ";
  const decided = isExplained(after) ? ", decided by the reasons." : ", and not explained.";
  return ["The answer ", verb, joined(after.answers, ", ", named), decided];
}

/** `onchange(answer, assumed)` is told what comes of the switches that are on. */
export function whatIf(before, scores, onchange) {
  if (model.concepts.length === 0) return null;
  const tried = trials(before).map(([words, changes]) => {
    const after = classify(scores, new Map(changes));
    return { words, changes, after, size: effect(before, after) };
  });
  const offered = descending(tried, ({ size }) => size).filter(({ size }) => size >= MATTERS);
  if (offered.length === 0)
    return section("What if…", "No one sign, there or gone, would change this answer.");
  const [outcome, on] = [el("p.outcome", { role: "status" }), new Set()];
  function toggle(changes) {
    if (!on.delete(changes)) on.add(changes);
    const assumed = new Map([...on].flat());
    const after = classify(scores, assumed);
    fill(outcome, on.size > 0 && outcomeOf(before, after));
    onchange(after, assumed);
  }
  const item = ({ words, changes, after: { answers, probabilities } }) => {
    const box = el("input", { type: "checkbox", autocomplete: "off" });
    box.addEventListener("change", () => toggle(changes));
    const likely = answers.length === 1 && chanceText(probabilities[answers[0]]);
    return el("label", box, el("span", words), el("small", `→ ${classNames(answers)} `, likely));
  };
  const switches = el("div.switches", offered.slice(0, SWITCHES).map(item));
  const remark = "These would make a difference. Tick several to try them together.";
  return section("What if…", remark, switches, outcome);
}
