// The tree, with each branch's concepts and accuracy, and one group of it.

import { trainingCrops } from "./boxes.js";
import { allNodes, classesAt, data, figures, host, model, paths } from "./data.js";
import { between, button, counted, DOT, el, fill, shareText, sum, thousands } from "./dom.js";
import { place } from "./memory.js";
import { pathTo, usualConcepts } from "./model.js";
import {
  classLink,
  conceptLink,
  groupLink,
  heading,
  meter,
  portrait,
  strikeMarks,
} from "./parts.js";

const ROWS_AT_FIRST = 40;
const CONCEPTS_PER_BRANCH = 3;
const CROPS_PER_PART = 2;

/** Whole levels of the tree, from a node down, for as long as their rows fit. */
function openAtFirst(level, room = ROWS_AT_FIRST) {
  const branches = level.flatMap((node) => model.nodes[node].branches);
  if (level.length === 0 || (branches.length > room && room < ROWS_AT_FIRST)) return [];
  const below = branches.map(({ node }) => node).filter((node) => node !== null);
  return [...level, ...openAtFirst(below, room - branches.length)];
}

export function weightedConcept({ concept, weight }, node) {
  const crops = el("span.crops", {}, trainingCrops(concept, CROPS_PER_PART));
  return el("span", strikeMarks(concept, node), weight < 0 && "not ", conceptLink(concept), crops);
}

function looksFor({ node, branch }) {
  const weights = usualConcepts({ node, branch }, model.nodes[node].branches[branch].classes);
  const shown = weights.slice(0, CONCEPTS_PER_BRANCH).map((entry) => weightedConcept(entry, node));
  if (weights.length > shown.length) shown.push(`${thousands(weights.length - shown.length)} more`);
  return el("span.looks-for", {}, shown.length > 0 ? between(shown, DOT) : "no concepts");
}

/** Groups and classes are measured alike, so the top row is the model's accuracy. */
function classesMeter(classes) {
  if (!figures) return null;
  const total = (counts) => sum(classes.map((label) => counts[label]));
  const { right, labelled, answered } = figures.perClass;
  if (figures.labelled > 0) return meter(total(right), total(labelled), "got the right class");
  return el("span.meter", {}, el("small", {}, counted(total(answered), "image")));
}

function stepRecord(node) {
  const { images: reached, mistakes: lost } = figures?.perNode[node] ?? {};
  if (!reached || allNodes.length === 1) return null;
  const share = (reached - lost) / reached;
  const figure = el("data", { value: share }, shareText(share));
  const whole = `Of ${counted(reached, "image")} rightly sent here, `;
  return el("span.step-record", {}, whole, figure, " take the right branch next");
}

function treeRow(classes, title, ...details) {
  const text = el("span.text", {}, el("span.title", {}, title), details);
  return el("div.row", {}, portrait(classes), text, classesMeter(classes));
}

export const leafItem = (label) =>
  el("li.leaf", {}, treeRow([label], classLink(label), looksFor(paths[label].at(-1))));

export function groupRow(node, title) {
  const classes = classesAt(node);
  const size = el("small", {}, counted(classes.length, "class", "classes"));
  const actions = host.groupActions(model.nodes[node].name);
  const concepts = node > 0 && looksFor(pathTo(node).at(-1));
  return treeRow(classes, [title, " ", size, actions], concepts, stepRecord(node));
}

function nodeItem(node, open) {
  const { name, branches } = model.nodes[node];
  const list = el("ul");
  const fold = () => {
    if (!open.delete(node)) open.add(node);
    place.open = [...open];
    draw();
  };
  const toggle = button(`node-${node}`, el("span", {}, name), fold, { class: "fold" });
  const item = ({ classes, node: below }) =>
    below === null ? leafItem(classes[0]) : nodeItem(below, open);
  function draw() {
    toggle.ariaExpanded = open.has(node);
    fill(list, open.has(node) && branches.map(item));
  }
  draw();
  return el("li.group", {}, groupRow(node, toggle), list);
}

function treePanel(top = 0) {
  const tree = el("ul.tree", {}, nodeItem(top, new Set(place.open ?? openAtFirst([top]))));
  const opening = (nodes) => () => fill(tree, nodeItem(top, new Set((place.open = nodes))));
  const controls = model.nodes[top].branches.some(({ node }) => node !== null) && [
    button("open-all", "Open all", opening(allNodes)),
    button("close-all", "Close all", opening([top])),
  ];
  const measure = figures?.labelled > 0 ? "Images given the right class" : "Images sent this way";
  const head = el(
    "div.tree-head",
    {},
    el("div.actions", {}, controls),
    figures && el("span.caption", {}, measure),
  );
  return el("div.tree-panel", {}, head, tree);
}

export function treeView() {
  const which = model.seenRates ? "most often seen in it" : "that it weighs most";
  const lead = [
    "An image takes one branch at each step.",
    model.concepts.length > 0 && ` Under each are the concepts ${which}.`,
    model.nodes[0].hasUnexplained && " The overall look chooses where they leave it open.",
    Object.keys(data.galleries).length > 0 && " A part’s crops are pieces of training pictures.",
  ];
  return [heading("The tree", lead), treePanel()];
}

export function groupView(node) {
  const above = pathTo(node).map((step) => groupLink(step.node));
  return [
    el("p.caption", {}, "Group"),
    heading(model.nodes[node].name, node > 0 ? ["Within ", between(above, " › ")] : "All classes."),
    treePanel(node),
  ];
}
