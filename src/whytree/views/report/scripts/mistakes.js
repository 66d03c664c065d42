// Mistakes: the confident ones, then all of them by the step at which they went wrong.

const mistakes = descending(allImages.filter(isWrong), (image) => images.confidence[image]);

function suspectLabels() {
  if (figures.sureMistakes === 0) return null;
  const sure = mistakes.filter((image) => images.confidence[image] >= figures.sure);
  const remark =
    `The model is at least ${percent(figures.sure)} sure of another class for ` +
    `${counted(figures.sureMistakes, "image")}. Sometimes it is the label that is mistaken.`;
  return section(
    "Possibly wrong labels",
    remark + heldHere(sure.length, figures.sureMistakes),
    tiles(sure, 12),
  );
}

function mistakesAt(node, held) {
  const { name, images: reached, mistakes: count, mixUps } = figures.perNode[node];
  const mixUp = ({ label, answer, times }) =>
    el("li", {}, classLink(label), " taken for ", classLink(answer), times > 1 && ` ×${times}`);
  const share = `${thousands(count)} of ${counted(reached, "image")} went wrong here.`;
  return el(
    "article.entry",
    {},
    el(
      "header",
      {},
      el("h3", {}, node === 0 ? "At the first step" : `Within ${name}`),
      el("p.remark", {}, share, heldHere(held.length, count)),
      el("ul.mix-ups", {}, mixUps.map(mixUp)),
    ),
    el("div", {}, tiles(held, pictures ? 10 : 6)),
  );
}

function mistakesView() {
  const labelled = counted(figures.labelled, "labelled image");
  if (figures.mistakes === 0)
    return heading("No mistakes", `Every answer matches, on ${labelled}.`);
  const held = allNodes.map(() => []);
  for (const image of mistakes) {
    held[parting(images.labels[image], images.predicted[image]).node].push(image);
  }
  const countAt = (node) => figures.perNode[node].mistakes;
  const nodes = descending(allNodes.filter(countAt), countAt);
  const groups = paged(el("div"), nodes, (node) => mistakesAt(node, held[node]), 8);
  return [
    heading(
      "Mistakes",
      `The answer differs from the label for ${thousands(figures.mistakes)} of ${labelled}.`,
    ),
    suspectLabels(),
    section("Where they went wrong", "The step with the most mistakes comes first.", groups),
  ];
}
