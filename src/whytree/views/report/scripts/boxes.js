// Where reasons are: outlines on the picture, and its crops beside those of training pictures.

import { data } from "./data.js";
import { el } from "./dom.js";

const CROPS_BESIDE = 3;
const CHIP = 0.085; // As a share of the picture's longer side.

export const CROPS_NOTICE = "Crops without a frame are pieces of the model’s training pictures.";

const frame = ([x, y, right, bottom]) => ({ x, y, width: right - x, height: bottom - y });

/** Lies over a picture that is fitted into the same frame. `boxes` has a list for each reason. */
export function outlines([width, height], boxes) {
  const chip = CHIP * Math.max(width, height);
  const frames = (own, rank) =>
    own.map((box) => [el("rect.halo", frame(box)), el(`rect.rank-${rank}`, frame(box))]);
  // Each reason has its own corner, as two may share a box.
  const label = ([box], rank) => {
    if (!box) return null;
    const inside = (at, length) => Math.min(Math.max(at, chip / 2), length - chip / 2);
    const [x, y] = [inside(box[2 * (rank % 2)], width), inside(box[rank < 2 ? 1 : 3], height)];
    return [
      el(`circle.rank-${rank}`, { cx: x, cy: y, r: chip / 2 }),
      el("text", { x, y, "font-size": 0.7 * chip }, `${rank + 1}`),
    ];
  };
  const canvas = { viewBox: `0 0 ${width} ${height}`, "aria-hidden": true };
  return el("svg.outlines", canvas, boxes.map(frames), boxes.map(label));
}

export const trainingCrops = (concept, count) =>
  (data.galleries[concept] ?? [])
    .slice(0, count)
    .map((src) => el("img", { src, alt: "The same part in a training picture" }));

/** This picture's crop at a reason's first box and, for a part, some from training pictures. */
export function crops(concept, src, [width, height], box) {
  if (!box) return el("div.crops", {}, trainingCrops(concept, CROPS_BESIDE));
  const viewBox = Object.values(frame(box)).join(" ");
  const image = el("image", { href: src, width, height, preserveAspectRatio: "none" });
  // The inner frame cuts the picture to the box, and the outer one fits that into a square.
  const inner = el("svg", { viewBox, ...frame(box) }, image);
  const own = el("svg.own", { viewBox, role: "img", "aria-label": "In this picture" }, inner);
  return el("div.crops", {}, own, trainingCrops(concept, CROPS_BESIDE));
}
