// Headings, menus, long lists and bars, which several views share.

import { figures } from "./data.js";
import { button, el, shareText, thousands } from "./dom.js";
import { CONTROLS } from "./focus.js";
import { memory, place } from "./memory.js";

export const actions = (...controls) => el("div.actions", controls);

export function heading(title, ...lead) {
  return [el("h1", { tabindex: -1 }, title), lead.length > 0 && el("p.lead", lead)];
}

export function section(title, remark, ...content) {
  return el("section", el("h2", title), remark && el("p.remark", remark), content);
}

/** `onchange` gets the number of the option that is chosen. */
export function menu(name, options, selected, onchange = () => {}) {
  const items = options.map((option) => el("option", option));
  const select = el("select", { "aria-label": name, "data-key": name }, items);
  select.addEventListener("change", () => onchange(select.selectedIndex));
  select.selectedIndex = selected;
  return select;
}

/** A menu with a title, whose choice is remembered. `chosen(title, options)` reads it. */
export function chooser(title, options, onchange) {
  const choose = (at) => {
    (place.choices ??= {})[title] = options[at];
    onchange();
  };
  return el("label", el("span", title), menu(title, options, chosen(title, options), choose));
}

export const chosen = (title, options) => Math.max(options.indexOf(place.choices?.[title]), 0);

/** Details that stay open or shut, under the same `key`, when they are drawn again. */
export function folded(kind, key, summary, ...content) {
  const ontoggle = ({ target }) => (memory.unfolded[key] = target.open);
  const state = { open: memory.unfolded[key] ? "" : null, ontoggle };
  return el(`details.${kind}`, state, el("summary", { "data-key": key }, summary), content);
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

/** Which images the figures of each class count, where that needs saying. */
export function countedAmong() {
  if (figures.perClass.trainedOn === "image") return ", of those trained on";
  return figures.trainedOn + figures.sameGroup > 0 ? ", leaving out those trained on" : "";
}

/** Says so when the page holds fewer of some images than the data does. */
export const sampleNote = (held, all) =>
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
