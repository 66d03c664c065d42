// Building elements and wording numbers. Text only ever enters the page as a text node.

const SVG_TAGS = ["svg", "g", "path", "circle", "text", "rect", "image"];
const TEXT_ATTRIBUTES = ["title", "alt", "aria-label"];

/** Control characters, and those that change the direction of the text after them. */
export const NOT_DISPLAYABLE = /[\p{Cc}\p{Bidi_Control}\u2028\u2029\u206a-\u206f]/gu;

/** Text in which such a character is spelt out and not obeyed, as by `names.displayable`. */
export function displayable(text) {
  return text.replace(NOT_DISPLAYABLE, (character) => {
    const code = character.charCodeAt(0).toString(16);
    return code.length > 2 ? `\\u${code.padStart(4, "0")}` : `\\x${code.padStart(2, "0")}`;
  });
}

/** An element from "tag.class.class", any attributes (`onclick` adds a listener) and children. */
export function el(selector, ...children) {
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  const [tag, ...classes] = selector.split(".");
  const element = SVG_TAGS.includes(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value === null || value === undefined) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else element.setAttribute(name, TEXT_ATTRIBUTES.includes(name) ? displayable(value) : value);
  }
  for (const name of classes) element.classList.add(name);
  return fill(element, ...children);
}

/** Replace an element's children. Lists are flattened; false, null and undefined are left out. */
export function fill(element, ...children) {
  const content = children
    .flat(Infinity)
    .filter((child) => child instanceof Node || typeof child === "string")
    .map((child) => (child instanceof Node ? child : displayable(child)));
  element.replaceChildren(...content);
  return element;
}

/** `key` tells the button from all others in its view, so that focus finds it after a redraw. */
export function button(key, label, onclick, attributes = {}) {
  return el("button", { type: "button", "data-key": key, onclick, ...attributes }, label);
}

export const byId = (id) => document.getElementById(id);
export const range = (length) => Array.from({ length }, (_, index) => index);
export const sum = (values) => values.reduce((total, value) => total + value, 0);
export const highest = (values) => values.reduce((top, value) => Math.max(top, value), -Infinity);
export const joined = (items, separator, draw = (item) => item) =>
  items.map((item, index) => [index > 0 && separator, draw(item)]);

export function descending(items, measure) {
  const measured = items.map((item) => [measure(item), item]);
  return measured.sort(([a], [b]) => b - a).map(([, item]) => item);
}

/** At most so many of the items, from all along the list. */
export function evenly(items, most) {
  const count = Math.min(items.length, most);
  return range(count).map((at) => items[Math.floor(((at + 0.5) * items.length) / count)]);
}

/** The dot between phrases never starts a line. */
export const DOT = "\u00a0· ";

export const thousands = (number) => number.toLocaleString("en");
export const counted = (number, one, many = `${one}s`) =>
  `${thousands(number)} ${number === 1 ? one : many}`;
export const percent = (share) => `${Math.round(100 * share)}%`;

/** A probability that never rounds to certainty. */
export function chanceText(probability) {
  return probability >= 0.995 ? ">99%" : probability < 0.005 ? "<1%" : percent(probability);
}

export const shareText = (share) =>
  share === 0 || share === 1 ? percent(share) : chanceText(share);
export const chance = (value) => el("data.chance", { value }, chanceText(value));
export const signed = (value) =>
  el("data", { value }, `${value <= -0.005 ? "−" : "+"}${Math.abs(value).toFixed(2)}`);
