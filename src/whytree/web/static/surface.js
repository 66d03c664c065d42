// A picture to zoom into, and to point at or paint on, by mouse, finger or keyboard.
// A place is [left, top, right, bottom], in shares of the picture. A click has no size.

import { host } from "./views/data.js";
import { button, el, fill } from "./views/dom.js";

const ZOOM = { step: 1.6, most: 16 };
const KEY_STEP = 0.02;
const LEAST_DRAG = 6; // In pixels of the screen, as is the brush.
const BRUSH = 44;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const within = (value, low = 0, high = 1) => Math.min(Math.max(value, low), high);
const rounded = (place) => place.map((share) => Number(within(share).toFixed(4)));
const boxBetween = ([x, y], [u, v]) =>
  rounded([Math.min(x, u), Math.min(y, v), Math.max(x, u), Math.max(y, v)]);

/** Places as elements of some `kind`, to lie over a picture. */
export const spots = (kind, places) => places.map((place) => spot(kind, place));

function spot(kind, [left, top, right, bottom]) {
  const size = { "--width": right - left, "--height": bottom - top };
  const isClick = left === right && top === bottom;
  return el(`span.spot.${kind}${isClick ? ".click" : ""}`, { "--x": left, "--y": top, ...size });
}

let stroke = Promise.resolve();
/** A picture must not be drawn afresh under a finger that is still on it. */
export const untilLifted = () => stroke;

/**
 * Put a surface over `stage`, which holds a picture and nothing wider. `onplaces` gets what was
 * pointed at or, while `paints()`, painted; without it the picture only zooms. `view` keeps the
 * zoom for the next drawing of the same picture. Returns the `controls` and the means to `zoom`.
 */
