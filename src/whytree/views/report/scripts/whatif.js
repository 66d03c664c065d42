// What-if: the switches that set a concept to present or absent, and what comes of them.

import { model } from "./data.js";
import { button, chance, counted, descending, el, fill, range } from "./dom.js";
import { byConcept, deciders, reasonsOf, rivalsAt } from "./explaining.js";
import { classify, weightsOf } from "./model.js";

const SWITCHES_OFFERED = 3;

/** Pressing the side that is already on takes the assumption back. */
export function assumptionSwitch(concept, view, where) {
  const name = model.concepts[concept];
  const side = (label, isPresent) => {
    const isOn = view.assumed.get(concept) === isPresent;
    const press = () => {
      const others = view.state.assumed.filter(([other]) => other !== name);
      const assumed = isOn ? others : [...others, [name, isPresent]];
      // The switch may take its own step off the path. The panel's switch then stands in for it.
      view.update({ assumed, tried: withTried(view, concept) }, `panel ${name} ${label}`);
    };
    return button(`${where} ${name} ${label}`, label, press, { "aria-pressed": isOn });
  };
  const group = { role: "group", "aria-label": `What if ${name} were` };
  return el("span.switch", group, side("Present", true), side("Absent", false));
}

const withTried = ({ state }, concept) => [
  ...new Set([...(state.tried ?? []), model.concepts[concept]]),
];

/** Of the main concepts on either side of each step, those whose switch would matter most. */
export function pivotalConcepts(row, answer) {
  const { label, steps } = answer;
  const trials = steps.flatMap((step) => {
    const ours = byConcept(reasonsOf(answer, step.node, step.branch));
    const theirs = descending(weightsOf(step.node, rivalsAt(step)[0]), ({ weight }) => weight);
    return [
      ...ours.slice(0, SWITCHES_OFFERED).map(({ concept, weight }) => [concept, weight < 0]),
      ...theirs.slice(0, SWITCHES_OFFERED).map(({ concept, weight }) => [concept, weight > 0]),
    ];
  });
  const left = new Map(trials.map((t) => [t, classify(row, new Map([t])).probabilities[label]]));
  const telling = trials.filter((trial) => left.get(trial) !== answer.probabilities[label]);
  const ranked = descending(telling, (trial) => -left.get(trial)).map(([concept]) => concept);
  return [...new Set(ranked)].slice(0, SWITCHES_OFFERED);
}

export function conceptPicker(view) {
  const choose = el("select", { "aria-label": "Another concept", "data-key": "picker" });
  const alphabetical = range(model.concepts.length).sort((a, b) =>
    model.concepts[a].localeCompare(model.concepts[b]),
  );
  const options = alphabetical.map((c) => el("option", { value: c }, model.concepts[c]));
  fill(choose, el("option", { value: "" }, "Another concept…"), options);
  const addChosen = () => {
    if (choose.value) view.update({ tried: withTried(view, Number(choose.value)) });
    choose.value = "";
  };
  return el("div.picker", {}, choose, button("add", "Add", addChosen));
}

export function whatIfSwitches(view) {
  const tried = (view.state.tried ?? []).map((name) => model.concepts.indexOf(name));
  return [...new Set([...view.pivotal, ...tried.filter((concept) => concept >= 0)])].map(
    (concept) =>
      el(
        "li",
        {},
        el("span", {}, model.concepts[concept]),
        assumptionSwitch(concept, view, "panel"),
      ),
  );
}

export function whatIfOutcome(view) {
  const { now, before } = view;
  if (view.assumed.size === 0) return null;
  const answer = ({ label, probabilities }) => [
    el("b", {}, model.classes[label]),
    " ",
    chance(probabilities[label]),
  ];
  const outcome =
    now.label === before.label
      ? ["the answer is still ", answer(now), ", from ", chance(before.probabilities[now.label])]
      : ["the answer changes from ", answer(before), " to ", answer(now)];
  const isLost = deciders(before).explained && !deciders(now).explained;
  const end = isLost ? ". It is no longer explained." : ".";
  return [
    el("span", {}, `With ${counted(view.assumed.size, "concept")} switched, `, outcome, end),
    button("reset", "Reset", () => view.update({ assumed: [] })),
  ];
}

/** The outcome floats at the foot of the window, unless it would cover the control just used. */
export function keepClear(outcome) {
  outcome.classList.remove("above");
  const [bar, control] = [outcome, document.activeElement].map((e) => e.getBoundingClientRect());
  const covers = control.bottom > bar.top && control.right > bar.left && control.left < bar.right;
  outcome.classList.toggle("above", bar.height > 0 && covers);
}
