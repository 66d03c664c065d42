// Links to the views of classes, groups and concepts.

import { host, images, model } from "./data.js";
import { el } from "./dom.js";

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
