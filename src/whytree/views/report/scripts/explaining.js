// Reasons from an image's scores. It mirrors `whytree.model.explaining`, and tests compare.

import { model, paths } from "./data.js";
import { descending, highest, range, sum } from "./dom.js";
import { best, forkOf, softmax, weightsOf } from "./model.js";

const isPhrase = (concept) => model.bases[concept] === "phrase";

/** More likely present than absent, and more likely than any other answer to its question. */
function isSeen(concept, probability, scoreOf) {
  const beats = (rival) =>
    scoreOf[rival] > probability ||
    (scoreOf[rival] === probability && model.concepts[rival] > model.concepts[concept]);
  return probability > model.seenAbove && !model.rivals[concept].some(beats);
}

/** A gated score is one half plus the log-odds. That of a concept not seen is zero, and no more. */
function chanceOf(score) {
  if (!model.gated) return score;
  return score && 1 / (1 + Math.exp(model.seenAbove - score));
}

/** A branch's concepts in an image that `classify` has scored. Only `cited` ones are reasons. */
function reasonsOf({ nodes, scoreOf }, node, branch) {
  return weightsOf(node, branch).map(({ concept, row, weight }) => {
    const score = nodes[node].scores[row];
    const seen = isPhrase(concept) ? null : chanceOf(score);
    const present = seen === null || model.gated ? score > 0 : isSeen(concept, score, scoreOf);
    const contribution = score * weight;
    const cited = present && weight > 0 && contribution > 0;
    return { concept, weight, contribution, seen, present, cited };
  });
}

export const reasonsAlong = (answer, path) =>
  path.flatMap(({ node, branch }) => reasonsOf(answer, node, branch));

/** Each concept once, with its contributions added up, and as it is where it counts most. */
function byConcept(reasons) {
  const groups = Map.groupBy(reasons, ({ concept }) => concept).values();
  const totals = [...groups].map((group) => ({
    ...descending(group, ({ contribution }) => Math.abs(contribution))[0],
    contribution: sum(group.map(({ contribution }) => contribution)),
  }));
  return descending(totals, ({ contribution }) => contribution);
}

/** The concepts that are there and speak for a class, those that contribute most first. */
export function reasonsFor(answer, label) {
  const reasons = reasonsAlong(answer, paths[label]);
  const cited = new Map(reasons.filter((one) => one.cited).map((one) => [one.concept, one]));
  return byConcept(reasons)
    .filter(({ concept, contribution }) => cited.has(concept) && contribution > 0)
    .map(({ concept, contribution }) => ({ ...cited.get(concept), contribution }));
}

const cites = (answer, path) => reasonsAlong(answer, path).some(({ cited }) => cited);
export const areSame = (ours, theirs) => `${ours.toSorted()}` === `${theirs.toSorted()}`;

/** The classes other than the answers, the likeliest first. */
export function rivalsOf({ answers, classScores }) {
  const others = range(classScores.length).filter((label) => !answers.includes(label));
  return descending(others, (label) => classScores[label]);
}

/** The answers that have no reason. That of the normal class is that nothing else has one. */
export const withoutReason = (answer) =>
  answer.answers.filter((label) =>
    label === model.normal
      ? paths.some((path) => cites(answer, path))
      : !cites(answer, paths[label]),
  );

export const isExplained = (answer) =>
  withoutReason(answer).length === 0 && areSame(answer.answers, answer.alone);

/** The steps to one answer: each branch's probability, the runner-up, and what decided. */
export function stepsTo(answer, label) {
  const lacksReason = label !== model.normal && !cites(answer, paths[label]);
  return paths[label].map(({ node, branch }, depth) => {
    const { branches, hasUnexplained } = model.nodes[node];
    const under = (scores) => branches.map(({ classes }) => classes.map((c) => scores[c]));
    // In a summed model, a branch's probability is its classes' share of the node's.
    const pooled = (own) => highest(own) - Math.log(highest(softmax(own)));
    const probabilities = softmax(
      model.routed ? answer.nodes[node].branchScores : under(answer.classScores).map(pooled),
    );
    const runnerUp = best(probabilities.with(branch, -1));
    const byLook = best(under(answer.reasonsScores).map(highest)) !== branch || lacksReason;
    const hasReason = cites(answer, paths[label].slice(depth));
    const decidedBy = hasUnexplained && byLook ? "look" : hasReason ? "reasons" : "bias";
    return { node, branch, probabilities, runnerUp, decidedBy };
  });
}

/** One class against another. The `lead` is the `reasons`, `look`, `start` and `later` added up. */
export function leadOver(answer, label, other) {
  const depth = paths[label].indexOf(forkOf(label, other));
  // A routed step is normalised within its node, so only the parting itself adds up.
  const end = model.routed ? depth + 1 : undefined;
  const [ours, theirs] = [label, other].map((c) => paths[c].slice(depth, end));
  const edge = (term) => sum(ours.map(term)) - sum(theirs.map(term));
  const against = (one) => ({ ...one, contribution: -one.contribution });
  const both = [...reasonsAlong(answer, ours), ...reasonsAlong(answer, theirs).map(against)];
  const reasons = byConcept(both).filter(({ contribution }) => contribution !== 0);
  const look = edge(({ node, branch }) => answer.nodes[node].unexplained[branch]);
  const bias = edge(({ node, branch }) => model.nodes[node].bias[branch]);
  const start = bias + model.classBias[label] - model.classBias[other];
  const lead = answer.classScores[label] - answer.classScores[other];
  const later = lead - look - start - sum(reasons.map(({ contribution }) => contribution));
  return { reasons, look, start, later, lead };
}
