// One image: its picture and answer, with its path, what-if and heat maps.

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
  if (browsing.length === 1 || !browsing.includes(image)) browsing = allImages;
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
  const remark = "The outlined parts of the image are those that each main reason depends on.";
  return section(
    "Where it looked",
    remark,
    el("div.heat-maps", {}, data.heatMaps[image].map(figure)),
  );
}

function subjectPanel(image, verdict) {
  const name = images.names[image];
  const photo = pictures && el("div.photo", {}, picture(image, name));
  return el("div.subject", {}, neighbours(image), photo, verdict, el("p.file", {}, name));
}

function routePanel(image, steps, hasConcepts) {
  const guide = hasConcepts
    ? "Solid bars count for a branch, striped ones against. Select a reason to act on it."
    : "This model has no concepts, so each step is unexplained.";
  const origin = el("div.origin", {}, el("h2", {}, "Why"), el("p.remark", {}, guide));
  return el("div.route", {}, el("section", {}, origin, steps), heatMapSection(image));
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
  return el(
    "div.explanation",
    {},
    subjectPanel(image, verdict),
    routePanel(image, steps, hasConcepts),
    hasConcepts && el("div.what-if", {}, section("What if…", null, switches, conceptPicker(view))),
    outcome,
  );
}
