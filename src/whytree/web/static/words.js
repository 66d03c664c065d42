// Wording that the screens share.

import { el } from "./views/dom.js";

const MOST_NAMED = 3;

export const quoted = (name) => ["“", el("bdi", name), "”"];

/** The first few names, and how many more there are. */
export function quotedList(names) {
  const shown = names.slice(0, MOST_NAMED + (names.length === MOST_NAMED + 1));
  const more = names.length > shown.length ? [`${names.length - shown.length} more`] : [];
  return new Intl.ListFormat("en-GB").format([...shown.map((name) => `“${name}”`), ...more]);
}
