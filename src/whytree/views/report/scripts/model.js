// The model's arithmetic from scaled scores onward. It mirrors `whytree.model`, and tests compare.

import { classesAt, model, paths } from "./data.js";
import { descending, highest, range, sum } from "./dom.js";

export function branchName({ node, branch }) {
  const { classes, node: below } = model.nodes[node].branches[branch];
  return below === null ? model.classes[classes[0]] : model.nodes[below].name;
}

/** A branch's concepts with a non-zero weight; `row` is a concept's place in the node. */
export function weightsOf(node, branch) {
  const { concepts, weights } = model.nodes[node];
  return concepts
    .map((concept, row) => ({ concept, row, weight: weights[branch * concepts.length + row] }))
    .filter(({ weight }) => weight !== 0);
}

/** The steps from the root down to a node. */
export function pathTo(node) {
  const path = paths[classesAt(node)[0]];
  const depth = path.findIndex((step) => step.node === node);
  return path.slice(0, depth);
}

/** The step of `label`'s path at which the path to `other` leaves it. */
export function forkOf(label, other) {
  return paths[label].find((step, depth) => step.branch !== paths[other][depth].branch);
}

function logSoftmax(scores) {
  const top = highest(scores);
  const total = Math.log(sum(scores.map((score) => Math.exp(score - top))));
  return scores.map((score) => score - top - total);
}

export const softmax = (scores) => logSoftmax(scores).map(Math.exp);
export const best = (scores) => scores.indexOf(highest(scores));

/** From an image's row of `score_table`. `assumed` maps a concept to true or false. */
function scoredNodes(row, assumed) {
  let start = 0;
  const take = (count) => row.slice(start, (start += count));
  return model.nodes.map((node) => {
    const scores = take(node.concepts.length).map((score, i) => {
      const isPresent = assumed.get(node.concepts[i]);
      if (isPresent === undefined) return score;
      return isPresent ? Math.max(score, node.present[i]) : Math.min(score, node.absent[i]);
    });
    const unexplained = node.hasUnexplained ? take(node.branches.length) : node.bias.map(() => 0);
    const branchScores = node.branches.map((_, branch) =>
      scores.reduce(
        (total, score, i) => total + score * node.weights[branch * scores.length + i],
        node.bias[branch] + unexplained[branch],
      ),
    );
    return { scores, unexplained, branchScores };
  });
}

/** What each branch adds to its classes. A beam shuts all but a node's best branches. */
function branchGains(branchScores, beam) {
  if (!model.routed) return branchScores;
  const ranked = descending(range(branchScores.length), (branch) => branchScores[branch]);
  const open = new Set(ranked.slice(0, beam));
  return logSoftmax(branchScores).map((gain, branch) => (open.has(branch) ? gain : -Infinity));
}

/** Each of several labels has its own probability, and what they leave goes to having none. */
function probabilitiesOf(classScores) {
  if (!model.multilabel) return softmax(classScores);
  const own = classScores.slice(0, -1).map((score) => 1 / (1 + Math.exp(-score)));
  return [...own, own.reduce((none, chance) => none * (1 - chance), 1)];
}

/** The best class, or all the labels that are more likely than not, the likeliest first. */
function answersOf(classScores) {
  if (!model.multilabel) return [best(classScores)];
  const found = range(classScores.length - 1).filter((label) => classScores[label] > 0);
  return found.length > 0 ? descending(found, (label) => classScores[label]) : [model.normal];
}

/** To assume one answer to a question is to assume that its other answers do not hold. */
function withRivalsAbsent(assumed) {
  const rivals = [...assumed].flatMap(([concept, is]) => (is ? model.rivals[concept] : []));
  return new Map([...rivals.map((rival) => [rival, false]), ...assumed]);
}

/** An image's `answers`, those that its reasons `alone` would give, and the scores behind both. */
export function classify(row, assumed = new Map()) {
  const nodes = scoredNodes(row, withRivalsAbsent(assumed));
  const whole = nodes.map(({ branchScores }) => branchScores);
  const withoutLook = whole.map((own, node) => own.map((s, b) => s - nodes[node].unexplained[b]));
  const scoresOf = (branchScores, beam) => {
    const gains = branchScores.map((own) => branchGains(own, beam ?? Infinity));
    return paths.map(
      (path, c) => model.classBias[c] + sum(path.map((s) => gains[s.node][s.branch])),
    );
  };
  // Each concept's score at the first node that reads it.
  const scoreOf = [];
  model.nodes.forEach(({ concepts }, node) =>
    concepts.forEach((concept, i) => (scoreOf[concept] ??= nodes[node].scores[i])),
  );
  const decoded = scoresOf(whole, model.beam);
  return {
    answers: answersOf(decoded),
    alone: answersOf(scoresOf(withoutLook, model.beam)),
    probabilities: probabilitiesOf(decoded),
    classScores: scoresOf(whole),
    reasonsScores: scoresOf(withoutLook),
    nodes,
    scoreOf,
  };
}
