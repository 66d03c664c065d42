// What all the screens of `whytree teach` share: the server's state, and the bar at the bottom.

import { address, get, getText, headers } from "./client.js";
import { load } from "./views/data.js";
import { byId, counted, el, fill, thousands } from "./views/dom.js";
import { holdingStill } from "./views/focus.js";
import { quotedList } from "./words.js";

const POLL_MS = { idle: 1500, busy: 300 };

/** `setting` never changes, `figures` change with each action and refit, and `state` at any time. */
export const app = { setting: null, figures: null, state: null };

export const isStruck = (concept) => app.state.struck.includes(concept);
export const signOf = (concept) => app.figures.signs.find((one) => one.concept === concept);
export const isTest = (picture) => picture >= app.setting.training;

/** `query` may ask for it `large`, or cut about a `place`. */
export const pictureAddress = (picture, query = {}) =>
  address(`api/pictures/${picture}`, { ...query, of: app.state.pictures });

/** An object that outlives a reload of this tab, for as long as the pictures are the same. */
export function remembered(name, initial) {
  const key = `whytree ${name} ${app.setting.files.marks} ${app.state.pictures}`;
  let value = initial;
  try {
    value = JSON.parse(sessionStorage.getItem(key)) ?? initial;
    addEventListener("pagehide", () => sessionStorage.setItem(key, JSON.stringify(value)));
  } catch {
    // A browser may refuse storage. Only the place in the round is lost: the server has the rest.
  }
  return value;
}

const troubles = new Map();

/** Show a fault of some kind until it is cleared with null. */
export function setTrouble(kind, message) {
  if ((troubles.get(kind) ?? null) === message) return;
  if (message) troubles.set(kind, message);
  else troubles.delete(kind);
  fill(byId("trouble"), [...troubles.values()].join(" ")).hidden = troubles.size === 0;
}

/** Say what has just happened. What came of it follows, once the model has learned. */
export function say(words) {
  fill(byId("said"), words);
  fill(byId("learned"));
}

function outcomeInWords({ classes, gained, lost, moved, answers }) {
  if (classes) return `Its classes are now ${quotedList(classes)}.`;
  const change = ([concept, before, now]) =>
    `“${concept}” is now found in ${counted(now, "picture")}, and was in ${thousands(before)}.`;
  const sentences = [
    gained.length > 0 && `It now uses ${quotedList(gained)}.`,
    lost.length > 0 && `It no longer uses ${quotedList(lost)}.`,
    moved && moved[1] !== moved[2] && change(moved),
    answers > 0 && `The answer changed for ${counted(answers, "picture")}.`,
  ];
  return sentences.filter(Boolean).join(" ") || "Nothing else changed.";
}

export function workInWords({ stage, done, total }) {
  const words = stage === "Encoding images" ? "Looking at the pictures" : stage;
  return total ? `${words}: ${thousands(done)} of ${thousands(total)}` : `${words}…`;
}

export function showStatusBar() {
  const bar = byId("status");
  bar.hidden = false;
  const keepClear = () =>
    document.documentElement.style.setProperty("--tray", `${bar.offsetHeight}px`);
  new ResizeObserver(keepClear).observe(bar);
}

function showState(earlier) {
  const { learning, learned, last, restored, work, troubles: faults } = app.state;
  const doing = work.done < work.total && !app.state.reporting ? workInWords(work) : "Learning…";
  const line = fill(byId("learning"), learning ? doing : "Model up to date");
  line.classList.toggle("working", learning);
  line.hidden = !learning && Boolean(faults.model);
  byId("undo").ariaDisabled = !last;
  fill(byId("undone"), last?.words);
  const safe = "Your answers here are safe.";
  setTrouble("model", faults.model ? `The model is not up to date. ${faults.model} ${safe}` : null);
  setTrouble("marks", faults.marks ? `${faults.marks} ${safe}` : null);
  if (restored > earlier?.restored)
    say("An older copy of the marks was saved. Your newer answers were put back in it.");
  else if (earlier?.version && learned && learned.at !== earlier.learned?.at)
    fill(byId("learned"), outcomeInWords(learned));
}

let viewsVersion = null;
let loadingViews = null;

/** Give the report's views the current model. Resolves to whether they had an older one. */
export async function loadViews(force = false) {
  if (!force && viewsVersion === app.state.version) return false;
  loadingViews ??= (async () => {
    const version = app.state.version;
    await load(await getText("api/views"));
    viewsVersion = version;
  })().finally(() => (loadingViews = null));
  await loadingViews;
  return true;
}

const listeners = [];
export const onState = (listener) => listeners.push(listener);

/** It changes whenever the model or the marks do. */
export const stamp = () => `${app.state.version} ${app.state.actions}`;

const drawings = new WeakMap();

/** A part of a screen that is drawn again whenever the state changes. `draw` may be async. */
export function live(draw) {
  const element = el("div.live");
  let turn = 0;
  async function redraw() {
    const mine = ++turn;
    const failed = (error) => el("p.wrong", { role: "alert" }, error.message);
    const fresh = el("div.live", await Promise.resolve().then(draw).catch(failed));
    if (mine !== turn || fresh.isEqualNode(element)) return;
    const put = () => element.replaceChildren(...fresh.childNodes);
    if (element.contains(document.activeElement)) holdingStill(put);
    else put();
  }
  drawings.set(element, redraw);
  return redraw().then(() => element);
}

export const redrawLive = () =>
  Promise.all([...document.querySelectorAll(".live")].map((one) => drawings.get(one)()));

let fetched = { stamp: null };

/** While the model learns, what it has not measured yet stays as it was. */
async function currentFigures() {
  if (fetched.stamp !== stamp()) fetched = { stamp: stamp(), reply: get("api/figures") };
  fetched.reply.catch(() => (fetched.stamp = null));
  const figures = await fetched.reply;
  if (figures.heldOut || !app.state.learning || !app.figures) return figures;
  return {
    ...app.figures,
    ...Object.fromEntries(Object.entries(figures).filter(([, one]) => one)),
  };
}

let polls = 0;
let [timer, told] = [null, null];

/**
 * Ask for the state, unless it is given, and go on asking while the tab is in sight. The listeners
 * hear of a change once its figures are in.
 */
export async function poll(given = null) {
  clearTimeout(timer);
  const number = ++polls;
  try {
    const [state, earlier] = [given ?? (await get("api/state")), app.state];
    if (number !== polls) return;
    if (app.setting && !state.version) throw new Error("whytree is starting again.");
    app.state = state;
    if (state.version) {
      headers["X-Pictures"] ??= state.pictures;
      showState(earlier);
      const figures = await currentFigures();
      if (number !== polls) return;
      app.figures = figures;
    }
    setTrouble("server", null);
    if (told !== (told = JSON.stringify(state))) listeners.forEach((listen) => listen());
  } catch (error) {
    const stopped = "whytree has stopped. Run the same command again, and this page carries on.";
    setTrouble("server", error.status === 0 ? stopped : error.message);
    byId("learning").hidden = true;
    byId("status").hidden = false;
  }
  if (number !== polls || document.hidden) return;
  const isBusy = !app.state?.version || app.state.learning || app.state.reporting;
  timer = setTimeout(poll, isBusy ? POLL_MS.busy : POLL_MS.idle);
}

document.addEventListener("visibilitychange", () => document.hidden || poll());
