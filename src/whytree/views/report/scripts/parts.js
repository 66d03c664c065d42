// Small pieces that several views share.

import { classOf, data, figures, host, images, isWrong, model } from "./data.js";
import { button, chance, el, range, shareText, thousands } from "./dom.js";
import { CONTROLS } from "./focus.js";
import { memory, place } from "./memory.js";

/** A name as a part of an address. */
export const slug = (name) => encodeURIComponent(name.toWellFormed());

/** A page without images, such as a server's, has no views for a name to lead to. */
const nameLink = (view, name) =>
  images ? el("a", { href: `#${view}/${slug(name)}` }, name) : el("span", {}, name);
export const classLink = (label) => nameLink("class", model.classes[label]);
export const conceptLink = (concept) => nameLink("concept", model.concepts[concept]);
export const groupLink = (node) => nameLink("group", model.nodes[node].name);

export function branchLink({ node, branch }) {
  const { classes, node: below } = model.nodes[node].branches[branch];
  return below === null ? classLink(classes[0]) : groupLink(below);
}

/** Attributes for a concept's name, which is drawn crossed out where it has been struck. */
export function strikeMarks(concept, node) {
  const [name, group] = [model.concepts[concept], model.nodes[node]?.name ?? null];
  return { "data-concept": name, "data-group": group, "data-struck": host.isStruck(name, group) };
}

export function heading(title, ...lead) {
  return [el("h1", { tabindex: -1 }, title), lead.length > 0 && el("p.lead", {}, lead)];
}

export function section(title, remark, ...content) {
  return el("section", {}, el("h2", {}, title), remark && el("p.remark", {}, remark), content);
}

/** A menu whose choice is remembered. `chosen(title, options)` reads it. */
export function chooser(title, options, onchange) {
  const choose = () => {
    (place.choices ??= {})[title] = options[select.selectedIndex];
    onchange();
  };
  const items = options.map((option) => el("option", {}, option));
  const select = el("select", { "data-key": title, onchange: choose }, items);
  select.selectedIndex = chosen(title, options);
  return el("label", {}, el("span", {}, title), select);
}

export const chosen = (title, options) => Math.max(options.indexOf(place.choices?.[title]), 0);

export const picture = (image, alt = "") =>
  el("img", { loading: "lazy", src: host.picture(image, false), alt });

/** A picture for one class, or a mosaic of four for a group. Nothing without pictures. */
export function portrait(classes) {
  if (!host.picture || !images) return null;
  const found = classes.map((label) => data.typical[label]).filter((image) => image !== null);
  const count = Math.min(found.length, 4);
  const spread = range(count).map((i) => found[Math.floor((i * found.length) / count)]);
  return el(
    "span.portrait",
    { "data-count": count },
    spread.map((image) => picture(image)),
  );
}

function answerCaption(image) {
  const answer = [el("b", {}, model.classes[images.predicted[image]]), " "];
  return [
    el("span", {}, answer, chance(images.confidence[image])),
    isWrong(image) && el("span.wrong", {}, "✕ labelled ", model.classes[images.labels[image]]),
    !images.explained[image] && model.concepts.length > 0 && aside("not explained"),
    images.unfamiliar[image] === 1 && aside("unlike the training images"),
    images.overlap[image] > 0 &&
      figures.trainedOn < figures.images &&
      aside(images.overlap[image] === 1 ? "trained on" : "trained on its group"),
  ];
}

const aside = (...words) => el("span", {}, el("i", {}, words));
export const labelCaption = (image) =>
  images.labels[image] >= 0 && aside("labelled ", model.classes[images.labels[image]]);

export const classCaption = (image) => el("span", {}, model.classes[classOf(image)]);

function tile(image, list, caption = answerCaption) {
  const name = images.names[image];
  return el(
    "a.tile",
    { href: `#image/${image}`, title: name, onclick: () => (memory.browsing = list) },
    host.picture && picture(image, name),
    caption(image),
    !host.picture && el("span.file", {}, name),
  );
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

export function tiles(key, list, pageSize, caption) {
  const grid = el(host.picture ? "div.tiles" : "div.tiles.plain");
  return paged(key, grid, list, (image) => tile(image, list, caption), pageSize);
}

/** Says so when the page holds fewer of some images than the data does. */
export const heldHere = (held, all) => (held < all ? ` This page holds ${thousands(held)} of them.` : "");

export function bar(share, isNegative) {
  return el(isNegative ? "span.bar.negative" : "span.bar", { "--share": Math.abs(share) });
}

/** A share as a bar and a figure, with what it is a share of. */
export function meter(part, whole, meaning) {
  if (whole === 0) return el("span.meter", {}, el("small", {}, "no images"));
  return el(
    "span.meter",
    { title: `${thousands(part)} of ${thousands(whole)} ${meaning}` },
    el("span.track", {}, bar(part / whole)),
    el("data", { value: part / whole }, shareText(part / whole)),
    el("small", {}, `of ${thousands(whole)}`),
  );
}
