// How good the model is, how that has changed, and the one thing most worth doing next.

import { advice } from "./advice.js";
import { app } from "./app.js";
import { withdrawButton } from "./corrections.js";
import { live, redrawLive } from "./live.js";
import { button, counted, el, percent, thousands } from "./views/dom.js";
import { actions, heading, section } from "./views/widgets.js";

const FEWEST_CHECKS = 5;
const FEWEST_CHECKS_FOR_EXCEPTIONS = 40;
const CHART = { width: 560, height: 230, left: 54, right: 36, top: 12, bottom: 30 };
const MEASURES = {
  accuracy: "Right",
  right_and_explained: "Right, for a reason that it shows",
  truth: "Reasons that are really there",
};

export function notices() {
  const { learns, method, skipped } = app.setting;
  const names = skipped.slice(0, 3).map((path) => path.split(/[/\\]/).at(-1));
  const unread = `${counted(skipped.length, "file")} (${names.join(", ")}${skipped.length > 3 ? ", …" : ""})`;
  const fixed = `This model’s method, ${method}, does not learn from answers. You can check its reasons, strike them out and rename its groups.`;
  return [
    !learns && el("p.notice", fixed),
    skipped.length > 0 && el("p.notice", `Left out, as unreadable: ${unread}.`),
  ];
}

const declined = new Set();

export function nextStep() {
  const { what, why, label, start, isLast } = advice(declined);
  const decline = () => declined.add(what) && redrawLive();
  return el(
    "div.next-step",
    { role: "status", "aria-busy": app.state.learning },
    el("div", el("p.caption", "Most worth doing next"), el("b", what), " ", why),
    actions(
      button("advice", label, start, { class: "primary" }),
      !isLast && button("decline", "Not now", decline, { class: "quiet" }),
    ),
  );
}

const valueOf = (measures, key) =>
  key === "truth" && measures.truth_reasons < FEWEST_CHECKS ? null : (measures[key] ?? null);

function fact(key, unknown, ...meaning) {
  const [now, first] = [valueOf(app.figures, key), valueOf(app.figures.rounds[0] ?? {}, key)];
  const hasMoved = now !== null && first !== null && percent(first) !== percent(now);
  return el(
    "div",
    { "data-measure": key },
    el("h2.caption", MEASURES[key]),
    el("strong", now === null ? "Not known yet" : percent(now)),
    hasMoved && el("span.was", `${percent(first)} at the start`),
    el("p", now === null ? unknown : meaning),
  );
}

const likely = ([low, high]) =>
  `On many more, it would likely be ${percent(low)} to ${percent(high)}.`;

function figuresPanel() {
  const {
    heldOut,
    multilabel,
    truth_reasons,
    truth_interval,
    truth_of_class_table: table,
  } = app.figures;
  const { seen_where_there: there, seen_where_missing: missing } = app.figures;
  const unmeasured = "There are too few pictures to try it on any that it has not learned from.";
  return el(
    "div.facts.measures",
    { "aria-busy": app.state.learning },
    fact(
      "accuracy",
      unmeasured,
      heldOut && [
        `of ${counted(heldOut.images, "picture")}${multilabel ? " got all their labels right" : ""}, `,
        `each answered by a model that had not learned from it. ${likely(heldOut.interval)}`,
        heldOut.probe !== null && ` A model that gives no reasons gets ${percent(heldOut.probe)}.`,
      ],
    ),
    fact(
      "right_and_explained",
      unmeasured,
      "of the same pictures. In the rest it was wrong, or went by their overall look.",
    ),
    fact(
      "truth",
      "Only random checks can tell, and too few have been answered.",
      truth_interval &&
        `of ${counted(truth_reasons, "reason")} that it gives, and that you checked at random. ${likely(truth_interval)}`,
      table !== null &&
        ` Naming each class’s usual signs, without looking at the picture, gets ${percent(table)}.`,
      app.figures.signs.some(({ used, unnamed }) => used && unnamed) &&
        " Parts without a name cannot be checked.",
      truth_reasons >= FEWEST_CHECKS_FOR_EXCEPTIONS &&
        there !== null &&
        missing !== null &&
        ` It sees a class’s usual sign in ${percent(there)} of the pictures that have it, and in ${percent(missing)} of those that lack it.`,
    ),
  );
}

/** The start, the end of each round, and now if the model has moved on since. */
function points() {
  const { rounds } = app.figures;
  const nameOf = ({ round }, at) => (at ? `Round ${round - rounds[0].round}` : "Start");
  const named = rounds.map((one, at) => ({ ...one, name: nameOf(one, at) }));
  const isSame = (key) => rounds.at(-1)?.[key] === app.figures[key];
  return ["answers", ...Object.keys(MEASURES)].every(isSame)
    ? named
    : [...named, { ...app.figures, name: "Now" }];
}

function curve(all) {
  const { width, height, left, right, top, bottom } = CHART;
  const lines = Object.keys(MEASURES).map((key) => {
    const own = all.map((one, at) => [at, valueOf(one, key)]);
    return [key, own.filter(([, value]) => value !== null)];
  });
  const lowest = Math.min(...lines.flatMap(([, own]) => own.map(([, value]) => value)));
  const floor = Math.min(Math.floor(lowest * 5) / 5, 0.8);
  const x = (at) => left + 10 + (at / (all.length - 1)) * (width - left - right - 10);
  const y = (share) => top + ((1 - share) / (1 - floor)) * (height - top - bottom);
  const level = (share) => [
    el("path.rule", { d: `M${left} ${y(share)}H${width - right}` }),
    el("text", { x: left - 6, y: y(share) + 4, "text-anchor": "end" }, percent(share)),
  ];
  const every = Math.ceil(all.length / 6);
  const tick = ({ name }, at) =>
    (all.length - 1 - at) % every === 0 &&
    el("text", { x: x(at), y: height - 8, "text-anchor": "middle" }, name);
  function line([key, own]) {
    const [measure, dots] = [{ "data-measure": key }, own.map(([at, share]) => [x(at), y(share)])];
    const path = dots.length > 1 && el("path.line", { ...measure, d: `M${dots.join("L")}` });
    return [path, dots.map(([cx, cy]) => el("circle", { ...measure, cx, cy, r: 4 }))];
  }
  const about = { role: "img", "aria-label": "The table beside it, as lines" };
  const axes = [[floor, (floor + 1) / 2, 1].map(level), all.map(tick)];
  return el("svg", { viewBox: `0 0 ${width} ${height}`, ...about }, axes, lines.map(line));
}

function roundsSection() {
  const all = points();
  if (all.length < 2) return null;
  const share = (value) => el("td", value === null ? "–" : percent(value));
  const row = (one) =>
    el(
      "tr",
      el("th", { scope: "row" }, one.name),
      el("td", thousands(one.answers)),
      Object.keys(MEASURES).map((key) => share(valueOf(one, key))),
    );
  const titles = Object.entries(MEASURES).map(([key, title]) =>
    el("th", { "data-measure": key }, title),
  );
  const head = el("tr", el("td"), el("th", "Your answers"), titles);
  const table = el("table.figures", head, all.map(row));
  const remark = "A round ends with each ten random checks.";
  return section("How it has changed", remark, el("div.rounds", curve(all), table));
}

function changeList() {
  const rows = app.state.changes.map((change) =>
    el("li", el("div", change), actions(withdrawButton(change))),
  );
  return rows.length > 0 && section("Your changes", null, el("ul.rows.changes", rows));
}

export const progressView = async () => [
  heading("How good is it?"),
  await live(() => [figuresPanel(), nextStep(), roundsSection(), changeList()]),
];
