// Keeping the keyboard's focus where it is through a redraw.

import { byId } from "./dom.js";

export const CONTROLS = "a[href], button, select, input, summary, [tabindex='0']";

const keyOf = (control) => control.dataset.key ?? control.getAttribute("href") ?? control.id;
const withKey = (key) => [...document.querySelectorAll(CONTROLS)].filter((c) => keyOf(c) === key);

/** A control's key, and its place among those that share it: enough to find it again. */
export function bookmarkOf(control) {
  const key = control?.matches(CONTROLS) && keyOf(control);
  return key ? { key, nth: withKey(key).indexOf(control) } : null;
}

export function controlAt(bookmark) {
  const twins = bookmark ? withKey(bookmark.key) : [];
  return twins[bookmark?.nth] ?? twins[0];
}

/** Redraw, and give the focus to the new twin of the control that had it, or else to the title. */
export function keepingFocus(redraw) {
  const bookmark = bookmarkOf(document.activeElement);
  redraw();
  const twin = controlAt(bookmark);
  (twin?.checkVisibility() ? twin : byId("view").querySelector("h1"))?.focus({
    preventScroll: true,
  });
}

/** Whatever gets the focus scrolls clear of this bar at the bottom, as high as it is now. */
export const keepFocusAbove = (bar) =>
  document.documentElement.style.setProperty("--tray", `${bar.offsetHeight}px`);
