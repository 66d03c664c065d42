// Small pieces that several views share.

import { crop, outlines, trainingCrops } from "./boxes.js";
import { classesOf, classNames, data, figures, host, images, model } from "./data.js";
import { button, chance, descending, el, range, shareText, thousands } from "./dom.js";
import { CONTROLS } from "./focus.js";
import { memory, place } from "./memory.js";

const SKIPPABLE_FROM = 8;

/** A name as a part of an address. */
export const slug = (name) => encodeURIComponent(name.toWellFormed());

/** A page without images, such as a server's, has no views for a name to lead to. */
const nameLink = (view, name) =>
  images ? el("a", { href: `#${view}/${slug(name)}` }, name) : el("span", name);
export const classLink = (label) => nameLink("class", model.classes[label]);
export const groupLink = (node) => nameLink("group", model.nodes[node].name);

export const compareAddress = (...pair) =>
  `#compare/${pair.map((label) => slug(model.classes[label])).join("/")}`;

/** It is crossed out where the concept has been struck, everywhere or for this class. */
export function conceptLink(concept, label) {
  const [name, group] = [model.concepts[concept], model.classes[label] ?? null];
  const struck = host.isStruck(name, group);
  const marks = { "data-concept": name, "data-group": group, "data-struck": struck };
  return el("span", marks, nameLink("concept", name));
}

export const actions = (...controls) => el("div.actions", controls);

export function heading(title, ...lead) {
  return [el("h1", { tabindex: -1 }, title), lead.length > 0 && el("p.lead", lead)];
}

export function section(title, remark, ...content) {
  return el("section", el("h2", title), remark && el("p.remark", remark), content);
}

/** A menu whose choice is remembered. `chosen(title, options)` reads it. */
export function chooser(title, options, onchange) {
  const choose = () => {
    (place.choices ??= {})[title] = options[select.selectedIndex];
    onchange();
  };
  const items = options.map((option) => el("option", option));
  const select = el("select", { "data-key": title, onchange: choose }, items);
  select.selectedIndex = chosen(title, options);
  return el("label", el("span", title), select);
}

export const chosen = (title, options) => Math.max(options.indexOf(place.choices?.[title]), 0);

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
  const count = Math.min(found.length, 4);
  const spread = range(count).map((i) => picture(found[Math.floor((i * found.length) / count)]));
  return el("span.portrait", { "data-count": count }, spread);
}

const boxesIn = (image, concept) => data.locations?.[image]?.boxes[concept] ?? [];

/** Small pictures that lead to their images, each cut down to the concept's place if it has one. */
export function glimpses(list, concept) {
  const glimpse = (image) => {
    const [box] = boxesIn(image, concept);
    const view = box
      ? crop(host.picture(image, true), data.locations[image].size, box)
      : picture(image);
    return el(
      "a",
      { href: `#image/${image}`, "aria-label": images[image].name, tabindex: -1 },
      view,
    );
  };
  return host.picture ? list.map(glimpse) : [];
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
  return glimpses(placedFirst.slice(0, count), concept);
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

/** Items drawn a page at a time, with a button for more. `key` names the list within its view. */
export function paged(key, container, items, draw, pageSize) {
  const more = button(`more ${key}`, "", () => {
    const first = container.children.length;
    showUpTo(((place.shown ??= {})[key] = first + pageSize));
    const added = container.children[first];
    const control = added.matches(CONTROLS) ? added : added.querySelector(CONTROLS);
    control?.focus({ preventScroll: true });
  });
  function showUpTo(end) {
    container.append(...items.slice(container.children.length, end).map((item) => draw(item)));
    const left = items.length - container.children.length;
    more.hidden = left === 0;
    more.textContent = `Show more (${thousands(left)} left)`;
  }
  more.classList.add("more");
  showUpTo(place.shown?.[key] ?? pageSize);
  return [container, more];
}

/** Puts a link before a long run of controls, by which the keyboard can get past them. */
export function skippable(words, ...content) {
  const end = el("span", { tabindex: -1 });
  return [button("skip", words, () => end.focus(), { class: "skip" }), content, end];
}

/** With `concept`, only its places are outlined. `controls(image)` go under each tile. */
export function tiles(key, list, pageSize, caption = answerCaption, { concept, controls } = {}) {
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

/** Which images the figures of each class count, where that needs saying. */
export function whichCount() {
  if (figures.perClass.trainedOn === "image") return ", of those trained on";
  return figures.trainedOn + figures.sameGroup > 0 ? ", leaving out those trained on" : "";
}

/** Says so when the page holds fewer of some images than the data does. */
export const heldHere = (held, all) =>
  held < all ? ` This page holds ${thousands(held)} of them.` : "";

export const bar = (share) => el("span.track", el("span.bar", { "--share": share }));

/** A share as a bar and a figure, with what it is a share of. */
export function meter(part, whole, meaning) {
  if (whole === 0) return el("span.meter", el("small", "no images"));
  return el(
    "span.meter",
    { title: `${thousands(part)} of ${thousands(whole)} ${meaning}` },
    bar(part / whole),
    el("data", { value: part / whole }, shareText(part / whole)),
    el("small", `of ${thousands(whole)}`),
  );
}
