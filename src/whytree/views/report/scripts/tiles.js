// Small pictures: of a class, of a concept, and in grids that lead to their answers.

import { crop, outlines, trainingCrops } from "./boxes.js";
import { classesOf, classNames, data, figures, host, images, model } from "./data.js";
import { chance, descending, el, evenly } from "./dom.js";
import { memory } from "./memory.js";
import { actions, paged, skippable } from "./widgets.js";

const SKIPPABLE_FROM = 8;

/** Wide pictures say so, as a grid of them needs fewer columns. */
function picture(image, alt = "") {
  const onload = ({ target }) => {
    const aspect = target.naturalWidth / target.naturalHeight;
    target.className = aspect > 4 ? "strip" : aspect > 1.7 ? "wide" : "";
  };
  return el("img", { loading: "lazy", src: host.picture(image, false), alt, onload });
}

/** A picture for one class, or a mosaic of four for a group. Nothing without pictures. */
export function portrait(classes) {
  if (!host.picture || !images) return null;
  const found = classes.flatMap((label) => data.typical[label].slice(0, 1));
  const pictures = evenly(found, 4).map((image) => picture(image));
  return el("span.portrait", { "data-count": pictures.length }, pictures);
}

const boxesIn = (image, concept) => data.locations?.[image]?.boxes[concept] ?? [];

/** Small pictures that lead to their images, each cut down to the concept's place if it has one. */
export function thumbnails(list, concept) {
  const thumbnail = (image) => {
    const [box] = boxesIn(image, concept);
    const view = box
      ? crop(host.picture(image, true), data.locations[image].size, box)
      : picture(image);
    const link = { href: `#image/${image}`, "aria-label": images[image].name, tabindex: -1 };
    return el("a", link, view);
  };
  return host.picture ? list.map(thumbnail) : [];
}

/** What a concept looks like: its training crops, or else the images that show it most clearly. */
export function examplesOf(concept, count, { label, except } = {}) {
  const crops = trainingCrops(concept, count);
  if (crops.length > 0 || !images) return crops;
  const { highest, inClass } = data.examples[concept];
  const shows = ([, score]) => model.bases[concept] === "phrase" || score > model.seenAbove;
  const found = inClass[label] ?? highest.filter(shows).map(([image]) => image);
  const others = found.filter((image) => image !== except);
  const placedFirst = descending(others, (image) => boxesIn(image, concept).length > 0);
  return thumbnails(placedFirst.slice(0, count), concept);
}

export const hasNone = (labels) => model.multilabel && labels[0] === model.normal;
export const isRefuted = (image) => Object.values(images[image].marks).includes(false);
export const aside = (...words) => el("span", el("i", words));

function answerCaption(image) {
  const { answers, labels, confidence, wrong, explained, unfamiliar, trainedOn } = images[image];
  return [
    el("span", el("b", classNames(answers)), " ", answers.length === 1 && chance(confidence)),
    wrong &&
      el("span.wrong", hasNone(labels) ? "✕ has no label" : ["✕ labelled ", classNames(labels)]),
    isRefuted(image) && el("span.wrong", "✕ a reason is not there"),
    !explained && model.concepts.length > 0 && aside("not explained"),
    unfamiliar && aside("unlike the training images"),
    trainedOn &&
      figures.trainedOn < figures.images &&
      aside(trainedOn === "image" ? "trained on" : "trained on its group"),
  ];
}

export const classCaption = (image) => el("span", classNames(classesOf(image)));

/** An image's picture, with the first place of this concept, or else of its first reasons. */
function outlined(image, concept) {
  const found = data.locations?.[image];
  const concepts = concept === undefined ? (found?.order ?? []) : [concept];
  const marks = concepts.map((one, rank) => ({ boxes: boxesIn(image, one).slice(0, 1), rank }));
  const shown = marks
    .filter(({ boxes }) => boxes.length > 0)
    .slice(0, model.multilabel ? undefined : 1);
  return el("div.frame", picture(image, images[image].name), found && outlines(found.size, shown));
}

/** With `concept`, only its places are outlined. `controls(image)` go under each tile. */
export function tiles(key, list, pageSize, { caption = answerCaption, concept, controls } = {}) {
  function tile(image) {
    const { name } = images[image];
    const link = el(
      "a.tile",
      { href: `#image/${image}`, title: name, onclick: () => (memory.browsing = list) },
      host.picture && outlined(image, concept),
      caption(image),
      !host.picture && el("span.file", name),
    );
    const own = controls?.(image);
    return own ? el("div", link, actions(own)) : link;
  }
  const empty = el(host.picture ? "div.tiles" : "div.tiles.plain");
  const [grid, more] = paged(key, empty, list, tile, pageSize);
  return [list.length > SKIPPABLE_FROM ? skippable("Skip these images", grid) : grid, more];
}
