// Where reasons are: outlines and labels on a picture, and crops of it.

import { model } from "./data.js";
import { el, sum } from "./dom.js";

const COLOURS = 4;
const NESTING = 0.006; // As a share of the picture's side.
const LABEL_GAP = 3;

const frame = ([x, y, right, bottom]) => ({ x, y, width: right - x, height: bottom - y });
export const colourOf = (rank) => ({ "data-colour": rank % COLOURS, "data-rank": rank });

/** Lies over a picture that is fitted into the same frame. Each mark is `{ boxes, rank }`. */
export function outlines([width, height], marks) {
  // Two reasons may share a box, so each is drawn a little outside the one before.
  function rectangles(box, rank) {
    const margin = (rank % COLOURS) * NESTING * Math.sqrt(width * height);
    const grown = frame(box.map((at, side) => (side < 2 ? at - margin : at + margin)));
    return [el("rect.halo", grown), el("rect", grown)];
  }
  function group({ boxes, rank, isWeak }) {
    const drawn = boxes.map((box) => rectangles(box, rank));
    return el(isWeak ? "g.weak" : "g", colourOf(rank), drawn);
  }
  const canvas = { viewBox: `0 0 ${width} ${height}`, "aria-hidden": true };
  return el("svg.outlines", canvas, marks.map(group).reverse());
}

const overlap = (a, b) =>
  Math.max(Math.min(a.x + a.width, b.x + b.width) - Math.max(a.x, b.x), 0) *
  Math.max(Math.min(a.y + a.height, b.y + b.height) - Math.max(a.y, b.y), 0);

/** Put each label against its first box, where it hides no other label and least of any box. */
function placeLabels(stage, [fullWidth], marks) {
  const room = { x: 0, y: 0, width: stage.clientWidth, height: stage.clientHeight };
  const scale = room.width / fullWidth;
  const boxes = marks.map(({ boxes: [box] }) => frame(box.map((at) => at * scale)));
  const placed = [];
  stage.querySelectorAll(".tag").forEach((tag, index) => {
    const [box, width, height] = [boxes[index], tag.offsetWidth, tag.offsetHeight + LABEL_GAP];
    const [top, bottom] = [box.y, box.y + box.height + LABEL_GAP];
    const spots = [top - height, bottom, top, bottom - height, top + height].flatMap((y) =>
      [box.x, box.x + box.width - width].map((x) => {
        return { x: Math.max(Math.min(x, room.width - width), 0), y, width, height };
      }),
    );
    const cost = (spot) =>
      50 * sum(placed.map((other) => overlap(spot, other))) +
      5000 * sum(boxes.map((one) => overlap(spot, one) / overlap(one, one))) +
      (width * height - overlap(spot, room)) / 2;
    const spot = spots.reduce((least, one) => (cost(one) < cost(least) ? one : least));
    placed.push(spot);
    tag.style.translate = `${spot.x}px ${spot.y}px`;
  });
}

/** A picture, as large as fits. Each mark is `{ boxes, rank, label }`, in a picture of `size`. */
export function photo(src, alt, size, marks = []) {
  const placed = marks.filter(({ boxes }) => boxes?.length > 0);
  function tag({ rank, label }) {
    const words = [el("b", `${rank + 1}`), el("span", label)];
    return el("span.tag", { ...colourOf(rank), "aria-hidden": true }, words);
  }
  const img = el("img", { src, alt, onload: () => shape(img.naturalWidth, img.naturalHeight) });
  const stage = el("div.stage", img, size && outlines(size, placed), placed.map(tag));
  const figure = el("figure.photo", stage);
  function shape(width, height) {
    figure.style.setProperty("--aspect", width / height);
    figure.classList.toggle("strip", width > 2.2 * height);
  }
  if (size) {
    shape(...size);
    new ResizeObserver(() => placeLabels(stage, size, placed)).observe(stage);
  }
  return figure;
}

/** One box of a picture, magnified. */
export function crop(src, [width, height], box) {
  const viewBox = Object.values(frame(box)).join(" ");
  const image = el("image", { href: src, width, height, preserveAspectRatio: "none" });
  // The inner frame cuts the picture to the box, and the outer one fits that into a square.
  const inner = el("svg", { viewBox, ...frame(box) }, image);
  return el("svg.crop", { viewBox, "aria-hidden": true }, inner);
}

export const trainingCrops = (concept, count) =>
  (model.galleries[concept] ?? [])
    .slice(0, count)
    .map((src) => el("img", { src, alt: "The same sign in a training picture" }));
