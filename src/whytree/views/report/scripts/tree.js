// The classes as a tree, each with its first signs and its accuracy, and one group of them.

import { trainingCrops } from "./boxes.js";
import { allNodes, classesAt, figures, host, model, seenRate } from "./data.js";
import { button, counted, el, fill, joined, shareText, sum } from "./dom.js";
import { classLink, conceptLink, groupLink } from "./links.js";
import { place } from "./memory.js";
import { pathTo } from "./model.js";
import { portrait } from "./tiles.js";
import { actions, countedAmong, heading, meter } from "./widgets.js";

const ROWS_AT_FIRST = 40;
const SIGNS_PER_ROW = 3;

/** Whole levels of the tree, from a node down, for as long as their rows fit. */
function openAtFirst(level, room = ROWS_AT_FIRST) {
  const branches = level.flatMap((node) => model.nodes[node].branches);
  if (level.length === 0 || (branches.length > room && room < ROWS_AT_FIRST)) return [];
  const below = branches.map(({ node }) => node).filter((node) => node !== null);
  return [...level, ...openAtFirst(below, room - branches.length)];
}

function firstSigns(signs, classes) {
  const sign = (concept) => {
    const rate = model.seenPercent && el("small", shareText(seenRate(concept, classes)));
    return el("span", trainingCrops(concept, 1), conceptLink(concept), rate);
  };
  if (`${classes}` === `${model.normal}`)
    return el("span.looks-for", "The answer when no sign is seen");
  return el("span.looks-for", signs.slice(0, SIGNS_PER_ROW).map(sign));
}

/** Groups and classes are measured alike, so the top row is the model's accuracy. */
function classesMeter(classes) {
  if (!figures) return null;
  const total = (counts) => sum(classes.map((label) => counts[label]));
  const { right, labelled, answered } = figures.perClass;
  if (figures.labelled > 0) return meter(total(right), total(labelled), "were recognised");
  return el("span.meter", el("small", counted(total(answered), "image")));
}

function treeRow(classes, title, signs) {
  const text = el("span.text", el("span.title", title), firstSigns(signs, classes));
  return el("div.row", portrait(classes), text, classesMeter(classes));
}

export const leafItem = (label) =>
  el("li.leaf", treeRow([label], classLink(label), model.signs[label]));

export function groupRow(node, title) {
  const { name, signs } = model.nodes[node];
  return treeRow(classesAt(node), [title, " ", host.groupActions(name)], signs);
}

function nodeItem(node, open) {
  const { name, branches } = model.nodes[node];
  const list = el("ul");
  const fold = () => {
    if (!open.delete(node)) open.add(node);
    place.open = [...open];
    draw();
  };
  const toggle = button(`node-${node}`, el("span", name), fold, { class: "fold" });
  const item = ({ classes, node: below }) =>
    below === null ? leafItem(classes[0]) : nodeItem(below, open);
  function draw() {
    toggle.ariaExpanded = open.has(node);
    fill(list, open.has(node) && branches.map(item));
  }
  draw();
  return el("li.group", groupRow(node, toggle), list);
}

function treePanel(top = 0) {
  const tree = el("ul.tree", nodeItem(top, new Set(place.open ?? openAtFirst([top]))));
  const opening = (nodes) => () => fill(tree, nodeItem(top, new Set((place.open = nodes))));
  const controls = model.nodes[top].branches.some(({ node }) => node !== null) && [
    button("open-all", "Open all", opening(allNodes)),
    button("close-all", "Close all", opening([top])),
  ];
  const measure = figures?.labelled > 0 ? `Recognised${countedAmong()}` : "Images given it";
  const head = el("div.tree-head", actions(controls), figures && el("span.caption", measure));
  return el("div.tree-panel", head, tree);
}

export function treeView() {
  const which = model.seenPercent
    ? "seen most often in its training pictures"
    : "that it weighs most";
  const signs = model.concepts.length > 0 && `Under each are the signs ${which}. `;
  return [
    heading("Classes", signs, "Open one for its entry, or to compare it with another."),
    treePanel(),
  ];
}

export function groupView(node) {
  const above = pathTo(node).map((step) => groupLink(step.node));
  return [
    el("p.caption", "Group"),
    heading(model.nodes[node].name, node > 0 ? ["Within ", joined(above, " › ")] : "All classes."),
    treePanel(node),
  ];
}
