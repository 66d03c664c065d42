// Keeping the keyboard's focus, and the control under a finger, where they are through a redraw.

import { byId } from "./dom.js";

export const CONTROLS = "a[href], button, select, input, summary, [tabindex='0']";
const CLEARANCE = 12;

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

/** The top and bottom of the part of the window that no `.floating` bar covers. */
function clearBand() {
  let [top, bottom] = [0, innerHeight];
  for (const bar of document.querySelectorAll(".floating")) {
    const box = bar.getBoundingClientRect();
    if (box.height === 0) continue;
    if (bar.classList.contains("above")) top = Math.max(top, box.bottom);
    else bottom = Math.min(bottom, box.top);
  }
  return { top, bottom };
}

function isInSight(control) {
  const [box, band] = [control.getBoundingClientRect(), clearBand()];
  return box.height > 0 && box.top >= band.top && box.bottom <= band.bottom;
}

/** Scroll the keyboard's focus out from behind the bars. A pointer's target is left alone. */
export function revealFocus() {
  const control = document.activeElement;
  if (!control?.matches(":focus-visible") || control.closest(".floating")) return;
  if (!control.matches(CONTROLS) || isInSight(control)) return;
  const [box, band] = [control.getBoundingClientRect(), clearBand()];
  const [toTop, toBottom] = [box.top - band.top - CLEARANCE, box.bottom - band.bottom + CLEARANCE];
  scrollBy(0, box.top < band.top ? toTop : Math.min(toTop, toBottom));
}

let lastInView = null;
let pressed = null;

addEventListener("focusin", ({ target }) => {
  if (!target.closest(".floating")) lastInView = bookmarkOf(target);
  requestAnimationFrame(revealFocus);
});

// Safari gives no focus to a button that is tapped, so the click tells which was used.
addEventListener("click", ({ target }) => (pressed = target.closest(CONTROLS)), true);
addEventListener("change", ({ target }) => (pressed = target), true);

/** For a control that is gone: the one used before it if that is in sight, else any that is. */
export function focusNearby() {
  const candidates = [controlAt(lastInView), ...byId("view").querySelectorAll(CONTROLS)];
  const control = candidates.find((one) => one && isInSight(one)) ?? candidates.find(Boolean);
  control?.focus({ preventScroll: true });
}

/** Scroll by a distance, adding blank room where the page is too short for it. */
function scrollWithRoom(distance) {
  const [target, page] = [scrollY + distance, document.documentElement];
  const grow = (side, by) => {
    const room = parseFloat(document.body.style[side]) || 0;
    if (by > 0) document.body.style[side] = `${room + Math.ceil(by)}px`;
  };
  grow("paddingTop", -target);
  grow("paddingBottom", target - (page.scrollHeight - page.clientHeight));
  scrollTo(scrollX, target);
}

export function removeRoom() {
  document.body.style.paddingTop = document.body.style.paddingBottom = "";
}

/**
 * Redraw in answer to a control, leaving its new twin on the same spot of the screen, with the
 * focus. `standIn` is the key of the control that takes over if there is no twin.
 */
export function holdingStill(redraw, standIn) {
  const control = pressed?.isConnected ? pressed : document.activeElement;
  const [bookmark, before] = [bookmarkOf(control), control.getBoundingClientRect()];
  removeRoom();
  redraw();
  const twin = controlAt(bookmark) ?? withKey(standIn)[0];
  if (!twin) return focusNearby();
  const after = twin.getBoundingClientRect();
  const inOneColumn = after.left < before.right && before.left < after.right;
  if (inOneColumn || keyOf(twin) === bookmark?.key) scrollWithRoom(after.top - before.top);
  twin.focus({ preventScroll: true });
}
