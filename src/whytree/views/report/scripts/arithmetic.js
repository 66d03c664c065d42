// The arithmetic of an answer: its steps, and every term of its lead over any other class.

import { model } from "./data.js";
import {
  button,
  chance,
  counted,
  descending,
  el,
  fill,
  highest,
  range,
  signed,
  sum,
} from "./dom.js";
import { leadOver, rivalsOf, stepsTo } from "./explaining.js";
import { conceptLink } from "./links.js";
import { branchName } from "./model.js";
import { menu } from "./widgets.js";

const TERMS_SHOWN = 10;
const STEP_NOTES = {
  look: "Decided by overall look. ",
  bias: "Nothing is seen for it: it is what the other branches leave. ",
};

/** One term. Its bar goes right if it counts for the first class, and left if for the second. */
function termRow([kind, words, amount], largest) {
  const length = { "--share": Math.abs(amount) / largest };
  const side = (sign) => el("td", sign * amount > 0 && el("span.bar", length));
  const cells = [el("th", { scope: "row" }, words), side(-1), side(1), el("td", signed(amount))];
  return el(`tr.${kind}`, cells);
}

/** In the papers' methods, what a picture lacks counts too, and is worded so. */
function conceptTerm({ concept, present, seen, contribution }, { marks }, assumed) {
  const supposed = assumed.has(concept) && el("mark", "supposed");
  const refuted = present && marks[concept] === false && el("span.wrong", "✕ not there");
  const lack = !present && el("i", seen === null ? "lack of " : "not seen: ");
  return ["term", [lack, conceptLink(concept), " ", supposed || refuted], contribution];
}

function ledger(answer, [label, other], subject, assumed, most = TERMS_SHOWN) {
  const { reasons, look, start, later, lead } = leadOver(answer, label, other);
  const least = descending(reasons, (one) => Math.abs(one.contribution)).slice(most);
  const showAll = () => {
    const whole = ledger(answer, [label, other], subject, assumed, Infinity);
    table.replaceWith(whole);
    whole.focus();
  };
  const more = button("terms", `${counted(least.length, "smaller term")}…`, showAll);
  const terms = [
    ...reasons
      .filter((one) => !least.includes(one))
      .map((one) => conceptTerm(one, subject, assumed)),
    ["rest", more, sum(least.map(({ contribution }) => contribution))],
    ["look", "The overall look", look],
    ["start", "Head start, before anything is seen", start],
    ["later", "The later steps", model.routed ? later : 0],
  ].filter(([, , amount]) => amount !== 0);
  const rows = [...terms, ["total", "Lead", lead]];
  const largest = highest([1e-9, ...rows.map(([, , amount]) => Math.abs(amount))]);
  const [ours, theirs] = [label, other].map((c) => model.classes[c]);
  const sides = model.multilabel ? ["Against", `For ${ours}`] : [`For ${theirs}`, `For ${ours}`];
  const titles = sides.map((side) => el("th", { scope: "col" }, side));
  const head = el("thead", el("tr", el("td"), titles, el("td")));
  const body = rows.map((row) => termRow(row, largest));
  const table = el("table.ledger", { tabindex: -1 }, head, el("tbody", body));
  return table;
}

/** `compare(class)` is given the best class down a step's runner-up. */
function stepList(answer, compare) {
  const item = ({ node, branch, probabilities, runnerUp, decidedBy }) => {
    const name = (one) => el("span", branchName({ node, branch: one }));
    const named = (one) => [name(one), " ", chance(probabilities[one])];
    const { classes } = model.nodes[node].branches[runnerUp];
    const [rival] = descending(classes, (c) => answer.classScores[c]);
    const isClose = probabilities[runnerUp] >= model.closeCall * probabilities[branch];
    return el(
      "li",
      el("b", named(branch)),
      button(`step ${node}`, ["not ", named(runnerUp)], () => compare(rival)),
      el("small", STEP_NOTES[decidedBy], isClose && "A close call."),
    );
  };
  return el("ol.path", stepsTo(answer, answer.answers[0]).map(item));
}

/** One answer is set against another class, and each of several labels against its absence. */
export function arithmetic(answer, subject, assumed = new Map()) {
  const [[label], labels] = [answer.answers, range(model.classes.length - 1)];
  const others = model.multilabel
    ? descending(labels, (c) => answer.classScores[c])
    : rivalsOf(answer);
  const names = others.map((other) => model.classes[other]);
  const how = model.multilabel ? "The sum for" : "rather than";
  const [choice, table] = [menu(how, names, 0, (at) => draw(others[at])), el("div")];
  function draw(other) {
    choice.selectedIndex = others.indexOf(other);
    const pair = model.multilabel ? [other, model.normal] : [label, other];
    fill(table, ledger(answer, pair, subject, assumed));
  }
  const isDisputed = (c) => subject.labels.includes(c) !== answer.answers.includes(c);
  draw((subject.labels.length > 0 ? others.find(isDisputed) : null) ?? others[0]);
  const title = [!model.multilabel && [el("b", model.classes[label]), " "], how, " "];
  return [
    model.nodes.length > 1 && stepList(answer, draw),
    el("label", title, choice),
    table,
    el("p.remark", "The terms add up to the lead. Each point of it multiplies the odds by 2.7."),
  ];
}
