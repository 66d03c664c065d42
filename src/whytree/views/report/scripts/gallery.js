// All the images in the page, with filters, and a few examples to start from.

import { allImages, classOf, data, figures, host, images, isWrong, model } from "./data.js";
import { between, chance, counted, descending, DOT, el, fill, thousands } from "./dom.js";
import { memory } from "./memory.js";
import { chooser, chosen, heading, heldHere, picture, tiles } from "./parts.js";

const hasPlaces = (image) =>
  Object.values(data.locations?.[image]?.boxes ?? {}).some((boxes) => boxes.length > 0);

/** The filters that pick out some of the images, but not all. */
function selections() {
  const filters = Object.entries({
    "Right answers": (image) => images.labels[image] === images.predicted[image],
    Mistakes: isWrong,
    "Not explained": (image) => !images.explained[image],
    "Unlike the training images": (image) => images.unfamiliar[image],
    "For a person": (image) => image in data.handedOver,
    "Trained on": (image) => images.overlap[image] === 1,
    "Trained on their group": (image) => images.overlap[image] === 2,
    "New to the model": (image) => images.overlap[image] === 0,
    "With places": hasPlaces,
  });
  const useful = filters.filter(([, keep]) => allImages.some(keep) && !allImages.every(keep));
  return { "All images": () => true, ...Object.fromEntries(useful) };
}

function orders() {
  // Each image's place within its class, so that a first page can show every class.
  const seen = model.classes.map(() => 0);
  const placeInClass = allImages.map((image) => seen[classOf(image)]++);
  return {
    "A mix of classes": (image) => -placeInClass[image],
    "Least sure first": (image) => -images.confidence[image],
    "Most sure first": (image) => images.confidence[image],
  };
}

export function galleryView() {
  const [count, results] = [el("p.remark", { role: "status" }), el("div")];
  const [filters, rankings, classes] = [selections(), orders(), ["Any class", ...model.classes]];
  const pick = (title, table) => Object.values(table)[chosen(title, Object.keys(table))];
  function draw() {
    const label = chosen("Class", classes) - 1;
    const hasClass = (i) => label < 0 || [images.labels[i], images.predicted[i]].includes(label);
    const kept = allImages.filter(pick("Show", filters)).filter(hasClass);
    fill(count, counted(kept.length, "image"));
    fill(results, tiles("images", descending(kept, pick("Order", rankings)), 48));
  }
  draw();
  const sampled = `The data has ${thousands(figures.images)}.`;
  return [
    heading(
      "Images",
      "Each with the model’s answer. Open one to see why. ",
      figures.trainedOn === figures.images && "The model was trained on all of them. ",
      allImages.length < figures.images && sampled + heldHere(allImages.length, figures.images),
    ),
    el(
      "div.filters",
      {},
      chooser("Show", Object.keys(filters), draw),
      chooser("Class", classes, draw),
      chooser("Order", Object.keys(rankings), draw),
      count,
    ),
    results,
  ];
}

function exampleCard({ image, reasons }) {
  const answer = el("b", {}, model.classes[images.predicted[image]]);
  const byBasis = Map.groupBy(reasons, ({ seen }) => (seen === null ? "Resembles: " : "Seen: "));
  const lines = [...byBasis].map(([verb, own]) =>
    el(
      "span",
      {},
      verb,
      between(
        own.map(({ concept }) => el("span", {}, concept)),
        DOT,
      ),
    ),
  );
  return el(
    "a.example",
    { href: `#image/${image}`, onclick: () => (memory.browsing = null) },
    host.picture && picture(image, images.names[image]),
    el(
      "span.text",
      {},
      el("span.title", {}, answer, " ", chance(images.confidence[image])),
      lines,
      !images.explained[image] && el("i", {}, "Not explained by what is seen."),
      el("span.follow", {}, hasPlaces(image) ? "See why, and where →" : "See why →"),
    ),
  );
}

export const examples = () => el("div.examples", {}, data.examples.map(exampleCard));
