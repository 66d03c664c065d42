// Handing doubtful images to a person: what it costs, what it buys, and how each class fares.

import { allImages, data, figures } from "./data.js";
import { counted, descending, el, percent, range, tenths, thousands } from "./dom.js";
import {
  classLink,
  heading,
  heldHere,
  labelCaption,
  meter,
  paged,
  portrait,
  section,
  tiles,
} from "./parts.js";

const CHART = { width: 360, height: 210, left: 42, right: 14, top: 12, bottom: 28 };
const HANDOVER_ROWS = [0, 0.05, 0.1, 0.2, 0.3, 0.5];

/** Accuracy on the rest against the share handed over, with a ring where the sets put it. */
function tradeChart(curve, sets) {
  const ring = (sets?.accuracy_unreviewed ?? null) === null ? [] : [sets];
  const worst = Math.min(...[...curve, ...ring].map((point) => point.accuracy_unreviewed));
  const floor = Math.min(Math.floor(worst * 10) / 10, 0.9);
  const { width, height, left, right, top, bottom } = CHART;
  const x = (share) => left + share * (width - left - right);
  const y = (share) => top + ((1 - share) / (1 - floor)) * (height - top - bottom);
  const level = (share) => [
    el("path.rule", { d: `M${left} ${y(share)}H${x(1)}` }),
    el("text", { x: left - 6, y: y(share) + 4, "text-anchor": "end" }, percent(share)),
  ];
  const tick = (share) =>
    el("text", { x: x(share), y: height - 10, "text-anchor": "middle" }, percent(share));
  const points = curve.map((point) => `${x(point.reviewed)} ${y(point.accuracy_unreviewed)}`);
  const label = "Accuracy on the rest, by the share handed over. The table has the figures.";
  return el(
    "figure.trade-chart",
    {},
    el("p.caption", {}, "Right, of the rest"),
    el(
      "svg",
      { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": label },
      [floor, (floor + 1) / 2, 1].map(level),
      [0, 0.25, 0.5, 0.75].map(tick),
      el("path.curve", { d: `M${points.join("L")}` }),
      ring.map((point) =>
        el("circle", { cx: x(point.reviewed), cy: y(point.accuracy_unreviewed), r: 5 }),
      ),
    ),
    el("p.caption.across", {}, "Share handed over"),
  );
}

function tradeTable(curve) {
  const nearest = (share) => descending(curve, ({ reviewed }) => -Math.abs(reviewed - share))[0];
  const row = ({ reviewed, accuracy_unreviewed: right }) =>
    el("tr", {}, el("td", {}, percent(reviewed)), el("td", {}, tenths(right)));
  const titles = ["Handed over", "Right, of the rest"].map((title) => el("th", {}, title));
  const rows = [...new Set(HANDOVER_ROWS.map(nearest))].map(row);
  return el("table.figures", {}, el("tr", {}, titles), rows);
}

/** The chart and its table, with a line on what they were measured on. */
export function trade({ curve, sets, measuredOn }) {
  if (!curve) return null;
  const source =
    measuredOn > 0
      ? `Measured on ${counted(measuredOn, "labelled image")} that the model was not fitted on. ` +
        "Unfamiliar images go first, then the least sure."
      : "Measured on the images held out in fitting. The least sure go first.";
  return [
    el("div.trade", {}, tradeChart(curve, sets), tradeTable(curve)),
    el("p.remark", {}, source, sets && " The ring marks the images that the sets hand over."),
  ];
}

function coverageSection({ sets }) {
  if (!sets) return null;
  const [covered, { labelled }] = [sets.coverage_per_class, figures.headline];
  const tested = range(covered.length).filter((label) => labelled[label] > 0);
  const item = (label) => {
    const count = Math.round(covered[label] * labelled[label]);
    const share = meter(count, labelled[label], "have their own class in their set");
    const passed = `${tenths(sets.wrongly_passed_per_class[label])} wrongly passed`;
    const title = el("span.title", {}, classLink(label));
    const name = el("span.text", {}, title, el("small", {}, passed));
    return el("li.leaf", {}, el("div.row", {}, portrait([label]), name, share));
  };
  const weakest = descending(tested, (label) => -covered[label]);
  const remark =
    "The share of each class’s images whose set holds that class, weakest first. " +
    "An image is wrongly passed if its answer is wrong and no person is asked.";
  return section("Coverage by class", remark, paged("classes", el("ul.tree"), weakest, item, 10));
}

const levelText = (level) => `${Number((100 * level).toFixed(3))}%`;

/** The rule, and what comes of it here. */
export function handoverInWords({ level, lacking, reviewed, sets, sharedBar }) {
  if (lacking) return [lacking];
  const rest = sets?.accuracy_unreviewed ?? null;
  return [
    `Each answer comes with a set of classes that is meant to hold the true one ${levelText(level)} of the time in every class`,
    sets ? `. Here it did so for ${tenths(sets.coverage)} of all images. ` : ". ",
    sets?.coverage_interval[1] < level &&
      el(
        "span.wrong",
        {},
        "That falls short, so these images may differ from those it was fitted on. ",
      ),
    sharedBar.length > 0 &&
      `${thousands(sharedBar.length)} of the classes had too few held-out images to promise that ` +
        `singly (${sharedBar.slice(0, 6).join(", ")}${sharedBar.length > 6 ? ", …" : ""}). `,
    "A person should look wherever the set is not just the answer, " +
      "no reason is seen, or the image is unfamiliar. ",
    el("b", {}, `That makes ${thousands(reviewed)} of ${counted(figures.images, "image")}.`),
    rest !== null &&
      ` The model is right on ${tenths(rest)} of the rest (95% interval ` +
        `${sets.accuracy_unreviewed_interval.map(percent).join(" to ")}).`,
  ];
}

export function handoverView() {
  const { handover } = figures;
  const handed = allImages.filter((image) => image in data.handedOver);
  const caption = (image) => [el("span", {}, data.handedOver[image]), labelCaption(image)];
  const held = heldHere(handed.length, handover.reviewed);
  return [
    heading("Hand-over", handoverInWords(handover)),
    handover.curve && section("What handing over more would buy", null, trade(handover)),
    coverageSection(handover),
    handover.reviewed > 0 && section("For a person", held, tiles("handed", handed, 12, caption)),
  ];
}