export function surface(stage, view, { label, onplaces = null, paints = () => false }) {
  Object.assign(view, { zoom: 1, ratio: 1, cursor: [0.5, 0.5], scroll: [0, 0], ...view });
  const [draft, cursor] = [el("span"), el("span.spot.crosshair")];
  const keys = "Arrows move, Shift and arrows draw a box, Enter confirms, plus and minus zoom.";
  const layer = el(
    "div.surface",
    { tabindex: 0, role: "application", "aria-label": `${label}. ${keys}`, "data-key": "surface" },
    draft,
    onplaces && cursor,
  );
  layer.classList.toggle("pointable", Boolean(onplaces));
  const remember = () => (view.scroll = [viewport.scrollLeft, viewport.scrollTop]);
  const viewport = el("div.viewport", { tabindex: -1, onscroll: remember });
  stage.replaceWith(viewport);
  viewport.append(stage);
  stage.append(layer);

  /** The crosshair is for those who use the keyboard. */
  const aim = (isAiming) => (cursor.hidden = !(view.isAiming = isAiming));
  aim(view.isAiming);

  const times = el("output");
  function show() {
    viewport.style.setProperty("--zoom", view.zoom);
    viewport.style.setProperty("--ratio", view.ratio);
    cursor.style.setProperty("--x", view.cursor[0]);
    cursor.style.setProperty("--y", view.cursor[1]);
    fill(times, `${Number(view.zoom.toFixed(1))}×`);
  }
  const picture = stage.querySelector("img");
  function takeShape() {
    view.ratio = picture.naturalWidth / picture.naturalHeight || view.ratio;
    show();
  }
  picture.addEventListener("load", takeShape);
  takeShape();
  const [left, top] = view.scroll;
  requestAnimationFrame(() => viewport.scrollTo(left, top));

  function shareAt({ clientX, clientY }) {
    const box = layer.getBoundingClientRect();
    return [within((clientX - box.left) / box.width), within((clientY - box.top) / box.height)];
  }
  function middle() {
    const box = viewport.getBoundingClientRect();
    return shareAt({ clientX: box.left + box.width / 2, clientY: box.top + box.height / 2 });
  }

  /** The point stays where it is on the screen. */
  function zoom(by, [x, y] = middle()) {
    const before = layer.getBoundingClientRect();
    view.zoom = within(view.zoom * by, 1, ZOOM.most);
    show();
    const after = layer.getBoundingClientRect();
    viewport.scrollBy(
      after.left + x * after.width - (before.left + x * before.width),
      after.top + y * after.height - (before.top + y * before.height),
    );
  }

  function dabAt([x, y]) {
    const [across, down] = [BRUSH / 2 / layer.offsetWidth, BRUSH / 2 / layer.offsetHeight];
    return rounded([x - across, y - down, x + across, y + down]);
  }
  const distance = ([x, y], [u, v]) =>
    Math.hypot((x - u) * layer.offsetWidth, (y - v) * layer.offsetHeight);

  /** Where the drag or the keyboard's box began, and what it has made so far. */
  let [anchor, places, lift] = [null, [], null];
  function sketch(made) {
    places = made;
    fill(draft, spots(paints() ? "cover" : "pointed", places));
  }
  function finish(isMeant) {
    const made = places;
    anchor = null;
    sketch([]);
    if (isMeant && made.length > 0) onplaces(made);
    lift?.();
    lift = null;
  }
  const clickAt = (point) => [paints() ? dabAt(point) : boxBetween(point, point)];

  function onpointermove(event) {
    if (!lift || !event.isPrimary) return;
    const point = shareAt(event);
    if (!paints())
      return sketch([boxBetween(anchor, distance(anchor, point) < LEAST_DRAG ? anchor : point)]);
    for (let gap; (gap = distance(anchor, point)) > BRUSH / 3;) {
      anchor = anchor.map((share, axis) => share + ((point[axis] - share) * BRUSH) / 3 / gap);
      sketch([...places, dabAt(anchor)]);
    }
  }
  function onpointerdown(event) {
    if (!event.isPrimary) return finish(false); // Two fingers move the picture.
    if (event.button !== 0 || !onplaces) return;
    layer.setPointerCapture(event.pointerId);
    aim(false);
    stroke = new Promise((resolve) => (lift = resolve));
    sketch(clickAt((anchor = shareAt(event))));
  }

  let lastLift = -Infinity;
  function onpointerup({ timeStamp }) {
    if (!lift) return;
    finish(paints() || timeStamp - lastLift > 400); // A double click points once.
    lastLift = timeStamp;
  }

  function onkeydown(event) {
    const { key, shiftKey } = event;
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (["+", "=", "-"].includes(key)) zoom(key === "-" ? 1 / ZOOM.step : ZOOM.step, view.cursor);
    else if (!onplaces) return;
    else if (key in ARROWS) {
      anchor = shiftKey ? (anchor ?? view.cursor) : null;
      const moved = (share, axis) => within(share + (ARROWS[key][axis] * KEY_STEP) / view.zoom);
      view.cursor = view.cursor.map(moved);
      sketch(anchor ? [boxBetween(anchor, view.cursor)] : []);
      show();
      cursor.scrollIntoView({ block: "nearest", inline: "nearest" });
    } else if (key === "Enter") {
      if (!anchor && view.isAiming) sketch(clickAt(view.cursor));
      finish(!event.repeat);
    } else if (key === "Escape") finish(false);
    else return;
    aim(true);
    event.preventDefault();
    event.stopPropagation();
  }

  function onwheel(event) {
    if (!event.ctrlKey) return; // A pinch on a trackpad comes with Ctrl too.
    event.preventDefault();
    zoom(Math.exp(-within(event.deltaY, -40, 40) / 100), shareAt(event));
  }
  const onpointercancel = () => finish(false);
  Object.assign(layer, { onpointerdown, onpointermove, onpointerup, onpointercancel });
  Object.assign(layer, { onkeydown, onwheel, onkeyup: ({ key }) => key === "Tab" && aim(true) });

  const controls = el(
    "span.zoom",
    button("zoom out", "−", () => zoom(1 / ZOOM.step), { "aria-label": "Zoom out" }),
    times,
    button("zoom in", "+", () => zoom(ZOOM.step), { "aria-label": "Zoom in" }),
  );
  return { controls, zoom };
}

/** A surface of its own, whose `show(image, marks)` puts one picture after another on it. */
export function viewer({ keepsZoom = false, ...options }) {
  const [picture, overlay, view] = [el("img", { alt: "" }), el("span"), {}];
  const element = el("div.viewer", el("div.stage", picture, overlay));
  const { controls, zoom } = surface(element.firstChild, view, options);
  let wanted = null;
  function show(image, marks) {
    const [small, large] = [host.picture(image, false), host.picture(image, true)];
    fill(overlay, marks);
    if (wanted === large) return;
    if (!keepsZoom) zoom(0);
    // The small one stands in, so that nothing is said of the picture before.
    [picture.src, wanted] = [small, large];
    el("img", { src: large, onload: () => wanted === large && (picture.src = large) });
  }
  return { element, controls, show, toggleZoom: () => zoom(view.zoom > 1 ? 0 : ZOOM.step ** 2) };
}
