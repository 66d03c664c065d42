// An image's path as a flow, with the runner-up beside each step.

import { data, model } from "./data.js";
import { chanceText, el, highest, signed, sum } from "./dom.js";
import { overruling, reasonsOf, rivalsAt } from "./explaining.js";
import { branchName, parting } from "./model.js";
import { branchCard, reasonRow } from "./reasons.js";

const WIDEST_RIBBON = 30;
const LATER_REASONS_SHOWN = 3;

const ribbonWidth = (probability) => Math.max(WIDEST_RIBBON * probability, 1.5);

/** Two ribbons, as wide as their probabilities: straight on, and across to the rival. */
function fork(taken, rival) {
  const ribbon = (kind, probability, d) =>
    el(`path.${kind}`, { d, "stroke-width": ribbonWidth(probability) });
  return el(
    "svg.fork",
    { viewBox: "0 0 100 100", preserveAspectRatio: "none", "aria-hidden": true },
    ribbon("rival", rival, "M0 -10V0C0 90 100 10 100 100V110"),
    ribbon("taken", taken, "M0 -10V110"),
  );
}

function stepNotes(step) {
  const { node, branch, wanted, probabilities } = step;
  const [runnerUp] = rivalsAt(step);
  const named = (other) => el("b", {}, branchName(node, other));
  return [
    wanted !== null &&
      el("p.note.wrong", {}, "✕ Went wrong here: the label needs ", named(wanted), "."),
    probabilities[runnerUp] >= data.closeCall * probabilities[branch] &&
      el("p.note", {}, "A close call against ", named(runnerUp), "."),
  ];
}

/** The sum by which later steps make up for a step whose own reasons favour another branch. */
function overrulingPanel({ node, overruled }, view) {
  const { favoured, rival, behind, margin, rest, reasons } = overruled;
  const shown = reasons.slice(0, LATER_REASONS_SHOWN).filter((one) => one.contribution > 0);
  const others = sum(reasons.slice(shown.length).map(({ contribution }) => contribution));
  const row = (one) =>
    el(one.present ? "li.reason.cited" : "li.reason", {}, reasonRow(one, null, view));
  const plain = (text, value) =>
    el("li.reason", {}, el("i.label", {}, text), el("span"), signed(value));
  const [ours, theirs] = [view.now.label, rival].map((c) => el("b", {}, model.classes[c]));
  return el(
    "div.branch.overruled",
    {},
    el(
      "p",
      {},
      "These reasons alone favour ",
      el("b", {}, branchName(node, favoured)),
      ". The rest of the path decided:",
    ),
    el(
      "ul.reasons",
      {},
      plain("behind at this step", -behind),
      shown.map(row),
      plain(shown.length > 0 ? "all else in the later steps" : "the later steps", others + rest),
    ),
    el(
      "p.total",
      {},
      el("span", {}, ours, " over ", theirs),
      el("span.score", {}, "lead ", signed(margin)),
    ),
  );
}

/** A menu that puts any other branch beside the one taken. */
function rivalChooser(step, rival, view) {
  const rivals = rivalsAt(step);
  if (rivals.length === 1) return null;
  const option = (other) =>
    el(
      "option",
      { value: other, selected: other === rival ? "" : null },
      `${chanceText(step.probabilities[other])} · ${branchName(step.node, other)}`,
    );
  const onchange = ({ target }) =>
    view.update({ compared: { ...view.state.compared, [step.node]: Number(target.value) } });
  const label = "Compare with another branch";
  const attributes = {
    onchange,
    title: label,
    "aria-label": label,
    "data-key": `rival-${step.node}`,
  };
  return el("span.compare", {}, el("select", attributes, rivals.map(option)));
}

/** The reader's choice, else the label's branch, else one that scores higher, else the runner-up. */
function rivalShown(step, view) {
  const rivals = rivalsAt(step);
  const preferred = [view.state.compared[step.node], step.wanted, step.overruled?.favoured];
  return preferred.find((branch) => rivals.includes(branch)) ?? rivals[0];
}

function stepItem(step, next, view) {
  const rival = rivalShown(step, view);
  return el(
    "li.step",
    { "--onward": next && `${ribbonWidth(next.probabilities[next.branch])}px` },
    fork(step.probabilities[step.branch], step.probabilities[rival]),
    branchCard(step, step.branch, view, { notes: stepNotes(step) }),
    el("div.beside", {}, branchCard(step, rival, view, { menu: rivalChooser(step, rival, view) })),
    step.overruled && overrulingPanel(step, view),
  );
}

/** The longest bar on show, so that all of them share a scale. */
function largestContribution(steps, view) {
  const values = steps.flatMap((step) =>
    [step.branch, rivalShown(step, view)].flatMap((branch) => [
      step.unexplained[branch],
      ...reasonsOf(view.now, step.node, branch).map(({ contribution }) => contribution),
    ]),
  );
  const later = steps.flatMap(({ overruled }) => overruled?.reasons ?? []);
  const sizes = [...values, ...later.map(({ contribution }) => contribution)].map(Math.abs);
  return highest([...sizes, 1e-9]);
}

export function flow(view) {
  const { label, steps } = view.now;
  const truth = view.subject.label;
  const slip = truth >= 0 && truth !== label ? parting(truth, label) : null;
  const judged = steps.map((step) => ({
    ...step,
    wanted: step.node === slip?.node ? slip.branch : null,
    overruled: overruling(view.now, step),
  }));
  const scaled = { ...view, largest: largestContribution(judged, view) };
  return judged.map((step, depth) => stepItem(step, judged[depth + 1], scaled));
}
