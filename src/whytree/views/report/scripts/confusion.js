// The confusion matrix, a few classes at a time.

import { allNodes, figures, model } from "./data.js";
import { counted, el, fill, sum, thousands } from "./dom.js";
import { compareAddress } from "./links.js";
import { chooser, chosen, countedAmong, skippable } from "./widgets.js";

const MATRIX_CLASSES = 14;
const MOST_CLASSES_IN_ONE_MATRIX = 200;

/** For each label, a map from each answer to its count. */
function confusionCounts() {
  const counts = model.classes.map(() => new Map());
  figures.perClass.right.forEach((times, label) => counts[label].set(label, times));
  for (const [label, answer, times] of figures.mixUps) counts[label].set(answer, times);
  return counts;
}

const classesInTreeOrder = (node = 0) =>
  model.nodes[node].branches.flatMap((branch) =>
    branch.node === null ? branch.classes : classesInTreeOrder(branch.node),
  );

/** The sets of classes that the matrix can show, by their titles. Alike classes stay together. */
function matrixScopes() {
  const all = classesInTreeOrder();
  if (all.length <= MATRIX_CLASSES) return [["All classes", all]];
  const mixed = [...new Set(figures.mixUps.flatMap(([label, answer]) => [label, answer]))];
  const worst = new Set(mixed.slice(0, MATRIX_CLASSES));
  return [
    ["Most mixed up", all.filter((label) => worst.has(label))],
    [`All ${thousands(all.length)} classes`, all],
    ...allNodes.slice(1).map((node) => [model.nodes[node].name, classesInTreeOrder(node)]),
  ].filter(([, classes]) => classes.length <= MOST_CLASSES_IN_ONE_MATRIX);
}

function matrix(classes) {
  const [counts, { labelled }] = [confusionCounts(), figures.perClass];
  const hasOthers = classes.length < model.classes.length;
  const cell = (label, answer) => {
    const times = counts[label].get(answer);
    if (!times) return el("td");
    const shade = { "--share": times / labelled[label] };
    if (answer === label) return el("td.hit", shade, thousands(times));
    const [ours, theirs] = [model.classes[label], model.classes[answer]];
    const words = `${ours} taken for ${theirs}: ${counted(times, "image")}`;
    const link = { href: compareAddress(label, answer), title: words, "aria-label": words };
    return el("td.miss", shade, el("a", link, thousands(times)));
  };
  const row = (label) => {
    const others = labelled[label] - sum(classes.map((answer) => counts[label].get(answer) ?? 0));
    return el(
      "tr",
      el("th", { scope: "row" }, model.classes[label]),
      classes.map((answer) => cell(label, answer)),
      hasOthers && el("td", others > 0 && thousands(others)),
    );
  };
  const titles = [...classes.map((label) => model.classes[label]), hasOthers && "any other class"];
  const columns = titles.filter(Boolean).map((t) => el("th", { scope: "col" }, el("span", t)));
  const head = el("thead", el("tr", el("td", "Label ↓ Answer →"), columns));
  return el("table.matrix", head, el("tbody", classes.map(row)));
}

export function confusionMatrix() {
  const scopes = matrixScopes();
  const titles = scopes.map(([title]) => title);
  // It scrolls, so the keyboard must be able to reach it.
  const frame = el("div.matrix-frame", { tabindex: 0, role: "group", "aria-label": "Confusions" });
  const draw = () => fill(frame, matrix(scopes[chosen("Classes", titles)][1]));
  draw();
  return [
    scopes.length > 1 && el("div.filters", chooser("Classes", titles, draw)),
    skippable("Skip the table", frame),
    countedAmong() && el("p.remark", `It counts labelled images${countedAmong()}.`),
  ];
}
