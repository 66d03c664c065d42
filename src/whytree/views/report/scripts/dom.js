// Building elements and wording numbers. Text only ever enters the page as a text node.

/** An element from "tag.class.class", attributes (`onclick` adds a listener) and children. */
function el(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = ["svg", "path"].includes(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value === null || value === undefined) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else element.setAttribute(name, value);
  }
  for (const name of classes) element.classList.add(name);
  return fill(element, ...children);
}

/** Replace an element's children. Lists are flattened; false, null and undefined are left out. */
function fill(element, ...children) {
  const isContent = (child) => child instanceof Node || typeof child === "string";
  element.replaceChildren(...children.flat(Infinity).filter(isContent));
  return element;
}

/** Redraw, and hand the keyboard's focus to the new control with the same `data-key`. */
function keepingFocus(redraw, fallback) {
  const key = document.activeElement?.dataset.key;
  const hadFocus = document.activeElement;
  redraw();
  if (hadFocus?.isConnected) return;
  const twin = key && document.querySelector(`[data-key="${key}"]`);
  (twin || fallback?.())?.focus({ preventScroll: true });
}

const byId = (id) => document.getElementById(id);
const range = (length) => Array.from({ length }, (_, index) => index);
const sum = (values) => values.reduce((total, value) => total + value, 0);
const descending = (items, measure) => items.toSorted((a, b) => measure(b) - measure(a));
const between = (items, separator) => items.map((item, index) => [index > 0 && separator, item]);

/** The dot between phrases never starts a line. */
const DOT = "\u00a0· ";

const thousands = (number) => number.toLocaleString("en");
const counted = (number, one, many = `${one}s`) =>
  `${thousands(number)} ${number === 1 ? one : many}`;
const percent = (share) => `${Math.round(100 * share)}%`;

/** A probability that never rounds to certainty. */
function chanceText(probability) {
  return probability > 0.995 ? ">99%" : probability < 0.005 ? "<1%" : percent(probability);
}

const shareText = (share) => (share === 0 || share === 1 ? percent(share) : chanceText(share));
const chance = (value) => el("data.chance", { value }, chanceText(value));
const signed = (value) =>
  el("data.signed", { value }, `${value < 0 ? "−" : "+"}${Math.abs(value).toFixed(2)}`);
