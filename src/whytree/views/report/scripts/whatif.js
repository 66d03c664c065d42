// What-if: the switches that set a concept to present or absent, and what comes of them.

const SWITCHES_OFFERED = 3;

/** Pressing the side that is already on takes the assumption back. */
function assumptionSwitch(concept, view, place) {
  const side = (label, isPresent) => {
    const isOn = view.assumed.get(concept) === isPresent;
    const press = () => {
      const assumed = new Map(view.assumed);
      if (isOn) assumed.delete(concept);
      else assumed.set(concept, isPresent);
      view.update({ assumed, tried: new Set([...view.tried, concept]) });
    };
    return button(`${place}-${concept}-${label}`, label, press, { "aria-pressed": isOn });
  };
  const group = { role: "group", "aria-label": `What if ${model.concepts[concept]} were` };
  return el("span.switch", group, side("Present", true), side("Absent", false));
}

const alphabeticalConcepts = range(model.concepts.length).sort((a, b) =>
  model.concepts[a].localeCompare(model.concepts[b]),
);

/** Of the main concepts on either side of each step, those whose switch would matter most. */
function pivotalConcepts(image, { label, steps }) {
  const trials = steps.flatMap((step) => {
    const ours = reasonsOf(step, step.branch);
    const theirs = descending(weightsOf(step.node, rivalsAt(step)[0]), ({ weight }) => weight);
    return [
      ...ours.slice(0, SWITCHES_OFFERED).map(({ concept, weight }) => [concept, weight < 0]),
      ...theirs.slice(0, SWITCHES_OFFERED).map(({ concept, weight }) => [concept, weight > 0]),
    ];
  });
  const left = new Map(trials.map((t) => [t, classify(image, new Map([t])).probabilities[label]]));
  const ranked = descending(trials, (trial) => -left.get(trial)).map(([concept]) => concept);
  return new Set([...new Set(ranked)].slice(0, SWITCHES_OFFERED));
}

function conceptPicker(view) {
  const choose = el("select", { "aria-label": "Another concept" });
  const options = alphabeticalConcepts.map((c) => el("option", { value: c }, model.concepts[c]));
  fill(choose, el("option", { value: "" }, "Another concept…"), options);
  const addChosen = () => {
    if (choose.value) view.update({ tried: new Set([...view.tried, Number(choose.value)]) });
    choose.value = "";
  };
  return el("div.picker", {}, choose, button("add", "Add", addChosen));
}

function whatIfSwitches(view) {
  return [...view.tried].map((concept) =>
    el("li", {}, el("span", {}, model.concepts[concept]), assumptionSwitch(concept, view, "panel")),
  );
}

function whatIfOutcome(view, now, before) {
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
  return [
    el("span", {}, `With ${counted(view.assumed.size, "concept")} switched, `, outcome, "."),
    button("reset", "Reset", () => view.update({ assumed: new Map() })),
  ];
}
