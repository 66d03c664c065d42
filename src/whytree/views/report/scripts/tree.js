// The overview: a few examples, and the tree with its concepts and accuracies.

const ROWS_AT_FIRST = 40;
const CONCEPTS_PER_BRANCH = 3;

const allNodes = range(model.nodes.length);

/** Whole levels of the tree, from the root down, for as long as their rows fit. */
function openAtFirst(level = [0], room = ROWS_AT_FIRST) {
  const branches = level.flatMap((node) => model.nodes[node].branches);
  if (level.length === 0 || (branches.length > room && level[0] !== 0)) return [];
  const below = branches.map(({ node }) => node).filter((node) => node !== null);
  return [...level, ...openAtFirst(below, room - branches.length)];
}

let openNodes = new Set(openAtFirst());

function weightedConcept({ concept, weight }, node) {
  return el("span", strikeMarks(concept, node), weight < 0 && "not ", conceptLink(concept));
}

function looksFor(node, branch) {
  const weights = descending(weightsOf(node, branch), ({ weight }) => weight);
  const shown = weights.slice(0, CONCEPTS_PER_BRANCH).map((entry) => weightedConcept(entry, node));
  if (weights.length > shown.length) shown.push(`${thousands(weights.length - shown.length)} more`);
  if (model.nodes[node].hasUnexplained) shown.push("unexplained");
  return el("span.looks-for", {}, shown.length > 0 ? between(shown, DOT) : "no concepts");
}

function accuracyMeter(right, total, meaning) {
  if (total === 0) return el("span.meter", {}, el("small", {}, "no images"));
  return el(
    "span.meter",
    { title: `${thousands(right)} of ${thousands(total)} ${meaning}` },
    el("span.track", {}, bar(right / total)),
    el("data", { value: right / total }, shareText(right / total)),
    el("small", {}, `of ${thousands(total)}`),
  );
}

function answerCount(classes) {
  const count = sum(classes.map((label) => figures.perClass.answered[label]));
  return el("span.meter", {}, el("small", {}, counted(count, "image")));
}

function nodeMeter(node) {
  const { images: reached, mistakes } = figures.perNode[node];
  if (figures.labelled === 0) return answerCount(classesAt(node));
  return accuracyMeter(reached - mistakes, reached, "images took the right branch here");
}

function classMeter(label) {
  const { right, labelled } = figures.perClass;
  if (figures.labelled === 0) return answerCount([label]);
  return accuracyMeter(right[label], labelled[label], "images of this class were answered rightly");
}

const classesAt = (node) => model.nodes[node].branches.flatMap(({ classes }) => classes);

function leafItem(label, concepts) {
  const text = el("span.text", {}, el("span.title", {}, classLink(label)), concepts);
  return el("li.leaf", {}, el("div.row", {}, portrait([label]), text, classMeter(label)));
}

function nodeItem(node, concepts) {
  const { name, branches } = model.nodes[node];
  const classes = classesAt(node);
  const list = el("ul");
  const size = el("small", {}, counted(classes.length, "class", "classes"));
  const toggle = button(`node-${node}`, [el("span", {}, name), " ", size], () => {
    if (!openNodes.delete(node)) openNodes.add(node);
    draw();
  });
  function draw() {
    toggle.ariaExpanded = openNodes.has(node);
    fill(list, openNodes.has(node) && branches.map((_, branch) => branchItem(node, branch)));
  }
  draw();
  const text = el("span.text", {}, el("span.title", {}, toggle), concepts);
  return el("li.group", {}, el("div.row", {}, portrait(classes), text, nodeMeter(node)), list);
}

function branchItem(node, branch) {
  const { classes, node: below } = model.nodes[node].branches[branch];
  const concepts = looksFor(node, branch);
  return below === null ? leafItem(classes[0], concepts) : nodeItem(below, concepts);
}

function treeSection() {
  const tree = el("ul.tree", {}, nodeItem(0));
  const opening = (nodes) => () => {
    openNodes = new Set(nodes);
    fill(tree, nodeItem(0));
  };
  const remark = [
    model.concepts.length > 0 && "Under each branch are the concepts that it weighs most. ",
    figures.labelled > 0 &&
      allNodes.length > 1 &&
      "A group is right when it sends one of its own images down the right branch.",
  ];
  const controls = [
    button("open-all", "Open all", opening(allNodes)),
    button("close-all", "Close all", opening([0])),
  ];
  const head = el(
    "div.tree-head",
    {},
    el("div.actions", {}, allNodes.length > 1 && controls),
    el("span.caption", {}, figures.labelled > 0 ? "How often right" : "Sent this way"),
  );
  return section("The tree", remark, el("div.tree-panel", {}, head, tree));
}

function exampleCard(image) {
  const { label, probabilities, steps } = classify(image);
  const reasons = steps.flatMap((step) => reasonsOf(step, step.branch));
  const main = descending(reasons, ({ contribution }) => contribution)
    .filter(({ contribution }) => contribution > 0)
    .map(worded);
  return el(
    "a.example",
    { href: `#image/${image}`, onclick: () => (browsing = allImages) },
    pictures && picture(image, images.names[image]),
    el(
      "span.text",
      {},
      el("span.title", {}, el("b", {}, model.classes[label]), " ", chance(probabilities[label])),
      el("span", {}, main.length > 0 ? [...new Set(main)].slice(0, 3).join(DOT) : "unexplained"),
      el("span.follow", {}, image in data.heatMaps ? "See why, and where →" : "See why →"),
    ),
  );
}

function overview() {
  const examples = el("div.examples", {}, data.examples.map(exampleCard));
  return [section("Start with an example", null, examples), treeSection()];
}
