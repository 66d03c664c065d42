// An image's path as a flow, with the runner-up beside each step.

import { data, model } from "./data.js";
import { chanceText, el, highest, signed, sum } from "./dom.js";
import { deciders, overruling, reasonsOf, rivalsAt } from "./explaining.js";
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

/** What decided a step, unless its own reasons did, in the words of `views/wording.py`. */
function deciderNote({ decidedBy, cites }) {
  if (decidedBy === "look") return el("p.note.look", {}, "Decided by overall look.");
  if (cites) return null;
  return decidedBy === "bias"
    ? el("p.note", {}, "Nothing is seen for it: it is what the other branches leave.")
    : el("p.note", {}, "Nothing is seen at this step: the reasons below decide.");
}

function stepNotes(step) {
  const { node, branch, wanted, probabilities } = step;
  const [runnerUp] = rivalsAt(step);
  const named = (other) => el("b", {}, branchName(node, other));
  return [
    wanted !== null &&
      el("p.note.wrong", {}, "✕ Went wrong here: the label needs ", named(wanted), "."),
    deciderNote(step),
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
      "This step alone favours ",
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

/** All bars share a scale, on which a reason that is slight beside the overall look is short. */
function largestContribution(steps, view) {
  const own = steps.flatMap((step) =>
    [step.branch, rivalShown(step, view)].flatMap((one) => reasonsOf(view.now, step.node, one)),
  );
  const later = steps.flatMap(({ overruled }) => overruled?.reasons ?? []);
  const sizes = [...own, ...later].map(({ contribution }) => Math.abs(contribution));
  const looks = steps.map(({ unexplained, branch }) => unexplained[branch]);
  return highest([...sizes, ...looks, 1e-9]);
}

export function flow(view) {
  const { label, steps } = view.now;
  const truth = view.subject.label;
  const slip = truth >= 0 && truth !== label ? parting(truth, label) : null;
  const judged = deciders(view.now).steps.map((step, depth) => ({
    ...steps[depth],
    ...step,
    wanted: step.node === slip?.node ? slip.branch : null,
    overruled: overruling(view.now, steps[depth]),
  }));
  const scaled = { ...view, largest: largestContribution(judged, view) };
  return judged.map((step, depth) => stepItem(step, judged[depth + 1], scaled));
}
