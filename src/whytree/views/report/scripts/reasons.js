// One branch at one step: its reasons as bars, each of which opens into its actions.

import { data, host, images, model } from "./data.js";
import { button, chance, descending, el, highest, signed, sum, thousands } from "./dom.js";
import { reasonsOf } from "./explaining.js";
import { withRivalsAbsent } from "./model.js";
import { bar, branchLink, portrait, slug, strikeMarks } from "./parts.js";
import { assumptionSwitch } from "./whatif.js";

const REASONS_SHOWN = 4;
const IN_FAVOUR_SHOWN = 3;
const WORTH_A_MENTION = 0.2;
const STILL_COUNTS_FROM = 0.1;

/** What goes before a concept's name, in the words of `views/wording.py`. */
function qualifier({ present, seen, contribution }) {
  if (present) return contribution < 0 ? "against: " : "";
  if (seen !== null || model.gated) return "not seen: ";
  return contribution > 0 ? "lack of " : "missing: ";
}

/** How a concept was found and checked or, if it is not seen, why it still has a bar. */
export function grounds({ concept, present, seen }) {
  const line = (...words) => el("small.grounds", {}, words);
  const verb = seen === null ? "resembles" : ["seen ", chance(seen)];
  const evidence = model.evidence[concept].replace(/^seen/, "as");
  if (present) return line(verb, ", ", evidence);
  if (seen > data.seenAbove) return line(chance(seen), " likely, but another answer is likelier");
  return seen >= STILL_COUNTS_FROM && line("only ", chance(seen), " likely");
}

const reasonKey = (card, { concept }) => `reason ${card} ${model.concepts[concept]}`;

/**
 * The concepts that a card lists before "more", and then the others.
 *
 * They are ranked on the image as it is, so that what-if moves none. On a rival's card, what is
 * not seen ranks by its weight, which is what the rival lost by it.
 */
function rankedConcepts(step, branch, view) {
  const reasons = reasonsOf(view.before, step.node, branch);
  const isMissed = (one) =>
    branch !== step.branch && (one.seen !== null || model.gated) && !one.present;
  const size = (one) => Math.abs(isMissed(one) ? one.weight : one.contribution);
  const cited = descending(
    reasons.filter((one) => one.cited),
    size,
  );
  const uncited = descending(
    reasons.filter((one) => !one.cited),
    size,
  );
  const least = WORTH_A_MENTION * highest(reasons.map(size));
  const largest = descending(reasons, size).slice(0, REASONS_SHOWN);
  const leads = (one, rank) =>
    (one.cited && rank < IN_FAVOUR_SHOWN) || (largest.includes(one) && size(one) > least);
  const ranked = [...cited, ...uncited];
  const [leading, lesser] = [ranked.filter(leads), ranked.filter((one, at) => !leads(one, at))];
  // "1 more" would take as much room as the one that it hides.
  const lists = lesser.length === 1 ? [[...leading, ...lesser], []] : [leading, lesser];
  return lists.map((list) => list.map(({ concept }) => concept));
}

function reasonActions({ concept, present, cited }, node, view) {
  const [name, group, { image }] = [model.concepts[concept], model.nodes[node].name, view.subject];
  return el(
    "div.actions",
    {},
    images && el("a", { href: `#concept/${slug(name)}` }, "See its images"),
    assumptionSwitch(concept, view, "reason"),
    el("div.actions", {}, host.reasonActions({ concept: name, group, image, present, cited })),
  );
}

export function barAndValue(value, view) {
  if (value === 0) return null;
  return [el("span.track", {}, bar(value / view.largest, value < 0)), signed(value)];
}

/** A concept as it is in this image, or as the reader has assumed it to be, with its bar. */
export function reasonRow(reason, node, view) {
  const { concept, contribution } = reason;
  const name = el("span.concept", strikeMarks(concept, node), model.concepts[concept]);
  const assumption = withRivalsAbsent(view.assumed).get(concept);
  const label =
    assumption === undefined
      ? [el("i", {}, qualifier(reason)), name]
      : [name, " ", el("mark", {}, assumption ? "if present" : "if absent")];
  const basis = assumption === undefined && grounds(reason);
  return [el("span.label", {}, label), barAndValue(contribution, view), basis];
}

function reasonItem(reason, node, card, view) {
  const key = reasonKey(card, reason);
  const isSelected = view.state.selected === key;
  const select = () => view.update({ selected: isSelected ? null : key });
  return el(
    "li",
    {},
    button(key, reasonRow(reason, node, view), select, {
      class: reason.cited ? "reason cited" : "reason",
      "aria-expanded": isSelected,
    }),
    isSelected && reasonActions(reason, node, view),
  );
}

function reasonList(step, branch, view) {
  const card = `${step.node}-${branch}`;
  const now = new Map(reasonsOf(view.now, step.node, branch).map((one) => [one.concept, one]));
  const [leading, lesser] = rankedConcepts(step, branch, view).map((concepts) =>
    concepts.map((concept) => now.get(concept)),
  );
  const isUnfolded = (reason) =>
    view.state.unfolded.includes(card) ||
    view.assumed.has(reason.concept) ||
    view.state.selected === reasonKey(card, reason);
  const shown = [...leading, ...lesser.filter(isUnfolded)];
  const others = lesser.filter((reason) => !isUnfolded(reason));
  const unfold = () =>
    view.update({ unfolded: [...view.state.unfolded, card] }, reasonKey(card, others[0]));
  const amount = sum(others.map(({ contribution }) => contribution));
  const rest = [
    el("span.label", {}, `${thousands(others.length)} ${amount ? "more" : "not seen"}…`),
    amount !== 0 && [el("span"), signed(amount)],
  ];
  return el(
    "ul.reasons",
    {},
    shown.map((reason) => reasonItem(reason, step.node, card, view)),
    others.length > 0 &&
      el("li", {}, button(`rest-${card}`, rest, unfold, { class: "reason rest" })),
  );
}

export function branchCard(step, branch, view, { notes, menu }) {
  const { classes } = model.nodes[step.node].branches[branch];
  const name = branchLink({ node: step.node, branch });
  const { bias, hasUnexplained } = model.nodes[step.node];
  const look = el("span.unexplained", {}, ", overall look ", signed(step.unexplained[branch]));
  return el(
    branch === step.branch ? "div.branch.taken" : "div.branch.rival",
    {},
    el(
      "header",
      {},
      portrait(classes),
      el("h3", {}, branch !== step.branch && el("i", {}, "not "), el("span", {}, name)),
      menu,
      chance(step.probabilities[branch]),
    ),
    notes,
    reasonList(step, branch, view),
    el(
      "p.total",
      {},
      el("span", {}, "Starting from ", signed(bias[branch]), hasUnexplained && look),
      el("span.score", {}, "score ", signed(step.branchScores[branch])),
    ),
  );
}
