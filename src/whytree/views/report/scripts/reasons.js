// One branch at one step: its reasons as bars, each of which opens into what-if and strike-out.

const REASONS_SHOWN = 4;
const WORTH_A_MENTION = 0.2;

/** The same words as `whytree explain` prints. */
function qualifier({ contribution, weight }) {
  if (contribution > 0) return weight > 0 ? "" : "lack of ";
  return weight > 0 ? "missing: " : "against: ";
}

const worded = (reason) => qualifier(reason) + model.concepts[reason.concept];

/** The main reasons, what counts most against, and whatever the reader has touched. */
function mainReasons(reasons, view, card) {
  if (view.unfolded.has(card) || reasons.length <= REASONS_SHOWN + 1) return reasons;
  const against = reasons.filter((r) => r.contribution < -WORTH_A_MENTION * view.largest).slice(-2);
  return reasons.filter(
    (reason, rank) =>
      (rank < REASONS_SHOWN && reason.contribution > 0) ||
      against.includes(reason) ||
      view.assumed.has(reason.concept) ||
      view.selected === `${card}-${reason.concept}`,
  );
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
    el("a", { href: `#concept/${concept}` }, "Its images"),
  );
}

function measured(value, view) {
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
    button(`reason-${key}`, [label, measured(reason.contribution, view)], select, {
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
  const unexplained = [el("i.label", {}, "unexplained"), measured(step.unexplained[branch], view)];
  return el(
    "ul.reasons",
    {},
    shown.map((reason) => reasonItem(reason, step.node, card, view)),
    model.nodes[step.node].hasUnexplained &&
      el("li", {}, el("div.reason.unexplained", {}, unexplained)),
    others.length > 0 && el("li", {}, button(`rest-${card}`, rest, unfold, { class: "reason rest" })),
  );
}

function branchCard(step, branch, view, notes) {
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
      chance(step.probabilities[branch]),
    ),
    reasonList(step, branch, view),
    el(
      "p.total",
      {},
      el("span", {}, "With a head start of ", signed(model.nodes[step.node].bias[branch])),
      el("span.score", {}, "score ", signed(step.branchScores[branch])),
    ),
    notes,
  );
}
