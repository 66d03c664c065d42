// One branch at one step: its reasons as bars, each of which opens into what-if and strike-out.

const REASONS_SHOWN = 4;
const IN_FAVOUR_SHOWN = 3;

/** The same words as `whytree explain` prints. */
function qualifier({ contribution, weight }) {
  if (contribution > 0) return weight > 0 ? "" : "lack of ";
  return weight > 0 ? "missing: " : "against: ";
}

const worded = (reason) => qualifier(reason) + model.concepts[reason.concept];

/** The largest reasons either way, the best in favour, and whatever the reader has touched. */
function mainReasons(reasons, view, card) {
  const largest = descending(reasons, ({ before }) => Math.abs(before)).slice(0, REASONS_SHOWN);
  const main = reasons.filter(
    (reason, rank) =>
      (rank < IN_FAVOUR_SHOWN && reason.before > 0) ||
      largest.includes(reason) ||
      view.assumed.has(reason.concept) ||
      view.selected === `${card}-${reason.concept}`,
  );
  return view.unfolded.has(card) || reasons.length - main.length <= 1 ? reasons : main;
}

function reasonActions({ concept }, node, view) {
  const nodesWithIt = model.nodes.filter(({ concepts }) => concepts.includes(concept)).length;
  const strikeButtons =
    nodesWithIt > 1
      ? [strikeButton(concept, node, "Strike out here"), strikeButton(concept, null, "Everywhere")]
      : strikeButton(concept, null);
  return el(
    "div.actions",
    {},
    assumptionSwitch(concept, view, "reason"),
    strikeButtons,
    el("a", { href: `#concept/${concept}` }, "Images"),
  );
}

function barAndValue(value, view) {
  return [el("span.track", {}, bar(value / view.largest, value < 0)), signed(value)];
}

function reasonItem(reason, node, card, view) {
  const key = `${card}-${reason.concept}`;
  const isSelected = view.selected === key;
  const assumption = view.assumed.get(reason.concept);
  const label = el(
    "span.label",
    {},
    el("i", {}, qualifier(reason)),
    el("span.concept", strikeMarks(reason.concept, node), model.concepts[reason.concept]),
    assumption !== undefined && [" ", el("mark", {}, assumption ? "if present" : "if absent")],
  );
  const select = () => view.update({ selected: isSelected ? null : key });
  return el(
    "li",
    {},
    button(`reason-${key}`, [label, barAndValue(reason.contribution, view)], select, {
      class: "reason",
      "aria-expanded": isSelected,
    }),
    isSelected && reasonActions(reason, node, view),
  );
}

function reasonList(step, branch, view) {
  const card = `${step.node}-${branch}`;
  const reasons = reasonsOf(step, branch);
  const shown = mainReasons(reasons, view, card);
  const shownSet = new Set(shown);
  const others = reasons.filter((reason) => !shownSet.has(reason));
  const unfold = () => view.update({ unfolded: new Set([...view.unfolded, card]) });
  const rest = [
    el("span.label", {}, `${thousands(others.length)} more…`),
    el("span"),
    signed(sum(others.map(({ contribution }) => contribution))),
  ];
  const unexplained = [
    el("i.label", {}, "unexplained"),
    barAndValue(step.unexplained[branch], view),
  ];
  return el(
    "ul.reasons",
    {},
    shown.map((reason) => reasonItem(reason, step.node, card, view)),
    model.nodes[step.node].hasUnexplained &&
      el("li", {}, el("div.reason.unexplained", {}, unexplained)),
    others.length > 0 &&
      el("li", {}, button(`rest-${card}`, rest, unfold, { class: "reason rest" })),
  );
}

function branchCard(step, branch, view, { notes, menu }) {
  const { classes, node: below } = model.nodes[step.node].branches[branch];
  const name = below === null ? classLink(classes[0]) : branchName(step.node, branch);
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
      el("span", {}, "Starting from ", signed(model.nodes[step.node].bias[branch])),
      el("span.score", {}, "score ", signed(step.branchScores[branch])),
    ),
  );
}
