// One image: its answer, and its path as a flow with the runner-up beside each step.

const WIDEST_RIBBON = 30;

/** A step's other branches, the most probable first. */
function rivalsAt({ probabilities, branch }) {
  const others = range(probabilities.length).filter((other) => other !== branch);
  return descending(others, (other) => probabilities[other]);
}

const ribbonWidth = (probability) => Math.max(WIDEST_RIBBON * probability, 1.5);

/** Two ribbons, as wide as their probabilities: straight on, and across to the rival. */
function fork(taken, rival) {
  const ribbon = (kind, probability, d) =>
    el(`path.${kind}`, { d, "stroke-width": ribbonWidth(probability) });
  return el(
    "svg.fork",
    { viewBox: "0 0 100 100", preserveAspectRatio: "none", "aria-hidden": true },
    ribbon("rival", rival, "M0 -10V0C0 90 100 10 100 100V110"),
    ribbon("taken", taken, "M0 -10V110"),
  );
}

function stepNotes(step, wanted) {
  const { node, branch, probabilities, branchScores } = step;
  const [runnerUp] = rivalsAt(step);
  const favoured = branchScores.indexOf(highest(branchScores));
  const named = (other) => el("b", {}, branchName(node, other));
  return [
    wanted !== null &&
      el("p.note.wrong", {}, "✕ Went wrong here: the label needs ", named(wanted), "."),
    probabilities[runnerUp] >= data.closeCall * probabilities[branch] &&
      el("p.note", {}, "A close call."),
    branchScores[favoured] > branchScores[branch] &&
      el(
        "p.note",
        {},
        "These reasons alone favour ",
        named(favoured),
        "; the rest of the path decided.",
      ),
  ];
}

/** A menu that puts any other branch beside the one taken. */
function rivalChooser(step, rival, view) {
  const rivals = rivalsAt(step);
  if (rivals.length === 1) return null;
  const option = (other) =>
    el(
      "option",
      { value: other, selected: other === rival ? "" : null },
      `${branchName(step.node, other)} (${chanceText(step.probabilities[other])})`,
    );
  const onchange = ({ target }) =>
    view.update({ compared: new Map([...view.compared, [step.node, Number(target.value)]]) });
  const label = "Compare with another branch";
  const attributes = {
    onchange,
    title: label,
    "aria-label": label,
    "data-key": `rival-${step.node}`,
  };
  return el("span.compare", {}, el("select", attributes, rivals.map(option)));
}

function rivalShown(step, view) {
  const chosen = view.compared.get(step.node) ?? step.branch;
  return chosen === step.branch ? rivalsAt(step)[0] : chosen;
}

function stepItem(step, next, slip, view) {
  const rival = rivalShown(step, view);
  const wanted = slip?.node === step.node ? slip.branch : null;
  return el(
    "li.step",
    { "--onward": next && `${ribbonWidth(next.probabilities[next.branch])}px` },
    fork(step.probabilities[step.branch], step.probabilities[rival]),
    branchCard(step, step.branch, view, { notes: stepNotes(step, wanted) }),
    el("div.beside", {}, branchCard(step, rival, view, { menu: rivalChooser(step, rival, view) })),
  );
}

/** The longest bar on show, so that all of them share a scale. */
function largestContribution(steps, view) {
  const values = steps.flatMap((step) =>
    [step.branch, rivalShown(step, view)].flatMap((branch) => [
      step.unexplained[branch],
      ...reasonsOf(step, branch).map(({ contribution }) => contribution),
    ]),
  );
  return highest([...values.map(Math.abs), 1e-9]);
}

function flow(image, { label, steps }, view) {
  const truth = images.labels[image];
  const slip = truth >= 0 && truth !== label ? parting(truth, label) : null;
  const scaled = { ...view, largest: largestContribution(steps, view) };
  return steps.map((step, depth) => stepItem(step, steps[depth + 1], slip, scaled));
}

function verdictOn(image, { label, probabilities }) {
  const truth = images.labels[image];
  const wrong = [
    "✕ Labelled ",
    truth >= 0 && [classLink(truth), " ", chance(probabilities[truth])],
  ];
  return [
    el(
      "h1",
      { tabindex: -1 },
      el("span", {}, model.classes[label]),
      " ",
      chance(probabilities[label]),
    ),
    truth === label && el("p.right", {}, "✓ Matches its label"),
    truth >= 0 && truth !== label && el("p.wrong", {}, wrong),
    images.unfamiliar[image] === 1 &&
      el("p.note", {}, "This image is unlike the training images: doubt the answer."),
  ];
}

function neighbours(image) {
  if (!browsing.includes(image)) browsing = allImages;
  const place = browsing.indexOf(image);
  const link = (offset, rel, text) =>
    place + offset in browsing
      ? el("a", { href: `#image/${browsing[place + offset]}`, rel, "data-key": rel }, text)
      : el("span.spent", {}, text);
  return el(
    "nav.neighbours",
    { "aria-label": "Other images" },
    link(-1, "prev", "← Previous"),
    el("span", {}, `${thousands(place + 1)} of ${thousands(browsing.length)}`),
    link(1, "next", "Next →"),
  );
}

function heatMapSection(image) {
  if (!(image in data.heatMaps)) return null;
  const figure = ({ concept, picture: src }) =>
    el(
      "figure",
      {},
      el("img", { src, alt: `Where the score of ${model.concepts[concept]} comes from` }),
      el("figcaption", {}, conceptLink(concept)),
    );
  const remark = "The bright parts of the photo are those that each main reason depends on.";
  return section(
    "Where it looked",
    remark,
    el("div.heat-maps", {}, data.heatMaps[image].map(figure)),
  );
}

function imageView(image) {
  const before = classify(image);
  const [verdict, switches, steps] = [el("div.verdict"), el("ul.switches"), el("ol.flow")];
  const outcome = el("div.outcome", { role: "status" });
  const view = {
    assumed: new Map(),
    tried: pivotalConcepts(image, before),
    compared: new Map(),
    unfolded: new Set(),
    selected: null,
    update(changes) {
      Object.assign(view, changes);
      keepingFocus(draw, () => outcome.querySelector("button") ?? verdict.querySelector("h1"));
    },
  };
  function draw() {
    const now = classify(image, view.assumed);
    fill(verdict, verdictOn(image, now));
    fill(switches, whatIfSwitches(view));
    fill(outcome, whatIfOutcome(view, now, before));
    fill(steps, flow(image, now, view));
  }
  draw();
  const hasConcepts = model.concepts.length > 0;
  const guide =
    "Solid bars count for a branch, striped ones against. Select a reason to act on it.";
  return el(
    "div.explanation",
    {},
    el(
      "div.subject",
      {},
      neighbours(image),
      pictures && el("div.photo", {}, picture(image, images.names[image])),
      verdict,
      el("p.file", {}, images.names[image]),
    ),
    el(
      "div.route",
      {},
      el(
        "section",
        {},
        el("div.origin", {}, el("h2", {}, "Why"), hasConcepts && el("p.remark", {}, guide)),
        steps,
      ),
      heatMapSection(image),
    ),
    hasConcepts && el("div.what-if", {}, section("What if…", null, switches, conceptPicker(view))),
    outcome,
  );
}
