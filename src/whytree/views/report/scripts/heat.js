// A heat map, drawn from its small grid on a canvas that lies over the picture.

import { el, range } from "./dom.js";

const HEAT_SIDE = 240;
const AMBER = [255, 176, 0];
const FOG = [130, 135, 142];
const [WARM_FROM, WARM_FULLY, OUTLINE_AT] = [0.3, 0.8, 0.55];

const clamped = (value, low = 0, high = 1) => Math.min(Math.max(value, low), high);

/** `HEAT_SIDE` values along a cubic (Catmull-Rom) curve through the centres of some cells. */
function stretched(cells) {
  return range(HEAT_SIDE).map((pixel) => {
    const position = ((pixel + 0.5) * cells.length) / HEAT_SIDE - 0.5;
    const [cell, t] = [Math.floor(position), position - Math.floor(position)];
    const [a, b, c, d] = [-1, 0, 1, 2].map((i) => cells[clamped(cell + i, 0, cells.length - 1)]);
    return b + (t / 2) * (c - a + t * (2 * a - 5 * b + 4 * c - d + t * (3 * (b - c) + d - a)));
  });
}

/** Fog, except where the heat is high: there it is clear and outlined, as in `views/heatmap.py`. */
function heatCanvas({ columns, levels }) {
  const cells = Array.from(atob(levels), (character) => character.charCodeAt(0) / 255);
  const rows = range(cells.length / columns).map((row) =>
    stretched(cells.slice(row * columns, (row + 1) * columns)),
  );
  const heat = range(HEAT_SIDE).map((x) => stretched(rows.map((row) => row[x])));
  const pixels = new ImageData(HEAT_SIDE, HEAT_SIDE);
  for (let x = 0; x < HEAT_SIDE; x++) {
    for (let y = 0; y < HEAT_SIDE; y++) {
      const level = heat[x][y];
      const slope = Math.hypot(heat[x ? x - 1 : 1][y] - level, heat[x][y ? y - 1 : 1] - level);
      const toOutline = Math.abs(level - OUTLINE_AT) / (slope + 1e-9);
      const [line, edge] = [clamped(2 - toOutline), clamped(3 - toOutline)];
      const fog = 0.68 * (1 - clamped((level - WARM_FROM) / (WARM_FULLY - WARM_FROM)));
      const colour = FOG.map((grey, i) => grey * (1 - edge) + AMBER[i] * line);
      pixels.data.set([...colour, 255 * Math.max(fog, edge)], 4 * (y * HEAT_SIDE + x));
    }
  }
  const canvas = el("canvas", { width: HEAT_SIDE, height: HEAT_SIDE });
  canvas.getContext("2d").putImageData(pixels, 0, 0);
  return canvas;
}

/** The frame takes the picture's shape, so that the canvas covers the picture exactly. */
export function heatPicture(src, map, alt) {
  const onload = ({ target }) =>
    frame.style.setProperty("--shape", target.naturalWidth / target.naturalHeight);
  const frame = el("span.heat", {}, el("img", { src, alt, onload }), heatCanvas(map));
  return el("span.heat-box", {}, frame);
}
