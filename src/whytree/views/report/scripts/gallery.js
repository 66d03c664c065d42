// All the images in the page, with filters.

import { allImages, classesOf, data, figures, images, model } from "./data.js";
import { counted, descending, el, fill, thousands } from "./dom.js";
import { place } from "./memory.js";
import { isRefuted, tiles } from "./tiles.js";
import { chooser, chosen, heading, sampleNote } from "./widgets.js";

export const hasPlaces = (image) =>
  Object.values(data.locations?.[image]?.boxes ?? {}).some((boxes) => boxes.length > 0);

/** The filters that pick out some of the images, but not all. */
function selections() {
  const filters = Object.entries({
    "Right answers": (image) => images[image].labels.length > 0 && !images[image].wrong,
    Mistakes: (image) => images[image].wrong,
    "Not explained": (image) => !images[image].explained,
    "With a reason that is not there": isRefuted,
    "Unlike the training images": (image) => images[image].unfamiliar,
    "For a person": (image) => images[image].handedOver,
    "Trained on": (image) => images[image].trainedOn === "image",
    "Trained on their group": (image) => images[image].trainedOn === "group",
    "New to the model": (image) => !images[image].trainedOn,
    "With places": hasPlaces,
  });
  const useful = filters.filter(([, keep]) => allImages.some(keep) && !allImages.every(keep));
  return { "All images": () => true, ...Object.fromEntries(useful) };
}

function orders() {
  // Each image's place within its class, so that a first page can show every class.
  const seen = model.classes.map(() => 0);
  const placeInClass = allImages.map((image) => seen[classesOf(image)[0]]++);
  return {
    "A mix of classes": (image) => -placeInClass[image],
    "Least sure first": (image) => -images[image].confidence,
    "Most sure first": (image) => images[image].confidence,
  };
}

export function galleryView(filter) {
  place.choices ??= { Show: filter };
  const [count, results] = [el("p.remark", { role: "status" }), el("div")];
  const [filters, rankings, classes] = [selections(), orders(), ["Any class", ...model.classes]];
  const pick = (title, table) => Object.values(table)[chosen(title, Object.keys(table))];
  function draw() {
    const label = chosen("Class", classes) - 1;
    const hasClass = (i) =>
      label < 0 || [...images[i].labels, ...images[i].answers].includes(label);
    const kept = allImages.filter(pick("Show", filters)).filter(hasClass);
    fill(count, counted(kept.length, "image"));
    fill(results, tiles("images", descending(kept, pick("Order", rankings)), 40));
  }
  draw();
  const sampled = `The data has ${thousands(figures.images)}.`;
  return [
    heading(
      "Images",
      "Each with the model’s answer. Open one to see why. ",
      figures.trainedOn === figures.images && "The model was trained on all of them. ",
      allImages.length < figures.images && sampled + sampleNote(allImages.length, figures.images),
    ),
    el(
      "div.filters",
      chooser("Show", Object.keys(filters), draw),
      chooser("Class", classes, draw),
      chooser("Order", Object.keys(rankings), draw),
      count,
    ),
    results,
  ];
}
