// Reasons from an image's scores. It mirrors `whytree.model.explaining`, and tests compare.

import { data, model, paths } from "./data.js";
import { descending, highest, range, sum } from "./dom.js";
import { pathTo, weightsOf } from "./model.js";

const isPhrase = (concept) => model.bases[concept] === "phrase";

/** More likely present than absent, and more likely than any other answer to its question. */
function isSeen(concept, probability, scoreOf) {
  const beats = (rival) =>
    scoreOf[rival] > probability ||
    (scoreOf[rival] === probability && model.concepts[rival] > model.concepts[concept]);
  return probability > data.seenAbove && !model.rivals[concept].some(beats);
}

/** A gated score is one half plus the log-odds. That of a concept not seen is zero, and no more. */
function chanceOf(score) {
  if (!model.gated) return score;
  return score && 1 / (1 + Math.exp(data.seenAbove - score));
}

/** A branch's concepts in an image that `classify` has scored. Only `cited` ones are reasons. */
export function reasonsOf({ nodes, scoreOf }, node, branch) {
  return weightsOf(node, branch).map(({ concept, row, weight }) => {
    const score = nodes[node].scores[row];
    const seen = isPhrase(concept) ? null : chanceOf(score);
    const present = seen === null || model.gated ? score > 0 : isSeen(concept, score, scoreOf);
    const contribution = score * weight;
    return {
      concept,
      weight,
      contribution,
      seen,
      present,
      cited: present && weight > 0 && contribution > 0,
    };
  });
}

const reasonsAlong = (answer, path) => path.flatMap((s) => reasonsOf(answer, s.node, s.branch));

/** Each concept once, with its contributions added up, and as it is where it counts most. */
export function byConcept(reasons) {
  const groups = Map.groupBy(reasons, ({ concept }) => concept).values();
  const totals = [...groups].map((group) => ({
    ...descending(group, ({ contribution }) => Math.abs(contribution))[0],
    contribution: sum(group.map(({ contribution }) => contribution)),
  }));
  return descending(totals, ({ contribution }) => contribution);
}

/** The cited concepts that contribute most along the path. */
export function mainReasons(answer) {
  const reasons = reasonsAlong(answer, answer.steps);
  const cited = new Map(reasons.filter((one) => one.cited).map((one) => [one.concept, one]));
  return byConcept(reasons)
    .filter(({ concept, contribution }) => cited.has(concept) && contribution > 0)
    .slice(0, data.mainReasons)
    .map(({ concept, contribution }) => ({ ...cited.get(concept), contribution }));
}

/** Whether the answer is `explained`, and for each step whether it `cites` and is `decidedBy`. */
export function deciders(answer) {
  const cites = answer.steps.map((step) => reasonsAlong(answer, [step]).some((one) => one.cited));
  const hasReason = cites.includes(true);
  const steps = answer.steps.map(({ node, branch, reasonsFavour }, depth) => {
    const byLook = model.nodes[node].hasUnexplained && (reasonsFavour !== branch || !hasReason);
    const decidedBy = byLook ? "look" : cites.includes(true, depth) ? "reasons" : "bias";
    return { node, branch, decidedBy, cites: cites[depth] };
  });
  return { hasReason, explained: hasReason && answer.reasonsAgree, steps };
}

/**
 * Where a step takes a branch with a lower score: how the answer still beats the best class down
 * the favoured branch. `margin` is the later `reasons`, plus `rest`, less `behind`.
 */
export function overruling(answer, { node, branch, branchScores }) {
  const { label, classScores } = answer;
  const favoured = branchScores.indexOf(highest(branchScores));
  const behind = branchScores[favoured] - branchScores[branch];
  if (behind === 0) return null;
  const [rival] = descending(model.nodes[node].branches[favoured].classes, (c) => classScores[c]);
  const later = (c) => reasonsAlong(answer, paths[c].slice(pathTo(node).length + 1));
  const against = later(rival).map((one) => ({ ...one, contribution: -one.contribution }));
  // A routed step is normalised within its node, so its later reasons do not add up across nodes.
  const reasons = model.routed ? [] : byConcept([...later(label), ...against]);
  const margin = classScores[label] - classScores[rival];
  const rest = margin + behind - sum(reasons.map(({ contribution }) => contribution));
  return { favoured, rival, behind, margin, rest, reasons };
}

/** A step's other branches, the most probable first. */
export function rivalsAt({ probabilities, branch }) {
  const others = range(probabilities.length).filter((other) => other !== branch);
  return descending(others, (other) => probabilities[other]);
}
