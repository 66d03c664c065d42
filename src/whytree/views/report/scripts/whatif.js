// What-if: the switches that set a concept to present or absent, and what comes of them.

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

/** The concept that adds most to each side of the closest step: those most worth switching. */
function pivotalConcepts({ steps }) {
  const [step] = descending(steps, ({ probabilities, branch }) => -probabilities[branch]);
  const [rival] = rivalsAt(step);
  const ours = reasonsOf(step, step.branch).slice(0, 2);
  const theirs = descending(weightsOf(step.node, rival), ({ weight }) => weight).slice(0, 1);
  return new Set([...ours, ...theirs].map(({ concept }) => concept));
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
