// The what-if that anyone understands: paint over a place, and see the answer again.

import { spots, surface, untilLifted } from "./surface.js";
import { model } from "./views/data.js";
import { button, byId, el, fill } from "./views/dom.js";
import { refresh } from "./views/router.js";
import { quotedList } from "./words.js";

const MOST_PLACES = 1000; // They travel in the address.

/** What has been done to the picture on show. It ends with that picture. */
let covering = null;
addEventListener("hashchange", () => (covering = null));

/** The details of the picture `key`, as it is covered now. `ask(query)` fetches them. */
export async function coveredDetails(key, ask) {
  if (covering?.key !== key) covering = { key, places: [], view: {}, isPainting: false };
  const [own, view] = [covering, byId("view")];
  view.ariaBusy = true;
  try {
    const details = await ask(new URLSearchParams({ places: own.places.flat().join(" ") }));
    if (own.places.length === 0) own.plain = details;
    await untilLifted();
    return details;
  } finally {
    view.ariaBusy = null;
  }
}

export const isCovered = () => covering?.places.length > 0;

/** For `host.answerActions`. */
export function coverOutcome(now) {
  if (!isCovered()) return null;
  const { plain } = covering;
  const answer = ({ answers }) => quotedList(answers.map((label) => model.classes[label]));
  const only = (these, others) => these.seen.filter((concept) => !others.seen.includes(concept));
  const [gone, come] = [only(plain, now), only(now, plain)];
  return el(
    "p.notice.covered",
    { role: "status" },
    el("b", "With that covered, "),
    gone.length > 0 ? `it no longer sees ${quotedList(gone)}. ` : "it still sees all that it saw. ",
    come.length > 0 && `It now sees ${quotedList(come)}. `,
    answer(now) === answer(plain)
      ? `The answer stays ${answer(now)}.`
      : `The answer changes from ${answer(plain)} to ${answer(now)}.`,
  );
}

/** For `host.pictureTools`. With `onpoint`, the picture can be pointed at too, and is at first. */
export function pictureTools(stage, onpoint = null) {
  const [own, covers, controls] = [covering, el("span"), el("span.actions")];
  const paints = () => own.isPainting || !onpoint;
  function cover(places) {
    own.places = places.slice(0, MOST_PLACES);
    draw();
    refresh();
  }
  const onplaces = (made) => (paints() ? cover([...own.places, ...made]) : onpoint(made[0]));
  stage.querySelector("img").after(covers);
  const label = onpoint ? "The picture, to point at or cover" : "The picture, to cover";
  const zoom = surface(stage, own.view, { label, onplaces, paints }).controls;

  function tool(name, isPainting) {
    const choose = () => {
      own.isPainting = isPainting;
      draw();
      stage.querySelector(".surface").focus({ preventScroll: true });
    };
    return button(name, name, choose, { "aria-pressed": own.isPainting === isPainting });
  }
  function draw() {
    stage.classList.toggle("painting", paints());
    fill(covers, spots("cover", own.places));
    const guide = paints() ? "Paint over it, and see the answer again." : "Click or drag on it.";
    fill(
      controls,
      onpoint && [tool("Point at a sign", false), tool("Cover a place", true)],
      own.places.length > 0
        ? button("uncover", "Uncover", () => cover([]))
        : el("span.remark", onpoint ? guide : "Paint over a place, and see the answer again."),
    );
  }
  draw();
  return el("div.tools", controls, zoom);
}
